//! The strategy for few partitions: each has a list of chunks that its records are appended to.
//!
//! A chunk is an aligned piece of a page. Its last 8 bytes hold the address of the partition's next
//! chunk, and records run on from one chunk to the next. There are no pointers and nothing to sort.

use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::free_pages::FreePages;
use super::strategy::{Grouping, Record, length_prefix};
use crate::error::Result;
use crate::hardware::{CACHE_LINE, MAX_PAGE_SIZE, prefetch};
use crate::memory::{Address, MemoryBlock, Page, PageTable, Reservation, copy_short};
use crate::spill::Shortage;
use crate::storage::output::{Format, LENGTH_PREFIX};
use crate::storage::runs::{Partitioned, SegmentWriter};

const LINK: usize = size_of::<Address>();
/// The tail of an empty list. Its offset lies inside a link, where no real tail does, so `room` gives it 0
/// bytes.
const NO_CHUNK: Address = Address::new(0, MAX_PAGE_SIZE - 1);
/// How many records ahead a tail is prefetched.
const LOOKAHEAD: usize = 8;

pub(super) struct ChunkBuffer {
    format: Format,
    page_size: usize,
    chunk_size: usize,
    /// For each partition the address of its next byte, then for each the address of its first chunk.
    lists: MemoryBlock,
    pages: PageTable,
    page_bytes: usize,
    /// The newest page's unused chunks: the first one, and how many.
    unused: (Address, usize),
    non_empty: u64,
    /// While writing out, the lowest partition that has bytes.
    front: Option<u32>,
}

impl ChunkBuffer {
    pub(super) fn lists_size(partitions: u32) -> usize {
        2 * LINK * partitions as usize
    }

    pub(super) fn new(format: Format, page_size: usize, lists: MemoryBlock) -> Self {
        let (pages, unused) = (PageTable::default(), (NO_CHUNK, 0));
        let mut buffer = Self {
            format,
            page_size,
            chunk_size: page_size,
            lists,
            pages,
            page_bytes: 0,
            unused,
            non_empty: 0,
            front: None,
        };
        cast_slice_mut(&mut buffer.lists)[..format.partitions() as usize].fill(NO_CHUNK);
        buffer
    }

    /// Sets the chunk size of the next run: a power of two, no larger than a page.
    pub(super) fn set_chunk_size(&mut self, bytes: usize) {
        assert!(
            self.non_empty == 0 && bytes.is_power_of_two() && (CACHE_LINE..=self.page_size).contains(&bytes)
        );
        self.chunk_size = bytes;
    }

    fn lists(&mut self) -> &mut [Address] {
        cast_slice_mut(&mut self.lists)
    }

    fn head_index(&self, partition: u32) -> usize {
        (self.format.partitions() + partition) as usize
    }

