//! The aggregation before a shuffle. It may emit a group in several *parts*, each a row, and so never has to spill its table.

use std::sync::Arc;
use std::{fmt, mem};

use super::packing::Packing;
use super::partial_table::{PartialTable, Policy};
use super::parts::{HeldParts, Repeats};
use super::whole::{WholeInput, WholeOutput};
use crate::aggregate::BoundedTable;
use crate::error::{Error, Result};
use crate::memory::{TaskMemory, with_overdraft};
use crate::spill::SpillMetrics;
use crate::sql::blocking::{Filling, Reading};
use crate::sql::key::LongKeys;
use crate::sql::operator::{Metrics, Operator, Step};
use crate::sql::row::{RowBatch, Rows};
use crate::storage::runs::SpillSettings;

/// The rest of the input is merged if the distinct keys are under this many tenths of the parts so far.
const TENTHS_TO_GO_ON: u64 = 5;
/// The same limit once the input has ended with all parts held back. They are few, and cost less to merge than to shuffle.
const TENTHS_AT_THE_END: u64 = 8;

/// Shrinks rows before a shuffle, for a [`RowAggregator`](super::RowAggregator) of their buffers to finish.
///
/// It grows into what memory is idle, and emits its groups whenever memory runs out. While nearly every
/// row has a key of its own, each is passed through as a group of one. The parts of a group come in the order of
/// their rows.
///
/// In a task that is [lent](crate::Lender) memory, the first million parts wait there. If their keys turn out to
/// repeat, it spills and merges from then on, as a `RowAggregator` does, so a small budget adds no rows to the shuffle.
/// The parts of variances and other moments are never merged.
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
    stage: Stage,
    /// It is `None` if the parts are never to be merged.
    repeats: Option<Repeats>,
    long_keys: LongKeys,
    spill: SpillSettings,
    input_ended: bool,
    metrics: Metrics,
}

/// What becomes of the parts that the table gives.
#[derive(Default)]
enum Stage {
    /// The table has given no parts yet.
    Undecided,
    Holding(Box<HeldParts>),
    /// Those that were held are being emitted.
    Releasing(Box<HeldParts>),
    #[default]
    Emitting,
    /// All further rows bypass the table and go to an ordered aggregator, which gives each group once.
    Merging(Box<WholeInput>),
    Merged(Box<WholeOutput>),
}

impl PartialAggregator {
    pub(super) fn new(packing: Packing, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let may_merge = task.lent_page_size().is_some() && packing.merges_parts();
        let packing = Arc::new(packing);
        Ok(Self {
            table: PartialTable::new(BoundedTable::new(packing.clone(), task)?, Policy::EAGER, task)?,
            packing,
            stage: if may_merge { Stage::Undecided } else { Stage::Emitting },
            repeats: may_merge.then(Repeats::new),
            long_keys: LongKeys::new(task, spill)?,
            spill: spill.clone(),
            input_ended: false,
            metrics: Metrics::default(),
        })
    }

    /// How many rows were passed on without going through the hash table.
    pub fn passed_rows(&self) -> u64 {
        self.table.passed_rows
    }

    /// Adds the next rows to `out`, which stays empty if more input is needed or all rows have been given.
    fn fill(&mut self, out: &mut RowBatch) -> Result<()> {
        loop {
            let has_output = self.table.has_output();
            self.stage = match mem::take(&mut self.stage) {
                Stage::Undecided if self.input_ended => Stage::Emitting,
                Stage::Undecided if has_output => {
                    let held = || HeldParts::new(self.packing.state_len(), &self.spill, self.table.task());
                    if_granted(held)?.map_or(Stage::Emitting, |held| Stage::Holding(Box::new(held)))
                }
                Stage::Holding(held) if has_output => self.hold(held)?,
                Stage::Releasing(mut held) => {
                    if !held.drain(|key, state| self.packing.unpack(key, state, &self.long_keys, out))? {
                        self.stage = Stage::Releasing(held);
                        return Ok(());
                    }
                    self.metrics.spill = self.metrics.spill + held.metrics()?;
                    Stage::Emitting
                }
                Stage::Emitting => return self.emit(out),
                Stage::Merging(input) if self.input_ended => Stage::Merged(Box::new(input.finish()?)),
                Stage::Merged(mut output) => {
                    output.fill(out)?;
                    if out.is_empty() {
                        self.metrics.spill = self.metrics.spill + output.metrics();
                    } else {
                        self.stage = Stage::Merged(output);
                    }
                    return Ok(());
                }
                waiting => {
                    self.stage = waiting;
                    return Ok(());
                }
            };
        }
    }

