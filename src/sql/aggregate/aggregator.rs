//! The aggregation that gives each group once, and spills if it must.

use super::packing::Packing;
use super::whole::WholeInput;
use super::{Function, Input, PartialAggregator, SortedAggregator};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sql::blocking::{Blocking, blocking_operator};
use crate::sql::row::DataType;
use crate::storage::runs::{SpillSettings, spill_setters};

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
pub struct RowAggregator(Blocking<WholeInput>);

blocking_operator!(RowAggregator);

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
        Ok(RowAggregator(Blocking::new(WholeInput::new(&self.packing()?, task, &self.spill)?)))
    }

    /// Builds the aggregator for the side before a shuffle. Unless the task is [lent](crate::Lender) memory, it spills
    /// nothing but keys of over 16 KiB.
    pub fn build_partial(&self, task: &TaskMemory) -> Result<PartialAggregator> {
        PartialAggregator::new(self.packing()?, task, &self.spill)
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
