//! A sorter that is asked for its first pairs only, and then keeps little more than those.
//!
//! Whenever enough candidates have gathered, they are sorted and all but the first are dropped. The last
//! key that is kept becomes a cutoff, and most later pairs cost one comparison with it.

use std::{fmt, mem};

use super::{KeyOrder, Pairs, SelectedPairs, Selection, Sorter, SorterBuilder};
use crate::error::Result;
use crate::memory::{MemoryBlock, TaskMemory};
use crate::spill::{FailureLatch, SpillMetrics};

/// At least this many candidates beyond the limit gather before they are pruned, unless they are long.
const SPARE_PAIRS: u64 = 4096;
/// What a pair takes in a sorter beside its bytes.
const PAIR_OVERHEAD: usize = 40;
/// Pruning holds two sorters and two cutoffs, so it stops once a candidate is over this part of the task's share.
const LONG_DIVISOR: usize = 16;

/// Finds the first pairs of a stable sort, without keeping or sorting the rest.
///
/// The pairs that are wanted need not fit in memory. The task needs room for the minimum of two sorters. After any
/// error, every later call fails too. Once a candidate is over a 16th of the task's share, all later ones are sorted.
///
/// ```
/// use tungsten::{MemoryManager, Selection, Sorter, TopSorter};
///
/// let task = MemoryManager::new(4 << 20).task();
/// let mut top = TopSorter::new(&Sorter::builder(), Selection::all().limit(1), &task)?;
/// top.write_batch([("W", "tungsten"), ("Sn", "tin"), ("Sn", "stannum")])?;
/// let mut first = top.finish()?;
/// assert_eq!(first.next_pair()?, Some((&b"Sn"[..], &b"tin"[..])));
/// assert_eq!(first.next_pair()?, None);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct TopSorter {
    candidates: Candidates,
    failure: FailureLatch,
}

struct Candidates {
    sorter: Sorter,
    settings: SorterBuilder,
    order: KeyOrder,
    task: TaskMemory,
    selection: Selection,
    held: Held,
    /// A key and its length. No later pair with this key or a higher one can be among the first.
    cutoff: Option<(MemoryBlock, usize)>,
    /// The metrics of the sorters that pruning has replaced.
    pruning: SpillMetrics,
}

/// The pairs in the current sorter: their number, their size and the longest.
#[derive(Default)]
struct Held {
    pairs: u64,
    bytes: usize,
    longest: usize,
}

impl Held {
    #[inline]
    fn add(&mut self, key: &[u8], value: &[u8]) {
        self.pairs += 1;
        self.bytes += key.len() + value.len() + PAIR_OVERHEAD;
        self.longest = self.longest.max(key.len() + value.len());
    }
}

impl TopSorter {
    /// A sorter for the `selection` of a sort with these `settings`. It may wait for its turn in the pool.
    pub fn new(settings: &SorterBuilder, selection: Selection, task: &TaskMemory) -> Result<Self> {
        let candidates = Candidates {
            sorter: settings.build(task)?,
            settings: settings.clone(),
            order: settings.config().rules.order.keys,
            task: task.clone(),
            selection,
            held: Held::default(),
            cutoff: None,
            pruning: SpillMetrics::default(),
        };
        Ok(Self { candidates, failure: FailureLatch::default() })
    }

    /// Copies in those of the keys and values that could be wanted. Others are dropped between calls, so the
    /// memory needed grows with the size of a batch.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        let pairs = pairs.into_iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
        self.failure.run(|| self.candidates.write(pairs))
    }

    /// Ends the input, and returns the wanted pairs in order.
    pub fn finish(self) -> Result<SelectedPairs> {
        let selection = self.candidates.selection;
        self.finish_part()?.select(selection)
    }

    /// Ends the input, and returns sorted pairs that start with the wanted ones. Several such parts can be
    /// [merged](SorterBuilder::merge), and the wanted pairs of them all [selected](Pairs::select) from that.
    pub fn finish_part(mut self) -> Result<Pairs> {
        let Candidates { sorter, pruning, .. } = self.candidates;
        self.failure.run(|| Ok(sorter.finish()?.after(pruning)))
    }
}

impl Candidates {
    fn write<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
        let Some(limit) = self.selection.limit else { return self.sorter.write_batch(pairs) };
        let cutoff = self.cutoff.as_ref().map(|(block, len)| &block[..*len]);
        let pairs =
            pairs.filter(|(key, _)| cutoff.is_none_or(|cutoff| self.order.compare(key, cutoff).is_lt()));
        self.sorter.write_batch(pairs.inspect(|(key, value)| self.held.add(key, value)))?;
        // Pruning copies `limit` pairs, so it waits for a number of spare ones that is in proportion.
        let spare = self.held.pairs.saturating_sub(limit);
        let is_memory_short = self.held.bytes > self.task.expected_share() / 8;
        let is_due = spare > limit.max(SPARE_PAIRS) || (is_memory_short && spare > limit / 2);
        if is_due && self.held.longest <= self.task.expected_share() / LONG_DIVISOR {
            self.prune(limit)?;
        }
        Ok(())
    }

    fn prune(&mut self, limit: u64) -> Result<()> {
        let sorted = mem::replace(&mut self.sorter, self.settings.build(&self.task)?).finish()?;
        let mut wanted = sorted.select(self.selection)?;
        self.held = Held::default();
        while let Some((key, value)) = wanted.next_pair()? {
            self.sorter.write(key, value)?;
            self.held.add(key, value);
            if self.held.pairs == limit {
                let mut block = self.task.allocate(key.len(), "a key")?;
                block[..key.len()].copy_from_slice(key);
                self.cutoff = Some((block, key.len()));
            }
        }
        // The pruned sorters follow one another, so their peaks do not add up.
        let peak_memory_bytes = self.pruning.peak_memory_bytes.max(wanted.metrics().peak_memory_bytes);
        self.pruning = SpillMetrics { peak_memory_bytes, ..self.pruning + wanted.metrics() };
        Ok(())
    }
}

impl fmt::Debug for TopSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TopSorter").field("selection", &self.candidates.selection).finish_non_exhaustive()
    }
}
