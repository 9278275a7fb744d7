//! An aggregation whose result does not depend on its memory: the same states in the same order, spilled or not.
//!
//! ```text
//! states -> a hash table -> its keys, in the order of their first states
//! memory refused -> a run, divided by hash -> each partition is aggregated alone -> the results, merged by number
//! ```
//!
//! Nothing is sorted. A partition's states keep the order in which they came, so its table gives its keys in the order
//! of their first states too. Each state ends in its number, by which the partitions' results are interleaved again.
//!
//! A spill splits a key's states between runs, which shows if merging is not associative, as with floating sums. Such
//! states are therefore combined only in the first run, and later ones are added one by one in their partition.

mod buffer;
mod groups;
mod runs;

use std::sync::Arc;

use buffer::{Input, RunBuffer};
use groups::{ByNumber, Groups};
use runs::{PARTITIONS, Runs, read_partition};

use super::Combiner;
use super::hasher::Hasher;
use crate::error::Result;
use crate::memory::{MemoryBlock, Page, Reservation, TaskMemory, for_each_slice};
use crate::sort::{BatchSource, Cursor};
use crate::spill::{Driver, Limits, SharedMetrics, SpillMetrics, State};
use crate::storage::runs::{SortedRun, SpillSettings};
use crate::store::{Arena, Frame, FrameBatch, KeyPrefix};
use crate::sync::{Mutex, lock};

/// Each key in a table or in a run comes after its hash.
const TAGGED: KeyPrefix = KeyPrefix::Hash(0);

/// What an [`OrderedAggregator`] is to combine.
pub(crate) struct OrderedStates {
    pub(crate) combiner: Arc<dyn Combiner>,
    pub(crate) is_associative: bool,
    /// The length of every state, with its number.
    pub(crate) len: usize,
    pub(crate) longest_key: usize,
}

/// Combines states of one fixed size, and gives its keys in the order of their first states.
pub(crate) struct OrderedAggregator {
    driver: Arc<Driver<RunBuffer>>,
    input: Arc<Mutex<Input>>,
    /// Frames on their way out of runs or out of the table.
    batch: FrameBatch,
    /// Pays for reading two runs, which is the narrowest merge.
    for_merge: Reservation,
    batch_size: usize,
    state_len: usize,
    /// The number of the first state of the last batch.
    last_number: Option<[u8; Self::NUMBER_LEN]>,
    spill: SpillSettings,
    minimum: usize,
    metrics: SharedMetrics,
    records: u64,
}

impl OrderedAggregator {
    /// Each state that is written ends in a big-endian number of this size, which must rise from one to the next.
    /// Merging must leave it alone.
    pub(crate) const NUMBER_LEN: usize = size_of::<u64>();

    /// Waits for the minimum memory.
    pub(crate) fn new(states: OrderedStates, spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        spill.check()?;
        let tuning = task.tuning();
        // The reserved floor holds any one key without a spill, so dividing partitions again and again terminates.
        let largest = Frame::size_for(TAGGED.len() + states.longest_key, states.len)?;
        let page_size = |share| tuning.page_size(share).min(Arena::MAX_PAGE_SIZE).max(largest);
        let floor = |share| Page::cost(page_size(share)) + MemoryBlock::cost(page_size(share) / 2);
        let (share, mut reserved) = task.reserve_minimum("an aggregator", |share| {
            floor(share) + Runs::cost(tuning, share) + 3 * tuning.batch_size(share)
        })?;
        let (minimum, batch_size) = (reserved.bytes(), tuning.batch_size(share));
        let batch = FrameBatch::new(batch_size, batch_size, task, &mut reserved)?;
        let for_merge = reserved.split(2 * batch_size);
        let runs = Runs::new(spill, task, share, &mut reserved)?;
        let metrics = runs.metrics.clone();

        let input = Arc::new(Mutex::new(Input::new(Hasher::default(), spill.max_run_records)));
        let buffer = || RunBuffer::new(&states, page_size(share), input.clone());
        let limits = Limits { run_records: u64::MAX, runs: Runs::MAX };
        let state = State::new(buffer(), spill.background.then(buffer), runs, limits, reserved);
        Ok(Self {
            driver: Arc::new(Driver::new(state, task)),
            input,
            batch,
            for_merge,
            batch_size,
            state_len: states.len,
            last_number: None,
            spill: spill.clone(),
            minimum,
            metrics,
            records: 0,
        })
    }

