//! The external sort's runs on disk: writing one from a buffer, and merging as many at a time as memory allows.
//!
//! A run is a sorted sequence of frames, each a key and its value. Only neighbouring runs are merged, so that
//! equal keys keep their order of arrival.

use std::ops::Range;
use std::time::Instant;

use super::config::Plan;
use super::{BatchSource, Cursor, Merge, MergeRules, SharedMetrics, SortBuffer};
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::spill::{Buffer, Shortage};
use crate::storage::runs::{SortedRun, SpillFiles, smallest_neighbours};
use crate::store::{FrameBatch, Pair};

pub(crate) struct Runs {
    pub(super) plan: Plan,
    pub(super) rules: MergeRules,
    pub(super) task: TaskMemory,
    pub(super) files: SpillFiles,
    /// Oldest records first.
    pub(super) list: Vec<SortedRun>,
    /// Gathers a buffer's frames into batches while a run is written. A larger frame is written directly.
    pub(super) staging: FrameBatch,
    /// The write buffer for spill files.
    pub(super) io: MemoryBlock,
    pub(super) metrics: SharedMetrics,
    /// Set when the input has ended and the last buffer is sorted. A later spill must not sort it again.
    pub(super) input_ended: bool,
    /// The budget for the heap memory of `list` and of a merge's sources. The final merge takes it over.
    pub(super) lists: Option<Reservation>,
}

impl<B: SortBuffer> Buffer for B {
    type Record<'a> = Pair<'a>;
    type Runs = Runs;

    #[inline]
    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        SortBuffer::insert(self, pairs, reserved)
    }

    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn write_run(&mut self, runs: &mut Runs) -> Result<()> {
        if !runs.input_ended {
            runs.sort(self)?;
        }
        runs.write(self)
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        SortBuffer::reset(self, reserved);
    }

    fn merge_runs(runs: &mut Runs, reserved: &mut Reservation) -> Result<usize> {
        // A caller that writes long pairs may hold copies of one until the input ends, which leaves no room to merge.
        // The merge is then put off, and the list outgrows its reservation by a few words for each run.
        if !runs.can_merge(reserved)? {
            return Ok(runs.plan.max_runs() - runs.plan.merge_width);
        }
        let mut out = runs.buffer(runs.largest(), true, reserved)?.expect("it is essential");
        runs.merge_smallest(runs.plan.merge_width, &mut out, reserved)?;
        out.free_into(reserved);
        Ok(runs.list.len())
    }
}

impl Runs {
    pub(super) fn sort(&self, buffer: &mut impl SortBuffer) -> Result<()> {
        let began = Instant::now();
        buffer.sort()?;
        self.metrics.update(|metrics| metrics.sort_time += began.elapsed());
        Ok(())
    }

    /// Writes what is left in a sorted buffer as the newest run. It asks for no memory.
    fn write(&mut self, buffer: &mut impl SortBuffer) -> Result<()> {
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
        self.metrics.update(|metrics| {
            metrics.spills += 1;
            metrics.spilled_bytes += run.place.len();
            metrics.spill_time += began.elapsed();
        });
        self.list.push(run);
        Ok(())
    }

    /// Merges runs until the rest can be read at once, and opens those. `out` is scratch for the merges.
    pub(super) fn merge_all(
        &mut self,
        out: &mut FrameBatch,
        reserved: &mut Reservation,
    ) -> Result<Vec<Cursor>> {
        let mut width = self.plan.merge_width;
        loop {
            let runs = self.list.len();
            if runs <= width {
                let sources = self.open(0..runs, reserved)?;
                if sources.len() == runs {
                    return Ok(sources);
                }
                width = sources.len();
                sources.into_iter().for_each(|source| source.frames.free_into(reserved));
            }
            self.merge_smallest(width.min(runs - width + 1), out, reserved)?;
        }
    }

    /// The size of a buffer that can read any of the runs.
    pub(super) fn largest(&self) -> usize {
        self.list.iter().map(SortedRun::buffer_size).max().unwrap_or(0)
    }

    /// Whether `reserved` and the budget have room for two sources, their result and any state that grows.
    fn can_merge(&self, reserved: &Reservation) -> Result<bool> {
        if self.largest() <= self.plan.batch_size {
            return Ok(true);
        }
        let needed = (3 + usize::from(self.rules.fold.is_some())) * MemoryBlock::cost(self.largest());
        Ok(self.task.wait_for(needed.saturating_sub(reserved.bytes()))?.is_some())
    }

    /// Makes one run of up to `count` small neighbours, with buffers from `reserved` or else from the budget.
    fn merge_smallest(
        &mut self,
        mut count: usize,
        out: &mut FrameBatch,
        reserved: &mut Reservation,
    ) -> Result<()> {
        let began = Instant::now();
        let (merged, sources) = loop {
            let chosen = smallest_neighbours(&self.list, count, |run| run.place.len());
            let sources = self.open(chosen.clone(), reserved)?;
            if sources.len() == count {
                break (chosen, sources);
            }
            // Fewer runs could be opened, so they are chosen anew. The first few of the old choice need not be small,
            // and merging those could copy one large run again and again.
            count = sources.len();
            sources.into_iter().for_each(|source| source.frames.free_into(reserved));
        };
        let mut merge = Merge::new(sources, self.rules.clone(), None)?;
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
        merge.free_into(reserved);
        self.metrics.update(|metrics| {
            metrics.extra_merges += 1;
            metrics.spill_time += began.elapsed();
        });
        Ok(())
    }

    /// Opens the first two of `runs`, and more for as long as the budget has twice what they need. The other
    /// half is left to whoever reads the merge.
    fn open(&self, runs: Range<usize>, reserved: &mut Reservation) -> Result<Vec<Cursor>> {
        let (mut sources, mut left_over) = (vec![], reserved.split(0));
        for run in &self.list[runs] {
            let (size, essential) = (run.buffer_size().max(self.plan.batch_size), sources.len() < 2);
            if !essential && size > reserved.bytes() {
                // `left_over` is held only until this function returns, so that half stays free.
                let Some(again) = self.task.try_acquire(size)? else { break };
                left_over.merge(again);
            }
            let Some(frames) = self.buffer(size, essential, reserved)? else { break };
            sources.push(Cursor::new(Box::new(run.last_reader()), frames));
        }
        Ok(sources)
    }

    /// Allocates a batch of at least `size` bytes out of `reserved`, and asks the budget for what that lacks.
    /// An `essential` batch is waited for, and its refusal is an error. For any other, a refusal gives `None`.
    fn buffer(&self, size: usize, essential: bool, reserved: &mut Reservation) -> Result<Option<FrameBatch>> {
        let size = MemoryBlock::cost(size.max(self.plan.batch_size));
        let missing = size.saturating_sub(reserved.bytes());
        let granted = if essential {
            Some(self.task.reserve(missing, "a merge of runs")?)
        } else {
            self.task.try_acquire(missing)?
        };
        let Some(granted) = granted else { return Ok(None) };
        reserved.merge(granted);
        FrameBatch::new(size, self.plan.batch_size, &self.task, reserved).map(Some)
    }
}
