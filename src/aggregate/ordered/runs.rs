//! The runs of an ordered aggregation.
//!
//! A run of input has its partitions one after another, and each ends a batch with [`END`]. All runs are read side by
//! side, one partition at a time, so they need no index and share one buffer. A run of results has no partitions.

use std::time::Instant;

use crate::aggregate::table::Table;
use crate::error::Result;
use crate::hardware::Tuning;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::sort::{BatchSource, SortBuffer};
use crate::spill::SharedMetrics;
use crate::storage::runs::{SortedRun, SortedRunReader, SpillFiles, SpillSettings, smallest_neighbours};
use crate::store::{Frame, FrameBatch, FrameStreams};

/// The partitions of a run. A quarter of the task's share holds a read buffer for the result of each.
pub(super) const PARTITIONS: usize = 64;

/// Marks the end of a partition: a frame with an empty key, whose state is a number that no row has.
const END: [u8; 16] = [0, 0, 0, 12, 0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF];

type Put<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub(super) struct Runs {
    /// Oldest states first.
    list: Vec<SortedRun>,
    files: SpillFiles,
    /// The write buffer for spill files.
    io: MemoryBlock,
    /// Gathers frames into batches while a run is written. A larger frame is written directly.
    staging: FrameBatch,
    /// The size of the largest frame that has been written.
    pub(super) largest: usize,
    pub(super) metrics: SharedMetrics,
    _list_charge: Reservation,
}

impl Runs {
    /// The list is charged once, so it must not grow with the rows. At this length some runs are joined.
    pub(super) const MAX: usize = 128;
    const JOINED: usize = Self::MAX / 4;
    const LIST_COST: usize = Self::MAX * (size_of::<SortedRun>() + size_of::<SortedRunReader>());

    pub(super) fn cost(tuning: &Tuning, share: usize) -> usize {
        tuning.io_buffer_size(share) + tuning.batch_size(share) + Self::LIST_COST
    }

    /// Pays the [`cost`](Self::cost) out of `reserved`.
    pub(super) fn new(
        spill: &SpillSettings,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
    ) -> Result<Self> {
        let (files, batch_size) =
            (spill.files(task).compressed(Some(&FrameStreams))?, task.tuning().batch_size(share));
        Ok(Self {
            list: vec![],
            metrics: SharedMetrics::new(files.tally()),
            files,
            io: MemoryBlock::new(task.tuning().io_buffer_size(share), reserved)?,
            staging: FrameBatch::new(batch_size, batch_size, task, reserved)?,
            largest: 0,
            _list_charge: reserved.split(Self::LIST_COST),
        })
    }

    pub(super) fn take(&mut self) -> Vec<SortedRun> {
        std::mem::take(&mut self.list)
    }

    /// Starts new files, and returns the old ones for the caller to drop outside the driver's lock.
    pub(super) fn take_files(&mut self) -> SpillFiles {
        self.files.take()
    }

    /// Adds a run of the frames in `table`, which come in partitions of these lengths.
    pub(super) fn write_partitions(&mut self, table: &mut Table, lens: [usize; PARTITIONS]) -> Result<()> {
        self.spill(table, |table, staging, put| {
            lens.into_iter().try_for_each(|len| {
                stage_all(table, len, staging, put)?;
                stage(Frame::at(&END), staging, put)?;
                flush(staging, put)
            })
        })
    }

    /// Adds a run of the frames that are left in `table`.
    pub(super) fn write_result(&mut self, table: &mut Table) -> Result<()> {
        self.spill(table, |table, staging, put| {
            stage_all(table, usize::MAX, staging, put)?;
            flush(staging, put)
        })
    }

    /// Returns a run of all that `merge` gives. `batch` is scratch that any frame fits.
    pub(super) fn write_merge(
        &mut self,
        merge: &mut impl BatchSource,
        batch: &mut FrameBatch,
    ) -> Result<SortedRun> {
        self.metrics.update(|metrics| metrics.extra_merges += 1);
        self.write(|_, put| {
            loop {
                batch.clear();
                merge.fill(batch)?;
                if batch.is_empty() {
                    return Ok(());
                }
                put(batch.bytes())?;
            }
        })
    }

    /// Copies the neighbours with the fewest bytes into one run, and returns how many runs there are then.
    pub(super) fn join_smallest(&mut self) -> Result<usize> {
        let chosen = smallest_neighbours(&self.list, Self::JOINED, |run| run.place.len());
        let mut readers: Vec<_> = self.list[chosen.clone()].iter().map(SortedRun::last_reader).collect();
        let run = self.write(|staging, put| {
            for _ in 0..PARTITIONS {
                readers.iter_mut().try_for_each(|reader| read_partition(reader, staging, &mut *put))?;
                put(&END)?;
            }
            Ok(())
        })?;
        self.list.splice(chosen, [run]).for_each(|old| old.place.discard());
        self.metrics.update(|metrics| metrics.extra_merges += 1);
        Ok(self.list.len())
    }

    fn spill(
        &mut self,
        table: &mut Table,
        fill: impl FnOnce(&mut Table, &mut FrameBatch, Put<'_>) -> Result<()>,
    ) -> Result<()> {
        self.largest = self.largest.max(table.largest());
        let run = self.write(|staging, put| fill(table, staging, put))?;
        self.metrics.update(|metrics| metrics.spills += 1);
        self.list.push(run);
        Ok(())
    }

    fn write(&mut self, fill: impl FnOnce(&mut FrameBatch, Put<'_>) -> Result<()>) -> Result<SortedRun> {
        let began = Instant::now();
        self.staging.clear();
        let run = SortedRun::write(&mut self.files, &mut self.io, |put| fill(&mut self.staging, put))?;
        self.metrics.update(|metrics| {
            metrics.spilled_bytes += run.place.len();
            metrics.spill_time += began.elapsed();
        });
        Ok(run)
    }
}

/// Passes the frames of a run's next partition to `take`, a batch at a time.
pub(super) fn read_partition(
    reader: &mut SortedRunReader,
    batch: &mut FrameBatch,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    loop {
        reader.fill(batch)?;
        assert!(!batch.is_empty(), "a run has every partition");
        match batch.bytes().strip_suffix(&END) {
            Some([]) => return Ok(()),
            Some(last) => return take(last),
            None => take(batch.bytes())?,
        }
    }
}

/// Stages up to `count` frames from the front of `table`.
fn stage_all(table: &mut Table, count: usize, staging: &mut FrameBatch, put: Put<'_>) -> Result<()> {
    for _ in 0..count {
        let Some(frame) = table.front() else { break };
        stage(frame, staging, put)?;
        table.pop();
    }
    Ok(())
}

#[inline(always)]
fn stage(frame: Frame<'_>, staging: &mut FrameBatch, put: Put<'_>) -> Result<()> {
    if staging.try_push(frame) {
        return Ok(());
    }
    flush(staging, put)?;
    if staging.try_push(frame) { Ok(()) } else { put(frame.bytes()) }
}

fn flush(staging: &mut FrameBatch, put: Put<'_>) -> Result<()> {
    if staging.is_empty() { Ok(()) } else { put(staging.bytes()).map(|()| staging.clear()) }
}
