//! What a sort or an aggregation reports.

use std::sync::Arc;
use std::time::Duration;

use crate::storage::runs::SpillTally;
use crate::sync::{Mutex, lock};

/// What a sort or an aggregation did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SpillMetrics {
    /// Records taken.
    pub records: u64,
    /// Runs that left the task's memory, for lent pages or for the disk.
    pub spills: u64,
    /// The bytes of those runs on disk. What stayed in lent pages is not counted.
    pub spilled_bytes: u64,
    /// Merges of runs into a longer run, when there were too many for one pass.
    pub extra_merges: u64,
    /// Time spent putting runs in order.
    pub sort_time: Duration,
    /// Time spent writing runs, and in the extra merges.
    pub spill_time: Duration,
    /// The peak of the memory held until the input ended, plus the peak in lent pages. Adding two metrics adds their peaks.
    pub peak_memory_bytes: u64,
}

impl std::ops::Add for SpillMetrics {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            records: self.records + other.records,
            peak_memory_bytes: self.peak_memory_bytes + other.peak_memory_bytes,
            spills: self.spills + other.spills,
            spilled_bytes: self.spilled_bytes + other.spilled_bytes,
            extra_merges: self.extra_merges + other.extra_merges,
            sort_time: self.sort_time + other.sort_time,
            spill_time: self.spill_time + other.spill_time,
        }
    }
}

impl SpillMetrics {
    /// Corrects figures that count every run as on disk, by what `tally` says went to disk and to lent pages.
    pub(crate) fn with_tiers(self, tally: &SpillTally) -> Self {
        Self {
            spilled_bytes: self.spilled_bytes.min(tally.disk_bytes()),
            peak_memory_bytes: self.peak_memory_bytes + tally.peak_lent_bytes(),
            ..self
        }
    }
}

/// Metrics that are shared with a result, because it can still be spilled while it is read.
#[derive(Clone, Default)]
pub(crate) struct SharedMetrics {
    figures: Arc<Mutex<SpillMetrics>>,
    /// `None` if the figures are final.
    tally: Option<Arc<SpillTally>>,
}

impl SharedMetrics {
    pub(crate) fn new(tally: &Arc<SpillTally>) -> Self {
        Self { figures: Arc::default(), tally: Some(tally.clone()) }
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut SpillMetrics) -> T) -> T {
        change(&mut lock(&self.figures))
    }

    pub(crate) fn get(&self) -> SpillMetrics {
        let figures = *lock(&self.figures);
        self.tally.as_ref().map_or(figures, |tally| figures.with_tiers(tally))
    }
}
