//! The aggregation before a shuffle, which may give a group many times and so never needs to spill.

use std::fmt;
use std::sync::Arc;

use super::packing::Packing;
use super::partial_table::PartialTable;
use crate::aggregate::BoundedTable;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::key::LongKeys;
use crate::sql::operator::{Metrics, Operator, Step};
use crate::sql::row::{RowBatch, Rows};
use crate::storage::runs::SpillSettings;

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
    table: PartialTable,
    long_keys: LongKeys,
    spill: SpillSettings,
    input_ended: bool,
    metrics: Metrics,
}

impl PartialAggregator {
    pub(super) fn new(packing: Arc<Packing>, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let table = BoundedTable::new(packing.clone(), task)?;
        Ok(Self {
            table: PartialTable::new(table, false, task)?,
            packing,
            long_keys: LongKeys::new(task, spill)?,
            spill: spill.clone(),
            input_ended: false,
            metrics: Metrics::default(),
        })
    }

    /// How many rows were emitted without going through the hash table.
    pub fn passed_rows(&self) -> u64 {
        self.table.passed_rows
    }
}

impl Operator for PartialAggregator {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        while !rows.is_empty() && !self.table.has_output() {
            self.table.insert(|packed| {
                self.packing.pack(rows, packed, &mut self.long_keys, &mut self.metrics.rows_in)
            })?;
        }
        Ok(())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        self.input_ended = true;
        self.table.end();
        Ok(())
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        self.table.drain(|key, state| self.packing.unpack(key, state, &self.long_keys, out))?;
        self.metrics.rows_out += out.count();
        if !out.is_empty() {
            return Ok(Step::Rows);
        }
        // Once no group is left, none refers to a long key.
        if self.table.is_empty() && !self.long_keys.is_empty() {
            self.metrics.spill =
                self.metrics.spill + SpillMetrics { peak_memory_bytes: 0, ..self.long_keys.metrics() };
            self.long_keys = LongKeys::new(self.table.task(), &self.spill)?;
        }
        Ok(if self.input_ended { Step::Done } else { Step::NeedsInput(0) })
    }

    fn metrics(&self) -> Metrics {
        let table = SpillMetrics { peak_memory_bytes: self.table.peak(), ..self.metrics.spill };
        Metrics { spill: table + self.long_keys.metrics(), ..self.metrics }
    }
}

impl fmt::Debug for PartialAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialAggregator").field("passed_rows", &self.passed_rows()).finish_non_exhaustive()
    }
}
