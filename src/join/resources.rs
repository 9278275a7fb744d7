//! The memory that a join reserves at its start for parts that it may need later.

use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::sort::Sorter;
use crate::storage::runs::SpillSettings;

/// The smallest store of one key's values, with its buffers, and the lists of the partitions' runs.
const BESIDE_SORTERS: usize = 96 << 10;

pub(super) struct Resources {
    pub(super) task: TaskMemory,
    pub(super) spill: SpillSettings,
    /// The share from which parts take their sizes. It dates from the start, before a table took most of it.
    share: usize,
    /// Enough for the last resort, which is to sort both sides.
    minimum: Reservation,
}

impl Resources {
    /// It may wait for its turn in the pool.
    pub(super) fn reserve(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        spill.check()?;
        let sorter = Sorter::builder().spilling(spill).minimum_budget(task.tuning());
        let (share, minimum) = (task.share_for_new_consumer(), 2 * sorter + BESIDE_SORTERS);
        Ok(Self {
            task: task.clone(),
            spill: spill.clone(),
            share,
            minimum: task.reserve(minimum, "a join")?,
        })
    }

    /// Pays for a part, whose `cost` depends on the share that it is sized for. Returns that share too. It is 0 if the
    /// budget has no more than the minimum.
    pub(super) fn take(&mut self, cost: impl Fn(usize) -> usize) -> Result<(usize, Reservation)> {
        let mut reserved = self.minimum.split(cost(0).min(self.minimum.bytes()));
        if reserved.try_grow(cost(self.share).saturating_sub(reserved.bytes()))? {
            return Ok((self.share, reserved));
        }
        reserved.grow(cost(0) - reserved.bytes(), "a join").map(|()| (0, reserved))
    }

    /// Gives the rest back, for parts that reserve their own minimum.
    pub(super) fn release(&mut self) {
        drop(self.minimum.split(self.minimum.bytes()));
    }
}
