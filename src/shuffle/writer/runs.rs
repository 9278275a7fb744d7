//! A writer's spilled runs, with all the memory that writing and merging them needs.

use std::time::Instant;

use super::plan::Plan;
use super::strategy::{Grouping, Record, length_prefix};
use crate::Result;
use crate::codec::Compressor;
use crate::memory::{MemoryBlock, Reservation};
use crate::shuffle::WriteMetrics;
use crate::storage::{Partitioned, Segment, SegmentWriter, SpillFiles, Spills, Staging, Target, Workspace};

/// Writes the data file to a target, and reports each segment.
pub(super) type FinalMerge<'a> =
    dyn FnMut(&dyn Target, &mut dyn FnMut(Segment) -> Result<()>) -> Result<()> + 'a;

pub(super) struct WriterRuns {
    scratch: Scratch,
    spills: Spills,
    /// The figures of sorting and spilling. `record_bytes` counts those in runs so far.
    pub(super) metrics: WriteMetrics,
    /// Pays for what the codec and the list of runs allocate on the heap.
    _heap: Reservation,
}

struct Scratch {
    plan: Plan,
    memory: MemoryBlock,
    compressor: Option<Compressor>,
}

impl Scratch {
    /// Divides the memory into the workspace of a merge, and a buffer for writing the index.
    fn lay_out(&mut self) -> (Workspace<'_>, &mut [u8]) {
        let (input, rest) = self.memory.split_at_mut(self.plan.input_size);
        let (index, rest) = rest.split_at_mut(Staging::BUFFER_SIZE);
        let (block, output) = rest.split_at_mut(self.plan.block_size);
        let (checksum, compressor) = (self.plan.settings.format.checksum(), self.compressor.as_mut());
        (Workspace { checksum, compressor, block, output, input }, index)
    }
}

impl WriterRuns {
    pub(super) fn new(plan: Plan, files: SpillFiles, mut reserved: Reservation) -> Result<Self> {
        let memory = MemoryBlock::new(plan.workspace_size(), &mut reserved)?;
        let compressor = Compressor::new(plan.settings.format.codec(), plan.settings.level, plan.block_size)?;
        Ok(Self {
            scratch: Scratch { plan, memory, compressor },
            spills: Spills::new(files, plan.merge_width),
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
        let (began, workspace) = (Instant::now(), &mut self.scratch.lay_out().0);
        self.metrics.spilled_bytes += self.spills.spill(run, bytes / partitions, workspace)?;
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
        let merge: &mut FinalMerge<'_> = &mut |data, on_segment| {
            let written = self.spills.merge_into(data, last, &mut workspace, on_segment)?;
            metrics.record_bytes = written.plain_bytes;
            metrics.written_bytes = written.end;
            metrics.kernel_copied_bytes = written.kernel_copied_bytes;
            metrics.write_time = written.write_time;
            Ok(())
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
