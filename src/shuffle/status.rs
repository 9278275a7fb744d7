//! What a finished writer reports.

use std::time::Duration;

use crate::cancel::CancelToken;
use crate::error::Result;
use crate::storage::file::Disk;
use crate::storage::output::{Block, Format, Index, MapOutput};
use crate::storage::runs::SpillTally;

/// How a writer orders its records in memory. The output is the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Records stay in arrival order, and pointers to them are radix-sorted. It suits any shuffle.
    #[default]
    Pointers,
    /// Each record is appended to a chunk of its partition. It is quicker for few partitions.
    Chunks,
}

impl Strategy {
    /// `pointers` or `chunks`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pointers => "pointers",
            Self::Chunks => "chunks",
        }
    }
}

/// What one writer did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct WriteMetrics {
    /// Records taken.
    pub records: u64,
    /// Their bytes, with framing and before compression.
    pub record_bytes: u64,
    /// The length of the data file that this writer made.
    pub written_bytes: u64,
    /// Runs that left the task's memory, for lent pages or for the disk. The last run is merged from memory and is not one.
    pub spills: u64,
    /// The bytes of those runs on disk. What stayed in lent pages is not counted.
    pub spilled_bytes: u64,
    /// The bytes of the pages that the runs on disk had filled.
    pub spilled_memory_bytes: u64,
    /// Runs that stayed compressed in memory to the end. If any run was spilled, all were, and this is 0.
    pub runs_in_memory: u64,
    /// Merges of runs into a longer run, when there were too many for one pass.
    pub extra_merges: u64,
    /// Bytes that the kernel copied from spills to the data file.
    pub kernel_copied_bytes: u64,
    /// The most budgeted memory held at once, plus the most held in lent pages.
    pub peak_memory_bytes: u64,
    /// The strategy of the last run.
    pub strategy: Strategy,
    /// Time spent sorting pointers.
    pub sort_time: Duration,
    /// Time spent compressing and writing runs, whether they stayed in memory or not.
    pub spill_time: Duration,
    /// Time spent producing the data file, from memory and from spills.
    pub merge_time: Duration,
    /// The part of `merge_time` spent in the system's writes: Spark's "shuffle write time".
    pub write_time: Duration,
}

impl WriteMetrics {
    /// Corrects figures that count every run as on disk, by what `tally` says went to disk and to lent pages.
    pub(super) fn with_tiers(self, tally: &SpillTally) -> Self {
        let on_disk = self.spilled_bytes.min(tally.disk_bytes());
        let part = u128::from(self.spilled_memory_bytes) * u128::from(on_disk);
        Self {
            spilled_bytes: on_disk,
            spilled_memory_bytes: (part / u128::from(self.spilled_bytes.max(1))) as u64,
            peak_memory_bytes: self.peak_memory_bytes + tally.peak_lent_bytes(),
            ..self
        }
    }
}

/// A committed map output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MapStatus {
    /// Where it is.
    pub output: MapOutput,
    /// What a reader needs to know of it.
    pub format: Format,
    /// The length of its data file.
    pub data_bytes: u64,
    /// Whether an earlier attempt had committed first. The files are then that attempt's.
    pub superseded: bool,
    /// What this attempt did.
    pub metrics: WriteMetrics,
}

impl MapStatus {
    /// The stored length of each partition, read from the index file. The vector is not budgeted.
    pub fn partition_lengths(&self) -> Result<Vec<u64>> {
        let index = Index::open(
            &Disk { cancel: CancelToken::new(), faults: None, encrypts_unnamed: false },
            &self.output,
            self.format,
        )?;
        let mut lengths = vec![0; self.format.partitions() as usize];
        index.for_each(0..self.format.partitions(), |Block { segment, .. }| {
            lengths[segment.partition as usize] = segment.len
        })?;
        Ok(lengths)
    }
}
