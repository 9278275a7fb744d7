//! The sort as an operator.

use std::{fmt, mem};

use super::input::SortInput;
use super::output::SortOutput;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::SorterBuilder;
use crate::sql::key::RowKeyEncoder;
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{RowBatch, Rows};

/// An order of rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RowOrder {
    /// By key. Rows with equal keys stay in arrival order.
    Key(RowKeyEncoder),
    /// By Java's `hashCode` of the row, then by its length, then by its bytes. Spark sorts so before a round
    /// robin, in order that a task which runs again deals its rows out alike.
    Content,
}

/// Sorts any number of rows of any size, in what memory the task's budget grants. It is a
/// [`Sorter`](crate::Sorter) underneath.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, Operator, RowKey, RowKeyEncoder, RowOrder, RowSorter};
///
/// let row = |number: i64| [&16u32.to_be_bytes()[..], &[0; 8], &number.to_le_bytes()].concat();
/// let order = RowOrder::Key(RowKeyEncoder::new(RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?));
/// let task = tungsten::MemoryManager::new(8 << 20).task();
///
/// let mut sorter = RowSorter::new(&task, order, &tungsten::Sorter::builder())?;
/// let sorted = sorter.collect(&[&[row(74), row(-3), row(50)].concat()])?;
/// assert_eq!(sorted, [row(-3), row(50), row(74)].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowSorter {
    phase: Phase,
    metrics: Metrics,
}

#[derive(Default)]
enum Phase {
    Filling(Box<SortInput>),
    Reading(Box<SortOutput>),
    #[default]
    Done,
}

impl RowSorter {
    /// Waits for the minimum memory. Of `settings`, only those about spilling may be changed from their defaults.
    pub fn new(task: &TaskMemory, order: RowOrder, settings: &SorterBuilder) -> Result<Self> {
        Ok(Self {
            phase: Phase::Filling(Box::new(SortInput::new(task, order, settings)?)),
            metrics: <_>::default(),
        })
    }
}

impl Operator for RowSorter {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        let Phase::Filling(input) = &mut self.phase else { return Err(unasked()) };
        input.write(rows).map(|count| self.metrics.rows_in += count)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        let Phase::Filling(input) = mem::take(&mut self.phase) else { return Err(unasked()) };
        input.finish().map(|output| self.phase = Phase::Reading(Box::new(output)))
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        match &mut self.phase {
            Phase::Filling(_) => return Ok(Step::NeedsInput(0)),
            Phase::Reading(output) => output.fill(out)?,
            Phase::Done => {}
        }
        self.metrics.rows_out += out.count();
        if out.is_empty() {
            (self.metrics, self.phase) = (self.metrics(), Phase::Done);
            return Ok(Step::Done);
        }
        Ok(Step::Rows)
    }

    fn metrics(&self) -> Metrics {
        match &self.phase {
            Phase::Reading(output) => Metrics { spill: output.metrics(), ..self.metrics },
            Phase::Filling(_) | Phase::Done => self.metrics,
        }
    }
}

impl fmt::Debug for RowSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowSorter").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
