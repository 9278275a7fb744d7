//! How a writer divides its share of memory, and which strategy a run takes.

use super::chunks::ChunkBuffer;
use super::free_pages::KEPT_PAGES;
use crate::codec::{Codec, Compressor, Decompressor};
use crate::hardware::{CACHE_LINE, Tuning};
use crate::memory::{MemoryBlock, Page, TaskMemory};
use crate::shuffle::Strategy;
use crate::storage::output::{Format, Staging};
use crate::storage::runs::{SpillSettings, Spills, Workspace};

/// Records are compacted no sooner than at this many bytes, which the last cache level still holds.
const LEAST_COMPACTED: u64 = 8 << 20;
/// With smaller chunks, their links and cache misses cost more than sorting pointers would.
const MIN_USEFUL_CHUNK: usize = 256;

/// What a [`WriterBuilder`](crate::WriterBuilder) sets, apart from where and how runs are spilled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) format: Format,
    pub(super) level: i32,
    pub(super) strategy: Option<Strategy>,
    pub(super) max_run_bytes: u64,
    pub(super) uses_spare_room: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) settings: Settings,
    /// The memory that the task is expected to get.
    pub(super) share: usize,
    pub(super) page_size: usize,
    pub(super) merge_width: usize,
    pub(super) radix_counters: usize,
    /// The parts of the one block that spills and merges work in.
    pub(super) input_size: usize,
    pub(super) output_size: usize,
    pub(super) block_size: usize,
    /// The codec of runs whose segments are too short to compress one by one.
    pub(super) solid_codec: Codec,
    /// `None` if no run will use chunks.
    pub(super) chunk_lists_size: Option<usize>,
    /// What the codec and the lists of runs allocate for themselves.
    heap_size: usize,
    /// Two if one run is filled while another is spilled.
    buffers: usize,
    tuning: Tuning,
}

/// A buffer is compacted when its records have this many `bytes`, or before its pages pass `page_bytes`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Compaction {
    pub(super) bytes: u64,
    pub(super) page_bytes: usize,
}

impl Plan {
    /// The plan for `share` bytes, or the smallest there is if that one leaves little room for records.
    pub(super) fn new(settings: Settings, spill: &SpillSettings, tuning: &Tuning, share: usize) -> Self {
        let plan = Self::sized(settings, spill, tuning, share);
        if plan.minimum() <= share / 2 {
            plan
        } else {
            Self::sized(settings, spill, tuning, 0).growing_to(share)
        }
    }

    pub(super) fn growing_to(self, share: usize) -> Self {
        Self { share, ..self }
    }

    fn sized(settings: Settings, spill: &SpillSettings, tuning: &Tuning, share: usize) -> Self {
        let (format, block_size) = (settings.format, tuning.block_size());
        let radix_counters = 1 << tuning.radix_bits();
        // The sort is over before a merge begins, so its counters borrow the merge's read buffers.
        let input_size = tuning.merge_memory(share.saturating_mul(2)).max(radix_counters * size_of::<u32>());
        let merge_width = Spills::widest_merge(input_size).min(spill.merge_width);
        let may_chunk = settings.strategy.map_or_else(
            || tuning.chunk_size(share, format.partitions()) >= MIN_USEFUL_CHUNK,
            |strategy| strategy == Strategy::Chunks,
        );
        // Solid runs are decoded again, so their codec is free to choose. `packed` is never larger than these
        // two, and much quicker on rows. Its state is paid for where memory is plenty and segments may be short.
        let segments_may_be_short = format.partitions() as usize > share / 4 / block_size;
        let solid_codec = match format.codec() {
            Codec::Lz4 | Codec::Snappy if segments_may_be_short && share >= 8 << 20 => Codec::Packed,
            codec => codec,
        };
        let state_size = |codec| Compressor::state_size(codec, settings.level, block_size);
        let second_codec = if solid_codec == format.codec() { 0 } else { state_size(solid_codec) };
        Self {
            settings,
            solid_codec,
            share,
            page_size: tuning.page_size(share),
            merge_width,
            radix_counters,
            input_size,
            output_size: Workspace::output_size(tuning.io_buffer_size(share), block_size),
            block_size,
            chunk_lists_size: may_chunk.then(|| ChunkBuffer::lists_size(format.partitions())),
            heap_size: state_size(format.codec())
                + second_codec
                + Decompressor::whole_block_state_size(solid_codec)
                + Spills::table_size(merge_width),
            buffers: 1 + usize::from(spill.background),
            tuning: *tuning,
        }
    }

    pub(super) fn workspace_size(&self) -> usize {
        self.input_size + self.output_size + self.block_size + Staging::BUFFER_SIZE
    }

    /// What is reserved before the first record is taken, and held to the end.
    pub(super) fn minimum(&self) -> usize {
        let buffer =
            self.chunk_lists_size.map_or(0, MemoryBlock::cost) + KEPT_PAGES * Page::cost(self.page_size);
        MemoryBlock::cost(self.workspace_size()) + self.heap_size + self.buffers * buffer
    }

    /// When the buffer's records become a compressed run in memory, while the runs hold `run_memory`.
    pub(super) fn compaction(&self, run_memory: usize, task: &TaskMemory) -> Compaction {
        let format = self.settings.format;
        // Most segments should fill one block and not quite need a second. Waiting longer gains nothing,
        // while reusing the same few pages keeps them in the cache, and spares the kernel zeroing new ones.
        let full_blocks = u64::from(format.partitions()) * (self.block_size as u64 / 8 * 7);
        // An output of half the share must fit beside the buffer. Its runs may take a quarter more than it does,
        // since their blocks are shorter, and the next run adds no more to them than the buffer holds.
        let most_runs = self.share / 8 * 5;
        let buffer = (self.share.saturating_sub(run_memory) / 2).max(self.share - most_runs);
        let kept = KEPT_PAGES * self.page_size;
        let room = buffer.saturating_sub(self.minimum() - kept + self.page_size).max(kept);
        // A larger output may spill, and runs that go to lent pages cost only a copy. In both cases the buffer takes
        // what the budget grants, for longer segments.
        let runs_may_leave =
            run_memory > most_runs || self.settings.uses_spare_room && task.has_lent_room_to_spare();
        Compaction {
            bytes: if format.codec() == Codec::None { u64::MAX } else { full_blocks.max(LEAST_COMPACTED) },
            page_bytes: if runs_may_leave { usize::MAX } else { room },
        }
    }

    /// The chunk size for a run in `memory` bytes, or `None` if it should sort pointers.
    pub(super) fn chunk_size(&self, memory: usize, mean_record: usize) -> Option<usize> {
        self.chunk_lists_size?;
        let size = self
            .tuning
            .chunk_size(memory, self.settings.format.partitions())
            .clamp(CACHE_LINE, self.page_size);
        // Records of over an eighth of a chunk go to the pointer sort, which costs them little and wastes no memory.
        (self.settings.strategy.is_some() || size >= MIN_USEFUL_CHUNK.max(8 * mean_record)).then_some(size)
    }
}
