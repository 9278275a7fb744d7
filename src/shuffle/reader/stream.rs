//! Reading, verifying and decoding one segment after another.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fetcher::Fetcher;
use super::segments::{Located, Segments};
use crate::codec::{Compressor, CorruptStream, DecodeStep, Decompressor, Digest};
use crate::error::{Error, Result};
use crate::hardware::Tuning;
use crate::memory::{MemoryBlock, ReadBuffer, Reservation, TaskMemory};
use crate::storage::output::{Block, BlockSource, Format};

/// What a reader has done.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReadMetrics {
    /// Records returned, if they have a framing.
    pub records: u64,
    /// Blocks begun: one per map and non-empty partition.
    pub blocks: u64,
    /// Their stored bytes.
    pub bytes: u64,
    /// Time spent waiting for stored bytes.
    pub fetch_wait: Duration,
}

pub(super) struct Stream {
    task: TaskMemory,
    format: Format,
    source: Arc<dyn BlockSource>,
    segments: Segments,
    fetcher: Option<Fetcher>,
    current: Located,
    /// The positions of the current block that are still unread.
    unread: Range<u64>,
    digest: Digest,
    stored: ReadBuffer,
    decompressor: Decompressor,
    pub(super) plain: ReadBuffer,
    pub(super) metrics: ReadMetrics,
    /// Pays for the codec's state and the list of outputs.
    _heap: Reservation,
}

impl Stream {
    /// Each of the two buffers holds a codec block beside what is left of the last. Larger blocks make them
    /// grow.
    fn buffer_size(tuning: &Tuning, share: usize, format: Format) -> usize {
        tuning.io_buffer_size(share)
            + Compressor::bound(tuning.block_size())
            + Decompressor::scratch_size(format.codec(), usize::MAX)
    }

    pub(super) fn cost(tuning: &Tuning, share: usize, format: Format) -> usize {
        2 * MemoryBlock::cost(Self::buffer_size(tuning, share, format))
            + Decompressor::state_size(format.codec())
    }

    pub(super) fn new(
        task: &TaskMemory,
        share: usize,
        format: Format,
        source: Arc<dyn BlockSource>,
        segments: Segments,
        fetcher: Option<Fetcher>,
        mut reserved: Reservation,
    ) -> Result<Self> {
        let mut buffer = || {
            MemoryBlock::new(Self::buffer_size(task.tuning(), share, format), &mut reserved)
                .map(ReadBuffer::new)
        };
        Ok(Self {
            task: task.clone(),
            format,
            source,
            segments,
            fetcher,
            current: Located { map: 0, block: Block::new(0, 0, 0, 0) },
            unread: 0..0,
            digest: Digest::new(format.checksum()),
            stored: buffer()?,
            decompressor: Decompressor::new(format.codec())?,
            plain: buffer()?,
            metrics: ReadMetrics::default(),
            _heap: reserved,
        })
    }

    #[inline]
    pub(super) fn partition(&self) -> u32 {
        self.current.block.segment.partition
    }

    /// Moves on from a segment that is decoded to its end. False if it was the last.
    pub(super) fn next_segment(&mut self) -> Result<bool> {
        let Some(next) = self.segments.advance()? else {
            self.fetcher = None;
            return Ok(false);
        };
        self.current = next;
        self.metrics.blocks += 1;
        self.metrics.bytes += next.block.segment.len;
        self.start()?;
        // No byte may be returned unverified. So a segment that one read does not cover is read once for its
        // checksum and again for its records, unless the codec has checksums of its own.
        if !self.unread.is_empty() && !self.decompressor.verifies_blocks() {
            while !self.unread.is_empty() {
                self.discard_stored();
                self.read(1)?;
            }
            self.discard_stored();
            self.start()?;
        }
        Ok(true)
    }

    /// Adds to `plain`, with at least `room` bytes free for it. False at the end of the segment.
    pub(super) fn decode(&mut self, mut room: usize) -> Result<bool> {
        loop {
            let available = self.stored.filled().len() as u64 + (self.unread.end - self.unread.start);
            if available == 0 && self.decompressor.at_end() {
                return Ok(false);
            }
            self.plain.make_room(room, &self.task, "a record being read")?;
            match self.decompressor.step(self.stored.filled(), self.plain.room()) {
                Err(CorruptStream(problem)) => return Err(self.damaged(problem)),
                Ok(DecodeStep::NeedsInput(len)) if len as u64 > available => {
                    return Err(self.damaged("it is cut short"));
                }
                Ok(DecodeStep::NeedsInput(len)) => self.read(len - self.stored.filled().len())?,
                Ok(DecodeStep::NeedsRoom(len)) => room = len,
                Ok(DecodeStep::Advanced { consumed, produced }) => {
                    self.stored.take(consumed);
                    self.plain.fill(produced);
                    if produced > 0 {
                        return Ok(true);
                    }
                }
            }
        }
    }

    pub(super) fn damaged(&self, problem: &str) -> Error {
        self.source.damaged(self.current.map, self.partition(), problem)
    }

    fn start(&mut self) -> Result<()> {
        let Block { segment, position } = self.current.block;
        (self.unread, self.digest) = (position..position + segment.len, Digest::new(self.format.checksum()));
        self.read(1)
    }

    fn discard_stored(&mut self) {
        self.stored.take(self.stored.filled().len());
    }

    /// Reads at least `least` more bytes. The last read of a segment fails unless the checksum matches.
    fn read(&mut self, least: usize) -> Result<()> {
        self.stored.make_room(least, &self.task, "a block being read")?;
        let len = (self.unread.end - self.unread.start).min(self.stored.room().len() as u64) as usize;
        let bytes = &mut self.stored.room()[..len];
        let (began, mut done) = (Instant::now(), 0);
        self.task.cancel_token().check()?;
        while let Some(fetcher) = self.fetcher.as_mut().filter(|_| done < len)
            && let step @ 1.. = fetcher.read(
                &mut self.segments,
                self.current,
                self.unread.start + done as u64,
                &mut bytes[done..],
            )?
        {
            done += step;
        }
        if done < len {
            let Located { map, block } = self.current;
            self.source.read(
                map,
                block.segment.partition,
                self.unread.start + done as u64,
                &mut bytes[done..],
            )?;
        }
        self.metrics.fetch_wait += began.elapsed();
        self.digest.update(bytes);
        self.stored.fill(len);
        self.unread.start += len as u64;
        if self.unread.is_empty() && self.digest.value() != self.current.block.segment.checksum {
            return Err(self.damaged("the bytes do not match their checksum"));
        }
        Ok(())
    }
}
