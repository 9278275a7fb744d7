//! A writer's settings.

use super::buffer::WriterBuffer;
use super::plan::{Plan, Settings};
use super::runs::WriterRuns;
use super::shuffle_writer::ShuffleWriter;
use crate::error::{Result, check_range};
use crate::hardware::Tuning;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::shuffle::Strategy;
use crate::sort::PointerArray;
use crate::spill::{Driver, Limits, State};
use crate::storage::output::Format;
use crate::storage::runs::{SpillSettings, spill_setters};

/// The settings of a [`ShuffleWriter`]. None of them changes the records that are read back.
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterBuilder {
    settings: Settings,
    pub(crate) spill: SpillSettings,
    sync: bool,
}

impl ShuffleWriter {
    /// A writer with default settings. Like [`WriterBuilder::build`], it waits for its minimum memory.
    pub fn new(task: &TaskMemory, format: Format) -> Result<Self> {
        Self::builder(format).build(task)
    }

    /// A builder for a writer with other settings.
    pub fn builder(format: Format) -> WriterBuilder {
        let settings =
            Settings { format, level: 1, strategy: None, max_run_bytes: u64::MAX, uses_spare_room: false };
        WriterBuilder { settings, spill: SpillSettings::default(), sync: false }
    }
}

impl WriterBuilder {
    spill_setters!();

    /// The level of zstd, at most 22. Other codecs have none. Default: 1.
    pub fn compression_level(mut self, level: i32) -> Self {
        self.settings.level = level;
        self
    }

    /// Fixes the strategy. Default: chosen for each run. Chunks add 16 bytes per partition to the minimum.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.settings.strategy = Some(strategy);
        self
    }

    /// Spills before taking more records when this many of their bytes are in memory.
    #[doc(hidden)]
    pub fn spill_after_bytes(mut self, bytes: u64) -> Self {
        self.settings.max_run_bytes = bytes;
        self
    }

    /// Syncs the output, so that once committed it survives a power cut. Default: off.
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// While the task's lender has room to spare, holds records there uncompressed rather than compress them twice. If that
    /// room runs out, an output may spill that would have fitted the task's share. Default: off.
    #[doc(hidden)]
    pub fn use_spare_room(mut self, uses: bool) -> Self {
        self.settings.uses_spare_room = uses;
        self
    }

    /// The smallest budget in which this writer runs.
    pub fn minimum_budget(&self, tuning: &Tuning) -> usize {
        Plan::new(self.settings, &self.spill, tuning, 0).minimum()
    }

    /// Reserves all that spilling and merging need, and so may wait for its turn in the pool.
    ///
    /// A budget that cannot grant it gives [`Error::BudgetTooSmall`](crate::Error::BudgetTooSmall).
    pub fn build(&self, task: &TaskMemory) -> Result<ShuffleWriter> {
        let (share, mut reserved) = self.reserve(task, 0)?;
        self.build_planned(task, self.sole_plan(task, share), &mut reserved)
    }

    /// Like [`build`](Self::build), with a block of `bytes` for the caller, such as to gather batches in.
    ///
    /// Both are granted at once. Tasks that asked for them one after the other could deadlock, each holding the first.
    #[doc(hidden)]
    pub fn build_with_block(&self, task: &TaskMemory, bytes: usize) -> Result<(ShuffleWriter, MemoryBlock)> {
        let (share, mut reserved) = self.reserve(task, MemoryBlock::cost(bytes))?;
        Ok((
            self.build_planned(task, self.sole_plan(task, share), &mut reserved)?,
            MemoryBlock::new(bytes, &mut reserved)?,
        ))
    }

    /// Waits for the minimum and `extra` bytes. Returns the share that the minimum is for, too.
    fn reserve(&self, task: &TaskMemory, extra: usize) -> Result<(usize, Reservation)> {
        self.check()?;
        task.reserve_minimum("a shuffle writer", |share| self.minimum(task, share).saturating_add(extra))
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_range("the compression level", self.settings.level, -131_072..=22)?;
        check_range("the bytes before a spill", self.settings.max_run_bytes, 1..=u64::MAX)?;
        self.spill.check()
    }

    pub(crate) fn minimum(&self, task: &TaskMemory, share: usize) -> usize {
        Plan::new(self.settings, &self.spill, task.tuning(), share).minimum()
    }

    /// Builds out of `reserved`, which holds the minimum for `share`.
    pub(crate) fn build_from(
        &self,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
    ) -> Result<ShuffleWriter> {
        self.build_planned(task, Plan::new(self.settings, &self.spill, task.tuning(), share), reserved)
    }

    /// The plan of a writer whose records may grow into the whole share, though its minimum was granted for less.
    fn sole_plan(&self, task: &TaskMemory, granted_share: usize) -> Plan {
        let plan = Plan::new(self.settings, &self.spill, task.tuning(), granted_share);
        if granted_share > 0 { plan.growing_to(task.expected_share()) } else { plan }
    }

    fn build_planned(
        &self,
        task: &TaskMemory,
        plan: Plan,
        reserved: &mut Reservation,
    ) -> Result<ShuffleWriter> {
        let mut reserved = reserved.split(plan.minimum());
        let buffer = WriterBuffer::new(plan, true, &mut reserved)?;
        let second =
            self.spill.background.then(|| WriterBuffer::new(plan, false, &mut reserved)).transpose()?;
        // The buffers keep their first pages through every spill, so the driver needs no floor.
        let floor = reserved.split(0);
        let runs = WriterRuns::new(plan, task, self.spill.files(task), reserved)?;
        let limits = Limits {
            run_records: self.spill.max_run_records.min(PointerArray::MAX_LEN as u64),
            runs: usize::MAX,
        };
        Ok(ShuffleWriter {
            driver: Driver::new(State::new(buffer, second, runs, limits, floor), task),
            disk: self.spill.disk(task),
            format: self.settings.format,
            sync: self.sync,
            records: 0,
            minimum: plan.minimum(),
        })
    }
}
