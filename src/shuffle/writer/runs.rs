//! A writer's runs, in memory and on disk, with all the memory that writing and merging them needs.

use std::time::Instant;

use super::plan::Plan;
use super::strategy::{Grouping, Record, length_prefix};
use crate::codec::Compressor;
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::shuffle::WriteMetrics;
use crate::storage::file::Target;
use crate::storage::output::Staging;
use crate::storage::runs::{Partitioned, Segment, SegmentWriter, SpillFiles, Spills, Workspace};

/// Writes the data file to a target, and reports each segment.
pub(super) type FinalMerge<'a> =
    dyn FnMut(&dyn Target, &mut dyn FnMut(Segment) -> Result<()>) -> Result<()> + 'a;

pub(super) struct WriterRuns {
    scratch: Scratch,
    spills: Spills,
    task: TaskMemory,
    /// The figures of the runs so far. They count every run as a spill, and the merge corrects that for runs in memory.
    pub(super) metrics: WriteMetrics,
    /// Pays for what the codec and the list of runs allocate on the heap.
    _heap: Reservation,
}

struct Scratch {
    plan: Plan,
    memory: MemoryBlock,
    compressor: Option<Compressor>,
    solid_compressor: Option<Compressor>,
}

impl Scratch {
    /// Divides the memory into the workspace of a merge, and a buffer for writing the index.
    fn lay_out(&mut self) -> (Workspace<'_>, &mut [u8]) {
        let (input, rest) = self.memory.split_at_mut(self.plan.input_size);
        let (index, rest) = rest.split_at_mut(Staging::BUFFER_SIZE);
        let (block, output) = rest.split_at_mut(self.plan.block_size);
        let workspace = Workspace {
            codec: self.plan.settings.format.codec(),
            checksum: self.plan.settings.format.checksum(),
            compressor: self.compressor.as_mut(),
            solid_codec: self.plan.solid_codec,
            solid_compressor: self.solid_compressor.as_mut(),
            solid_block_size: (input.len() / 64).clamp(8 << 10, 32 << 10).min(block.len()),
            uses_spare_room: self.plan.settings.uses_spare_room,
            block,
            output,
            input,
            extra_input: &mut [],
        };
        (workspace, index)
    }
}

impl WriterRuns {
    pub(super) fn new(
        plan: Plan,
        task: &TaskMemory,
        files: SpillFiles,
        mut reserved: Reservation,
    ) -> Result<Self> {
        let memory = MemoryBlock::new(plan.workspace_size(), &mut reserved)?;
        let compressor = Compressor::new(plan.settings.format.codec(), plan.settings.level, plan.block_size)?;
        Ok(Self {
            scratch: Scratch { plan, memory, compressor, solid_compressor: None },
            spills: Spills::new(files, plan.merge_width),
            task: task.clone(),
            metrics: WriteMetrics::default(),
            _heap: reserved,
        })
    }

    /// Readies `records` for writing, and returns how many partitions they have.
    pub(super) fn sort(&mut self, records: &mut dyn Grouping) -> u64 {
        let (began, counters) = (Instant::now(), self.scratch.plan.radix_counters);
        let partitions =
            records.sort(&mut bytemuck::cast_slice_mut(self.scratch.lay_out().0.input)[..counters]);
        self.metrics.sort_time += began.elapsed();
        partitions
    }

    /// Sorts `records`, which take `bytes`, and writes them as a run.
    pub(super) fn spill(&mut self, records: &mut dyn Grouping, bytes: u64) -> Result<()> {
        let partitions = self.sort(records);
        self.metrics.spilled_memory_bytes += records.page_bytes() as u64;
        self.write(records, bytes, partitions)
    }

