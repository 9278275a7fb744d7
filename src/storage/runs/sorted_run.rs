//! A spilled run of batches, which are read back one at a time.
//!
//! A batch is one piece, or if it is longer than the codec's block, several. Each piece follows a header of its stored
//! length, its flags and its CRC-32. It is compressed if its files have a [`BatchCodec`] and that pays.

use std::sync::Arc;

use super::batch_codec::{BatchCodec, Compressing, Form, Streams};
use super::{RunPlace, SpillFiles};
use crate::error::Result;
use crate::storage::file::Appender;

const HEADER: usize = 12;

// The flags, which are the top byte of a header's length.
const COMPRESSED: u8 = 1;
/// What was compressed is the batch's [`Streams`].
const SPLIT: u8 = 2;
/// The batch goes on in the next piece.
const CONTINUED: u8 = 4;

#[derive(Clone)]
pub(crate) struct SortedRun {
    pub(crate) place: RunPlace,
    largest_batch: usize,
    codec: Option<Arc<BatchCodec>>,
    streams: Option<&'static dyn Streams>,
}

/// The checksum is seeded with the piece's position, so that a sound piece in the wrong place is caught too.
fn header(position: u64, flags: u8, stored: &[u8]) -> [u8; HEADER] {
    let mut crc = crc32fast::Hasher::new_with_initial(position as u32);
    crc.update(&[flags]);
    crc.update(stored);
    let mut header = [0; HEADER];
    header[..8].copy_from_slice(&(stored.len() as u64 | u64::from(flags) << 56).to_le_bytes());
    header[8..].copy_from_slice(&crc.finalize().to_le_bytes());
    header
}

impl SortedRun {
    /// The room that a reader needs beyond a batch: each read brings the next header too.
    pub(crate) const READ_SLACK: usize = HEADER;

    /// Writes the batches that `fill` passes to its argument, with `buffer` as the write buffer.
    pub(crate) fn write(
        files: &mut SpillFiles,
        buffer: &mut [u8],
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let (codec, streams) = (files.codec.clone(), files.streams);
        let piece_size = codec.as_ref().map_or(usize::MAX, |codec| codec.block_size);
        let (mut largest_batch, mut compressing) = (0, Compressing::for_files(files));
        let place = files.append(|file, position| {
            let mut out = Appender::new(file, position, buffer);
            fill(&mut |batch| {
                largest_batch = largest_batch.max(batch.len());
                let (streams, mut left) = (streams.filter(|_| batch.len() <= piece_size), batch.len());
                for piece in batch.chunks(piece_size) {
                    left -= piece.len();
                    compressing.put(file, piece, streams, |stored, form| {
                        let flags = match form {
                            Form::Plain => 0,
                            Form::Compressed => COMPRESSED,
                            Form::Split => COMPRESSED | SPLIT,
                        };
                        out.append(&header(
                            out.position(),
                            if left > 0 { flags | CONTINUED } else { flags },
                            stored,
                        ))?;
                        out.append(stored)
                    })?;
                }
                Ok(())
            })?;
            out.flush()?;
            Ok(out.position())
        })?;
        Ok(Self { place, largest_batch, codec, streams })
    }

    /// The size of a buffer that can read any of the batches.
    pub(crate) fn buffer_size(&self) -> usize {
        self.largest_batch + HEADER
    }

    pub(crate) fn reader(&self) -> SortedRunReader {
        SortedRunReader { run: self.clone(), position: self.place.start, header: None, is_last: false }
    }

    /// A reader that gives lent pages back as it passes them, so the run cannot be read again.
    pub(crate) fn last_reader(&self) -> SortedRunReader {
        SortedRunReader { is_last: true, ..self.reader() }
    }
}

pub(crate) struct SortedRunReader {
    pub(crate) run: SortedRun,
    /// Where the next header is, and that header if it has been read.
    position: u64,
    header: Option<[u8; HEADER]>,
    is_last: bool,
}

impl SortedRunReader {
    /// Reads and verifies the next batch, and returns its length. It is 0 at the end.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (mut filled, mut goes_on) = (0, self.position < self.run.place.end);
        while goes_on {
            (filled, goes_on) = self.read_piece(buffer, filled)?;
        }
        if self.is_last {
            self.run.place.file.discard_lent(self.run.place.start..self.position);
        }
        Ok(filled)
    }

    /// Adds a piece to the `filled` bytes of a batch. Returns their new length, and whether another piece follows.
    fn read_piece(&mut self, buffer: &mut [u8], filled: usize) -> Result<(usize, bool)> {
        let SortedRun { place, largest_batch, codec, streams } = &self.run;
        let read = |bytes: &mut [u8], at| place.file.read_at(bytes, at).map_err(|error| place.blame(error));
        let mut stored_header = self.header.unwrap_or_default();
        if self.header.is_none() {
            read(&mut stored_header, self.position)?;
        }
        let (start, flags) = (self.position + HEADER as u64, stored_header[7]);
        let len = u64::from_le_bytes(*stored_header.first_chunk().expect("a header starts with the length"))
            << 8
            >> 8;
        let left = place.end.saturating_sub(start);
        if len == 0 || len > left.min((largest_batch - filled) as u64) {
            return Err(place.damaged("a batch's length is not valid"));
        }
        let (len, extra, mut next) = (len as usize, (left - len).min(HEADER as u64) as usize, None);
        let mut read_verified = |bytes: &mut [u8]| {
            read(bytes, start)?;
            next = bytes[len..].try_into().ok();
            let is_sound = header(self.position, flags, &bytes[..len]) == stored_header;
            if is_sound { Ok(()) } else { Err(place.damaged("a batch does not match its checksum")) }
        };
        let plain_len = match codec.as_ref().filter(|_| flags & COMPRESSED != 0) {
            Some(codec) => codec
                .decompress(
                    (len, extra),
                    read_verified,
                    streams.filter(|_| flags & SPLIT != 0),
                    &mut buffer[filled..],
                )?
                .ok_or_else(|| place.damaged("a batch does not decode"))?,
            None => read_verified(&mut buffer[filled..][..len + extra]).map(|()| len)?,
        };
        (self.position, self.header) = (start + len as u64, next);
        Ok((filled + plain_len, flags & CONTINUED != 0))
    }
}
