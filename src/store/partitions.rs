//! Frames that are written to partitions in any order, and read back one partition after another.
//!
//! ```text
//! chunk   | place of the partition's next chunk | bytes in use | frames |
//! ```
//!
//! Each partition is a chain of chunks in an arena. A run holds the chains in the order of the partitions, with each
//! chunk as one batch. So every run is read from its start to its end, and all of them share one buffer.

use std::mem;
use std::time::Instant;

use super::{Arena, Frame, FrameBatch, FrameStreams, Place};
use crate::error::Result;
use crate::hardware::{CACHE_LINE, Tuning, prefetch};
use crate::memory::{MemoryBlock, Page, Reservation, TaskMemory, copy_short};
use crate::spill::{Buffer, Driver, Limits, SharedMetrics, Shortage, State};
use crate::storage::runs::{SortedRun, SortedRunReader, SpillFiles, SpillSettings, smallest_neighbours};

const HEADER: usize = size_of::<[u64; 2]>();
/// The list of runs is charged once, so its length is bounded. At this many runs, a quarter of them are copied into one.
const MAX_RUNS: usize = 64;

/// How much room some frames take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FramesSize {
    pub(crate) frames: usize,
    pub(crate) bytes: usize,
    pub(crate) largest: usize,
}

impl FramesSize {
    pub(crate) fn of(frames: &[u8]) -> Self {
        Frame::all(frames).fold(Self::default(), |size, frame| size.with(frame.size()))
    }

    #[inline(always)]
    fn with(self, frame: usize) -> Self {
        Self { frames: self.frames + 1, bytes: self.bytes + frame, largest: self.largest.max(frame) }
    }
}

/// Takes frames, and spills them when the task needs their memory. Each partition keeps its order.
pub(crate) struct PartitionWriter {
    driver: Driver<Chains>,
    plan: Plan,
    metrics: SharedMetrics,
}

#[derive(Clone, Copy)]
struct Plan {
    /// A power of two, up to 256.
    partitions: usize,
    chunk_size: usize,
}

impl Plan {
    /// Chooses 8 to 256 partitions, so that one chunk for each of them adds up to about a 16th of the share.
    fn new(tuning: &Tuning, share: usize) -> Self {
        let chunk_size = (tuning.batch_size(share) / 2).max(4 << 10);
        Self { partitions: 1 << (share / 16 / chunk_size).clamp(8, 256).ilog2(), chunk_size }
    }

    fn page_size(self) -> usize {
        self.partitions * self.chunk_size
    }

    /// The memory of two lists of runs: one that a reader has taken, and the one that the writer fills next.
    fn lists(self) -> usize {
        2 * (MAX_RUNS + 1) * (size_of::<Run>() + self.partitions * size_of::<u32>())
    }
}

impl PartitionWriter {
    /// The minimum memory of a writer for this share, and of its readers' [`buffer`](Self::buffer).
    pub(crate) fn cost(tuning: &Tuning, share: usize) -> usize {
        let plan = Plan::new(tuning, share);
        Page::cost(plan.page_size()) + 2 * plan.chunk_size + plan.lists()
    }

    /// Pays its part of the [`cost`](Self::cost) out of `reserved`.
    pub(crate) fn new(
        spill: &SpillSettings,
        task: &TaskMemory,
        share: usize,
        reserved: &mut Reservation,
    ) -> Result<Self> {
        let (plan, files) =
            (Plan::new(task.tuning(), share), spill.files(task).compressed(Some(&FrameStreams))?);
        let metrics = SharedMetrics::new(files.tally());
        let io = MemoryBlock::new(plan.chunk_size, reserved)?;
        let runs =
            Runs { list: vec![], files, io, metrics: metrics.clone(), lists: reserved.split(plan.lists()) };
        let chains = Chains {
            arena: Arena::new(plan.page_size()),
            chunk_size: plan.chunk_size,
            chains: vec![Chain::default(); plan.partitions],
            sizes: vec![FramesSize::default(); plan.partitions],
            frames: 0,
        };
        let limits = Limits { run_records: spill.max_run_records, runs: MAX_RUNS };
        let state = State::new(chains, None, runs, limits, reserved.split(Page::cost(plan.page_size())));
        Ok(Self { driver: Driver::new(state, task), plan, metrics })
    }

