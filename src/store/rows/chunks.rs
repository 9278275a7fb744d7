//! A row store's sealed chunks, behind the spill driver: the newest in an arena, and the others in runs.

use std::mem;
use std::ops::Range;
use std::time::Instant;

use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::spill::{Buffer, Shortage, SpillMetrics};
use crate::storage::runs::{SortedRun, SpillFiles, SpillSettings, smallest_neighbours};
use crate::store::{Arena, Frame, Place};

/// A chunk on its way in. It is in two parts, so that a long row need not be copied to follow its length.
pub(super) type Chunk<'a> = [&'a [u8]; 2];

/// The chunks that are in memory, each as the value of a frame.
pub(super) struct ChunkBuffer {
    pub(super) arena: Arena,
    pub(super) numbers: Range<u64>,
}

/// Chunks that were spilled, each as one batch of the run.
#[derive(Clone)]
pub(super) struct ChunkRun {
    pub(super) numbers: Range<u64>,
    pub(super) run: SortedRun,
}

pub(super) struct ChunkRuns {
    /// Oldest chunks first.
    list: Vec<ChunkRun>,
    files: SpillFiles,
    /// The write buffer for spill files.
    io: MemoryBlock,
    metrics: SpillMetrics,
    _list_charge: Reservation,
}

impl ChunkBuffer {
    pub(super) fn new(page_size: usize) -> Self {
        Self { arena: Arena::new(page_size), numbers: 0..0 }
    }
}

impl Buffer for ChunkBuffer {
    type Record<'a> = Chunk<'a>;
    type Runs = ChunkRuns;

    fn insert(&mut self, chunks: &mut &[Chunk<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        while let Some(([start, rest], later)) = chunks.split_first() {
            let size = Frame::size_for(0, start.len() + rest.len())?;
            if let Some(shortage) = self.arena.make_room(size, reserved)? {
                return Ok(Some(shortage));
            }
            let room = Frame::begin(self.arena.push(size).1, &[], &[]);
            room[..start.len()].copy_from_slice(start);
            room[start.len()..].copy_from_slice(rest);
            (self.numbers.end, *chunks) = (self.numbers.end + 1, later);
        }
        Ok(None)
    }

    fn size(&self) -> u64 {
        self.numbers.end - self.numbers.start
    }

    fn write_run(&mut self, runs: &mut ChunkRuns) -> Result<()> {
        let began = Instant::now();
        let run = SortedRun::write(&mut runs.files, &mut runs.io, |put| {
            let mut place = Place::default();
            self.numbers.clone().try_for_each(|_| {
                let frame = self.arena.frame(place);
                place = self.arena.after(place);
                put(frame.value())
            })
        })?;
        runs.metrics.spills += 1;
        runs.metrics.spilled_bytes += run.place.len();
        runs.metrics.spill_time += began.elapsed();
        runs.list.push(ChunkRun { numbers: self.numbers.clone(), run });
        Ok(())
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        let empty = Arena::new(self.arena.page_size);
        mem::replace(&mut self.arena, empty).free_into(reserved);
        self.numbers.start = self.numbers.end;
    }

    fn merge_runs(runs: &mut ChunkRuns, reserved: &mut Reservation) -> Result<usize> {
        runs.join_smallest(reserved).map(|()| runs.list.len())
    }
}

impl ChunkRuns {
    /// The list of runs is charged once, so its length is bounded. At this many runs, `JOINED` of them are copied into one.
    pub(super) const MAX: usize = 128;
    const JOINED: usize = Self::MAX / 4;
    /// The driver spills the buffer before it calls `merge_runs`, which can add one run beyond `MAX`.
    const CAPACITY: usize = Self::MAX + 1;

    pub(super) fn cost(io_size: usize) -> usize {
        MemoryBlock::cost(io_size) + Self::CAPACITY * size_of::<ChunkRun>()
    }

    /// Pays the [`cost`](Self::cost) out of `reserved`.
    pub(super) fn new(
        settings: &SpillSettings,
        task: &TaskMemory,
        io_size: usize,
        reserved: &mut Reservation,
    ) -> Result<Self> {
        Ok(Self {
            list: Vec::with_capacity(Self::CAPACITY),
            files: settings.files(task).compressed(None)?,
            io: MemoryBlock::new(io_size, reserved)?,
            metrics: SpillMetrics::default(),
            _list_charge: reserved.split(Self::CAPACITY * size_of::<ChunkRun>()),
        })
    }

    /// The run that has a chunk which was spilled.
    pub(super) fn holding(&self, number: u64) -> &ChunkRun {
        &self.list[self.list.partition_point(|run| run.numbers.end <= number)]
    }

    /// Forgets the runs, and returns their files for the caller to drop outside the driver's lock.
    pub(super) fn take_files(&mut self) -> SpillFiles {
        self.list.clear();
        self.files.take()
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.metrics.with_tiers(self.files.tally())
    }

    /// Copies the neighbours with the fewest bytes into one run.
    fn join_smallest(&mut self, reserved: &mut Reservation) -> Result<()> {
        let began = Instant::now();
        let chosen = smallest_neighbours(&self.list, Self::JOINED, |it| it.run.place.len());
        let parts = &self.list[chosen.clone()];
        let size = parts.iter().map(|part| part.run.buffer_size()).max().unwrap_or(0);
        reserved.grow(MemoryBlock::cost(size).saturating_sub(reserved.bytes()), "a large row")?;
        let mut buffer = MemoryBlock::new(size, reserved)?;
        let run = SortedRun::write(&mut self.files, &mut self.io, |put| {
            for part in parts {
                let mut reader = part.run.reader();
                while let len @ 1.. = reader.read(&mut buffer)? {
                    put(&buffer[..len])?;
                }
            }
            Ok(())
        })?;
        buffer.free_into(reserved);
        let numbers = parts[0].numbers.start..parts[Self::JOINED - 1].numbers.end;
        self.list.splice(chosen, [ChunkRun { numbers, run }]).for_each(|part| part.run.place.discard());
        self.metrics.extra_merges += 1;
        self.metrics.spill_time += began.elapsed();
        Ok(())
    }
}
