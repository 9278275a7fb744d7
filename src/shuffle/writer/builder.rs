//! A writer's settings.

use super::ShuffleWriter;
use super::plan::Plan;
use super::state::State;
use crate::Result;
use crate::error::check_range;
use crate::hardware::Tuning;
use crate::memory::{MemoryBlock, Reservation, Shared, TaskMemory};
use crate::shuffle::Strategy;
use crate::storage::{Format, SpillSettings, spill_setters};

/// The settings of a [`ShuffleWriter`]. None of them changes the records that are read back.
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterBuilder {
    pub(super) format: Format,
    pub(super) level: i32,
    pub(super) strategy: Option<Strategy>,
    pub(crate) spill: SpillSettings,
    pub(super) max_run_bytes: u64,
    sync: bool,
}

impl WriterBuilder {
    pub(super) fn new(format: Format) -> Self {
        Self {
            format,
            level: 1,
            strategy: None,
            spill: SpillSettings::default(),
            max_run_bytes: u64::MAX,
            sync: false,
        }
    }

    spill_setters!();

    /// The level of zstd, at most 22. Other codecs have none. Default: 1.
    pub fn compression_level(mut self, level: i32) -> Self {
        self.level = level;
        self
    }

    /// Fixes the strategy. Default: chosen for each run. Chunks add 16 bytes per partition to the minimum.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.strategy = Some(strategy);
        self
    }

    /// Spills before taking more records when this many of their bytes are in memory.
    pub fn spill_after_bytes(mut self, bytes: u64) -> Self {
        self.max_run_bytes = bytes;
        self
    }

    /// Syncs the output, so that once committed it survives a power cut. Default: off.
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// The smallest budget in which this writer runs.
    pub fn minimum_budget(&self, tuning: &Tuning) -> usize {
        Plan::new(self, tuning, 0).minimum()
    }

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    ///
    /// A budget that cannot grant it gives [`Error::BudgetTooSmall`](crate::Error::BudgetTooSmall).
    pub fn build(&self, task: &TaskMemory) -> Result<ShuffleWriter> {
        self.check()?;
        let (share, mut funds) =
            task.reserve_minimum("a shuffle writer", |share| self.minimum(task, share))?;
        self.build_from(task, share, &mut funds)
    }

    /// Like [`build`](Self::build), with a block of `bytes` for the caller, such as to gather batches in.
    ///
    /// Both are granted at once. Tasks that asked for them in turn could each wait for the others' halves.
    pub fn build_with_block(&self, task: &TaskMemory, bytes: usize) -> Result<(ShuffleWriter, MemoryBlock)> {
        self.check()?;
        let minimum = |share| self.minimum(task, share).saturating_add(MemoryBlock::cost(bytes));
        let (share, mut funds) = task.reserve_minimum("a shuffle writer", minimum)?;
        Ok((self.build_from(task, share, &mut funds)?, MemoryBlock::new(bytes, &mut funds)?))
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_range("the compression level", self.level, -131_072..=22)?;
        check_range("the bytes before a spill", self.max_run_bytes, 1..=u64::MAX)?;
        self.spill.check()
    }

    pub(crate) fn minimum(&self, task: &TaskMemory, share: usize) -> usize {
        Plan::new(self, task.tuning(), share).minimum()
    }

    /// Builds out of `funds`, which hold the minimum for `share`.
    pub(crate) fn build_from(
        &self,
        task: &TaskMemory,
        share: usize,
        funds: &mut Reservation,
    ) -> Result<ShuffleWriter> {
        let plan = Plan::new(self, task.tuning(), share);
        let state = State::new(self, plan, funds.split(plan.minimum()), self.spill.files(task))?;
        let (shared, task) = Shared::register(state, task);
        Ok(ShuffleWriter { shared, disk: self.spill.disk(&task), task, format: self.format, sync: self.sync })
    }
}
