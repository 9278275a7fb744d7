//! Writing segments. Records are gathered into blocks and compressed, bytes that are already compressed are
//! copied as they are, and each segment gets the checksum of what was stored.

use std::time::Duration;

use super::spill_file::SpillFile;
use crate::codec::{Checksum, Compressor, Digest};
use crate::error::Result;
use crate::memory::copy_short;
use crate::storage::file::Appender;

/// From this length, the kernel's one copy beats a read and a write, in spite of the flush before it.
const KERNEL_COPY_MIN: u64 = 128 << 10;

/// One partition's stored bytes in a data file. Segments lie back to back, in partition order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// The partition.
    pub partition: u32,
    /// The length in bytes, never zero.
    pub len: u64,
    /// The checksum of those bytes.
    pub checksum: u32,
}

/// How plain bytes are to be stored.
pub(super) struct Encoding<'a> {
    pub(super) checksum: Checksum,
    /// `None` stores them as they are.
    pub(super) compressor: Option<&'a mut Compressor>,
    /// Gathers one block for the compressor.
    pub(super) block: &'a mut [u8],
}

/// What a finished [`SegmentWriter`] did.
pub(crate) struct Written {
    /// The file position after the last byte.
    pub(crate) end: u64,
    /// The bytes of records that went in, whether plain or already stored.
    pub(crate) plain_bytes: u64,
    pub(crate) kernel_copied_bytes: u64,
    pub(crate) write_time: Duration,
}

pub(crate) struct SegmentWriter<'a> {
    out: Appender<'a>,
    encoding: Encoding<'a>,
    gathered: usize,
    /// Where the open segment began.
    start: u64,
    digest: Digest,
    /// The digest covers the segment up to here. It catches up in bulk, before bytes leave the buffer.
    digested: u64,
    plain_bytes: u64,
    kernel_copied_bytes: u64,
    /// Cleared by the first copy that falls short, as one across file systems does.
    kernel_copies: bool,
}

impl<'a> SegmentWriter<'a> {
    pub(super) fn new(out: Appender<'a>, encoding: Encoding<'a>) -> Self {
        Self {
            start: out.position(),
            digested: out.position(),
            digest: Digest::new(encoding.checksum),
            out,
            encoding,
            gathered: 0,
            plain_bytes: 0,
            kernel_copied_bytes: 0,
            kernel_copies: true,
        }
    }

    /// Adds plain bytes to the open segment.
    #[inline(always)]
    pub(crate) fn write(&mut self, plain: &[u8]) -> Result<()> {
        self.plain_bytes += plain.len() as u64;
        if self.encoding.compressor.is_none() {
            return self.put(plain);
        }
        let Some(room) = self.encoding.block.get_mut(self.gathered..self.gathered + plain.len()) else {
            return self.write_across_blocks(plain);
        };
        copy_short(room, plain);
        self.gathered += plain.len();
        Ok(())
    }

    #[inline(never)]
    fn write_across_blocks(&mut self, mut plain: &[u8]) -> Result<()> {
        while !plain.is_empty() {
            if self.gathered == self.encoding.block.len() {
                self.compress_block(true)?;
            }
            let room = &mut self.encoding.block[self.gathered..];
            let len = room.len().min(plain.len());
            room[..len].copy_from_slice(&plain[..len]);
            self.gathered += len;
            plain = &plain[len..];
        }
        Ok(())
    }

    /// Compresses all that is gathered, where a segment ends or stored bytes follow.
    fn compress_gathered(&mut self) -> Result<()> {
        while self.gathered > 0 {
            self.compress_block(false)?;
        }
        Ok(())
    }

    /// Writes one block. What the codec leaves for the next one, such as a row that is cut, stays gathered.
    fn compress_block(&mut self, more_follows: bool) -> Result<()> {
        self.update_digest();
        let plain = &self.encoding.block[..self.gathered];
        let compressor = self.encoding.compressor.as_mut().expect("blocks are gathered for a compressor");
        let done =
            compressor.compress(plain, more_follows, self.out.room(Compressor::bound(plain.len()))?)?;
        self.out.advance(done.produced);
        self.encoding.block.copy_within(done.consumed..self.gathered, 0);
        self.gathered -= done.consumed;
        Ok(())
    }

