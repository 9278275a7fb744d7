//! A writer's spilled runs: writing them, keeping them few, and merging them into a data file.

use std::ops::Range;

use super::appender::Appender;
use super::raw_merge::RawMerge;
use super::raw_run::{self, RawRun, RunReader};
use super::segment::{Encoding, Written};
use super::{BACKLOG, Partitioned, Segment, SegmentWriter, SpillFiles, Target, smallest_neighbours};
use crate::Result;
use crate::codec::{Checksum, Compressor};

/// Shorter segments compress much worse than full blocks, so they wait to be compressed in the merge.
const COMPRESSIBLE_SEGMENT: u64 = 8 << 10;
/// With less than this per run, another pass over the data costs less than the extra reads.
const MIN_READ_BUFFER: usize = 4 << 10;
/// Beyond this a read buffer only pushes the codec out of the cache.
const MAX_READ_BUFFER: usize = 64 << 10;

/// The buffers and codec state that spills and merges work in, so that they never ask for memory.
pub(crate) struct Workspace<'a> {
    pub(crate) checksum: Checksum,
    pub(crate) compressor: Option<&'a mut Compressor>,
    pub(crate) block: &'a mut [u8],
    pub(crate) output: &'a mut [u8],
    /// Divided between the runs of a merge.
    pub(crate) input: &'a mut [u8],
}

impl Workspace<'_> {
    /// The size of `output` that batches `batch` bytes per write when blocks hold `block_size`.
    pub(crate) fn output_size(batch: usize, block_size: usize) -> usize {
        Appender::buffer_for(batch + Compressor::bound(block_size))
    }
}

pub(crate) struct Spills {
    files: SpillFiles,
    /// Oldest records first.
    runs: Vec<RawRun>,
    width: usize,
    /// Merges of runs into a longer run, because there were more than one merge can read.
    pub(crate) extra_merges: u64,
}

impl Spills {
    /// The most runs that `input` bytes can read at once.
    pub(crate) fn widest_merge(input: usize) -> usize {
        input / MIN_READ_BUFFER
    }

    /// The memory of the lists that follow runs, for merges of `width` runs.
    pub(crate) fn table_size(width: usize) -> usize {
        let per_source = size_of::<RunReader<'_>>() + size_of::<&dyn Partitioned>() + size_of::<(u32, u32)>();
        (BACKLOG * width + 1) * size_of::<RawRun>() + 2 * (width + 1) * per_source
    }

    pub(crate) fn new(files: SpillFiles, width: usize) -> Self {
        Self { files, runs: Vec::with_capacity(BACKLOG * width + 1), width, extra_merges: 0 }
    }

    /// Writes `source` as the newest run, and returns the bytes that took on disk.
    pub(crate) fn spill(
        &mut self,
        source: &mut dyn Partitioned,
        mean_segment: u64,
        workspace: &mut Workspace<'_>,
    ) -> Result<u64> {
        let newest = self.runs.len();
        let stored = self.write_run(newest..newest, Some(source), mean_segment, workspace)?;
        if self.runs.len() > BACKLOG * self.width {
            self.merge_smallest(self.width, workspace)?;
        }
        Ok(stored)
    }

    /// Writes every run and then `last` to `data`, and tells `on_segment` of each non-empty partition.
    pub(crate) fn merge_into(
        &mut self,
        data: &dyn Target,
        last: &mut dyn Partitioned,
        workspace: &mut Workspace<'_>,
        on_segment: &mut dyn FnMut(Segment) -> Result<()>,
    ) -> Result<Written> {
        while self.runs.len() > self.width {
            self.merge_smallest(self.width.min(self.runs.len() - self.width + 1), workspace)?;
        }
        let written = merge(&self.runs, Some(last), (data, 0), true, workspace, |partition, merge, out| {
            let whole = data.begin_segment(partition);
            let segment = out.stream(partition, |out| merge.write_partition(partition, out))?;
            if whole {
                out.flush()?;
            }
            on_segment(segment)
        })?;
        // Stored segments were copied unread, so a write that the disk lost would show only in a reader.
        self.runs.clear();
        self.files.close().map(|()| written)
    }

    fn merge_smallest(&mut self, count: usize, workspace: &mut Workspace<'_>) -> Result<()> {
        let chosen = smallest_neighbours(&self.runs, count, |run| run.plain_bytes);
        let runs = &self.runs[chosen.clone()];
        let segments = runs.iter().map(|run| u64::from(run.segments)).max().unwrap_or(1);
        let mean_segment = runs.iter().map(|run| run.plain_bytes).sum::<u64>() / segments;
        self.extra_merges += 1;
        self.write_run(chosen, None, mean_segment, workspace).map(drop)
    }

    /// Replaces some runs by one that holds their records and then those of `last`. Returns its length.
    fn write_run(
        &mut self,
        replaced: Range<usize>,
        last: Option<&mut dyn Partitioned>,
        mean_segment: u64,
        workspace: &mut Workspace<'_>,
    ) -> Result<u64> {
        let runs = &self.runs[replaced.clone()];
        let encoded = workspace.compressor.is_none()
            || mean_segment >= COMPRESSIBLE_SEGMENT.min(workspace.block.len() as u64)
            || runs.iter().any(|run| run.encoded);
        let (mut segments, mut plain_bytes) = (0, 0);
        let place = self.files.append(|file, start| {
            let written = merge(runs, last, (file, start), encoded, workspace, |partition, merge, out| {
                segments += 1;
                out.headed(partition, raw_run::header, |out| merge.write_partition(partition, out))
            })?;
            plain_bytes = written.plain_bytes;
            Ok(written.end)
        })?;
        let stored = place.len();
        let run = RawRun { place, plain_bytes, segments, encoded };
        self.runs.splice(replaced, [run]).for_each(|old| old.place.discard());
        Ok(stored)
    }
}

/// Calls `write_segment` for each partition that has bytes in the `runs` or in `last`.
fn merge(
    runs: &[RawRun],
    last: Option<&mut dyn Partitioned>,
    (target, position): (&dyn Target, u64),
    compress: bool,
    workspace: &mut Workspace<'_>,
    mut write_segment: impl FnMut(u32, &mut RawMerge<'_>, &mut SegmentWriter<'_>) -> Result<()>,
) -> Result<Written> {
    let checksum = workspace.checksum;
    let buffer_size = (workspace.input.len() / runs.len().max(1)).min(MAX_READ_BUFFER);
    let mut readers = (runs.iter().zip(workspace.input.chunks_exact_mut(buffer_size)))
        .map(|(run, buffer)| RunReader::open(run, checksum, buffer))
        .collect::<Result<Vec<_>>>()?;
    let spilled = readers.iter_mut().map(|reader| reader as &mut dyn Partitioned);
    let mut merge = RawMerge::new(spilled.chain(last.map(|source| source as &mut dyn Partitioned)).collect());

    let compressor = workspace.compressor.as_deref_mut().filter(|_| compress);
    let encoding = Encoding { checksum, compressor, block: workspace.block };
    let mut out = SegmentWriter::new(Appender::new(target, position, workspace.output), encoding);
    while let Some(partition) = merge.partition() {
        write_segment(partition, &mut merge, &mut out)?;
    }
    out.finish()
}
