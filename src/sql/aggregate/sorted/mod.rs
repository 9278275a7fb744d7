//! The aggregation for states of any width, which gives its groups in the order of their keys.

mod array;
mod cell;
mod group;
mod input;
mod items;
mod output;
mod pick;
mod records;
mod spool;

use std::sync::Arc;
use std::{fmt, mem};

use group::Group;
use input::GroupInput;
use output::GroupOutput;
use records::Records;
use spool::Spools;

use super::RowAggregatorBuilder;
use crate::error::{Result, check_range};
use crate::memory::TaskMemory;
use crate::sort::Sorter;
use crate::sql::key::LongKeys;
use crate::sql::key::{KeyColumn, RowKey, RowKeyEncoder};
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{RowBatch, Rows};
use crate::sql::sort::{RowOrder, RowSorter};

/// Groups rows with any [`Function`](super::Function), over values of any type and size. A group's lists and sets may be
/// larger than the budget, and its row takes at most 2 GiB.
///
/// Groups come in the ascending order of their keys. As in a [`RowAggregator`](super::RowAggregator), values are added
/// one by one in the order written, so the result is the same in any budget. A total that overflows is an error only
/// when its group is reached.
///
/// ```
/// use tungsten::sql::{DataType, Function, Input, Operator, RowAggregator};
///
/// // A row of a long and a text of eight bytes, after its length.
/// let row = |key: i64, text: &[u8; 8]| {
///     [&32u32.to_be_bytes()[..], &[0; 8], &key.to_le_bytes(), &(24 << 32 | 8u64).to_le_bytes(), text].concat()
/// };
/// let mut greatest = RowAggregator::builder([DataType::Long, DataType::Bytes], [0])
///     .function(Function::Max, Input::Values(1))
///     .build_sorted(&tungsten::MemoryManager::new(4 << 20).task(), 0)?;
/// let groups = greatest.collect(&[&[row(6, b"chromium"), row(4, b"titanium"), row(6, b"tungsten")].concat()])?;
/// assert_eq!(groups, [row(4, b"titanium"), row(6, b"tungsten")].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct SortedAggregator {
    settings: RowAggregatorBuilder,
    few: usize,
    task: TaskMemory,
    phase: Phase,
    metrics: Metrics,
}

#[derive(Default)]
enum Phase {
    Filling(Box<GroupInput>, Arc<Records>),
    Reading(Box<GroupOutput>),
    #[default]
    Done,
}

impl SortedAggregator {
    /// The most groups that can be asked to come in the order of their first rows.
    pub const MAX_FEW: usize = 4096;

    pub(super) fn new(settings: RowAggregatorBuilder, few: usize, task: &TaskMemory) -> Result<Self> {
        check_range("the groups in the order of their rows", few, 0..=Self::MAX_FEW)?;
        let RowAggregatorBuilder { schema, keys, functions, spill } = &settings;
        let mut long_keys = LongKeys::new(task, spill)?;
        let records = Arc::new(Records::new(schema, keys, functions, few > 0, long_keys.store().reader())?);
        let phase =
            Phase::Filling(Box::new(GroupInput::new(records.clone(), long_keys, task, spill)?), records);
        Ok(Self { settings, few, task: task.clone(), phase, metrics: Metrics::default() })
    }

    /// A sorter of output rows by their keys.
    fn sorter(&self, fields: usize) -> Result<RowSorter> {
        let RowAggregatorBuilder { schema, keys, spill, .. } = &self.settings;
        let columns =
            keys.iter().enumerate().map(|(field, &column)| KeyColumn::new(field, schema[column].clone()));
        let order = RowOrder::Key(RowKeyEncoder::new(RowKey::new(fields, columns)?));
        RowSorter::new(&self.task, order, &Sorter::builder().spilling(spill))
    }
}

impl Operator for SortedAggregator {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        let Phase::Filling(input, _) = &mut self.phase else { return Err(unasked()) };
        input.write(rows, &mut self.metrics.rows_in)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        let Phase::Filling(input, records) = mem::take(&mut self.phase) else { return Err(unasked()) };
        let group =
            Group::new(records, Spools { task: self.task.clone(), spill: self.settings.spill.clone() });
        let fields = group.output_fields();
        let output = GroupOutput::new(input.finish()?, group, self.few, || self.sorter(fields))?;
        self.phase = Phase::Reading(Box::new(output));
        Ok(())
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        match &mut self.phase {
            Phase::Filling(..) => return Ok(Step::NeedsInput(0)),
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
            Phase::Filling(..) | Phase::Done => self.metrics,
        }
    }
}

impl fmt::Debug for SortedAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SortedAggregator").field("settings", &self.settings).finish_non_exhaustive()
    }
}
