//! External aggregation, as callers see it.

use std::fmt;
use std::sync::Arc;

use super::hasher::Hasher;
use super::table::Table;
use super::{Combiner, States};
use crate::error::Result;
use crate::hardware::Tuning;
use crate::memory::{Reservation, TaskMemory};
use crate::sort::{ExternalSorter, MergeRules, Pairs, SortConfig};
use crate::storage::runs::{SpillSettings, spill_setters};
use crate::store::Pair;

/// Combines any amount of values into one state per key, in what memory the task's budget grants.
///
/// Keys are equal if their bytes are. A key with its state takes at most 2 GiB, and a merge needs room for
/// the largest three times over. After any error the aggregator has given up its memory and files.
///
/// ```
/// use tungsten::{Aggregator, Count, MemoryManager};
///
/// let mut counts = Aggregator::new(&MemoryManager::new(1 << 20).task(), Count)?;
/// counts.write_batch([("W", ""); 3])?;
/// let mut records = counts.finish()?;
/// let (key, state) = records.next_pair()?.expect("there is one key");
/// assert_eq!((key, Count::decode(state)?), (&b"W"[..], 3));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Aggregator(ExternalSorter<Table>);

impl Aggregator {
    /// An aggregator with default settings. Like [`AggregatorBuilder::build`], it waits for its minimum memory.
    pub fn new(task: &TaskMemory, combiner: impl Combiner) -> Result<Self> {
        Self::builder(combiner).build(task)
    }

    /// A builder for an aggregator with other settings.
    pub fn builder(combiner: impl Combiner) -> AggregatorBuilder {
        AggregatorBuilder::new(Arc::new(combiner), SpillSettings::default())
    }

    /// Adds one value to its key's state. [`write_batch`](Self::write_batch) is several times quicker for many.
    pub fn write(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.write_one(key.as_ref(), value.as_ref()).map(drop)
    }

    /// Returns 1 if the key was not in memory.
    pub(crate) fn write_one(&mut self, key: &[u8], value: &[u8]) -> Result<usize> {
        self.0.write(&[Pair { prefix: 0, key, value }])
    }

    /// Adds each value to its key's state.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        self.write_counting(pairs.into_iter().map(|(key, value)| (key.as_ref(), value.as_ref()))).map(drop)
    }

    /// Returns how many of the keys were not in memory.
    pub(crate) fn write_counting<'a>(
        &mut self,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    ) -> Result<usize> {
        self.0.write_all(pairs.map(|(key, value)| Pair { prefix: 0, key, value }))
    }

    /// Ends the input, and returns each key with its state. Their order differs from run to run.
    pub fn finish(self) -> Result<Pairs> {
        self.0.finish()
    }
}

impl fmt::Debug for Aggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aggregator").finish_non_exhaustive()
    }
}

/// The settings of an [`Aggregator`].
#[derive(Clone)]
#[must_use]
pub struct AggregatorBuilder {
    spill: SpillSettings,
    combiner: Arc<dyn Combiner>,
    hasher: Hasher,
}

impl AggregatorBuilder {
    pub(crate) fn new(combiner: Arc<dyn Combiner>, spill: SpillSettings) -> Self {
        Self { spill, combiner, hasher: Hasher::default() }
    }

    spill_setters!();

    #[cfg(feature = "unstable-testing")]
    #[doc(hidden)]
    pub fn hash(self, hash: fn(&[u8]) -> u64) -> Self {
        self.replace_hash(Some(hash))
    }

    pub(crate) fn replace_hash(mut self, hash: Option<fn(&[u8]) -> u64>) -> Self {
        self.hasher.replacement = hash;
        self
    }

    /// The smallest budget in which this aggregator runs.
    pub fn minimum_budget(&self, tuning: &Tuning) -> usize {
        self.config().minimum(tuning, 0)
    }

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<Aggregator> {
        let (share, mut reserved) = self.config().reserve(task, "an aggregator")?;
        self.build_from(task, share, &mut reserved)
    }

    /// Merges the results of aggregators that this builder or its clones made, such as one per thread,
    /// into one state per key. An earlier part's values count as earlier.
    pub fn merge(&self, task: &TaskMemory, parts: Vec<Pairs>) -> Result<Pairs> {
        Pairs::merge(parts, &self.config().rules, task)
    }

    /// Builds out of `reserved`, which holds the minimum for `share`.
    pub(crate) fn build_from(
        &self,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
    ) -> Result<Aggregator> {
        let table = |page_size, _| Table::new(self.combiner.clone(), self.hasher.clone(), page_size);
        ExternalSorter::new(&self.config(), task, share, reserved, table).map(Aggregator)
    }

    pub(crate) fn config(&self) -> SortConfig {
        let fold = Arc::new(States(self.combiner.clone()));
        let rules = MergeRules { order: self.hasher.order(), fold: Some(fold) };
        SortConfig { spill: self.spill.clone(), rules }
    }
}

impl fmt::Debug for AggregatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AggregatorBuilder").field("spill", &self.spill).finish_non_exhaustive()
    }
}
