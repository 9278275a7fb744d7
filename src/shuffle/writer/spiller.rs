//! A writer's runs on disk, and all that writing and merging them needs. It can go to another thread.

use std::time::Instant;

use super::buffer::Buffer;
use super::plan::Plan;
use crate::Result;
use crate::codec::{Checksum, Compressor};
use crate::memory::{MemoryBlock, Page};
use crate::shuffle::WriteMetrics;
use crate::storage::{Partitioned, Segment, Spills, Staging, Target, Workspace};

/// Writes the data file to a target, and reports each segment.
pub(super) type FinalMerge<'a> =
    dyn FnMut(&dyn Target, &mut dyn FnMut(Segment) -> Result<()>) -> Result<()> + 'a;

pub(super) struct Spiller {
    pub(super) tools: Tools,
    pub(super) spills: Spills,
    /// The pages of runs that are now on disk.
    pub(super) emptied: Vec<Page>,
    /// The figures of sorting, spilling and merging.
    pub(super) metrics: WriteMetrics,
}

pub(super) struct Tools {
    pub(super) plan: Plan,
    pub(super) checksum: Checksum,
    pub(super) memory: MemoryBlock,
    pub(super) compressor: Option<Compressor>,
}

impl Tools {
    /// The workspace, and the buffer for the index.
    fn lay_out(&mut self) -> (Workspace<'_>, &mut [u8]) {
        let (input, rest) = self.memory.split_at_mut(self.plan.input_size);
        let (index, rest) = rest.split_at_mut(Staging::BUFFER_SIZE);
        let (block, output) = rest.split_at_mut(self.plan.block_size);
        (
            Workspace { checksum: self.checksum, compressor: self.compressor.as_mut(), block, output, input },
            index,
        )
    }
}

impl Spiller {
    /// Readies a run for writing, and returns how many partitions it has.
    pub(super) fn sort(&mut self, buffer: &mut dyn Buffer) -> u64 {
        let (began, counters) = (Instant::now(), self.tools.plan.radix_counters);
        let partitions = buffer.sort(&mut bytemuck::cast_slice_mut(self.tools.lay_out().0.input)[..counters]);
        self.metrics.sort_time += began.elapsed();
        partitions
    }

    /// Sorts and writes a run of `bytes`, and keeps its pages in `emptied`.
    pub(super) fn spill(&mut self, buffer: &mut dyn Buffer, bytes: u64) -> Result<()> {
        let mean_segment = bytes / self.sort(buffer);
        self.write(buffer, mean_segment)?;
        let before = self.emptied.len();
        buffer.reset(&mut self.emptied);
        self.metrics.spilled_memory_bytes +=
            self.emptied[before..].iter().map(|page| page.len() as u64).sum::<u64>();
        Ok(())
    }

    pub(super) fn write(&mut self, run: &mut dyn Partitioned, mean_segment: u64) -> Result<()> {
        let began = Instant::now();
        self.metrics.spilled_bytes += self.spills.spill(run, mean_segment, &mut self.tools.lay_out().0)?;
        self.metrics.spills += 1;
        self.metrics.spill_time += began.elapsed();
        Ok(())
    }

    /// Gives `drive` the merge of the spills and `last`, to run into the target of its choice, and a spare buffer.
    pub(super) fn merge(
        &mut self,
        last: &mut dyn Partitioned,
        drive: impl FnOnce(&mut FinalMerge<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let (began, mut metrics) = (Instant::now(), self.metrics);
        let (mut workspace, index_buffer) = self.tools.lay_out();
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
