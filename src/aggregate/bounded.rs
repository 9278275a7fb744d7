//! A hash table that its owner empties when memory runs out, so that it never spills.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::Combiner;
use super::hasher::Hasher;
use super::table::Table;
use crate::error::Result;
use crate::memory::{Consumer, Reservation, TaskMemory};
use crate::sort::SortBuffer;
use crate::spill::Shortage;
use crate::store::{Arena, Frame, KeyPrefix, Pair};

/// How many pairs are handed to the table at a time.
const SLICE: usize = 256;
/// The least memory that a table of growing states leaves free. Its input and output buffers grow for the first long
/// record, and the sorter that it drains into holds three such records in a merge.
const ROOM_FOR_LONG_RECORDS: usize = 320 << 10;

/// A table is either filling or draining. States must not grow, unless `with_growing_states` allows it.
pub(crate) struct BoundedTable {
    table: Table,
    reserved: Reservation,
    peak: usize,
    claim: Arc<Claim>,
    task: TaskMemory,
    is_draining: bool,
    states_grow: bool,
    /// The most bytes that it may hold.
    limit: usize,
}

/// Registers the table as a consumer of its task, so that its growth never makes a smaller consumer spill.
#[derive(Default)]
struct Claim {
    held: AtomicUsize,
    is_wanted_back: AtomicBool,
}

impl Consumer for Claim {
    fn spillable(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// Only the owner can empty the table, so the memory comes back after the next insert.
    fn spill(&self) -> Result<usize> {
        self.is_wanted_back.store(true, Relaxed);
        Ok(0)
    }
}

impl BoundedTable {
    pub(crate) fn new(combiner: Arc<dyn Combiner>, task: &TaskMemory) -> Result<Self> {
        let page_size = task.tuning().page_size(task.share_for_new_consumer() / 2).min(Arena::MAX_PAGE_SIZE);
        let claim = Arc::new(Claim::default());
        Ok(Self {
            table: Table::new(combiner, Hasher::default(), page_size),
            reserved: task.reserve(0, "a hash table")?,
            peak: 0,
            task: task.register(Arc::<Claim>::downgrade(&claim)),
            claim,
            is_draining: false,
            states_grow: false,
            limit: usize::MAX,
        })
    }

    /// Lets states grow, until the table holds `limit` bytes. Keys are then drained in no particular order.
    pub(crate) fn with_growing_states(self, limit: usize) -> Self {
        Self { states_grow: true, limit, ..self }
    }

    /// The number of keys.
    pub(crate) fn len(&self) -> usize {
        self.table.len()
    }

    /// The most bytes that it has held.
    pub(crate) fn peak(&self) -> usize {
        self.peak
    }

    /// Takes frames from the front of `frames` for as long as there is memory. Returns how many it took.
    pub(crate) fn insert(&mut self, frames: &mut &[u8]) -> Result<u64> {
        assert!(!self.is_draining, "a table is drained before it is filled again");
        if self.claim.is_wanted_back.swap(false, Relaxed) || self.len() > 0 && self.task.is_over_share() {
            return Ok(0);
        }
        let (mut slice, mut taken) = ([Pair::default(); SLICE], 0);
        while !frames.is_empty() {
            let (mut len, mut bytes) = (0, 0);
            for (pair, frame) in slice.iter_mut().zip(Frame::all(frames)) {
                *pair = frame.pair(KeyPrefix::None);
                (len, bytes) = (len + 1, bytes + frame.size());
            }
            let left = self.insert_pairs(&slice[..len])?;
            let left_bytes: usize =
                left.iter().map(|pair| Frame::HEADER + pair.key.len() + pair.value.len()).sum();
            *frames = &frames[bytes - left_bytes..];
            taken += (len - left.len()) as u64;
            if !left.is_empty() {
                break;
            }
        }
        if !self.states_grow {
            self.table.assert_fixed_states();
        }
        Ok(taken)
    }

    /// Returns the pairs for which there was no memory.
    fn insert_pairs<'a, 'p>(&mut self, mut pairs: &'a [Pair<'p>]) -> Result<&'a [Pair<'p>]> {
        while let Some(Shortage::Memory(bytes)) = self.table.insert(&mut pairs, &mut self.reserved)? {
            if self.claim.spillable() >= self.limit {
                break;
            }
            // Growing states drain into a sorter that holds its minimum already, so they need leave less room for it.
            let held = match self.states_grow {
                true => (self.claim.spillable() / 4).max(4 * ROOM_FOR_LONG_RECORDS),
                false => self.claim.spillable(),
            };
            let Some(granted) = self.task.try_grow_table(bytes, (held + bytes) / 4)? else { break };
            self.peak = self.peak.max(self.claim.held.fetch_add(bytes, Relaxed) + bytes);
            self.reserved.merge(granted);
        }
        Ok(pairs)
    }

    pub(crate) fn start_draining(&mut self) {
        match std::mem::replace(&mut self.is_draining, true) {
            true => {}
            false if self.states_grow => self.table.gather(),
            false => self.table.rewind(),
        }
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.is_draining
    }

    /// If it is draining, offers keys and states to `take` until one is declined, oldest first unless states may grow.
    /// After the last one the table frees its memory and can be filled again.
    #[inline]
    pub(crate) fn drain(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
        if !self.is_draining {
            return Ok(());
        }
        while let Some(pair) = self.table.front().map(|frame| frame.pair(KeyPrefix::Hash(0))) {
            if !take(pair.key, pair.value)? {
                return Ok(());
            }
            self.table.pop();
        }
        self.table.reset(&mut self.reserved);
        drop(self.reserved.split(self.reserved.bytes()));
        self.claim.held.store(0, Relaxed);
        self.claim.is_wanted_back.store(false, Relaxed);
        self.is_draining = false;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::MemoryManager;
    use crate::testing::Concat;

    #[test]
    #[should_panic(expected = "must not grow")]
    fn a_state_that_grows_is_caught_in_its_batch() {
        let task = MemoryManager::new(4 << 20).task();
        let frames = [&Frame::header(1, 1)[..], b"kv"].concat().repeat(2);
        BoundedTable::new(Arc::new(Concat), &task).unwrap().insert(&mut &frames[..]).unwrap();
    }
}
