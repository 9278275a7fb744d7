//! Filling a buffer through the spill driver, and turning it and its runs into one sorted result.

use super::resident::Resident;
use super::runs::Runs;
use super::{BatchSource, Cursor, Merge, MergeRules, SharedMetrics, SortBuffer, SortConfig};
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory, for_each_slice};
use crate::sort::Pairs;
use crate::spill::{Driver, Limits, State};
use crate::storage::runs::SortedRun;
use crate::store::{FrameBatch, FrameStreams, KeyPrefix, Pair};

pub(crate) struct ExternalSorter<B: SortBuffer> {
    driver: Driver<B>,
    task: TaskMemory,
    rules: MergeRules,
    /// For reading the result: the caller's buffer, and one for a fold to read from.
    outputs: [FrameBatch; 2],
    records: u64,
}

impl<B: SortBuffer> ExternalSorter<B> {
    /// Builds out of `reserved`, which holds the config's minimum for `share`. `buffer` is given the page size.
    pub(crate) fn new(
        config: &SortConfig,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
        buffer: impl Fn(usize, Reservation) -> B,
    ) -> Result<Self> {
        let plan = config.plan(task.tuning(), share);
        let mut reserved = reserved.split(plan.minimum());
        let mut frames = || FrameBatch::new(plan.batch_size, plan.batch_size, task, &mut reserved);
        let (outputs, staging) = ([frames()?, frames()?], frames()?);
        let files = config.spill.files(task).compressed(Some(&FrameStreams))?;
        let runs = Runs {
            plan,
            rules: config.rules.clone(),
            task: task.clone(),
            metrics: SharedMetrics::new(files.tally()),
            files,
            list: Vec::with_capacity(plan.max_runs() + 2),
            staging,
            io: MemoryBlock::new(plan.io_size, &mut reserved)?,
            input_ended: false,
            lists: None,
        };
        let floor = reserved.split(plan.floor());
        let mut buffer = || buffer(plan.page_size, reserved.split(0));
        let (first, second) = (buffer(), config.spill.background.then(buffer));
        let limits = Limits { run_records: config.spill.max_run_records, runs: plan.max_runs() };
        let state = State::new(first, second, Runs { lists: Some(reserved), ..runs }, limits, floor);
        Ok(Self {
            driver: Driver::new(state, task),
            task: task.clone(),
            rules: config.rules.clone(),
            outputs,
            records: 0,
        })
    }

    pub(crate) fn prefix(&self) -> KeyPrefix {
        self.rules.order.prefix
    }

    /// Takes pairs in. Returns how many frames they added, which is fewer if some were combined.
    pub(crate) fn write_all<'a>(&mut self, pairs: impl Iterator<Item = Pair<'a>>) -> Result<usize> {
        let mut added = 0;
        for_each_slice(pairs, |pair| pair.key, |slice| self.write(slice).map(|new| added += new))?;
        Ok(added)
    }

    /// Like [`write_all`](Self::write_all), for a few.
    pub(crate) fn write(&mut self, pairs: &[Pair<'_>]) -> Result<usize> {
        self.records += pairs.len() as u64;
        self.driver.write(pairs).map(|added| added as usize)
    }

    /// Ends the input. If nothing was spilled, the result stays in memory until the task needs the room.
    pub(crate) fn finish(self) -> Result<Pairs> {
        let Self { driver, task, rules, outputs: [mut output, input], records } = self;
        let (metrics, largest) = driver.with(|state| {
            let growth = state.peak_spillable();
            state.with_runs(|buffer, _, runs| {
                runs.sort(buffer)?;
                runs.metrics
                    .update(|metrics| metrics.peak_memory_bytes = (runs.plan.minimum() + growth) as u64);
                runs.input_ended = true;
                Ok((runs.metrics.clone(), runs.largest().max(buffer.largest() + SortedRun::READ_SLACK)))
            })
        })?;
        metrics.update(|metrics| metrics.records = records);
        output.make_room(largest)?;
        let source: Box<dyn BatchSource> = if driver.with(|state| Ok(state.has_spilled()))? {
            // The last run is spilled too, which leaves the memory to whoever reads the merge.
            let mut state = driver.into_state()?;
            drop(state.spill()?);
            Box::new(state.with_runs(|_, reserved, runs| {
                Merge::new(runs.merge_all(&mut output, reserved)?, rules.clone(), runs.lists.take())
            })?)
        } else if rules.fold.is_some() && !B::FOLDS {
            let resident = Cursor::new(Box::new(Resident::InMemory(driver)), input);
            Box::new(Merge::new(vec![resident], rules.clone(), None)?)
        } else {
            Box::new(Resident::InMemory(driver))
        };
        Ok(Pairs::new(Cursor::new(source, output), rules.order, &task, vec![metrics]))
    }
}
