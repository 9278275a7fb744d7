//! An aggregation whose result does not depend on its memory: the same states in the same order, spilled or not.
//!
//! A spill could change two things. It splits a key's values between runs, which shows if merging is not
//! associative, as with floating sums. Such values are therefore combined only in the first run, and later runs
//! keep them apart until the last merge adds them one by one. A spill also puts keys in the order of their hashes,
//! so each state ends in the number of its first value, and a result that was spilled is sorted by that.

use std::cell::Cell;
use std::sync::Arc;

use super::hasher::Hasher;
use super::table::Table;
use super::{Combiner, States};
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::sort::{
    ExternalSorter, KeyBuffer, MergeRules, Pairs, SortBuffer, SortConfig, Sorter, SorterBuilder, SpillMetrics,
};
use crate::spill::Shortage;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, Pair};

/// Combines states of one fixed size, and gives its keys in the order of their first states.
pub(crate) struct OrderedAggregator {
    groups: ExternalSorter<RunBuffer>,
    state_len: usize,
    /// The number of the first state of the last batch.
    last_number: Option<[u8; Self::NUMBER_LEN]>,
    /// The sort that restores the order after a spill, and its minimum, which cannot be refused once it is held.
    restore: (SorterBuilder, Reservation),
    task: TaskMemory,
}

impl OrderedAggregator {
    /// Each state that is written ends in a big-endian number of this size, which must rise from one to the next.
    /// Merging must leave it alone.
    pub(crate) const NUMBER_LEN: usize = size_of::<u64>();

    /// Waits for the minimum memory. `state_len` includes the number.
    pub(crate) fn new(
        combiner: Arc<dyn Combiner>,
        is_associative: bool,
        state_len: usize,
        spill: &SpillSettings,
        task: &TaskMemory,
    ) -> Result<Self> {
        let (hasher, sorter) = (Hasher::default(), Sorter::builder().spilling(spill));
        let fold = Arc::new(States(combiner.clone()));
        let rules =
            MergeRules { order: hasher.order(), fold: Some(fold), folds_in_sequence: !is_associative };
        let config = SortConfig { spill: spill.clone(), rules };
        let for_sorter = sorter.minimum_budget(task.tuning());

        spill.check()?;
        let (share, mut reserved) =
            task.reserve_minimum("an aggregator", |share| config.minimum(task.tuning(), share) + for_sorter)?;
        // With background spills there is a second buffer, which never holds the first run.
        let is_first = Cell::new(true);
        let groups =
            ExternalSorter::new(&config, task, share, &mut reserved, |page_size, entry_memory| RunBuffer {
                table: Table::new(combiner.clone(), hasher.clone(), page_size),
                singles: KeyBuffer::new(hasher.order(), page_size, entry_memory),
                hasher: hasher.clone(),
                is_associative,
                combines: is_first.replace(false) || is_associative,
            })?;
        Ok(Self { groups, state_len, last_number: None, restore: (sorter, reserved), task: task.clone() })
    }

    /// Takes frames of a key and a state.
    pub(crate) fn write(&mut self, frames: &[u8]) -> Result<()> {
        if let Some(state) = Frame::all(frames).next().map(Frame::value) {
            assert_eq!(state.len(), self.state_len, "the states have one size");
            let earlier = std::mem::replace(&mut self.last_number, state.last_chunk().copied());
            assert!(earlier < self.last_number, "the numbers of the states rise");
        }
        let pairs =
            Frame::all(frames).map(|frame| Pair { prefix: 0, key: frame.key(), value: frame.value() });
        self.groups.write_all(pairs).map(drop)
    }

    pub(crate) fn finish(self) -> Result<OrderedGroups> {
        let Self { groups, state_len, restore: (sorter, minimum), task, .. } = self;
        let (mut groups, state_len) = (groups.finish()?, state_len - Self::NUMBER_LEN);
        let records = groups.metrics().records;
        if groups.metrics().spills == 0 {
            return Ok(OrderedGroups { pairs: groups, state_len, is_sorted_by_number: false, records });
        }

        let share = task.share_for_new_consumer();
        let (share, mut reserved) = match task.try_reserve(sorter.config().minimum(task.tuning(), share))? {
            Some(roomy) => (share, roomy),
            None => (0, minimum),
        };
        let mut sorter = sorter.build_from(&task, share, &mut reserved)?;
        while let Some(joined) = groups.next_joined_batch()? {
            sorter.write_batch(joined.map(|group| {
                let (key_and_state, number) = group.split_at(group.len() - Self::NUMBER_LEN);
                (number, key_and_state)
            }))?;
        }
        let pairs = sorter.finish()?.after(groups.metrics());
        Ok(OrderedGroups { pairs, state_len, is_sorted_by_number: true, records })
    }
}

/// The result of an [`OrderedAggregator`].
pub(crate) struct OrderedGroups {
    pairs: Pairs,
    /// The length of a state without its number.
    state_len: usize,
    /// Whether each pair is a number and then a key joined to its state, rather than a key and its state.
    is_sorted_by_number: bool,
    records: u64,
}

impl OrderedGroups {
    /// Lends the next keys and states to `take` until it returns false, and keeps the group that it refused.
    #[inline]
    pub(crate) fn take_while(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> bool) -> Result<()> {
        self.pairs.take_while(|key, value| {
            let (key, state) = if self.is_sorted_by_number {
                value.split_at(value.len() - self.state_len)
            } else {
                (key, value)
            };
            take(key, &state[..self.state_len])
        })
    }

    pub(crate) fn metrics(&self) -> SpillMetrics {
        SpillMetrics { records: self.records, ..self.pairs.metrics() }
    }
}

/// One run: a hash table, or else states that are only sorted, in the table's order of hashes and keys.
struct RunBuffer {
    table: Table,
    singles: KeyBuffer,
    hasher: Hasher,
    is_associative: bool,
    /// Whether this run is in `table`.
    combines: bool,
}

/// Calls a method of whichever buffer holds the run.
macro_rules! in_use {
    ($groups:ident.$method:ident()) => {
        if $groups.combines { $groups.table.$method() } else { $groups.singles.$method() }
    };
}

impl SortBuffer for RunBuffer {
    const FOLDS: bool = true;

    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        if self.combines {
            return self.table.insert(pairs, reserved).inspect(|_| self.table.assert_fixed_states());
        }
        let mut tagged = [Pair::default(); 64];
        while !pairs.is_empty() {
            let len = pairs.len().min(tagged.len());
            for (tagged, pair) in tagged.iter_mut().zip(*pairs) {
                *tagged = Pair { prefix: self.hasher.tag(pair.key), ..*pair };
            }
            let mut left = &tagged[..len];
            let shortage = self.singles.insert(&mut left, reserved)?;
            *pairs = &pairs[len - left.len()..];
            if shortage.is_some() {
                return Ok(shortage);
            }
        }
        Ok(None)
    }

    fn len(&self) -> usize {
        in_use!(self.len())
    }

    fn largest(&self) -> usize {
        in_use!(self.largest())
    }

    fn sort(&mut self) -> Result<()> {
        in_use!(self.sort())
    }

    fn sort_only_run(&mut self) -> Result<()> {
        self.table.rewind();
        Ok(())
    }

    #[inline(always)]
    fn front(&self) -> Option<Frame<'_>> {
        in_use!(self.front())
    }

    #[inline(always)]
    fn pop(&mut self) {
        in_use!(self.pop())
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        self.combines &= self.is_associative || self.table.len() == 0;
        self.table.reset(reserved);
        self.singles.reset(reserved);
    }
}
