//! A run whose segments are too short to compress one by one.
//!
//! It is compressed *solid*, as archivers say: its blocks run on across partitions. The merge decodes it,
//! joins each partition's records with those of the other runs, and compresses them again. So the run is
//! small, and the output is no larger than if memory had held all the records.
//!
//! ```text
//! | header | table | blocks | header | table | blocks | ...
//! ```
//!
//! Each such group covers as many segments as its table holds. For each, the table has two varints: the
//! distance from the partition before, and the plain length. A length of 0 ends the table.

use std::cell::RefCell;

use super::raw_merge::RawMerge;
use super::raw_run::{self, RawRun};
use super::{Partitioned, SegmentWriter};
use crate::codec::{Checksum, Codec, Compressor, CorruptStream, DecodeStep, Decompressor, Digest};
use crate::error::Result;
use crate::memory::ReadBuffer;

const TABLE: usize = 1024;
/// The varints of a 24-bit distance and of a 64-bit length.
const MAX_ENTRY: usize = 4 + 10;
const GROUP_HEADER: usize = raw_run::HEADER + TABLE;

/// Writes the next partitions of `merge` as one group, and returns how many.
pub(super) fn write_group(merge: &mut RawMerge<'_>, out: &mut SegmentWriter<'_>) -> Result<u32> {
    let first = merge.partition().expect("a group has a segment");
    let (table, mut segments) = (RefCell::new([0; TABLE]), 0);
    let describe = |blocks| {
        let mut header = [0; GROUP_HEADER];
        header[..raw_run::HEADER].copy_from_slice(&raw_run::header(blocks, &*table.borrow()));
        header[raw_run::HEADER..].copy_from_slice(&*table.borrow());
        header
    };
    out.headed(first, describe, |out| {
        let (table, mut len, mut previous) = (&mut *table.borrow_mut(), 0, first);
        while let Some(partition) = merge.partition().filter(|_| len + MAX_ENTRY <= TABLE) {
            let before = out.plain_bytes();
            merge.write_partition(partition, out)?;
            len += put_varint(&mut table[len..], (partition - previous).into());
            len += put_varint(&mut table[len..], out.plain_bytes() - before);
            (previous, segments) = (partition, segments + 1);
        }
        Ok(())
    })?;
    Ok(segments)
}

/// Seven bits to a byte, lowest first. A set top bit says that more follow.
fn put_varint(out: &mut [u8], mut value: u64) -> usize {
    let mut len = 0;
    while value >= 0x80 {
        out[len] = value as u8 | 0x80;
        (len, value) = (len + 1, value >> 7);
    }
    out[len] = value as u8;
    len + 1
}

/// The varint at `*at`, which moves past it. Past the table's end, all are 0.
fn take_varint(table: &[u8], at: &mut usize) -> u64 {
    let (mut value, mut shift) = (0, 0);
    while let Some(&byte) = table.get(*at) {
        (value, shift, *at) = (value | u64::from(byte & 0x7F).unbounded_shl(shift), shift + 7, *at + 1);
        if byte < 0x80 {
            break;
        }
    }
    value
}

/// The decoder that the readers of one merge share. Each step decodes a whole block, so no state is left in it.
pub(super) struct BlockDecoder<'a> {
    decompressor: Decompressor,
    stored: &'a mut [u8],
}

impl<'a> BlockDecoder<'a> {
    /// The buffer that it needs for blocks of up to `block_size` plain bytes.
    pub(super) fn buffer_size(block_size: usize) -> usize {
        Compressor::bound(block_size)
    }

    pub(super) fn new(codec: Codec, stored: &'a mut [u8]) -> Result<RefCell<Self>> {
        Ok(RefCell::new(Self { decompressor: Decompressor::new(codec)?, stored }))
    }
}

pub(super) struct SolidReader<'a, 'd> {
    run: &'a RawRun,
    checksum: Checksum,
    /// `None` if the run's blocks are stored as they are.
    decoder: Option<&'a RefCell<BlockDecoder<'d>>>,
    header: &'a mut [u8],
    /// The offset in `header` of the table's next entry.
    next_entry: usize,
    plain: ReadBuffer<&'a mut [u8]>,
    /// The file positions of the group's blocks that are still unread.
    unread: std::ops::Range<u64>,
    /// The checksum of the group's blocks: as read so far, and as written.
    digest: (Digest, u32),
    /// The next partition, and its plain length.
    front: Option<(u32, u64)>,
}

