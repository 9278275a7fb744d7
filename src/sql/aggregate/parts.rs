//! The parts of groups that leave a partial aggregator's table before its input ends, in a task that is lent memory.
//!
//! Emitting them is cheapest if their keys seldom repeat, and merging them if they often do. A small table cannot
//! tell which, so the first parts are held back while their keys are counted.

use crate::aggregate::DistinctCount;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{RowCursor, RowStore};

/// Counts parts and their different keys.
pub(super) struct Repeats {
    parts: u64,
    keys: DistinctCount,
}

impl Repeats {
    /// Parts are held back until there are this many, which is enough to see each of half a million keys twice.
    const MAX_HELD: u64 = 1 << 20;

    pub(super) fn new() -> Self {
        Self { parts: 0, keys: DistinctCount::new() }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, key: &[u8]) {
        self.parts += 1;
        self.keys.add(key);
    }

    /// Whether merging would leave under this many tenths of the parts.
    pub(super) fn merging_leaves_under(&self, tenths: u64) -> bool {
        10 * self.keys.estimate() < tenths * self.parts
    }

    pub(super) fn has_seen_enough(&self) -> bool {
        self.parts >= Self::MAX_HELD
    }
}

/// Keys and states of one length, which are read once in the order written.
pub(super) struct HeldParts {
    store: RowStore,
    cursor: RowCursor,
    state_len: usize,
    joined: Vec<u8>,
}

impl HeldParts {
    /// Waits for the minimum memory.
    pub(super) fn new(state_len: usize, spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        let store = RowStore::new(spill, task)?;
        Ok(Self { cursor: store.cursor()?, store, state_len, joined: vec![] })
    }

    #[inline]
    pub(super) fn push(&mut self, key: &[u8], state: &[u8]) -> Result<()> {
        self.joined.clear();
        self.joined.extend_from_slice(key);
        self.joined.extend_from_slice(state);
        self.store.push(&self.joined)
    }

    /// Spills the parts, to free their memory for the task's other consumers.
    pub(super) fn spill(&self) -> Result<()> {
        self.store.spill()
    }

    /// Offers the next keys and states to `take`. Returns false if one is declined, and true at the end.
    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<bool> {
        while let Some(mut parts) = self.cursor.next_rows(&self.store)? {
            while let Some((key, state)) = parts.peek().map(|part| part.split_at(part.len() - self.state_len))
            {
                if !take(key, state)? {
                    return Ok(false);
                }
                parts.next();
            }
        }
        Ok(true)
    }

    pub(super) fn metrics(&self) -> Result<SpillMetrics> {
        self.store.metrics()
    }
}
