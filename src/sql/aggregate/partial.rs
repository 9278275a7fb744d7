//! The aggregation before a shuffle, which may give a group many times and so never needs to spill.

use std::fmt;
use std::sync::Arc;

use super::distinct_count::DistinctCount;
use super::packing::Packing;
use crate::aggregate::BoundedTable;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::SpillMetrics;
use crate::store::{Frame, FrameBatch};

/// The number of rows from which it is judged whether aggregating pays.
const SAMPLE_ROWS: u64 = 1 << 16;

/// Shrinks rows before a shuffle, for a [`RowAggregator`](super::RowAggregator) of their buffers to finish.
///
/// It holds at most half of the task's share, and emits its groups whenever memory runs out. While nearly every
/// row has a key of its own, each is passed through as a group of one. The parts of a group come in the order of
/// their rows. After any error the aggregator is of no more use.
///
/// Where a group is split depends on memory. That changes the last digits of a floating total, and whether a checked
/// one overflows on the way, so for such totals use a `RowAggregator` on both sides of the shuffle.
///
/// ```
/// # use tungsten::{MemoryManager, sql::{DataType, RowAggregator}};
/// # let (task, mut shuffled) = (MemoryManager::new(1 << 20).task(), vec![]);
/// # let row = [&16_u32.to_be_bytes()[..], &[0; 16]].concat();
/// # let batches = [row.repeat(3)];
/// let mut distinct = RowAggregator::builder([DataType::Long], [0]).build_partial(&task)?;
/// let mut groups = [0; 32 << 10];
/// for batch in &batches {
///     let mut rest = &batch[..];
///     while !rest.is_empty() {
///         distinct.write_some(&mut rest)?;
///         while let len @ 1.. = distinct.next_batch(&mut groups)? {
///             shuffled.extend_from_slice(&groups[..len]);
///         }
///     }
/// }
/// distinct.flush();
/// while let len @ 1.. = distinct.next_batch(&mut groups)? {
///     shuffled.extend_from_slice(&groups[..len]);
/// }
/// # assert_eq!(shuffled, row);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct PartialAggregator {
    packing: Arc<Packing>,
    table: BoundedTable,
    /// Packed rows. Those from `due_at` on did not go into the table, and are emitted after its groups.
    packed: FrameBatch,
    due_at: usize,
    mode: Mode,
    /// The rows taken since the table was last empty, or since they began to be passed through.
    rows: u64,
    records: u64,
    passed_rows: u64,
}

enum Mode {
    /// Aggregating the first rows, to see whether it pays.
    Sampling,
    Aggregating,
    /// Keys that only repeat after many rows look distinct in a sample, so they are still counted.
    Passing(DistinctCount),
}

impl PartialAggregator {
    pub(super) fn new(packing: Arc<Packing>, task: &TaskMemory) -> Result<Self> {
        Ok(Self {
            packed: FrameBatch::allocate(task)?,
            due_at: 0,
            table: BoundedTable::new(packing.clone(), task, task.expected_share() / 2)?,
            packing,
            mode: Mode::Sampling,
            rows: 0,
            records: 0,
            passed_rows: 0,
        })
    }

    /// Takes rows from the front of `batch`, until it is empty or [`next_batch`](Self::next_batch) has something.
    pub fn write_some(&mut self, batch: &mut &[u8]) -> Result<()> {
        while !batch.is_empty() && !self.table.is_draining() && self.due_at == self.packed.len() {
            self.packed.task().cancel_token().check()?;
            self.due_at = 0;
            self.packing
                .pack(batch, &mut self.packed, &mut self.records)
                .inspect_err(|_| self.packed.clear())?;
            match self.mode {
                Mode::Passing(_) => self.count_passing(),
                Mode::Sampling | Mode::Aggregating => self.aggregate()?,
            }
        }
        Ok(())
    }

    /// Makes every group that it holds due. Call it at the end of the input.
    pub fn flush(&mut self) {
        self.table.start_draining();
    }

    /// Fills `batch` with rows that are due, and returns how many bytes they take. That is 0 if none is due.
    ///
    /// `batch` must hold the largest row with its length. If it does not, that row stays for a larger one.
    pub fn next_batch(&mut self, batch: &mut [u8]) -> Result<usize> {
        self.packed.task().cancel_token().check()?;
        let mut filled = 0;
        self.table.drain(|key, state| self.packing.unpack(key, state, batch, &mut filled))?;
        if !self.table.is_draining() {
            for frame in Frame::all(&self.packed.bytes()[self.due_at..]) {
                if !self.packing.unpack(frame.key(), frame.value(), batch, &mut filled)? {
                    break;
                }
                self.due_at += frame.size();
                self.passed_rows += 1;
            }
        }
        Ok(filled)
    }

    /// How many rows were emitted without going through the hash table.
    pub fn passed_rows(&self) -> u64 {
        self.passed_rows
    }

    /// The rows that it has taken and the most memory that it has held. The figures of spills are 0.
    pub fn metrics(&self) -> SpillMetrics {
        SpillMetrics {
            records: self.records,
            peak_memory_bytes: self.table.peak() as u64,
            ..SpillMetrics::default()
        }
    }

    fn aggregate(&mut self) -> Result<()> {
        let mut rest = self.packed.bytes();
        self.rows += self.table.insert(&mut rest)?;
        self.due_at = self.packed.len() - rest.len();

        let is_full = !rest.is_empty();
        let is_sampled = matches!(self.mode, Mode::Sampling) && self.rows >= SAMPLE_ROWS;
        if is_full || is_sampled {
            let pays = (self.table.len() as u64) < self.rows / 10 * 9;
            self.mode = if pays { Mode::Aggregating } else { Mode::Passing(DistinctCount::new()) };
            if is_full || !pays {
                self.table.start_draining();
                self.rows = 0;
            }
        }
        Ok(())
    }

    /// Goes back to aggregating once the rows passed through have had each key twice, on average.
    fn count_passing(&mut self) {
        let Mode::Passing(keys) = &mut self.mode else { return };
        let samples = self.rows / SAMPLE_ROWS;
        for frame in Frame::all(self.packed.bytes()) {
            keys.add(frame.key());
            self.rows += 1;
        }
        if self.rows / SAMPLE_ROWS > samples && 2 * keys.estimate() < self.rows {
            (self.mode, self.rows) = (Mode::Aggregating, 0);
        }
    }
}

impl fmt::Debug for PartialAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialAggregator").field("passed_rows", &self.passed_rows).finish_non_exhaustive()
    }
}