    /// A buffer for its readers, paid for out of `reserved`.
    pub(crate) fn buffer(&self, task: &TaskMemory, reserved: &mut Reservation) -> Result<FrameBatch> {
        FrameBatch::new(self.plan.chunk_size, self.plan.chunk_size, task, reserved)
    }

    pub(crate) fn partitions(&self) -> usize {
        self.plan.partitions
    }

    /// The metrics of all that it is ever given. They can still be read after the writer is dropped.
    pub(crate) fn metrics(&self) -> SharedMetrics {
        self.metrics.clone()
    }

    /// Takes pairs of a partition's number and a frame.
    pub(crate) fn write(&self, frames: &[(usize, &[u8])]) -> Result<()> {
        self.driver.write(frames).map(drop)
    }

    /// Spills the frames, and hands all that were written to a reader. The writer is then empty.
    pub(crate) fn take_reader(&self) -> Result<PartitionReader> {
        let (reader, _freed) = self.driver.with(|state| {
            let (freed, peak) = (state.spill()?, state.peak_spillable() + self.plan.page_size());
            self.metrics.update(|metrics| metrics.peak_memory_bytes = peak as u64);
            let taken = state.with_runs(|chains, _, runs| {
                let sizes =
                    mem::replace(&mut chains.sizes, vec![FramesSize::default(); self.plan.partitions]);
                let charge = runs.lists.split(runs.lists.bytes().min(self.plan.lists() / 2));
                Ok(PartitionReader { runs: mem::take(&mut runs.list), sizes, _charge: Some(charge) })
            })?;
            Ok((taken, (freed, state.clear())))
        })?;
        Ok(reader)
    }
}

/// Reads what a [`PartitionWriter`] took.
#[derive(Default)]
pub(crate) struct PartitionReader {
    /// Oldest frames first.
    runs: Vec<Run>,
    sizes: Vec<FramesSize>,
    _charge: Option<Reservation>,
}

impl PartitionReader {
    pub(crate) fn size(&self, partition: usize) -> FramesSize {
        self.sizes[partition]
    }

    /// The room that any [`read`](Self::read) needs.
    pub(crate) fn buffer_size(&self) -> usize {
        self.runs.iter().map(|run| run.reader.run.buffer_size()).max().unwrap_or(0)
    }

    /// Replaces the frames of `out` by a partition's next ones, and returns false if it has none. Every earlier
    /// partition must have been read to its end.
    pub(crate) fn read(&mut self, partition: usize, out: &mut FrameBatch) -> Result<bool> {
        out.clear();
        let Some(run) = self.runs.iter_mut().find(|run| run.has_more(partition)) else { return Ok(false) };
        out.load(run.reader.run.buffer_size(), |buffer| run.read(buffer)).map(|()| true)
    }

    /// Goes back to before the first partition.
    pub(crate) fn rewind(&mut self) {
        self.runs.iter_mut().for_each(|run| (run.reader, run.batches_read) = (run.reader.run.reader(), 0));
    }
}

struct Run {
    reader: SortedRunReader,
    /// For each partition, how many batches there are up to its end.
    ends: Vec<u32>,
    batches_read: u32,
}

impl Run {
    /// Writes a run. `fill` is called for each partition in turn, with a function that appends one batch.
    fn write(
        runs: &mut Runs,
        partitions: usize,
        mut fill: impl FnMut(usize, &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let (began, mut ends, mut batches) = (Instant::now(), Vec::with_capacity(partitions), 0);
        let run = SortedRun::write(&mut runs.files, &mut runs.io, |put| {
            (0..partitions).try_for_each(|partition| {
                fill(partition, &mut |batch| put(batch).map(|()| batches += 1)).map(|()| ends.push(batches))
            })
        })?;
        runs.metrics.update(|metrics| metrics.spill_time += began.elapsed());
        Ok(Self { reader: run.reader(), ends, batches_read: 0 })
    }

    fn has_more(&self, partition: usize) -> bool {
        self.batches_read < self.ends[partition]
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.batches_read += 1;
        self.reader.read(buffer)
    }
}

struct Runs {
    list: Vec<Run>,
    files: SpillFiles,
    /// The write buffer for spill files.
    io: MemoryBlock,
    metrics: SharedMetrics,
    /// The charge for this list and for a reader's.
    lists: Reservation,
}

/// The frames that are in memory.
struct Chains {
    arena: Arena,
    chunk_size: usize,
    chains: Vec<Chain>,
    frames: u64,
    /// These count the spilled frames too.
    sizes: Vec<FramesSize>,
}

/// One partition's chunks. The last one's header is written when another follows it.
#[derive(Clone, Copy, Default)]
struct Chain {
    first: Option<Place>,
    last: Place,
    /// The bytes of the last chunk that are in use, and all of them.
    used: usize,
    capacity: usize,
}

impl Buffer for Chains {
    type Record<'a> = (usize, &'a [u8]);
    type Runs = Runs;

