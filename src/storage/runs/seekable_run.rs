//! A spilled run that is read by position.
//!
//! Its bytes are cut into blocks of one size, which are compressed one by one where that pays. Each is stored with its
//! CRC-32. After the last comes an index of where each block starts, and where the last one ends.

use std::sync::Arc;

use super::batch_codec::{BatchCodec, Compressing};
use super::{RunPlace, SpillFiles};
use crate::error::Result;
use crate::storage::file::Appender;

const BLOCK: usize = BatchCodec::MIN_BLOCK;
const CHECKSUM: usize = size_of::<u32>();
const ENTRY: usize = size_of::<u64>();
/// The write buffer lies on the stack, so that a spill asks for no memory.
const WRITE_BUFFER: usize = 64 << 10;

pub(crate) struct SeekableRun {
    place: RunPlace,
    len: usize,
    codec: Option<Arc<BatchCodec>>,
}

/// The checksum is seeded with the block's number and its run's position, so that a sound block in the wrong place is
/// caught too, and so is a damaged index.
fn checksum(run_start: u64, number: usize, stored: &[u8]) -> [u8; CHECKSUM] {
    let mut crc = crc32fast::Hasher::new_with_initial((run_start as u32).wrapping_add(number as u32));
    crc.update(stored);
    crc.finalize().to_le_bytes()
}

impl SeekableRun {
    /// Writes `parts` one after another.
    pub(crate) fn write<'a>(
        files: &mut SpillFiles,
        mut parts: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Self> {
        let (mut compressing, mut len) = (Compressing::for_files(files), 0);
        let place = files.append(|file, start| {
            let (mut buffer, mut block, mut part) = ([0; WRITE_BUFFER], [0; BLOCK], &[][..]);
            let (mut out, mut index) = (Appender::new(file, start, &mut buffer), vec![start]);
            loop {
                let mut filled = 0;
                while filled < BLOCK {
                    let Some(rest) = Some(part).filter(|it| !it.is_empty()).or_else(|| parts.next()) else {
                        break;
                    };
                    let taken;
                    (taken, part) = rest.split_at(rest.len().min(BLOCK - filled));
                    block[filled..][..taken.len()].copy_from_slice(taken);
                    filled += taken.len();
                }
                if filled == 0 {
                    break;
                }
                compressing.put(file, &block[..filled], None, |stored, _| {
                    out.append(stored)?;
                    out.append(&checksum(start, index.len() - 1, stored))
                })?;
                index.push(out.position());
                len += filled;
            }
            out.append(bytemuck::cast_slice(&index))?;
            out.flush().map(|()| out.position())
        })?;
        Ok(Self { place, len, codec: files.codec.clone() })
    }

    /// How many bytes were written, before compression.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn stored_len(&self) -> u64 {
        self.place.len()
    }

    /// Fills `buffer` up to the end of the block that holds `offset`, which it verifies. Returns the bytes read.
    pub(crate) fn read_some(&self, buffer: &mut [u8], offset: usize) -> Result<usize> {
        let (number, place) = (offset / BLOCK, &self.place);
        let read = |bytes: &mut [u8], at| place.file.read_at(bytes, at).map_err(|error| place.blame(error));
        let (index, mut bounds) = (place.end - ((self.len.div_ceil(BLOCK) + 1) * ENTRY) as u64, [0u64; 2]);
        read(bytemuck::bytes_of_mut(&mut bounds), index + (number * ENTRY) as u64)?;
        let ([start, end], len) = (bounds, BLOCK.min(self.len - number * BLOCK));
        let stored_len = end.wrapping_sub(start).wrapping_sub(CHECKSUM as u64);
        if !(place.start..index).contains(&start) || end > index || stored_len > len as u64 {
            return Err(place.damaged("its index is not valid"));
        }
        let (stored_len, mut block) = (stored_len as usize, [0; BLOCK + CHECKSUM]);
        let read_verified = |bytes: &mut [u8]| {
            read(bytes, start)?;
            let is_sound = bytes[stored_len..] == checksum(place.start, number, &bytes[..stored_len]);
            if is_sound { Ok(()) } else { Err(place.damaged("a block does not match its checksum")) }
        };
        // A block is stored compressed only if that is shorter.
        let restored = match self.codec.as_ref().filter(|_| stored_len < len) {
            Some(codec) => codec.decompress((stored_len, CHECKSUM), read_verified, None, &mut block)?,
            None => read_verified(&mut block[..stored_len + CHECKSUM]).map(|()| Some(stored_len))?,
        };
        if restored != Some(len) {
            return Err(place.damaged("a block does not decode"));
        }
        let wanted = &block[offset % BLOCK..len];
        let len = wanted.len().min(buffer.len());
        buffer[..len].copy_from_slice(&wanted[..len]);
        Ok(len)
    }
}
