//! A writer's run, and reading one back whose segments are compressed one by one.
//!
//! Such a run is an extent of a spill file: for each non-empty partition in order, a header and then the
//! segment. With the headers in line, a merge needs one buffer per run and nothing per partition.

use super::{Partitioned, RunPlace, Segment, SegmentWriter};
use crate::error::Result;
use crate::memory::ReadBuffer;

pub(super) struct RawRun {
    pub(super) place: RunPlace,
    pub(super) plain_bytes: u64,
    pub(super) segments: u32,
    pub(super) encoding: RunEncoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunEncoding {
    /// Each segment holds the output's final bytes, which a merge only copies.
    Segments,
    /// Blocks run on across partitions. See [`solid_run`](super::solid_run).
    Solid,
    /// The layout of a solid run, with the records left as they are.
    Plain,
}

pub(super) const HEADER: usize = 20;

/// A segment's header: its partition, checksum and length, and a hash of those and of `table`. Without the hash, a damaged
/// partition number would misplace rows unnoticed.
pub(super) fn header(segment: Segment, table: &[u8]) -> [u8; HEADER] {
    let mut header = [0; HEADER];
    header[..4].copy_from_slice(&segment.partition.to_le_bytes());
    header[4..8].copy_from_slice(&segment.checksum.to_le_bytes());
    header[8..16].copy_from_slice(&segment.len.to_le_bytes());
    let hash = twox_hash::XxHash32::oneshot(twox_hash::XxHash32::oneshot(0, table), &header[..16]);
    header[16..].copy_from_slice(&hash.to_le_bytes());
    header
}

pub(super) fn parse_header(bytes: &[u8], table: &[u8]) -> Option<Segment> {
    let segment = Segment {
        partition: u32::from_le_bytes(*bytes.first_chunk()?),
        checksum: u32::from_le_bytes(*bytes[4..].first_chunk()?),
        len: u64::from_le_bytes(*bytes[8..].first_chunk()?),
    };
    bytes.starts_with(&header(segment, table)).then_some(segment)
}

pub(super) struct RunReader<'a> {
    run: &'a RawRun,
    buffer: ReadBuffer<&'a mut [u8]>,
    /// Where the file's next unbuffered byte is.
    position: u64,
    front: Option<Segment>,
}

impl<'a> RunReader<'a> {
    pub(super) fn open(run: &'a RawRun, buffer: &'a mut [u8]) -> Result<Self> {
        // From memory, segments are copied straight to the output, and only their headers are buffered.
        let buffer = if run.place.file.is_in_memory() { &mut buffer[..HEADER] } else { buffer };
        let mut reader =
            Self { run, buffer: ReadBuffer::new(buffer), position: run.place.start, front: None };
        reader.next_header().map_err(|error| run.place.blame(error))?;
        Ok(reader)
    }

    fn remaining(&self) -> u64 {
        self.buffer.filled().len() as u64 + (self.run.place.end - self.position)
    }

    fn refill(&mut self) -> Result<()> {
        let room = self.buffer.room();
        let len = (self.run.place.end - self.position).min(room.len() as u64) as usize;
        self.run.place.file.read_at(&mut room[..len], self.position)?;
        self.buffer.fill(len);
        self.position += len as u64;
        Ok(())
    }

    /// How many of the next `most` bytes are buffered.
    fn buffered(&self, most: u64) -> usize {
        most.min(self.buffer.filled().len() as u64) as usize
    }

    fn next_header(&mut self) -> Result<()> {
        let previous = self.front.take().map(|segment| segment.partition);
        if self.remaining() == 0 {
            return Ok(());
        }
        if self.buffer.filled().len() < HEADER {
            self.refill()?;
        }
        self.front = parse_header(self.buffer.take(self.buffered(HEADER as u64)), &[])
            .filter(|segment| Some(segment.partition) > previous && segment.len <= self.remaining());
        self.front.map(drop).ok_or_else(|| self.run.place.damaged("a segment's header is not valid"))
    }

    fn splice(&mut self, segment: Segment, out: &mut SegmentWriter<'_>) -> Result<()> {
        // A short remainder is cheaper as part of the next refill than as a read of its own.
        if (self.buffer.filled().len() as u64) < segment.len
            && segment.len <= self.buffer.capacity() as u64 / 2
        {
            self.refill()?;
        }
        let head = self.buffer.take(self.buffered(segment.len));
        out.splice(segment, head, &self.run.place.file, self.position)?;
        self.position += segment.len - head.len() as u64;
        if self.remaining() == 0 {
            out.count_spliced(self.run.plain_bytes);
        }
        Ok(())
    }
}

impl Partitioned for RunReader<'_> {
    fn partition(&self) -> Option<u32> {
        self.front.map(|segment| segment.partition)
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let segment = self.front.expect("a partition was announced");
        self.splice(segment, out)
            .and_then(|()| self.next_header())
            .map_err(|error| self.run.place.blame(error))
    }
}
