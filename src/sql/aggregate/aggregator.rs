//! The aggregation that gives each group once, and spills if it must.

use std::fmt;
use std::sync::Arc;

use super::packing::Packing;
use super::{Function, Input, PartialAggregator};
use crate::aggregate::{OrderedAggregator, OrderedGroups};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::SpillMetrics;
use crate::sql::DataType;
use crate::storage::runs::{SpillSettings, spill_setters};
use crate::store::FrameBatch;

/// Groups rows by some of their columns, in what memory the task's budget grants.
///
/// Keys are equal if their bytes are, so normalise NaN and -0.0 first, as Spark's planner does. An output row
/// holds the keys and then each function's buffer. Values are added to a group one by one, in the order written,
/// so the result is the same in any budget, to the last digit. After any error the aggregator is of no more use.
///
/// ```
/// use tungsten::MemoryManager;
/// use tungsten::sql::{DataType, Function, Input, RowAggregator};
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
/// aggregator.write_batch(&[row(&[74, 180]), row(&[74, 186])].concat())?;
///
/// let mut batch = [0; 1024];
/// let len = aggregator.finish()?.next_batch(&mut batch)?;
/// assert_eq!(batch[..len], row(&[74, 2, 186]));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowAggregator {
    packing: Arc<Packing>,
    groups: OrderedAggregator,
    /// Packed rows on their way into the table.
    packed: FrameBatch,
    rows: u64,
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

    /// Adds each row of a batch to its group.
    pub fn write_batch(&mut self, mut batch: &[u8]) -> Result<()> {
        while !batch.is_empty() {
            self.packing.pack(&mut batch, &mut self.packed, &mut self.rows)?;
            self.groups.write(self.packed.bytes())?;
        }
        Ok(())
    }

    /// Ends the input. Groups come in the order of their first rows.
    pub fn finish(self) -> Result<AggregatedRows> {
        Ok(AggregatedRows { groups: self.groups.finish()?, packing: self.packing })
    }
}

impl fmt::Debug for RowAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowAggregator").finish_non_exhaustive()
    }
}

/// The settings of a [`RowAggregator`] or a [`PartialAggregator`].
#[derive(Clone, Debug)]
#[must_use]
pub struct RowAggregatorBuilder {
    schema: Vec<DataType>,
    keys: Vec<usize>,
    functions: Vec<(Function, Input)>,
    spill: SpillSettings,
}

impl RowAggregatorBuilder {
    /// Adds a function, whose buffer follows those of the earlier ones. With none, the result is the distinct keys.
    pub fn function(mut self, function: Function, input: Input) -> Self {
        self.functions.push((function, input));
        self
    }

    spill_setters!();

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<RowAggregator> {
        let packing = Arc::new(self.packing()?.numbered());
        let (is_associative, state_len) = (packing.is_associative(), packing.state_len());
        let groups = OrderedAggregator::new(packing.clone(), is_associative, state_len, &self.spill, task)?;
        Ok(RowAggregator { packing, groups, packed: FrameBatch::allocate(task)?, rows: 0 })
    }

    /// Builds the aggregator for the side before a shuffle. The settings for spills do not apply to it.
    pub fn build_partial(&self, task: &TaskMemory) -> Result<PartialAggregator> {
        PartialAggregator::new(Arc::new(self.packing()?), task)
    }

    fn packing(&self) -> Result<Packing> {
        Packing::new(&self.schema, &self.keys, &self.functions)
    }
}

/// The result of a [`RowAggregator`]. What is still in memory is spilled if the task needs the room.
pub struct AggregatedRows {
    packing: Arc<Packing>,
    groups: OrderedGroups,
}

impl AggregatedRows {
    /// Fills `batch` with the next rows, and returns how many bytes they take. That is 0 only at the end.
    ///
    /// `batch` must hold the largest row with its length. If it does not, that row stays for a larger one.
    pub fn next_batch(&mut self, batch: &mut [u8]) -> Result<usize> {
        let (mut filled, mut fits) = (0, Ok(true));
        self.groups.take_while(|key, state| {
            fits = self.packing.unpack(key, state, batch, &mut filled);
            matches!(fits, Ok(true))
        })?;
        fits.map(|_| filled)
    }

    /// What it took to get here.
    pub fn metrics(&self) -> SpillMetrics {
        self.groups.metrics()
    }
}

impl fmt::Debug for AggregatedRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AggregatedRows").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
