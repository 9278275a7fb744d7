//! A Bloom filter of the build side's keys, so that a probe row with no match need not be stored.
//!
//! A key sets four bits of one word, so a test costs one cache miss.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::hardware::prefetch;
use crate::memory::{MemoryBlock, TaskMemory};

/// After this many tests, a filter is worth keeping only while it has dropped at least one key in eight.
const TRIAL: u64 = 16 << 10;

pub(super) struct KeyFilter {
    words: MemoryBlock,
    tested: u64,
    dropped: u64,
}

impl KeyFilter {
    /// There is none if the budget refuses the memory.
    pub(super) fn try_new(size: usize, task: &TaskMemory) -> Result<Option<Self>> {
        Ok(task.try_allocate(size)?.map(|mut words| {
            words.fill(0);
            Self { words, tested: 0, dropped: 0 }
        }))
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        prefetch(cast_slice::<u8, u64>(&self.words), self.word(hash));
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, hash: u64) {
        let word = self.word(hash);
        cast_slice_mut::<u8, u64>(&mut self.words)[word] |= bits(hash);
    }

    #[inline(always)]
    pub(super) fn may_hold(&mut self, hash: u64) -> bool {
        let may_hold = cast_slice::<u8, u64>(&self.words)[self.word(hash)] & bits(hash) == bits(hash);
        (self.tested, self.dropped) = (self.tested + 1, self.dropped + u64::from(!may_hold));
        may_hold
    }

    /// Whether it drops enough keys to be worth its tests.
    pub(super) fn pays(&self) -> bool {
        self.tested < TRIAL || self.dropped >= self.tested / 8
    }

    /// The word depends on the hash's high half, and the bits on its lowest 24.
    #[inline(always)]
    fn word(&self, hash: u64) -> usize {
        (((hash >> 32) * (self.words.len() / size_of::<u64>()) as u64) >> 32) as usize
    }
}

#[inline(always)]
fn bits(hash: u64) -> u64 {
    [0, 6, 12, 18].into_iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63))
}
