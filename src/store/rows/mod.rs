//! Rows that are appended, spilled when the task needs their memory, and read any number of times.
//!
//! ```text
//! chunk   0   1   2   3   4   5   6   7      8
//!       | run       | run   | arena     |  | tail |
//! ```
//!
//! A chunk is a batch of whole rows, each after its 4-byte big-endian length. Rows are appended to the tail,
//! and a full tail is sealed as the next chunk. Sealed chunks are the spill driver's, so a cursor copies them
//! out one at a time. The tail is never spilled and is read in place, so a store with few rows takes no lock.
//! A row keeps its chunk and its offset wherever that chunk moves, which lets a cursor outlast any spill.

mod chunks;
mod cursor;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering};

use chunks::{Chunk, ChunkBuffer, ChunkRuns};
pub(crate) use cursor::RowCursor;

use super::{Arena, Frame, FrameBatch};
use crate::error::Result;
use crate::memory::{Page, TaskMemory, copy_short};
use crate::spill::{Driver, FailureLatch, Limits, SpillMetrics, State};
use crate::storage::runs::SpillSettings;

const LENGTH: usize = size_of::<u32>();

/// A list of byte strings that may be larger than memory. Each is under 2 GiB, and must fit in memory twice.
///
/// After a failure it takes no more rows, and a cursor fails rather than miss one.
pub(crate) struct RowStore {
    chunks: Driver<ChunkBuffer>,
    /// How many chunks there are before the tail.
    sealed: u64,
    /// The length of the longest of those.
    longest_chunk: usize,
    tail: FrameBatch,
    /// Tells this store's cursors from another's.
    id: u64,
    /// How often the store was cleared, so that a cursor notices.
    generation: u64,
    failure: FailureLatch,
}

impl RowStore {
    /// Reserves all that spilling needs, and so may wait for its turn in the pool. Of the settings, only those
    /// of the files apply.
    pub(crate) fn new(spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        static STORES: AtomicU64 = AtomicU64::new(0);
        let sizes = |share| {
            let chunk = task.tuning().batch_size(share);
            (chunk, task.tuning().page_size(share).clamp(chunk, Arena::MAX_PAGE_SIZE))
        };
        let (share, mut reserved) = task.reserve_minimum("a store of rows", |share| {
            let (chunk, page) = sizes(share);
            chunk + ChunkRuns::cost(chunk) + Page::cost(page)
        })?;
        let (chunk, page) = sizes(share);
        let tail = FrameBatch::new(chunk, chunk, task, &mut reserved)?;
        let runs = ChunkRuns::new(spill, task, chunk, &mut reserved)?;
        let limits = Limits { run_records: u64::MAX, runs: ChunkRuns::MAX };
        Ok(Self {
            chunks: Driver::new(State::new(ChunkBuffer::new(page), None, runs, limits, reserved), task),
            sealed: 0,
            longest_chunk: 0,
            tail,
            id: STORES.fetch_add(1, Ordering::Relaxed),
            generation: 0,
            failure: FailureLatch::default(),
        })
    }

    /// Appends a row. A cursor that was at the end finds it next.
    #[inline]
    pub(crate) fn push(&mut self, row: &[u8]) -> Result<()> {
        self.push_after([], row)
    }

    /// Appends `head` and `row` together as one row.
    #[inline]
    pub(crate) fn push_after<const N: usize>(&mut self, head: [u8; N], row: &[u8]) -> Result<()> {
        let (size, length) = (LENGTH + N + row.len(), ((N + row.len()) as u32).to_be_bytes());
        if self.tail.len() + size > self.tail.target() || self.failure.has_failed() {
            Frame::size_for(0, size)?;
            self.seal(None)?;
            if size > self.tail.target() {
                return self.seal(Some([&[&length[..], &head].concat(), row]));
            }
        }
        let (start, rest) = self.tail.extend(size)?.split_at_mut(LENGTH + N);
        start[..LENGTH].copy_from_slice(&length);
        start[LENGTH..].copy_from_slice(&head);
        copy_short(rest, row);
        Ok(())
    }

    /// Seals the next chunk: `long_row`, a row that is too long for the tail, or without one the tail itself.
    #[cold]
    fn seal(&mut self, long_row: Option<Chunk<'_>>) -> Result<()> {
        self.failure.run(|| {
            let chunk = long_row.unwrap_or([&[], self.tail.bytes()]);
            if let len @ 1.. = chunk[0].len() + chunk[1].len() {
                // The chunk is counted before it is written, so that if the write fails, a cursor fails too rather than skip it.
                (self.sealed, self.longest_chunk) = (self.sealed + 1, self.longest_chunk.max(len));
                self.chunks.write(&[chunk])?;
            }
            self.tail.clear();
            Ok(())
        })
    }

    /// Drops the rows, with their pages and files. Every cursor is then before the first row again.
    #[inline]
    pub(crate) fn clear(&mut self) -> Result<()> {
        self.tail.clear();
        self.generation += 1;
        if self.sealed > 0 {
            drop(self.chunks.with(|state| {
                state.buffer.numbers = 0..0;
                let files = state.with_runs(|_, _, runs| Ok(runs.take_files()))?;
                Ok((files, state.clear()))
            })?);
            (self.sealed, self.longest_chunk) = (0, 0);
        }
        Ok(())
    }

    /// Spills the rows now, for an owner that knows a better use for their memory.
    pub(crate) fn spill(&self) -> Result<()> {
        self.chunks.with(State::spill).map(drop)
    }

    /// A cursor before the first row. It holds a buffer of one chunk, for which it may wait.
    pub(crate) fn cursor(&self) -> Result<RowCursor> {
        RowCursor::new(self)
    }

    /// The spills so far, including those before a `clear`, and the most memory that was held beyond the minimum.
    pub(crate) fn metrics(&self) -> Result<SpillMetrics> {
        self.chunks.with(|state| {
            let peak_memory_bytes = state.peak_spillable() as u64;
            state.with_runs(|_, _, runs| {
                Ok(runs.metrics() + SpillMetrics { peak_memory_bytes, ..<_>::default() })
            })
        })
    }
}
