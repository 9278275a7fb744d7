//! The settings of an external sort, and the sizes that follow from them and a share of memory.

use super::{Merge, MergeRules};
use crate::error::Result;
use crate::hardware::Tuning;
use crate::memory::{MemoryBlock, Page, Reservation, TaskMemory};
use crate::storage::runs::{BACKLOG, SortedRun, SpillSettings};
use crate::store::Arena;

const MAX_WIDTH: usize = 1024;

#[derive(Clone)]
pub(crate) struct SortConfig {
    pub(crate) spill: SpillSettings,
    pub(crate) rules: MergeRules,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) page_size: usize,
    pub(super) batch_size: usize,
    pub(super) io_size: usize,
    pub(super) merge_width: usize,
}

impl SortConfig {
    pub(crate) fn minimum(&self, tuning: &Tuning, share: usize) -> usize {
        self.plan(tuning, share).minimum()
    }

    /// Waits for the minimum. Returns the share that it is for, too.
    pub(crate) fn reserve(&self, task: &TaskMemory, purpose: &'static str) -> Result<(usize, Reservation)> {
        self.spill.check()?;
        task.reserve_minimum(purpose, |share| self.minimum(task.tuning(), share))
    }

    /// The plan for `share` bytes, or the smallest there is if that one leaves little room for records.
    pub(super) fn plan(&self, tuning: &Tuning, share: usize) -> Plan {
        let sized = |share| Plan {
            page_size: tuning.page_size(share).min(Arena::MAX_PAGE_SIZE),
            batch_size: tuning.batch_size(share),
            io_size: tuning.io_buffer_size(share),
            merge_width: (share / 2 / tuning.batch_size(share))
                .clamp(8, MAX_WIDTH)
                .min(self.spill.merge_width),
        };
        if sized(share).minimum() <= share / 2 { sized(share) } else { sized(0) }
    }
}

impl Plan {
    pub(super) fn max_runs(&self) -> usize {
        BACKLOG * self.merge_width
    }

    /// The memory that a spill leaves: enough to start the next run, or to merge two.
    pub(super) fn floor(&self) -> usize {
        (Page::cost(self.page_size) + MemoryBlock::cost(self.page_size / 2)).max(3 * self.batch_size)
    }

    /// What is reserved before the first record is taken.
    pub(super) fn minimum(&self) -> usize {
        let lists = (self.max_runs() + 2) * size_of::<SortedRun>() + self.merge_width * Merge::SOURCE_COST;
        self.floor() + self.io_size + 3 * self.batch_size + lists
    }
}