    /// Like [`spill`](Self::spill), but the run stays in memory if the budget allows. Returns the memory
    /// that all runs hold, or `None` if they are spilled.
    pub(super) fn compact(&mut self, records: &mut dyn Grouping, bytes: u64) -> Result<Option<usize>> {
        self.spills.files.begin_in_memory(self.scratch.plan.page_size);
        self.spill(records, bytes)?;
        Ok(self.spills.files.is_in_memory().then(|| self.spills.files.memory_bytes()))
    }

    /// Spills the runs that are in memory, and frees their pages into `reserved`.
    pub(super) fn spill_compacted(&mut self, reserved: &mut Reservation) -> Result<()> {
        let began = Instant::now();
        self.spills.files.spill(reserved)?;
        self.metrics.spill_time += began.elapsed();
        Ok(())
    }

    /// Writes a record that is too large for the budget as a run, straight from the caller's memory.
    pub(super) fn spill_unbuffered(&mut self, record: Record<'_>) -> Result<()> {
        let prefix_len = self.scratch.plan.settings.format.prefix_len();
        self.write(
            &mut Unbuffered { record: Some(record), prefix_len },
            (prefix_len + record.1.len()) as u64,
            1,
        )
    }

    fn write(&mut self, run: &mut dyn Partitioned, bytes: u64, partitions: u64) -> Result<()> {
        let Scratch { plan, solid_compressor, .. } = &mut self.scratch;
        // Most writers never write a run, so this compressor is made only now. Its memory is already reserved.
        if solid_compressor.is_none() && plan.solid_codec != plan.settings.format.codec() {
            *solid_compressor = Compressor::new(plan.solid_codec, plan.settings.level, plan.block_size)?;
        }
        let (began, workspace) = (Instant::now(), &mut self.scratch.lay_out().0);
        self.metrics.spilled_bytes += self.spills.add(run, bytes / partitions, workspace)?;
        self.metrics.record_bytes += bytes;
        self.metrics.spills += 1;
        self.metrics.spill_time += began.elapsed();
        Ok(())
    }

    /// Gives `drive` the merge of the runs and `last`, to run into the target of its choice, and a spare buffer.
    pub(super) fn merge(
        &mut self,
        last: &mut dyn Partitioned,
        drive: impl FnOnce(&mut FinalMerge<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let (began, mut metrics) = (Instant::now(), self.metrics);
        let (mut workspace, index_buffer) = self.scratch.lay_out();
        // An extra merge would hold runs in memory twice, and could push them to disk. More read buffers
        // take less room than that, so they are asked for first.
        let missing = self.spills.missing_input(&workspace);
        let asks = missing > 0 && self.spills.files.is_in_memory();
        let mut extra = if asks { self.task.try_allocate(missing)? } else { None };
        workspace.extra_input = extra.as_deref_mut().unwrap_or_default();
        let merge: &mut FinalMerge<'_> = &mut |data, on_segment| {
            let written = self.spills.merge_into(data, last, &mut workspace, on_segment)?;
            metrics.record_bytes = written.plain_bytes;
            metrics.written_bytes = written.end;
            metrics.kernel_copied_bytes = written.kernel_copied_bytes;
            metrics.write_time = written.write_time;
            if self.spills.files.is_in_memory() {
                metrics.runs_in_memory = std::mem::take(&mut metrics.spills);
            }
            metrics = metrics.with_tiers(self.spills.files.tally());
            self.spills.close()
        };
        drive(merge, index_buffer)?;
        Ok(WriteMetrics { merge_time: began.elapsed(), extra_merges: self.spills.extra_merges, ..metrics })
    }
}

/// One record in the caller's memory, as a run.
struct Unbuffered<'a> {
    record: Option<Record<'a>>,
    prefix_len: usize,
}

impl Partitioned for Unbuffered<'_> {
    fn partition(&self) -> Option<u32> {
        self.record.map(|(partition, _)| partition)
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let (_, record) = self.record.take().expect("a partition was announced");
        out.write(&length_prefix(record)[..self.prefix_len])?;
        out.write(record)
    }
}
