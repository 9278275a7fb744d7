//! A shuffle writer's runs: writing them, keeping them few, and merging them into a data file.
//!
//! A run holds records in order of partition, and a segment is one partition's bytes in it. Long segments are
//! stored as the data file will hold them, so a merge only copies them. Short ones compress badly alone, so
//! their run is solid: its compressed blocks span partitions, and a merge decodes them and compresses the
//! records again. A plain run is laid out like a solid one, but is not compressed. A merge's width is the
//! number of runs that it reads at once.

use std::ops::Range;

use super::raw_merge::RawMerge;
use super::raw_run::{self, RawRun, RunEncoding, RunReader};
use super::segment::{Encoding, Written};
use super::solid_run::{self, BlockDecoder, SolidReader};
use super::{BACKLOG, Partitioned, Segment, SegmentWriter, SpillFiles, smallest_neighbours};
use crate::codec::{Checksum, Codec, Compressor};
use crate::error::Result;
use crate::storage::file::{Appender, Target};

/// With a smaller read buffer per run, another merge pass over the data costs less than the extra reads.
const MIN_READ_BUFFER: usize = 4 << 10;
/// Beyond this a read buffer only pushes the codec out of the cache.
const MAX_READ_BUFFER: usize = 64 << 10;

/// The buffers and codec state that spills and merges work in, so that they never ask for memory.
pub(crate) struct Workspace<'a> {
    pub(crate) codec: Codec,
    pub(crate) checksum: Checksum,
    pub(crate) compressor: Option<&'a mut Compressor>,
    /// The codec of solid runs, and its compressor if that is not the output's.
    pub(crate) solid_codec: Codec,
    pub(crate) solid_compressor: Option<&'a mut Compressor>,
    /// Gathers the uncompressed bytes of one codec block.
    pub(crate) block: &'a mut [u8],
    /// Gathers encoded bytes for a write to the file.
    pub(crate) output: &'a mut [u8],
    /// Divided between the runs of a merge. It has 64 KiB or more.
    pub(crate) input: &'a mut [u8],
    /// More memory for read buffers, if the merge was granted any.
    pub(crate) extra_input: &'a mut [u8],
    /// The block size of solid runs. A merge holds a decoded block of each.
    pub(crate) solid_block_size: usize,
    /// Whether a run is left plain, instead of solid, while the lender has room to spare.
    pub(crate) uses_spare_room: bool,
}

impl Workspace<'_> {
    /// The size of `output` that batches `batch` bytes per write when blocks hold `block_size`.
    pub(crate) fn output_size(batch: usize, block_size: usize) -> usize {
        Appender::buffer_for(batch + Compressor::bound(block_size))
    }

    /// The mean length from which a run's segments are stored as the output will hold them. A run that is being
    /// `remerged` is encoded again anyway, so for `packed` and zstd its threshold is higher.
    fn long_segment(&self, remerged: bool) -> u64 {
        let len = match self.codec {
            // Each halving of their blocks costs these codecs about 8%, and Spark's own have 32 KiB.
            Codec::Lz4 | Codec::Snappy => 28 << 10,
            Codec::Packed | Codec::Zstd if remerged => 28 << 10,
            Codec::Packed | Codec::Zstd => 12 << 10,
            // Only the headers of short segments cost space here, and a solid run has smaller ones.
            Codec::None => 256,
        };
        len.min(self.block.len() as u64 / 4 * 3)
    }

    /// The least buffer that can read `run`.
    fn buffer_size(&self, run: &RawRun) -> usize {
        let block_size = run.plain_bytes.min(self.solid_block_size as u64) as usize;
        match run.encoding {
            RunEncoding::Solid => SolidReader::buffer_size(self.solid_codec, block_size).max(MIN_READ_BUFFER),
            RunEncoding::Segments | RunEncoding::Plain => MIN_READ_BUFFER,
        }
    }

    /// The part of `input` in which a merge of `runs` decodes blocks.
    fn decoder_size(&self, runs: &[RawRun]) -> usize {
        let is_needed = runs.iter().any(|run| run.encoding == RunEncoding::Solid);
        if is_needed { BlockDecoder::buffer_size(self.solid_block_size) } else { 0 }
    }

    /// The least buffer that can read any of `runs`.
    fn largest_buffer(&self, runs: &[RawRun]) -> usize {
        runs.iter().map(|run| self.buffer_size(run)).max().unwrap_or(1)
    }
}

