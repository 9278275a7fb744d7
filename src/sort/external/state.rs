//! The run that is being filled, its funds, and when it ends.

use super::recipe::Plan;
use super::runs::Runs;
use super::{Buffer, Lack, Merge, Recipe, Tally};
use crate::memory::{MemoryBlock, Relay, Reservation, Spill, TaskMemory};
use crate::sort::{Frames, Pair};
use crate::storage::{Pace, SortedRun};
use crate::{Error, Result};

/// Why [`State::insert`] returned.
pub(super) enum Progress {
    Done,
    RunComplete,
    TooManyRuns,
    Needs(usize),
}

pub(super) struct State<B: Buffer> {
    plan: Plan,
    pub(super) buffer: B,
    sorted: bool,
    /// The pairs that `buffer` has taken, and the most that it may.
    run_records: u64,
    max_run_records: u64,
    pace: Pace,
    /// The runs, and the buffer that is spilled in the background. There are `run_count` of them.
    disk: Relay<(Runs, B)>,
    run_count: usize,
    /// Granted and not yet spent.
    funds: Reservation,
    /// The funds, and what the buffers have taken from them.
    held: usize,
    /// Pays for the lists of runs and of a merge's sources.
    lists: Reservation,
}

impl<B: Buffer> State<B> {
    pub(super) fn new(
        recipe: &Recipe,
        plan: Plan,
        [buffer, second]: [B; 2],
        task: &TaskMemory,
        mut minimum: Reservation,
    ) -> Result<Self> {
        let runs = Runs {
            plan,
            merging: recipe.merging.clone(),
            task: task.clone(),
            files: recipe.spill.files(task),
            list: Vec::with_capacity(plan.max_runs() + 2),
            staging: Frames::new(plan.block_size, plan.block_size, task, &mut minimum)?,
            io: MemoryBlock::new(plan.io_size, &mut minimum)?,
            tally: Tally::default(),
        };
        Ok(Self {
            plan,
            buffer,
            sorted: false,
            run_records: 0,
            max_run_records: recipe.spill.max_run_records,
            pace: Pace::new(&recipe.spill),
            disk: Relay::new((runs, second)),
            run_count: 0,
            funds: minimum.split(plan.floor()),
            held: plan.floor(),
            lists: minimum,
        })
    }

    /// Takes pairs from the front of `pairs` for as long as it can, and counts the frames `added`.
    pub(super) fn insert(
        &mut self,
        pairs: &mut &[Pair<'_>],
        granted: Option<Reservation>,
        added: &mut usize,
    ) -> Result<Progress> {
        if let Some(granted) = granted {
            self.held += granted.bytes();
            self.funds.absorb(granted);
        }
        while !pairs.is_empty() {
            if self.run_count >= self.plan.max_runs() {
                return Ok(Progress::TooManyRuns);
            }
            let before = self.buffer.len();
            if self.run_records >= self.max_run_records || before as u64 >= self.pace.limit() {
                return Ok(Progress::RunComplete);
            }
            let offered = (self.max_run_records - self.run_records).min(pairs.len() as u64) as usize;
            let mut left = &pairs[..offered];
            let lack = self.buffer.insert(&mut left, &mut self.funds)?;
            *pairs = &pairs[offered - left.len()..];
            *added += self.buffer.len() - before;
            self.run_records += (offered - left.len()) as u64;
            match lack {
                Some(Lack::Funds(bytes)) => return Ok(Progress::Needs(bytes)),
                Some(Lack::Room) if self.run_records > 0 || self.disk.is_away() => {
                    return Ok(Progress::RunComplete);
                }
                Some(Lack::Room) => return Err(Error::PageTableFull),
                None => {}
            }
        }
        Ok(Progress::Done)
    }

    /// Spills a run that has reached a limit, here or in the background. Returns the funds not needed.
    pub(super) fn end_run(&mut self) -> Result<Reservation> {
        if !self.pace.is_background() || self.run_records == 0 {
            return self.spill();
        }
        self.reclaim()?;
        self.pace.handed_over(self.buffer.len() as u64);
        std::mem::swap(&mut self.buffer, &mut self.disk.wait()?.1);
        (self.run_records, self.run_count) = (0, self.run_count + 1);
        self.disk.start(|(runs, full)| runs.sort(full).and_then(|()| runs.write(full)))?;
        Ok(self.funds.split(0))
    }

    /// After a refusal: waits for a spill or makes one. `None` if there is nothing to spill.
    pub(super) fn make_way(&mut self) -> Result<Option<Reservation>> {
        if !self.disk.is_away() && self.run_records == 0 {
            return Ok(None);
        }
        self.pace.refused(self.buffer.len() as u64);
        if self.disk.is_away() {
            self.reclaim().map(|()| Some(self.funds.split(0)))
        } else {
            self.spill().map(Some)
        }
    }

    /// Shortens the list of runs. It calls the budget.
    pub(super) fn merge_some_runs(&mut self) -> Result<()> {
        self.write_out()?;
        let mut disk = self.disk.wait()?;
        disk.0.merge_some(&mut self.funds)?;
        (self.run_count, self.held) = (disk.0.list.len(), self.funds.bytes());
        Ok(())
    }

    /// Ends the input of `records`. Returns the metrics, and the room that reading the result needs.
    pub(super) fn sort(&mut self, records: u64) -> Result<(Tally, usize)> {
        self.reclaim()?;
        let runs = &self.disk.wait()?.0;
        runs.sort(&mut self.buffer)?;
        self.sorted = true;
        runs.tally.update(|metrics| metrics.records = records);
        let largest = runs.largest().max(self.buffer.largest() + SortedRun::READ_SLACK);
        Ok((runs.tally.clone(), largest))
    }

    pub(super) fn is_resident(&mut self) -> Result<bool> {
        Ok(self.run_count == 0)
    }

    /// The run into which a result was spilled while it was being read.
    pub(super) fn late_run(&mut self) -> Result<Option<SortedRun>> {
        Ok(if self.run_count > 0 { self.disk.wait()?.0.list.last().cloned() } else { None })
    }

    /// Spills the last run too, which leaves the memory to whoever reads the merge. It calls the budget.
    pub(super) fn into_merge(mut self, out: &mut Frames) -> Result<Merge> {
        drop(self.spill()?);
        let runs = &mut self.disk.wait()?.0;
        Merge::new(runs.merge_all(out, &mut self.funds)?, runs.merging.clone(), Some(self.lists))
    }

    /// Takes back the memory of the run that was spilled in the background.
    fn reclaim(&mut self) -> Result<()> {
        self.disk.wait()?.1.reset(&mut self.funds);
        self.pace.came_back();
        Ok(())
    }

    fn write_out(&mut self) -> Result<()> {
        self.reclaim()?;
        if self.run_records > 0 {
            let runs = &mut self.disk.wait()?.0;
            if !self.sorted {
                runs.sort(&mut self.buffer)?;
            }
            runs.write(&mut self.buffer)?;
            (self.run_records, self.run_count) = (0, self.run_count + 1);
        }
        self.buffer.reset(&mut self.funds);
        Ok(())
    }
}

impl<B: Buffer> Spill for State<B> {
    type Freed = Reservation;

    fn spillable(&self) -> usize {
        self.held - self.plan.floor()
    }

    fn spill(&mut self) -> Result<Reservation> {
        self.write_out()?;
        debug_assert_eq!(self.held, self.funds.bytes());
        self.held = self.plan.floor();
        Ok(self.funds.split(self.funds.bytes() - self.held))
    }
}
