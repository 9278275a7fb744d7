//! Numbered blocks.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Address, MemoryBlock, PageTable, Reservation};
use crate::error::Result;

/// Which of a task's page numbers are taken, a bit each.
pub(super) struct PageNumbers([AtomicU64; PageTable::CAPACITY / 64]);

impl PageNumbers {
    pub(super) fn new() -> Self {
        Self([const { AtomicU64::new(0) }; _])
    }

    /// The lowest free number, which keeps page tables short.
    fn take(&self) -> Option<usize> {
        self.0.iter().enumerate().find_map(|(index, word)| {
            let set_lowest_zero = |bits: u64| Some(bits | bits.checked_add(1)?);
            let before = word.fetch_update(Ordering::Relaxed, Ordering::Relaxed, set_lowest_zero).ok()?;
            Some(index * 64 + before.trailing_ones() as usize)
        })
    }

    fn give_back(&self, number: usize) {
        self.0[number / 64].fetch_and(!(1 << (number % 64)), Ordering::Relaxed);
    }
}

/// A page number, and the reservation for the page's entries in its owner's lists.
#[derive(Debug)]
struct Slot {
    number: usize,
    reservation: Reservation,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.reservation.memory.task.page_numbers.give_back(self.number);
    }
}

/// A [`MemoryBlock`] that holds one of its task's 8,192 page numbers, and so can be addressed.
#[derive(Debug)]
pub struct Page {
    block: MemoryBlock,
    slot: Slot,
}

impl Page {
    /// The heap memory of a page's list entries: it can be in two lists, which each grow by doubling.
    const SLOT_COST: usize = 4 * size_of::<Option<Self>>();

    /// What a page of `bytes` takes from the budget.
    pub(crate) fn cost(bytes: usize) -> usize {
        MemoryBlock::cost(bytes).saturating_add(Self::SLOT_COST)
    }

    /// A page that holds `bytes`, paid for out of `reserved`. `None` if the task's page table is full.
    pub(crate) fn new(bytes: usize, reserved: &mut Reservation) -> Result<Option<Self>> {
        let Some(number) = reserved.memory.task.page_numbers.take() else { return Ok(None) };
        let mut slot = Slot { number, reservation: reserved.split(0) };
        let block = MemoryBlock::new(bytes, reserved)?;
        slot.reservation.merge(reserved.split(Self::SLOT_COST));
        Ok(Some(Self { block, slot }))
    }

    /// Frees the page and moves its bytes of the budget to `reserved`, without a call to the budget.
    pub(crate) fn free_into(mut self, reserved: &mut Reservation) {
        reserved.merge(self.slot.reservation.split(Self::SLOT_COST));
        self.block.free_into(reserved);
    }

    /// The address of the page's first byte.
    pub fn address(&self) -> Address {
        Address::new(self.slot.number, 0)
    }
}

impl Deref for Page {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.block
    }
}

impl DerefMut for Page {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_given_lowest_first_until_none_is_left() {
        let numbers = PageNumbers::new();
        assert!(std::iter::from_fn(|| numbers.take()).eq(0..8192));
        numbers.give_back(4000);
        numbers.give_back(63);
        assert_eq!([numbers.take(), numbers.take(), numbers.take()], [Some(63), Some(4000), None]);
    }
}