    /// Takes frames of a key and a state.
    pub(crate) fn write(&mut self, frames: &[u8]) -> Result<()> {
        if let Some(state) = Frame::all(frames).next().map(Frame::value) {
            assert_eq!(state.len(), self.state_len, "the states have one size");
            let earlier = std::mem::replace(&mut self.last_number, state.last_chunk().copied());
            assert!(earlier < self.last_number, "the numbers of the states rise");
        }
        self.records += insert(&self.driver, frames, KeyPrefix::None)?;
        // Aggregating the runs from time to time keeps them in proportion to the keys, however long the input is.
        if lock(&self.input).runs_are_mostly_repeats() {
            let groups = self.end_input()?;
            self.begin_input(Hasher::default(), self.spill.max_run_records)?;
            let driver = self.driver.clone();
            self.read_all(groups, |frames| insert(&driver, frames, TAGGED).map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<OrderedGroups> {
        let groups = self.end_input()?;
        let Self { batch, state_len, metrics, records, .. } = self;
        metrics.update(|metrics| metrics.records = records);
        Ok(OrderedGroups { cursor: Cursor::new(Box::new(groups), batch), state_len, metrics })
    }

    /// Starts on another input, once the runs of the last have been taken.
    fn begin_input(&mut self, hasher: Hasher, max_run_records: u64) -> Result<()> {
        *lock(&self.input) = Input::new(hasher, max_run_records);
        self.driver
            .with(|state| state.with_runs(|_, _, runs| Ok(runs.take())).map(|runs| (runs, state.clear())))
            .map(drop)
    }

    fn end_input(&mut self) -> Result<Groups> {
        let (growth, largest) =
            self.driver.with(|state| Ok((state.peak_spillable(), state.buffer.largest())))?;
        let peak = (self.minimum + growth) as u64;
        self.metrics.update(|metrics| metrics.peak_memory_bytes = peak);
        if !self.end_filling()? {
            self.batch.clear();
            self.batch.make_room(largest)?;
            return Ok(Groups::InTable(self.driver.clone()));
        }
        // A file's space is freed when its last run is dropped, so each step's runs get files of their own.
        let runs = self.take_runs()?;
        self.start_files()?;
        let mut results = self.aggregate_partitions(runs)?;
        let groups = loop {
            let merge = self.open(&mut results)?;
            if results.is_empty() {
                break merge;
            }
            results.insert(0, self.write_merge(merge)?);
        };
        self.start_files()?;
        Ok(Groups::Merged(Box::new(groups)))
    }

    /// Returns whether the input has been spilled. If not, the table is ready to be read.
    fn end_filling(&self) -> Result<bool> {
        self.driver.with(|state| {
            if !state.has_spilled() {
                state.buffer.rewind();
            }
            Ok(state.has_spilled())
        })
    }

    /// Spills what is left in the table, and takes all runs.
    fn take_runs(&self) -> Result<Vec<SortedRun>> {
        drop(self.driver.with(State::spill)?);
        self.driver.with(|state| state.with_runs(|_, _, runs| Ok(runs.take())))
    }

    fn start_files(&self) -> Result<()> {
        self.driver.with(|state| state.with_runs(|_, _, runs| Ok(runs.take_files()))).map(drop)
    }

    /// Returns the groups of each partition of `runs` as a run in the order of their numbers.
    fn aggregate_partitions(&mut self, runs: Vec<SortedRun>) -> Result<Vec<SortedRun>> {
        // The keys of a partition share bits of their hashes, so its table needs another seed.
        let (hasher, mut results) = (Hasher::default(), vec![]);
        let mut readers: Vec<_> = runs.iter().map(SortedRun::last_reader).collect();
        for _ in 0..PARTITIONS {
            self.begin_input(hasher.clone(), u64::MAX)?;
            for reader in &mut readers {
                read_partition(reader, &mut self.batch, |frames| {
                    insert(&self.driver, frames, TAGGED).map(drop)
                })?;
            }
            let did_not_fit = self.end_filling()?;
            let mut result = self.take_runs()?;
            if did_not_fit {
                result = self.aggregate_partitions(result)?;
                while result.len() > 1 {
                    let merge = self.open(&mut result)?;
                    result.insert(0, self.write_merge(merge)?);
                }
            }
            results.append(&mut result);
        }
        runs.iter().for_each(|run| run.place.discard());
        Ok(results)
    }

    /// Takes the last two of `runs` for a merge, and more for as long as the budget has twice what they need. The other
    /// half is left to whoever reads the merge.
    fn open(&mut self, runs: &mut Vec<SortedRun>) -> Result<ByNumber> {
        let (task, mut sources) = (self.batch.task().clone(), vec![]);
        let mut left_over = self.for_merge.split(0);
        self.batch.clear();
        while let Some(run) = runs.last().filter(|_| sources.len() < self.spill.merge_width) {
            let size = MemoryBlock::cost(run.buffer_size().max(self.batch_size));
            let missing = size.saturating_sub(self.for_merge.bytes());
            if sources.len() < 2 {
                self.for_merge.grow(missing, "a merge of runs")?;
            } else {
                let Some(twice) = task.try_acquire(missing + size)? else { break };
                left_over.merge(twice);
                self.for_merge.merge(left_over.split(missing));
            }
            let frames = FrameBatch::new(size, self.batch_size, &task, &mut self.for_merge)?;
            sources.push((Cursor::new(Box::new(run.last_reader()), frames), run.place.clone()));
            runs.pop();
        }
        drop(left_over);
        // The merge fills the batch under the driver's lock, where no memory may be asked for, so the batch grows here.
        self.batch.make_room(self.driver.with(|state| state.with_runs(|_, _, runs| Ok(runs.largest)))?)?;
        ByNumber::new(sources)
    }

    fn write_merge(&mut self, mut merge: ByNumber) -> Result<SortedRun> {
        let Self { driver, batch, .. } = self;
        let run = driver.with(|state| state.with_runs(|_, _, runs| runs.write_merge(&mut merge, batch)))?;
        self.close(merge);
        Ok(run)
    }

    fn close(&mut self, merge: ByNumber) {
        merge.free_into(&mut self.for_merge);
        drop(self.for_merge.split(self.for_merge.bytes().saturating_sub(2 * self.batch_size)));
    }

    fn read_all(&mut self, mut groups: Groups, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        loop {
            self.batch.clear();
            groups.fill(&mut self.batch)?;
            if self.batch.is_empty() {
                break;
            }
            take(self.batch.bytes())?;
        }
        if let Groups::Merged(merge) = groups {
            self.close(*merge);
        }
        Ok(())
    }
}

/// Returns how many frames there were.
fn insert(driver: &Driver<RunBuffer>, frames: &[u8], prefix: KeyPrefix) -> Result<u64> {
    let (pairs, mut count) = (Frame::all(frames).map(|frame| frame.pair(prefix)), 0);
    for_each_slice(pairs, |pair| pair.key, |slice| driver.write(slice).map(|_| count += slice.len() as u64))?;
    Ok(count)
}

/// The result of an [`OrderedAggregator`].
pub(crate) struct OrderedGroups {
    cursor: Cursor,
    state_len: usize,
    metrics: SharedMetrics,
}

impl OrderedGroups {
    /// Offers the next keys and states, without their numbers, to `take`. A declined one is offered again by the next call.
    #[inline]
    pub(crate) fn take_while(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
        let state_len = self.state_len - OrderedAggregator::NUMBER_LEN;
        loop {
            self.cursor.load()?;
            let mut taken = 0;
            for frame in Frame::all(self.cursor.loaded()) {
                if !take(&frame.key()[TAGGED.len()..], &frame.value()[..state_len])? {
                    break;
                }
                taken += frame.size();
            }
            if taken == 0 || !self.cursor.skip(taken) {
                return Ok(());
            }
        }
    }

    pub(crate) fn metrics(&self) -> SpillMetrics {
        self.metrics.get()
    }
}
