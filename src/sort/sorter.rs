//! The external key sort, as callers see it.

use std::fmt;
use std::sync::Arc;

use super::external::{KeyBuffer, PresortedBuffer};
use super::{ExternalSorter, Fold, KeyOrder, MergeRules, Order, Pairs, SortConfig};
use crate::error::{Error, Result};
use crate::hardware::Tuning;
use crate::memory::{Reservation, TaskMemory};
use crate::storage::runs::{SpillSettings, spill_setters};
use crate::store::{KeyPrefix, Pair};

/// Sorts any amount of keys and values, stably, in what memory the task's budget grants.
///
/// A pair takes at most 2 GiB, and a merge needs room for the largest three times over. After any error
/// the sorter has given up its memory and files.
///
/// ```
/// let mut sorter = tungsten::Sorter::new(&tungsten::MemoryManager::new(1 << 20).task())?;
/// sorter.write("W", "tungsten")?;
/// sorter.write("Sn", "tin")?;
/// assert_eq!(sorter.finish()?.next_pair()?, Some((&b"Sn"[..], &b"tin"[..])));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Sorter(Input);

enum Input {
    Unsorted(ExternalSorter<KeyBuffer>),
    Presorted(ExternalSorter<PresortedBuffer>),
}

impl Sorter {
    /// A sorter by the keys' bytes. Like [`SorterBuilder::build`], it waits for its minimum memory.
    pub fn new(task: &TaskMemory) -> Result<Self> {
        Self::builder().build(task)
    }

    /// A builder for a sorter with other settings.
    pub fn builder() -> SorterBuilder {
        SorterBuilder { spill: SpillSettings::default(), rules: MergeRules::default(), presorted: false }
    }

    /// Copies one pair in. [`write_batch`](Self::write_batch) is quicker for many.
    pub fn write(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        let pair = [Pair { prefix: 0, key, value }];
        match &mut self.0 {
            Input::Unsorted(external) => external.write(&pair).map(drop),
            Input::Presorted(external) => external.write(&pair).map(drop),
        }
    }

    /// Copies keys and values in.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        self.write_all(pairs.into_iter().map(|(key, value)| Pair {
            prefix: 0,
            key: key.as_ref(),
            value: value.as_ref(),
        }))
    }

    /// Copies keys and values in, each after its partition. The sort must be [by partition](SorterBuilder::by_partition).
    pub fn write_partitioned<'a, K, V>(
        &mut self,
        pairs: impl IntoIterator<Item = (u32, &'a K, &'a V)>,
    ) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        if !matches!(&self.0, Input::Unsorted(external) if external.prefix() == KeyPrefix::Partition) {
            return Err(Error::InvalidArgument(
                "this sorter keeps no partitions; build it with by_partition".into(),
            ));
        }
        self.write_all(pairs.into_iter().map(|(prefix, key, value)| Pair {
            prefix,
            key: key.as_ref(),
            value: value.as_ref(),
        }))
    }

    fn write_all<'a>(&mut self, pairs: impl Iterator<Item = Pair<'a>>) -> Result<()> {
        match &mut self.0 {
            Input::Unsorted(external) => external.write_all(pairs).map(drop),
            Input::Presorted(external) => external.write_all(pairs).map(drop),
        }
    }

    /// Ends the input, and returns it in order.
    pub fn finish(self) -> Result<Pairs> {
        match self.0 {
            Input::Unsorted(external) => external.finish(),
            Input::Presorted(external) => external.finish(),
        }
    }
}

impl fmt::Debug for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sorter").finish_non_exhaustive()
    }
}

/// The settings of a [`Sorter`].
#[derive(Clone)]
#[must_use]
pub struct SorterBuilder {
    spill: SpillSettings,
    rules: MergeRules,
    presorted: bool,
}

impl SorterBuilder {
    /// The order of keys. Default: [`KeyOrder::bytes`].
    pub fn order(mut self, order: KeyOrder) -> Self {
        self.rules.order.keys = order;
        self
    }

    /// Orders by the partitions given to [`Sorter::write_partitioned`], and then by key.
    pub fn by_partition(mut self) -> Self {
        self.rules.order.prefix = KeyPrefix::Partition;
        self
    }

    spill_setters!();

    pub(crate) fn spilling(self, spill: &SpillSettings) -> Self {
        Self { spill: spill.clone(), ..self }
    }

    /// Expects long sequences that are already in order, and merges them. Equal keys go through `fold`.
    pub(crate) fn presorted(mut self, fold: Option<Arc<dyn Fold>>) -> Self {
        (self.presorted, self.rules.fold) = (true, fold);
        self
    }

    /// The smallest budget in which this sorter runs.
    pub fn minimum_budget(&self, tuning: &Tuning) -> usize {
        self.config().minimum(tuning, 0)
    }

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<Sorter> {
        let (share, mut reserved) = self.config().reserve(task, "a sorter")?;
        self.build_from(task, share, &mut reserved)
    }

    /// Merges the results of sorters that this builder made, such as one per thread. Of equal keys, an
    /// earlier part's come first.
    pub fn merge(&self, task: &TaskMemory, parts: Vec<Pairs>) -> Result<Pairs> {
        Pairs::merge(parts, &self.rules, task)
    }

    /// Builds out of `reserved`, which holds the minimum for `share`.
    pub(crate) fn build_from(
        &self,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
    ) -> Result<Sorter> {
        let (config, order) = (self.config(), || -> Order { self.rules.order.clone() });
        Ok(Sorter(if self.presorted {
            Input::Presorted(ExternalSorter::new(&config, task, share, reserved, |page, own| {
                PresortedBuffer::new(order(), page, own)
            })?)
        } else {
            let huge_page = task.tuning().huge_page_size(task.expected_share());
            Input::Unsorted(ExternalSorter::new(&config, task, share, reserved, |page, own| {
                KeyBuffer::new(order(), page, own).with_later_pages(huge_page)
            })?)
        }))
    }

    pub(crate) fn config(&self) -> SortConfig {
        SortConfig { spill: self.spill.clone(), rules: self.rules.clone() }
    }
}

impl fmt::Debug for SorterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SorterBuilder").field("order", &self.rules.order).finish_non_exhaustive()
    }
}
