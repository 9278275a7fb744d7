//! A spilled run of keyed records: batches, each after its length and its CRC-32.

use super::{RunPlace, SpillFiles};
use crate::error::Result;
use crate::storage::file::Appender;

const HEADER: usize = 12;

#[derive(Clone)]
pub(crate) struct SortedRun {
    pub(crate) place: RunPlace,
    largest_batch: usize,
}

/// The checksum is seeded with the batch's position, so that a sound batch in the wrong place is caught too.
fn header(position: u64, batch: &[u8]) -> [u8; HEADER] {
    let mut crc = crc32fast::Hasher::new_with_initial(position as u32);
    crc.update(batch);
    let mut header = [0; HEADER];
    header[..8].copy_from_slice(&(batch.len() as u64).to_le_bytes());
    header[8..].copy_from_slice(&crc.finalize().to_le_bytes());
    header
}

impl SortedRun {
    /// The room that a reader needs beyond a batch: each read brings the next batch's header too.
    pub(crate) const READ_SLACK: usize = HEADER;

    /// Writes the batches that `fill` passes to its argument, batched in `buffer`.
    pub(crate) fn write(
        files: &mut SpillFiles,
        buffer: &mut [u8],
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut largest_batch = 0;
        let place = files.append(|file, position| {
            let mut out = Appender::new(file, position, buffer);
            fill(&mut |batch| {
                largest_batch = largest_batch.max(batch.len());
                out.append(&header(out.position(), batch))?;
                out.append(batch)
            })?;
            out.flush()?;
            Ok(out.position())
        })?;
        Ok(Self { place, largest_batch })
    }

    /// The size of a buffer that can read any of the batches.
    pub(crate) fn buffer_size(&self) -> usize {
        self.largest_batch + HEADER
    }

    pub(crate) fn reader(&self) -> SortedRunReader {
        SortedRunReader { run: self.clone(), position: self.place.start, header: None }
    }
}

pub(crate) struct SortedRunReader {
    pub(crate) run: SortedRun,
    /// Where the next batch's header is, and that header if it has been read.
    position: u64,
    header: Option<[u8; HEADER]>,
}

impl SortedRunReader {
    /// Reads and verifies the next batch, and returns its length. It is 0 at the end.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let place = &self.run.place;
        let read = |bytes: &mut [u8], at| place.file.read_at(bytes, at).map_err(|error| place.blame(error));
        if self.position == place.end {
            return Ok(0);
        }
        let mut stored = self.header.unwrap_or_default();
        if self.header.is_none() {
            read(&mut stored, self.position)?;
        }
        let start = self.position + HEADER as u64;
        let len = u64::from_le_bytes(*stored.first_chunk().expect("a header starts with the length"));
        let left = place.end.saturating_sub(start);
        if len == 0 || len > left.min(self.run.largest_batch as u64) {
            return Err(place.damaged("a batch's length is not valid"));
        }
        let bytes = &mut buffer[..left.min(len + HEADER as u64) as usize];
        read(bytes, start)?;
        let (batch, next) = bytes.split_at(len as usize);
        if header(self.position, batch) != stored {
            return Err(place.damaged("a batch does not match its checksum"));
        }
        (self.position, self.header) = (start + len, next.try_into().ok());
        Ok(batch.len())
    }
}