    /// Appends bytes of the segment as they are.
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if self.out.try_append(bytes) { Ok(()) } else { self.put_across_buffers(bytes) }
    }

    #[inline(never)]
    fn put_across_buffers(&mut self, bytes: &[u8]) -> Result<()> {
        self.update_digest();
        self.digest.update(bytes);
        self.out.append(bytes)?;
        self.digested = self.out.position();
        Ok(())
    }

    fn update_digest(&mut self) {
        if self.digested < self.out.position() {
            self.digest.update(self.out.since(self.digested));
            self.digested = self.out.position();
        }
    }

    /// Adds a stored segment without looking at it: `head` and then the rest, from `position` in `file`.
    pub(super) fn splice(
        &mut self,
        stored: Segment,
        head: &[u8],
        file: &SpillFile,
        mut position: u64,
    ) -> Result<()> {
        self.compress_gathered()?;
        self.update_digest();
        self.digest.append(stored.checksum, stored.len);
        self.out.append(head)?;
        let end = position + stored.len - head.len() as u64;
        if self.kernel_copies
            && end - position >= KERNEL_COPY_MIN
            && let Some(file) = file.file_holding(position..end)
        {
            let copied = self.out.copy_from(file, position, end - position)?;
            self.kernel_copied_bytes += copied;
            position += copied;
            self.kernel_copies = position == end;
        }
        while position < end {
            let room = self.out.room(1)?;
            let len = (end - position).min(room.len() as u64) as usize;
            file.read_at(&mut room[..len], position)?;
            self.out.advance(len);
            position += len as u64;
        }
        self.digested = self.out.position();
        Ok(())
    }

    /// The bytes of records that have gone in so far.
    pub(super) fn plain_bytes(&self) -> u64 {
        self.plain_bytes
    }

    /// Counts the record bytes of a run whose segments have all been spliced.
    pub(super) fn count_spliced(&mut self, plain_bytes: u64) {
        self.plain_bytes += plain_bytes;
    }

    /// Writes a segment of a data file: a whole stream of the codec, with the content that `fill` adds.
    pub(super) fn stream(
        &mut self,
        partition: u32,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Segment> {
        self.begin();
        self.put_mark(Compressor::opening)?;
        fill(self)?;
        self.compress_gathered()?;
        self.put_mark(Compressor::closing)?;
        Ok(self.end(partition))
    }

    /// Writes a segment of a run: bare blocks, after the header that `describe` makes of them.
    pub(super) fn headed<const N: usize>(
        &mut self,
        partition: u32,
        describe: impl FnOnce(Segment) -> [u8; N],
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let header = self.out.position();
        self.out.append(&[0; N])?;
        self.begin();
        fill(self)?;
        self.compress_gathered()?;
        let segment = self.end(partition);
        self.out.patch(header, &describe(segment))
    }

    fn put_mark(&mut self, mark: fn(&Compressor) -> &[u8]) -> Result<()> {
        let Some(compressor) = self.encoding.compressor.take() else { return Ok(()) };
        let outcome = self.put(mark(compressor));
        self.encoding.compressor = Some(compressor);
        outcome
    }

    fn begin(&mut self) {
        (self.start, self.digested) = (self.out.position(), self.out.position());
        self.digest = Digest::new(self.encoding.checksum);
    }

    fn end(&mut self, partition: u32) -> Segment {
        self.update_digest();
        Segment { partition, len: self.out.position() - self.start, checksum: self.digest.value() }
    }

    /// Writes out the segments that have ended.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    pub(super) fn finish(mut self) -> Result<Written> {
        self.flush()?;
        Ok(Written {
            end: self.out.position(),
            plain_bytes: self.plain_bytes,
            kernel_copied_bytes: self.kernel_copied_bytes,
            write_time: self.out.write_time(),
        })
    }
}
