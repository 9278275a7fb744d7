//! The hash table's index: one word per key, probed linearly from a home slot that rises with the hash.
//!
//! Probes never wrap round, so the slots are nearly in the order of their hashes, and a spill sorts them in
//! place. An index has at most 2^27 slots, and keys are never removed.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::hardware::prefetch;
use crate::memory::{MemoryBlock, Reservation};
use crate::store::Place;

pub(super) const TAG_BITS: u32 = u64::BITS - Place::BITS - 1;
/// A key further than this from its home ends the run, so that no keys make the table quadratic.
pub(super) const MAX_PROBES: usize = 2048;

/// From the top: the hash's top bits, whether the state has room to grow, and the frame's place.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Slot(u64);

impl Slot {
    /// No real slot is all ones, since no frame starts in the last byte of a page.
    pub(super) const EMPTY: Self = Self(u64::MAX);

    #[inline(always)]
    pub(super) fn new(tag: u32, roomy: bool, place: Place) -> Self {
        Self((u64::from(tag) << 1 | u64::from(roomy)) << Place::BITS | place.0)
    }

    #[inline(always)]
    pub(super) fn tag(self) -> u32 {
        (self.0 >> (Place::BITS + 1)) as u32
    }

    /// Whether the frame has room to grow in place, up to the next power of two of its size.
    pub(super) fn is_roomy(self) -> bool {
        self.0 >> Place::BITS & 1 == 1
    }

    #[inline(always)]
    pub(super) fn place(self) -> Place {
        Place(self.0 & ((1 << Place::BITS) - 1))
    }
}

pub(super) struct Slots {
    block: MemoryBlock,
    /// How many slots can be a key's home. The others take the probes that run past the last home.
    homes: usize,
}

impl Slots {
    pub(super) const MIN_SIZE: usize = 4 << 10;
    pub(super) const MAX_SIZE: usize = size_of::<Slot>() << TAG_BITS;

    pub(super) fn new(mut block: MemoryBlock) -> Self {
        let slots: &mut [Slot] = cast_slice_mut(&mut block);
        slots.fill(Slot::EMPTY);
        Self { homes: slots.len() - (slots.len() / 4).min(2 * MAX_PROBES), block }
    }

    pub(super) fn size(&self) -> usize {
        self.block.len()
    }

    /// The most keys before the index must grow: three quarters of its home slots.
    #[inline(always)]
    pub(super) fn capacity(&self) -> usize {
        self.homes / 4 * 3
    }

    #[inline(always)]
    pub(super) fn all(&self) -> &[Slot] {
        cast_slice(&self.block)
    }

    #[inline(always)]
    pub(super) fn all_mut(&mut self) -> &mut [Slot] {
        cast_slice_mut(&mut self.block)
    }

    #[inline(always)]
    pub(super) fn home(&self, tag: u32) -> usize {
        ((u64::from(tag) * self.homes as u64) >> TAG_BITS) as usize
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, tag: u32) {
        prefetch(self.all(), self.home(tag));
        prefetch(self.all(), self.home(tag) + 3);
    }

    /// The first slot from `from` on that is empty or has the tag. `None` if that is too far.
    #[inline(always)]
    pub(super) fn probe(&self, tag: u32, from: usize) -> Option<usize> {
        let window = self.all().get(from..self.all().len().min(self.home(tag) + MAX_PROBES))?;
        Some(from + window.iter().position(|&slot| slot == Slot::EMPTY || slot.tag() == tag)?)
    }

    /// Takes in the keys of a smaller index. This one has more slots past its last home, so they all fit.
    pub(super) fn absorb(&mut self, smaller: Self, reserved: &mut Reservation) {
        for &slot in smaller.all().iter().filter(|&&slot| slot != Slot::EMPTY) {
            let home = self.home(slot.tag());
            *self.all_mut()[home..].iter_mut().find(|free| **free == Slot::EMPTY).expect("there is slack") =
                slot;
        }
        smaller.free_into(reserved);
    }

    pub(super) fn free_into(self, reserved: &mut Reservation) {
        self.block.free_into(reserved);
    }
}
