//! A sorter that may be asked for its first rows only, and then keeps little more than those.
//!
//! Whenever enough candidates have gathered, they are sorted and all but the first are dropped. The last
//! key that is kept becomes a cutoff, and most later rows cost one comparison with it.

use anyhow::Result;
use tungsten::{MemoryBlock, Pairs, Sorter, SorterBuilder, SpillMetrics, TaskMemory};

use crate::pair_buffer::PairSink;

/// At least this many candidates beyond the limit gather before they are pruned, unless they are long.
const SPARE_ROWS: u64 = 4096;
/// What a pair takes in a sorter beside its bytes.
const PAIR_OVERHEAD: usize = 40;

/// Which rows of a sort are wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    /// Only this many.
    pub limit: Option<u64>,
    /// Only the first row of each key.
    pub unique: bool,
}

impl Selection {
    /// Passes the wanted ones among sorted `pairs` to `visit`. Returns their number, and the sort's metrics.
    pub fn read(
        self,
        mut pairs: Pairs,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<(u64, SpillMetrics)> {
        let (limit, mut count) = (self.limit.unwrap_or(u64::MAX), 0);
        if !self.unique {
            while count < limit
                && let Some((key, value)) = pairs.next_pair()?
            {
                visit(key, value)?;
                count += 1;
            }
            return Ok((count, pairs.metrics()));
        }
        let mut groups = pairs.groups()?;
        while count < limit && groups.next_key()?.is_some() {
            let (key, value) = groups.next_pair()?.expect("a group has a row");
            visit(key, value)?;
            count += 1;
        }
        Ok((count, groups.metrics()))
    }
}

pub struct TopSorter {
    settings: SorterBuilder,
    task: TaskMemory,
    selection: Selection,
    candidates: Sorter,
    rows: u64,
    bytes: usize,
    /// A key and its length. No later row with this key or a higher one can be among the first.
    cutoff: Option<(MemoryBlock, usize)>,
    /// What the pruning has taken.
    pruning: SpillMetrics,
}

impl TopSorter {
    pub fn new(settings: &SorterBuilder, selection: Selection, task: &TaskMemory) -> Result<Self> {
        let (candidates, settings, task) = (settings.build(task)?, settings.clone(), task.clone());
        Ok(Self {
            settings,
            task,
            selection,
            candidates,
            rows: 0,
            bytes: 0,
            cutoff: None,
            pruning: <_>::default(),
        })
    }

    /// Returns sorted pairs that start with the wanted ones, and the metrics that those pairs do not include.
    pub fn finish(self) -> Result<(Pairs, SpillMetrics)> {
        Ok((self.candidates.finish()?, self.pruning))
    }

    fn prune(&mut self, limit: u64) -> Result<()> {
        let sorted = std::mem::replace(&mut self.candidates, self.settings.build(&self.task)?).finish()?;
        (self.rows, self.bytes) = (0, 0);
        let (_, metrics) = self.selection.read(sorted, |key, value| {
            self.candidates.write(key, value)?;
            (self.rows, self.bytes) = (self.rows + 1, self.bytes + key.len() + value.len() + PAIR_OVERHEAD);
            if self.rows == limit {
                let mut block = self.task.allocate(key.len(), "a key")?;
                block[..key.len()].copy_from_slice(key);
                self.cutoff = Some((block, key.len()));
            }
            Ok(())
        })?;
        self.pruning = self.pruning + metrics;
        Ok(())
    }
}

impl PairSink for TopSorter {
    fn write_batch<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
        let Some(limit) = self.selection.limit else { return Ok(self.candidates.write_batch(pairs)?) };
        let cutoff = self.cutoff.as_ref().map(|(block, len)| &block[..*len]);
        let candidates = pairs.filter(|(key, _)| cutoff.is_none_or(|cutoff| *key < cutoff));
        self.candidates.write_batch(candidates.inspect(|(key, value)| {
            (self.rows, self.bytes) = (self.rows + 1, self.bytes + key.len() + value.len() + PAIR_OVERHEAD);
        }))?;
        // Pruning copies `limit` rows, so it waits for a number of spare ones that is in proportion.
        let spare = self.rows.saturating_sub(limit);
        let is_memory_short = self.bytes > self.task.expected_share() / 8;
        if spare > limit.max(SPARE_ROWS) || (is_memory_short && spare > limit / 2) {
            self.prune(limit)?;
        }
        Ok(())
    }
}