    /// Adds the table's output to `held`, and returns the stage that follows.
    fn hold(&mut self, mut held: Box<HeldParts>) -> Result<Stage> {
        let repeats = self.repeats.as_mut().expect("parts are held only to be counted");
        self.table.drain(|key, state| {
            repeats.add(key);
            held.push(key, state).map(|()| true)
        })?;
        let has_seen_enough = self.input_ended || repeats.has_seen_enough();
        if let Some(mut input) =
            self.start_merging(if self.input_ended { TENTHS_AT_THE_END } else { TENTHS_TO_GO_ON })?
        {
            let mut number = 0;
            held.drain(|key, state| {
                input.write_part(key, state, number).inspect(|()| number += 1).map(|()| true)
            })?;
            self.metrics.spill = self.metrics.spill + held.metrics()?;
            return Ok(Stage::Merging(input));
        }
        if has_seen_enough || self.repeats.is_none() {
            return Ok(Stage::Releasing(held));
        }
        if self.table.is_combining() {
            held.spill()?;
        }
        Ok(Stage::Holding(held))
    }

    fn emit(&mut self, out: &mut RowBatch) -> Result<()> {
        let had_output = self.table.has_output();
        self.table.drain(
            #[inline(always)]
            |key, state| {
                let fits = self.packing.unpack(key, state, &self.long_keys, out)?;
                if let (true, Some(repeats)) = (fits, &mut self.repeats) {
                    repeats.add(key);
                }
                Ok(fits)
            },
        )?;
        if !self.table.is_empty() {
            return Ok(());
        }
        // Once no group is left, none refers to a long key.
        if !self.long_keys.is_empty() {
            self.metrics.spill =
                self.metrics.spill + SpillMetrics { peak_memory_bytes: 0, ..self.long_keys.metrics() };
            self.long_keys = LongKeys::new(self.table.task(), &self.spill)?;
        }
        if had_output && !self.input_ended {
            self.stage = self.start_merging(TENTHS_TO_GO_ON)?.map_or(Stage::Emitting, Stage::Merging);
        }
        Ok(())
    }

    /// Opens the ordered aggregator if the distinct keys are under `tenths` tenths of the parts. A refusal is not retried.
    fn start_merging(&mut self, tenths: u64) -> Result<Option<Box<WholeInput>>> {
        if self.repeats.take_if(|repeats| repeats.merging_leaves_under(tenths)).is_none() {
            return Ok(None);
        }
        let input = if_granted(|| WholeInput::new(&self.packing, self.table.task(), &self.spill))?;
        Ok(input.map(|mut input| {
            mem::swap(&mut input.long_keys, &mut self.long_keys);
            Box::new(input)
        }))
    }
}

/// Runs `open` with no overdraft, for something that only saves work. `None` if that is refused its minimum memory.
fn if_granted<T>(open: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    match with_overdraft(false, open) {
        Err(Error::BudgetTooSmall { .. }) => Ok(None),
        opened => opened.map(Some),
    }
}

impl Operator for PartialAggregator {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        if let Stage::Merging(input) = &mut self.stage {
            return input.write(rows, &mut self.metrics.rows_in);
        }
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
        self.fill(out)?;
        self.metrics.rows_out += out.count();
        Ok(match (out.is_empty(), self.input_ended) {
            (false, _) => Step::Rows,
            (true, false) => Step::NeedsInput(0),
            (true, true) => Step::Done,
        })
    }

    fn metrics(&self) -> Metrics {
        // The table and what follows it take the same memory in turn.
        let peak_memory_bytes = self.table.peak().max(self.metrics.spill.peak_memory_bytes);
        let spill = SpillMetrics { peak_memory_bytes, ..self.metrics.spill };
        Metrics { spill: spill + self.long_keys.metrics(), ..self.metrics }
    }
}

impl fmt::Debug for PartialAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialAggregator").field("passed_rows", &self.passed_rows()).finish_non_exhaustive()
    }
}
