//! The aggregation that gives each group once, and spills if it must.

use std::sync::Arc;
use std::{fmt, mem};

use super::packing::Packing;
use super::{Function, Input, PartialAggregator, SortedAggregator};
use crate::aggregate::{OrderedAggregator, OrderedGroups};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sql::key::LongKeys;
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{DataType, RowBatch, Rows};
use crate::storage::runs::{SpillSettings, spill_setters};
use crate::store::FrameBatch;

/// Groups rows by some of their columns, in what memory the task's budget grants.
///
/// Keys are equal if their bytes are, so normalise NaN and -0.0 first, as Spark's planner does. An output row
/// holds the keys and then each function's buffer. Values are added to a group one by one, in the order written,
/// so the result is the same in any budget, to the last digit. Groups come in the order of their first rows.
///
/// ```
/// use tungsten::MemoryManager;
/// use tungsten::sql::{DataType, Function, Input, Operator, RowAggregator};
///
/// // A row of longs, none of them null, after its length.
/// let row = |longs: &[i64]| -> Vec<u8> {
///     let words = [0].iter().chain(longs).flat_map(|long| long.to_le_bytes());
///     (8 + 8 * longs.len() as u32).to_be_bytes().into_iter().chain(words).collect()
/// };
/// let mut aggregator = RowAggregator::builder([DataType::Long, DataType::Long], [0])
///     .function(Function::Count, Input::Rows)
///     .function(Function::Max, Input::Values(1))
///     .build(&MemoryManager::new(1 << 20).task())?;
/// let groups = aggregator.collect(&[&[row(&[74, 180]), row(&[74, 186])].concat()])?;
/// assert_eq!(groups, row(&[74, 2, 186]));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowAggregator {
    packing: Arc<Packing>,
    phase: Phase,
    metrics: Metrics,
}

#[derive(Default)]
enum Phase {
    /// The batch holds packed rows on their way into the table.
    Filling(Box<OrderedAggregator>, LongKeys, FrameBatch),
    Reading(Box<OrderedGroups>, LongKeys),
    #[default]
    Done,
}

impl RowAggregator {
    /// Starts on an aggregation of rows of `schema`, grouped by the columns `keys`, which count from 0.
    pub fn builder(schema: impl Into<Vec<DataType>>, keys: impl Into<Vec<usize>>) -> RowAggregatorBuilder {
        RowAggregatorBuilder {
            schema: schema.into(),
            keys: keys.into(),
            functions: vec![],
            spill: SpillSettings::default(),
        }
    }
}

impl Operator for RowAggregator {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        let Phase::Filling(groups, long_keys, packed) = &mut self.phase else { return Err(unasked()) };
        while !rows.is_empty() {
            self.packing.pack(rows, packed, long_keys, &mut self.metrics.rows_in)?;
            groups.write(packed.bytes())?;
        }
        Ok(())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        let Phase::Filling(groups, long_keys, packed) = mem::take(&mut self.phase) else {
            return Err(unasked());
        };
        drop(packed);
        groups.finish().map(|groups| self.phase = Phase::Reading(Box::new(groups), long_keys))
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        let mut fits = Ok(true);
        match &mut self.phase {
            Phase::Filling(..) => return Ok(Step::NeedsInput(0)),
            Phase::Reading(groups, long_keys) => groups.take_while(|key, state| {
                fits = self.packing.unpack(key, state, long_keys, out);
                matches!(fits, Ok(true))
            })?,
            Phase::Done => {}
        }
        self.metrics.rows_out += fits.map(|_| out.count())?;
        if out.is_empty() {
            (self.metrics, self.phase) = (self.metrics(), Phase::Done);
            return Ok(Step::Done);
        }
        Ok(Step::Rows)
    }

    fn metrics(&self) -> Metrics {
        match &self.phase {
            Phase::Reading(groups, long_keys) => {
                Metrics { spill: groups.metrics() + long_keys.metrics(), ..self.metrics }
            }
            Phase::Filling(..) | Phase::Done => self.metrics,
        }
    }
}

impl fmt::Debug for RowAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowAggregator").finish_non_exhaustive()
    }
}

/// The settings of a [`RowAggregator`], a [`PartialAggregator`] or a [`SortedAggregator`]. Only the last takes
/// functions whose buffers are not of a fixed width.
#[derive(Clone, Debug)]
#[must_use]
pub struct RowAggregatorBuilder {
    pub(super) schema: Vec<DataType>,
    pub(super) keys: Vec<usize>,
    pub(super) functions: Vec<(Function, Input)>,
    pub(super) spill: SpillSettings,
}

impl RowAggregatorBuilder {
    /// Adds a function, whose buffer follows those of the earlier ones. With none, the result is the distinct keys.
    pub fn function(mut self, function: Function, input: Input) -> Self {
        self.functions.push((function, input));
        self
    }

    spill_setters!();

    #[cfg(feature = "arrow")]
    pub(crate) fn spilling(self, spill: &SpillSettings) -> Self {
        Self { spill: spill.clone(), ..self }
    }

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<RowAggregator> {
        let packing = Arc::new(self.packing()?.numbered());
        let (is_associative, state_len) = (packing.is_associative(), packing.state_len());
        let groups = OrderedAggregator::new(packing.clone(), is_associative, state_len, &self.spill, task)?;
        let phase =
            Phase::Filling(Box::new(groups), LongKeys::new(task, &self.spill)?, FrameBatch::allocate(task)?);
        Ok(RowAggregator { packing, phase, metrics: Metrics::default() })
    }

    /// Builds the aggregator for the side before a shuffle. It spills nothing but keys of over 16 KiB.
    pub fn build_partial(&self, task: &TaskMemory) -> Result<PartialAggregator> {
        PartialAggregator::new(Arc::new(self.packing()?), task, &self.spill)
    }

    /// Builds the aggregator that takes every function. Its groups come in the order of their keys, unless they are fewer
    /// than `few`. Then they come in the order of their first rows, as from Spark's object hash aggregate.
    pub fn build_sorted(&self, task: &TaskMemory, few: usize) -> Result<SortedAggregator> {
        SortedAggregator::new(self.clone(), few, task)
    }

    fn packing(&self) -> Result<Packing> {
        Packing::new(&self.schema, &self.keys, &self.functions)
    }
}