    fn insert(
        &mut self,
        frames: &mut &[(usize, &[u8])],
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        while let Some((&(partition, frame), later)) = frames.split_first() {
            let chain = &mut self.chains[partition];
            if chain.used + frame.len() > chain.capacity {
                let capacity = self.chunk_size.max(HEADER + frame.len());
                if let Some(shortage) = self.arena.make_room(capacity, reserved)? {
                    return Ok(Some(shortage));
                }
                let last = self.arena.push(capacity).0;
                if chain.first.is_some() {
                    let header = [last.0, chain.used as u64];
                    self.arena.tail_mut(chain.last)[..HEADER].copy_from_slice(bytemuck::bytes_of(&header));
                }
                *chain = Chain { first: chain.first.or(Some(last)), last, used: HEADER, capacity };
            }
            let room = &mut self.arena.tail_mut(chain.last)[chain.used..];
            // More chunks are open than the CPU's own prefetcher follows.
            prefetch(room, frame.len() + CACHE_LINE);
            copy_short(&mut room[..frame.len()], frame);
            chain.used += frame.len();
            self.sizes[partition] = self.sizes[partition].with(frame.len());
            (self.frames, *frames) = (self.frames + 1, later);
        }
        Ok(None)
    }

    fn size(&self) -> u64 {
        self.frames
    }

    fn write_run(&mut self, runs: &mut Runs) -> Result<()> {
        let run = Run::write(runs, self.chains.len(), |partition, put| {
            let Chain { first: Some(mut place), last, used, .. } = self.chains[partition] else {
                return Ok(());
            };
            while place != last {
                let chunk = self.arena.tail(place);
                let [next, used]: [u64; 2] = bytemuck::pod_read_unaligned(&chunk[..HEADER]);
                put(&chunk[HEADER..used as usize])?;
                place = Place(next);
            }
            put(&self.arena.tail(last)[HEADER..used])
        })?;
        runs.metrics.update(|metrics| {
            metrics.records += self.frames;
            metrics.spills += 1;
            metrics.spilled_bytes += run.reader.run.place.len();
        });
        runs.list.push(run);
        Ok(())
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        let empty = Arena::new(self.arena.page_size);
        mem::replace(&mut self.arena, empty).free_into(reserved);
        self.chains.fill(Chain::default());
        self.frames = 0;
    }

    /// Copies the neighbours with the fewest bytes into one run.
    fn merge_runs(runs: &mut Runs, reserved: &mut Reservation) -> Result<usize> {
        let chosen = smallest_neighbours(&runs.list, MAX_RUNS / 4, |run| run.reader.run.place.len());
        let mut parts: Vec<_> = runs.list.drain(chosen.clone()).collect();
        let size = parts.iter().map(|part| part.reader.run.buffer_size()).max().unwrap_or(0);
        reserved.grow(MemoryBlock::cost(size).saturating_sub(reserved.bytes()), "a large record")?;
        let mut buffer = MemoryBlock::new(size, reserved)?;
        let joined = Run::write(runs, parts[0].ends.len(), |partition, put| {
            while let Some(part) = parts.iter_mut().find(|part| part.has_more(partition)) {
                let len = part.read(&mut buffer)?;
                put(&buffer[..len])?;
            }
            Ok(())
        })?;
        buffer.free_into(reserved);
        parts.iter().for_each(|part| part.reader.run.place.discard());
        runs.list.insert(chosen.start, joined);
        runs.metrics.update(|metrics| metrics.extra_merges += 1);
        Ok(runs.list.len())
    }
}
