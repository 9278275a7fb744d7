//! The aggregation before a shuffle, which may give a group many times and so never needs to spill.

use std::fmt;
use std::sync::Arc;

use super::distinct_count::DistinctCount;
use super::long_keys::LongKeys;
use super::packing::Packing;
use crate::aggregate::BoundedTable;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::operator::{Metrics, Operator, Step};
use crate::sql::row::{RowBatch, Rows};
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FrameBatch};

/// The number of rows from which it is judged whether aggregating pays.
const SAMPLE_ROWS: u64 = 1 << 16;

/// Shrinks rows before a shuffle, for a [`RowAggregator`](super::RowAggregator) of their buffers to finish.
///
/// It grows into what memory is idle, and emits its groups whenever memory runs out. While nearly every
/// row has a key of its own, each is passed through as a group of one. The parts of a group come in the order of
/// their rows.
///
/// Where a group is split depends on memory. That changes the last digits of a floating total, and whether a checked
/// one overflows on the way, so for such totals use a `RowAggregator` on both sides of the shuffle.
///
/// ```
/// use tungsten::sql::{DataType, Operator, RowAggregator};
///
/// let row = [&16_u32.to_be_bytes()[..], &[0; 16]].concat();
/// let task = tungsten::MemoryManager::new(1 << 20).task();
/// let mut distinct = RowAggregator::builder([DataType::Long], [0]).build_partial(&task)?;
/// assert_eq!(distinct.collect(&[&row.repeat(3)])?, row);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct PartialAggregator {
    packing: Arc<Packing>,
    table: BoundedTable,
    /// Packed rows. Those from `passed_from` on did not go into the table, and are given after its groups.
    packed: FrameBatch,
    passed_from: usize,
    long_keys: LongKeys,
    spill: SpillSettings,
    mode: Mode,
    input_ended: bool,
    /// The rows taken since the table was last empty, or since they began to be passed through.
    rows: u64,
    passed_rows: u64,
    metrics: Metrics,
}

enum Mode {
    /// Aggregating the first rows, to see whether it pays.
    Sampling,
    Aggregating,
    /// Keys that only repeat after many rows look distinct in a sample, so they are still counted.
    Passing(DistinctCount),
}

impl PartialAggregator {
    pub(super) fn new(packing: Arc<Packing>, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        Ok(Self {
            packed: FrameBatch::allocate(task)?,
            passed_from: 0,
            table: BoundedTable::new(packing.clone(), task)?,
            packing,
            long_keys: LongKeys::new(task, spill)?,
            spill: spill.clone(),
            mode: Mode::Sampling,
            input_ended: false,
            rows: 0,
            passed_rows: 0,
            metrics: Metrics::default(),
        })
    }

    /// How many rows were emitted without going through the hash table.
    pub fn passed_rows(&self) -> u64 {
        self.passed_rows
    }

    /// Whether it has groups to give before it can take more rows.
    fn has_output(&self) -> bool {
        self.table.is_draining() || self.passed_from < self.packed.len()
    }

    fn aggregate(&mut self) -> Result<()> {
        let mut rest = self.packed.bytes();
        self.rows += self.table.insert(&mut rest)?;
        self.passed_from = self.packed.len() - rest.len();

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

impl Operator for PartialAggregator {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        while !rows.is_empty() && !self.has_output() {
            self.packed.task().cancel_token().check()?;
            self.passed_from = 0;
            self.packing
                .pack(rows, &mut self.packed, &mut self.long_keys, &mut self.metrics.rows_in)
                .inspect_err(|_| self.packed.clear())?;
            match self.mode {
                Mode::Passing(_) => self.count_passing(),
                Mode::Sampling | Mode::Aggregating => self.aggregate()?,
            }
        }
        Ok(())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        self.input_ended = true;
        self.table.start_draining();
        Ok(())
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        self.packed.task().cancel_token().check()?;
        self.table.drain(|key, state| self.packing.unpack(key, state, &self.long_keys, out))?;
        if !self.table.is_draining() {
            for frame in Frame::all(&self.packed.bytes()[self.passed_from..]) {
                if !self.packing.unpack(frame.key(), frame.value(), &self.long_keys, out)? {
                    break;
                }
                self.passed_from += frame.size();
                self.passed_rows += 1;
            }
        }
        self.metrics.rows_out += out.count();
        if !out.is_empty() {
            return Ok(Step::Rows);
        }
        // Once no group is left, none refers to a long key.
        if self.table.len() == 0 && !self.long_keys.is_empty() {
            self.metrics.spill =
                self.metrics.spill + SpillMetrics { peak_memory_bytes: 0, ..self.long_keys.metrics() };
            self.long_keys = LongKeys::new(self.packed.task(), &self.spill)?;
        }
        Ok(if self.input_ended { Step::Done } else { Step::NeedsInput(0) })
    }

    fn metrics(&self) -> Metrics {
        let table = SpillMetrics { peak_memory_bytes: self.table.peak() as u64, ..self.metrics.spill };
        Metrics { spill: table + self.long_keys.metrics(), ..self.metrics }
    }
}

impl fmt::Debug for PartialAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialAggregator").field("passed_rows", &self.passed_rows).finish_non_exhaustive()
    }
}