impl<'a, 'd> SolidReader<'a, 'd> {
    /// The buffer that a reader needs for blocks of up to `block_size` plain bytes.
    pub(super) fn buffer_size(codec: Codec, block_size: usize) -> usize {
        GROUP_HEADER + block_size + Decompressor::scratch_size(codec, block_size)
    }

    pub(super) fn open(
        run: &'a RawRun,
        checksum: Checksum,
        decoder: Option<&'a RefCell<BlockDecoder<'d>>>,
        buffer: &'a mut [u8],
    ) -> Result<Self> {
        let (header, plain) = buffer.split_at_mut(GROUP_HEADER);
        let (plain, unread, digest) =
            (ReadBuffer::new(plain), run.place.start..run.place.start, Digest::new(checksum));
        let mut reader = Self {
            run,
            checksum,
            decoder,
            header,
            next_entry: 0,
            plain,
            unread,
            digest: (digest, 0),
            front: None,
        };
        reader.next_group().map_err(|error| run.place.blame(error))?;
        Ok(reader)
    }

    fn next_group(&mut self) -> Result<()> {
        let (place, start) = (&self.run.place, self.unread.end + GROUP_HEADER as u64);
        let previous = self.front.take().map(|(partition, _)| partition);
        if self.unread.end == place.end {
            return Ok(());
        }
        place.file.read_at(self.header, self.unread.end)?;
        let (header, table) = self.header.split_at(raw_run::HEADER);
        let blocks = raw_run::parse_header(header, table)
            .filter(|blocks| {
                Some(blocks.partition) > previous && blocks.len <= place.end.saturating_sub(start)
            })
            .ok_or_else(|| place.damaged("a group's header is not valid"))?;
        (self.unread, self.digest) =
            (start..start + blocks.len, (Digest::new(self.checksum), blocks.checksum));
        self.next_entry = raw_run::HEADER;
        self.next_segment(blocks.partition)
    }

    /// Reads the table's entry that follows `partition`, or if there is none, ends the group.
    fn next_segment(&mut self, partition: u32) -> Result<()> {
        let [distance, len] = [(); 2].map(|()| take_varint(self.header, &mut self.next_entry));
        if len > 0 {
            self.front = Some((partition + distance as u32, len));
            return Ok(());
        }
        // These bytes get a new checksum in the output, so the old one is verified now or never.
        if !self.unread.is_empty()
            || !self.plain.filled().is_empty()
            || self.digest.0.value() != self.digest.1
        {
            return Err(self.run.place.damaged(format!("partition {partition} does not match its checksum")));
        }
        self.next_group()
    }

    /// Fills the empty `plain` buffer with the group's next block.
    fn decode_block(&mut self) -> Result<()> {
        let (place, left) = (&self.run.place, self.unread.end - self.unread.start);
        let (consumed, produced) = if let Some(decoder) = self.decoder {
            let BlockDecoder { decompressor, stored } = &mut *decoder.borrow_mut();
            let len = left.min(stored.len() as u64) as usize;
            place.file.read_at(&mut stored[..len], self.unread.start)?;
            match decompressor.step(&stored[..len], self.plain.room()) {
                Ok(DecodeStep::Advanced { consumed, produced }) => {
                    self.digest.0.update(&stored[..consumed]);
                    (consumed, produced)
                }
                Ok(_) => (0, 0),
                Err(CorruptStream(problem)) => return Err(place.damaged(problem)),
            }
        } else {
            let room = self.plain.room();
            let len = left.min(room.len() as u64) as usize;
            place.file.read_at(&mut room[..len], self.unread.start)?;
            self.digest.0.update(&room[..len]);
            (len, len)
        };
        self.unread.start += consumed as u64;
        self.plain.fill(produced);
        if produced == 0 { Err(place.damaged("a block is cut short")) } else { Ok(()) }
    }

    fn write_segment(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let (partition, mut left) = self.front.expect("a partition was announced");
        while left > 0 {
            if self.plain.filled().is_empty() {
                self.decode_block()?;
            }
            let len = left.min(self.plain.filled().len() as u64);
            out.write(self.plain.take(len as usize))?;
            left -= len;
        }
        self.next_segment(partition)
    }
}

impl Partitioned for SolidReader<'_, '_> {
    fn partition(&self) -> Option<u32> {
        self.front.map(|(partition, _)| partition)
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        self.write_segment(out).map_err(|error| self.run.place.blame(error))
    }
}