pub(crate) struct Spills {
    pub(crate) files: SpillFiles,
    /// Oldest records first.
    runs: Vec<RawRun>,
    max_width: usize,
    /// How many more solid runs are left plain, because the last compressed one hardly shrank.
    plain_runs_left: u32,
    /// Merges of runs into a longer run, because there were more than one merge can read.
    pub(crate) extra_merges: u64,
}

impl Spills {
    /// The most runs that `input` bytes can read at once.
    pub(crate) fn widest_merge(input: usize) -> usize {
        input / MIN_READ_BUFFER
    }

    /// The heap memory of the list of runs and of a merge's readers, for merges of `width` runs.
    pub(crate) fn table_size(width: usize) -> usize {
        let reader = size_of::<SolidReader<'_, '_>>().max(size_of::<RunReader<'_>>());
        let per_source = reader + 2 * size_of::<&dyn Partitioned>() + size_of::<(u32, u32)>();
        (BACKLOG * width + 1) * size_of::<RawRun>() + 2 * (width + 1) * per_source
    }

    pub(crate) fn new(files: SpillFiles, max_width: usize) -> Self {
        let runs = Vec::with_capacity(BACKLOG * max_width + 1);
        Self { files, runs, max_width, plain_runs_left: 0, extra_merges: 0 }
    }

    /// Writes `source` as the newest run, and returns its stored length. `mean_segment` is the mean
    /// uncompressed length of its segments, which decides the run's encoding.
    pub(crate) fn add(
        &mut self,
        source: &mut dyn Partitioned,
        mean_segment: u64,
        workspace: &mut Workspace<'_>,
    ) -> Result<u64> {
        let newest = self.runs.len();
        let stored = self.write_run(newest..newest, Some(source), mean_segment, workspace)?;
        if self.runs.len() > BACKLOG * self.max_width {
            self.merge_smallest(self.width(workspace), workspace)?;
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
        while let width = self.width(workspace)
            && self.runs.len() > width
        {
            self.merge_smallest(width.min(self.runs.len() - width + 1), workspace)?;
        }
        merge(&self.runs, Some(last), (data, 0), RunEncoding::Segments, workspace, |partition, merge, out| {
            let whole = data.begin_segment(partition);
            let segment = out.stream(partition, |out| merge.write_partition(partition, out))?;
            if whole {
                out.flush()?;
            }
            on_segment(segment)
        })
    }

    /// Drops the merged runs and closes their files, which reports any write that failed late. A merge copies
    /// segments without checking them, so such a failure would otherwise show only when the data file is read.
    pub(crate) fn close(&mut self) -> Result<()> {
        self.runs.clear();
        self.files.close()
    }

    /// The bytes of `extra_input` that a merge lacks to read all the runs at once, or `max_width` of them.
    pub(crate) fn missing_input(&self, workspace: &Workspace<'_>) -> usize {
        let missing = self.runs.len().min(self.max_width).saturating_sub(self.width(workspace));
        missing * workspace.largest_buffer(&self.runs)
    }

    /// How many runs can be read at once, whichever they are.
    fn width(&self, workspace: &Workspace<'_>) -> usize {
        let input = workspace.input.len() - workspace.decoder_size(&self.runs);
        let buffer = workspace.largest_buffer(&self.runs);
        (input / buffer + workspace.extra_input.len() / buffer).min(self.max_width)
    }

    fn merge_smallest(&mut self, count: usize, workspace: &mut Workspace<'_>) -> Result<()> {
        let chosen = smallest_neighbours(&self.runs, count, |run| run.plain_bytes);
        let runs = &self.runs[chosen.clone()];
        let segments = runs.iter().map(|run| u64::from(run.segments)).max().unwrap_or(1);
        let mean_segment = runs.iter().map(|run| run.plain_bytes).sum::<u64>() / segments;
        self.extra_merges += 1;
        self.write_run(chosen, None, mean_segment, workspace).map(drop)
    }

    /// The encoding for a run that is made of `runs`, or of new records if there are none.
    fn encoding(&self, runs: &[RawRun], mean_segment: u64, workspace: &Workspace<'_>) -> RunEncoding {
        if mean_segment >= workspace.long_segment(!runs.is_empty())
            || runs.iter().any(|run| run.encoding == RunEncoding::Segments)
        {
            RunEncoding::Segments
        } else if workspace.compressor.is_some() && self.is_worth_a_second_encoding(workspace) {
            RunEncoding::Solid
        } else {
            RunEncoding::Plain
        }
    }

    /// Whether to compress a run that the merge will decode. That pays where room is short and the records shrink.
    fn is_worth_a_second_encoding(&self, workspace: &Workspace<'_>) -> bool {
        let has_room = || workspace.uses_spare_room && self.files.has_lent_room_to_spare();
        self.files.is_in_memory() || self.plain_runs_left == 0 && !has_room()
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
        let encoding = self.encoding(runs, mean_segment, workspace);
        let (mut segments, mut plain_bytes) = (0, 0);
        let place = self.files.append(|file, start| {
            let written = merge(runs, last, (file, start), encoding, workspace, |partition, merge, out| {
                if encoding != RunEncoding::Segments {
                    return solid_run::write_group(merge, out).map(|count| segments += count);
                }
                segments += 1;
                let describe = |segment| raw_run::header(segment, &[]);
                out.headed(partition, describe, |out| merge.write_partition(partition, out))
            })?;
            plain_bytes = written.plain_bytes;
            Ok(written.end)
        })?;
        let stored = place.len();
        // Records that shrink by less than a third are not worth compressing twice. They may change, so
        // every eighth run tries again.
        self.plain_runs_left = match encoding {
            RunEncoding::Solid if 3 * stored > 2 * plain_bytes => 7,
            _ => self.plain_runs_left.saturating_sub(1),
        };
        let run = RawRun { place, plain_bytes, segments, encoding };
        self.runs.splice(replaced, [run]).for_each(|old| old.place.discard());
        Ok(stored)
    }
}

/// Calls `write` with the lowest partition that has bytes in the `runs` or in `last`, until none has.
fn merge(
    runs: &[RawRun],
    last: Option<&mut dyn Partitioned>,
    (target, position): (&dyn Target, u64),
    encoding: RunEncoding,
    workspace: &mut Workspace<'_>,
    mut write: impl FnMut(u32, &mut RawMerge<'_>, &mut SegmentWriter<'_>) -> Result<()>,
) -> Result<Written> {
    let (checksum, decoder_size) = (workspace.checksum, workspace.decoder_size(runs));
    let block_size =
        if encoding == RunEncoding::Solid { workspace.solid_block_size } else { workspace.block.len() };
    let least = workspace.largest_buffer(runs);
    let (stored, input) = workspace.input.split_at_mut(decoder_size);
    let buffer_size = (input.len() / runs.len().max(1)).min(MAX_READ_BUFFER).max(least);
    let decoder = (decoder_size > 0).then(|| BlockDecoder::new(workspace.solid_codec, stored)).transpose()?;
    let mut buffers =
        input.chunks_exact_mut(buffer_size).chain(workspace.extra_input.chunks_exact_mut(buffer_size));

    let mut readers: Vec<Box<dyn Partitioned>> = Vec::with_capacity(runs.len());
    for run in runs {
        let buffer = buffers.next().expect("a merge is no wider than its buffers allow");
        readers.push(match run.encoding {
            RunEncoding::Segments => Box::new(RunReader::open(run, buffer)?),
            RunEncoding::Solid => Box::new(SolidReader::open(run, checksum, decoder.as_ref(), buffer)?),
            RunEncoding::Plain => Box::new(SolidReader::open(run, checksum, None, buffer)?),
        });
    }
    let sources = readers.iter_mut().map(|reader| &mut **reader as &mut dyn Partitioned);
    let mut merge = RawMerge::new(sources.chain(last.map(|source| source as &mut dyn Partitioned)).collect());

    let compressor = match encoding {
        RunEncoding::Segments => workspace.compressor.as_deref_mut(),
        RunEncoding::Solid => {
            workspace.solid_compressor.as_deref_mut().or(workspace.compressor.as_deref_mut())
        }
        RunEncoding::Plain => None,
    };
    let encoding = Encoding { checksum, compressor, block: &mut workspace.block[..block_size] };
    let mut out = SegmentWriter::new(Appender::new(target, position, workspace.output), encoding);
    while let Some(partition) = merge.partition() {
        write(partition, &mut merge, &mut out)?;
    }
    out.finish()
}
