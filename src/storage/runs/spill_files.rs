//! Where runs go: one [`TieredFile`] per temp folder, in turn. A kill leaves nothing behind.
//!
//! The first file can begin in the task's own memory. It then takes all runs until it has been spilled.

use std::path::PathBuf;
use std::sync::Arc;

use super::SpillTally;
use super::batch_codec::{BatchCodec, Streams};
use super::spill_file::SpillFile;
use super::tiered_file::TieredFile;
use crate::error::{Error, Result};
use crate::memory::{Reservation, TaskMemory};
use crate::storage::file::Disk;

/// How many times a merge's width of runs may pile up before some are merged. A longer list offers smaller
/// runs to choose from, so fewer bytes are merged twice.
pub(crate) const BACKLOG: usize = 8;

pub(crate) struct SpillFiles {
    task: TaskMemory,
    disk: Disk,
    folders: Vec<PathBuf>,
    /// Created on first use, each with its length.
    files: Vec<(Arc<SpillFile>, u64)>,
    runs_written: u64,
    runs_spilled: usize,
    tally: Arc<SpillTally>,
    /// How runs are compressed, other than a shuffle writer's.
    pub(super) codec: Option<Arc<BatchCodec>>,
    pub(super) streams: Option<&'static dyn Streams>,
}

/// The part of a spill file that holds one run.
#[derive(Clone)]
pub(crate) struct RunPlace {
    pub(super) file: Arc<SpillFile>,
    /// Counted from 0 in the order written.
    number: u64,
    pub(super) start: u64,
    pub(super) end: u64,
}

impl SpillFiles {
    pub(super) fn new(task: &TaskMemory, disk: Disk, folders: Vec<PathBuf>) -> Self {
        let (task, tally) = (task.clone(), Arc::default());
        Self {
            task,
            disk,
            folders,
            files: vec![],
            runs_written: 0,
            runs_spilled: 0,
            tally,
            codec: None,
            streams: None,
        }
    }

    /// Has sorted and seekable runs compressed, if the task does so. It may call the budget. Without `streams`,
    /// batches are compressed as they are, which suits rows that each follow their length.
    pub(crate) fn compressed(self, streams: Option<&'static dyn Streams>) -> Result<Self> {
        Ok(Self { codec: BatchCodec::of(&self.task)?, streams, ..self })
    }

    /// Counts the bytes of these files on disk and in lent pages. It can be kept after they are gone.
    pub(crate) fn tally(&self) -> &Arc<SpillTally> {
        &self.tally
    }

    /// Starts again without files, and returns those that there were.
    pub(crate) fn take(&mut self) -> Self {
        let fresh = Self {
            codec: self.codec.clone(),
            streams: self.streams,
            tally: self.tally.clone(),
            ..Self::new(&self.task, self.disk.clone(), self.folders.clone())
        };
        std::mem::replace(self, fresh)
    }

    fn tiered_file(&self, folder: usize) -> Arc<TieredFile> {
        TieredFile::new(&self.disk, &self.folders[folder], &self.task, &self.tally)
    }

    /// Keeps runs in pages of the task, unless one has been spilled already. Until they are
    /// [spilled](Self::spill), writing a run calls the budget.
    pub(crate) fn begin_in_memory(&mut self, page_size: usize) {
        if self.files.is_empty() {
            self.files.push((Arc::new(SpillFile::in_memory(self.tiered_file(0), &self.task, page_size)), 0));
        }
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        self.files.first().is_some_and(|(file, _)| file.is_in_memory())
    }

    pub(super) fn has_lent_room_to_spare(&self) -> bool {
        self.task.has_lent_room_to_spare()
    }

    /// The bytes of the pages that hold runs.
    pub(crate) fn memory_bytes(&self) -> usize {
        self.files.first().map_or(0, |(file, _)| file.memory_bytes())
    }

    /// Spills any runs that are in memory, and frees their pages into `reserved`.
    pub(crate) fn spill(&self, reserved: &mut Reservation) -> Result<()> {
        self.files.first().map_or(Ok(()), |(file, _)| file.spill(|page| page.free_into(reserved)))
    }

    /// Has `write` fill the next file from the position given, and return where it ended.
    pub(super) fn append(&mut self, write: impl FnOnce(&SpillFile, u64) -> Result<u64>) -> Result<RunPlace> {
        let number = self.runs_written;
        let turn = self.runs_spilled % self.folders.len();
        if turn == self.files.len() {
            self.files.push((Arc::new(SpillFile::spilled(self.tiered_file(turn))), 0));
        }
        let (file, len) = &mut self.files[turn];
        let start = *len;
        *len = write(file, start)?;
        self.runs_written += 1;
        self.runs_spilled += usize::from(!file.is_in_memory());
        Ok(RunPlace { file: file.clone(), number, start, end: *len })
    }

    /// Closes the files, once no run refers to them, and reports any write that failed late.
    pub(super) fn close(&mut self) -> Result<()> {
        self.files.drain(..).filter_map(|(file, _)| Arc::into_inner(file)).try_for_each(SpillFile::close)
    }
}

impl RunPlace {
    pub(crate) fn len(&self) -> u64 {
        self.end - self.start
    }

    /// Gives the space back, once the run is merged into another.
    pub(crate) fn discard(&self) {
        self.file.discard(self.start..self.end);
    }

    pub(super) fn damaged(&self, problem: impl Into<String>) -> Error {
        Error::SpillDamaged {
            folder: self.file.folder().to_owned(),
            run: self.number,
            problem: problem.into(),
        }
    }

    /// Turns damage to the spill file into damage to this run, so that the message names the run.
    pub(super) fn blame(&self, error: Error) -> Error {
        match error {
            Error::Damaged { problem, .. } => self.damaged(problem),
            other => other,
        }
    }
}

/// The `count` neighbours among `runs` that hold the fewest bytes. Only neighbours keep the order when merged.
pub(crate) fn smallest_neighbours<T>(
    runs: &[T],
    count: usize,
    bytes: fn(&T) -> u64,
) -> std::ops::Range<usize> {
    let mut sum: u64 = runs[..count].iter().map(bytes).sum();
    let mut best = (sum, 0);
    for first in 1..=runs.len() - count {
        sum = sum + bytes(&runs[first + count - 1]) - bytes(&runs[first - 1]);
        best = best.min((sum, first));
    }
    best.1..best.1 + count
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_smallest_neighbours_are_the_earliest_of_their_size() {
        let pick = |count| super::smallest_neighbours(&[9, 1, 5, 2, 2, 2, 7], count, |&run| run);
        assert_eq!([1, 2, 3, 7].map(pick), [1..2, 3..5, 3..6, 0..7]);
    }
}
