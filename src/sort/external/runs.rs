//! The runs on disk: writing one from a buffer, and merging as many at a time as memory allows.

use std::ops::Range;
use std::time::Instant;

use super::recipe::Plan;
use super::{Buffer, Cursor, Feed, Merge, Merging, Tally};
use crate::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::sort::Frames;
use crate::storage::{SortedRun, SpillFiles, smallest_neighbours};

pub(super) struct Runs {
    pub(super) plan: Plan,
    pub(super) merging: Merging,
    pub(super) task: TaskMemory,
    pub(super) files: SpillFiles,
    /// Oldest records first.
    pub(super) list: Vec<SortedRun>,
    pub(super) staging: Frames,
    pub(super) io: MemoryBlock,
    pub(super) tally: Tally,
}

impl Runs {
    pub(super) fn sort(&self, buffer: &mut impl Buffer) -> Result<()> {
        let began = Instant::now();
        buffer.sort()?;
        self.tally.update(|metrics| metrics.sort_time += began.elapsed());
        Ok(())
    }

    /// Writes what is left in a sorted buffer as the newest run. It asks for no memory.
    pub(super) fn write(&mut self, buffer: &mut impl Buffer) -> Result<()> {
        let began = Instant::now();
        let run = SortedRun::write(&mut self.files, &mut self.io, |put| {
            while let Some(first) = buffer.front() {
                self.staging.clear();
                if self.staging.try_push(first) {
                    buffer.pop();
                    buffer.drain(&mut self.staging);
                    put(self.staging.bytes())?;
                } else {
                    put(first.bytes())?;
                    buffer.pop();
                }
            }
            Ok(())
        })?;
        self.tally.update(|metrics| {
            metrics.spills += 1;
            metrics.spilled_bytes += run.place.len();
            metrics.spill_time += began.elapsed();
        });
        self.list.push(run);
        Ok(())
    }

    /// Merges runs until the rest can be read at once, and opens those.
    pub(super) fn merge_all(&mut self, out: &mut Frames, funds: &mut Reservation) -> Result<Vec<Cursor>> {
        let mut width = self.plan.merge_width;
        loop {
            let runs = self.list.len();
            if runs <= width {
                let sources = self.open(0..runs, funds)?;
                if sources.len() == runs {
                    return Ok(sources);
                }
                width = sources.len();
                sources.into_iter().for_each(|source| source.frames.refund(funds));
            }
            self.merge_smallest(width.min(runs - width + 1), out, funds)?;
        }
    }

    /// Shortens the list by one merge.
    pub(super) fn merge_some(&mut self, funds: &mut Reservation) -> Result<()> {
        let mut out = self.buffer(self.largest(), true, funds)?.expect("it is essential");
        self.merge_smallest(self.plan.merge_width, &mut out, funds)?;
        out.refund(funds);
        Ok(())
    }

    /// The size of a buffer that can read any of the runs.
    pub(super) fn largest(&self) -> usize {
        self.list.iter().map(SortedRun::buffer_size).max().unwrap_or(0)
    }

    /// Makes one run of up to `count` small neighbours, with buffers from `funds` or else from the budget.
    fn merge_smallest(&mut self, count: usize, out: &mut Frames, funds: &mut Reservation) -> Result<()> {
        let (began, chosen) = (Instant::now(), smallest_neighbours(&self.list, count, |run| run.place.len()));
        let sources = self.open(chosen.clone(), funds)?;
        let merged = chosen.start..chosen.start + sources.len();
        let mut merge = Merge::new(sources, self.merging.clone(), None)?;
        let run = SortedRun::write(&mut self.files, &mut self.io, |put| {
            loop {
                out.clear();
                merge.fill(out)?;
                if out.is_empty() {
                    return Ok(());
                }
                put(out.bytes())?;
            }
        })?;
        self.list.splice(merged, [run]).for_each(|old| old.place.discard());
        merge.refund(funds);
        self.tally.update(|metrics| {
            metrics.extra_merges += 1;
            metrics.spill_time += began.elapsed();
        });
        Ok(())
    }

    /// Opens the first two of `runs`, and more while they leave as much memory again for the merge's reader.
    fn open(&self, runs: Range<usize>, funds: &mut Reservation) -> Result<Vec<Cursor>> {
        let (mut sources, mut left_over) = (vec![], funds.split(0));
        for run in &self.list[runs] {
            let (size, essential) = (run.buffer_size().max(self.plan.block_size), sources.len() < 2);
            if !essential && size > funds.bytes() {
                let Some(again) = self.task.try_fund(size)? else { break };
                left_over.absorb(again);
            }
            let Some(frames) = self.buffer(size, essential, funds)? else { break };
            sources.push(Cursor::new(Box::new(run.reader()), frames));
        }
        Ok(sources)
    }

    fn buffer(&self, size: usize, essential: bool, funds: &mut Reservation) -> Result<Option<Frames>> {
        let size = MemoryBlock::cost(size.max(self.plan.block_size));
        let missing = size.saturating_sub(funds.bytes());
        let granted = if essential {
            Some(self.task.reserve(missing, "a merge of runs")?)
        } else {
            self.task.try_fund(missing)?
        };
        let Some(granted) = granted else { return Ok(None) };
        funds.absorb(granted);
        Frames::new(size, self.plan.block_size, &self.task, funds).map(Some)
    }
}
