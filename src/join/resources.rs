//! The memory that a join reserves at its start for the parts that it may need later: a partition writer, or two sorters.

use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::sort::Sorter;
use crate::storage::runs::SpillSettings;

/// The minimum beyond two sorters: a merge's smallest row store with its buffers, and the partitions' lists of runs.
const BESIDE_SORTERS: usize = 96 << 10;

pub(super) struct Resources {
    pub(super) task: TaskMemory,
    pub(super) spill: SpillSettings,
    /// The share that parts are sized for. It is read at the start, because a hash table later takes most of the memory.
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

    /// Reserves a part's memory, whose `cost` depends on the share that it is sized for, and returns that share too.
    /// The share is 0, for the part's smallest size, if the budget refuses the larger one.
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
