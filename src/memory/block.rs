//! An allocation bound to the reservation that pays for it.

use std::ops::{Deref, DerefMut};
use std::{fmt, mem};

use super::Reservation;
use super::allocation::Allocation;
use crate::error::Result;

/// Blocks are charged in multiples of this, which is the smallest page of any system.
const GRANULE: usize = 4096;

/// Budgeted bytes, aligned to a cache line. Dropping the block recycles them and repays the budget.
///
/// Its length is the one asked for, rounded up to 4 KiB. A recycled block still holds its old bytes.
///
/// Its bytes cannot be reached once it is freed:
///
/// ```compile_fail,E0505
/// fn stale(block: tungsten::MemoryBlock) -> u8 {
///     let bytes = &block[..];
///     drop(block);
///     bytes[0]
/// }
/// ```
pub struct MemoryBlock {
    allocation: Allocation,
    reservation: Reservation,
}

impl MemoryBlock {
    /// The length, and so the cost, of a block that holds `bytes`.
    pub(crate) fn cost(bytes: usize) -> usize {
        bytes.max(1).checked_next_multiple_of(GRANULE).unwrap_or(usize::MAX)
    }

    /// A block that holds `bytes`, paid for out of `reserved`.
    pub(crate) fn new(bytes: usize, reserved: &mut Reservation) -> Result<Self> {
        let allocation = reserved.memory.task.manager.allocation(Self::cost(bytes))?;
        Ok(Self { reservation: reserved.split(allocation.len()), allocation })
    }

    /// Frees the block and moves its bytes of the budget to `reserved`, without a call to the budget.
    pub(crate) fn free_into(mut self, reserved: &mut Reservation) {
        // `usize::MAX` lets the pool keep the allocation for reuse however full it is, since `reserved` still
        // pays for it. The next allocation out of `reserved` makes the pool drop the idle blocks that no longer
        // fit.
        reserved.memory.task.recycle(mem::take(&mut self.allocation), usize::MAX);
        reserved.merge(self.reservation.split(self.reservation.bytes()));
    }
}

impl Deref for MemoryBlock {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.allocation.bytes()
    }
}

impl DerefMut for MemoryBlock {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.allocation.bytes_mut()
    }
}

impl Drop for MemoryBlock {
    fn drop(&mut self) {
        // The reservation is dropped after this, so the pool's accounts cover the bytes throughout. The
        // allocation is empty if `free_into` has already recycled it.
        if let len @ 1.. = self.allocation.len() {
            self.reservation.memory.task.recycle(mem::take(&mut self.allocation), len);
        }
    }
}

impl fmt::Debug for MemoryBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MemoryBlock").field(&self.len()).finish()
    }
}