    /// Appends records until one does not fit its partition's open chunk, and returns how many.
    fn fill_open_chunks<const PREFIX: usize>(&mut self, records: &[Record<'_>]) -> usize {
        let tails: &mut [Address] = cast_slice_mut(&mut self.lists);
        for (index, &(partition, record)) in records.iter().enumerate() {
            let size = PREFIX + record.len();
            if let Some(&(ahead, record)) = records.get(index + LOOKAHEAD) {
                prefetch_tail(&self.pages, tails[ahead as usize], PREFIX + record.len());
            }
            let tail = &mut tails[partition as usize];
            if size > room(*tail, self.chunk_size) {
                return index;
            }
            let (prefix, body) = self.pages.at_mut(*tail)[..size].split_at_mut(PREFIX);
            prefix.copy_from_slice(&length_prefix(record)[..PREFIX]);
            copy_short(body, record);
            *tail = tail.advanced(size);
        }
        records.len()
    }

    fn extend(&mut self, partition: u32, mut bytes: &[u8], free: &mut FreePages) {
        let mut tail = self.lists()[partition as usize];
        while !bytes.is_empty() {
            if room(tail, self.chunk_size) == 0 {
                tail = self.link_new_chunk(partition, tail, free);
            }
            let (piece, rest) = bytes.split_at(bytes.len().min(room(tail, self.chunk_size)));
            self.pages.at_mut(tail)[..piece.len()].copy_from_slice(piece);
            (tail, bytes) = (tail.advanced(piece.len()), rest);
        }
        self.lists()[partition as usize] = tail;
    }

    fn link_new_chunk(&mut self, partition: u32, tail: Address, free: &mut FreePages) -> Address {
        if self.unused.1 == 0 {
            self.unused = (self.pages.insert(free.take()), self.page_size / self.chunk_size);
            self.page_bytes += self.page_size;
        }
        let chunk = self.unused.0;
        self.unused = (chunk.advanced(self.chunk_size), self.unused.1 - 1);
        if tail == NO_CHUNK {
            let head = self.head_index(partition);
            self.lists()[head] = chunk;
            self.non_empty += 1;
        } else {
            self.pages.at_mut(tail)[..LINK].copy_from_slice(bytes_of(&chunk));
        }
        chunk
    }

    fn first_non_empty(&self, from: u32) -> Option<u32> {
        let tails: &[Address] = cast_slice(&self.lists);
        (from..self.format.partitions()).find(|&partition| tails[partition as usize] != NO_CHUNK)
    }
}

/// The bytes left between `tail` and its chunk's link.
#[inline(always)]
fn room(tail: Address, chunk_size: usize) -> usize {
    (chunk_size - LINK).saturating_sub(tail.offset() & (chunk_size - 1))
}

/// Starts loading the lines that the next `size` bytes at `tail` will be written to.
#[inline(always)]
fn prefetch_tail(pages: &PageTable, tail: Address, size: usize) {
    if tail != NO_CHUNK {
        let (bytes, size) = (pages.at(tail), size.min(8 * CACHE_LINE));
        (0..size).step_by(CACHE_LINE).for_each(|offset| prefetch(bytes, offset));
        prefetch(bytes, size);
    }
}

impl Grouping for ChunkBuffer {
    fn append_in_place(&mut self, records: &[Record<'_>]) -> usize {
        match self.format.prefix_len() {
            0 => self.fill_open_chunks::<0>(records),
            _ => self.fill_open_chunks::<LENGTH_PREFIX>(records),
        }
    }

    fn append_with_growth(
        &mut self,
        (partition, record): Record<'_>,
        free: &mut FreePages,
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        let prefix = &length_prefix(record)[..self.format.prefix_len()];
        let overflow = prefix.len() + record.len() - room(self.lists()[partition as usize], self.chunk_size);
        if overflow > self.unused.1 * (self.chunk_size - LINK) {
            let chunks = overflow.div_ceil(self.chunk_size - LINK) - self.unused.1;
            if let Some(shortage) =
                free.require(chunks.div_ceil(self.page_size / self.chunk_size), reserved)?
            {
                return Ok(Some(shortage));
            }
        }
        self.extend(partition, prefix, free);
        self.extend(partition, record, free);
        Ok(None)
    }

    fn sort(&mut self, _: &mut [u32]) -> u64 {
        self.front = self.first_non_empty(0);
        self.non_empty
    }

    fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    fn take_pages(&mut self) -> Vec<Page> {
        (self.unused, self.non_empty, self.page_bytes) = ((NO_CHUNK, 0), 0, 0);
        std::mem::take(&mut self.pages).into_pages().collect()
    }
}

impl Partitioned for ChunkBuffer {
    fn partition(&self) -> Option<u32> {
        self.front
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let partition = self.front.expect("a partition was announced");
        let head = self.head_index(partition);
        let mut chunk = self.lists()[head];
        let tail = std::mem::replace(&mut self.lists()[partition as usize], NO_CHUNK);
        let tail_len = tail.offset() & (self.chunk_size - 1);
        while chunk.advanced(tail_len) != tail {
            let (bytes, link) = self.pages.at(chunk)[..self.chunk_size].split_at(self.chunk_size - LINK);
            chunk = pod_read_unaligned(link);
            let next = self.pages.at(chunk);
            prefetch(next, self.chunk_size - LINK);
            (0..8).for_each(|line| prefetch(next, line * CACHE_LINE));
            out.write(bytes)?;
        }
        self.front = self.first_non_empty(partition + 1);
        out.write(&self.pages.at(chunk)[..tail_len])
    }
}
