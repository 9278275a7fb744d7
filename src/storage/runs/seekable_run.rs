//! A spilled run that is read by position: blocks of one size, each followed by its CRC-32.

use super::{RunPlace, SpillFiles};
use crate::error::Result;
use crate::storage::file::Target;

const BLOCK: usize = 8 << 10;
const STORED_BLOCK: usize = BLOCK + size_of::<u32>();
/// How many blocks go to the file in one write.
const BLOCKS_PER_WRITE: usize = 8;

pub(crate) struct SeekableRun {
    place: RunPlace,
    len: usize,
}

/// The checksum is seeded with the block's position, so that a sound block in the wrong place is caught too.
fn checksum(position: u64, block: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new_with_initial(position as u32);
    crc.update(block);
    crc.finalize().to_le_bytes()
}

impl SeekableRun {
    /// Writes `parts` one after another.
    pub(crate) fn write<'a>(files: &mut SpillFiles, parts: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let mut len = 0;
        let place = files.append(|file, mut position| {
            let (mut parts, mut part) = (parts.peekable(), &[][..]);
            let mut stored = Vec::with_capacity(BLOCKS_PER_WRITE * STORED_BLOCK);
            while !part.is_empty() || parts.peek().is_some() {
                let start = stored.len();
                while let room @ 1.. = start + BLOCK - stored.len() {
                    if part.is_empty() {
                        let Some(next) = parts.next() else { break };
                        part = next;
                    }
                    stored.extend_from_slice(part.split_off(..room.min(part.len())).expect("it is in range"));
                }
                len += stored.len() - start;
                stored.extend(checksum(position + start as u64, &stored[start..]));
                if stored.len() == BLOCKS_PER_WRITE * STORED_BLOCK {
                    file.write_at(&stored, position)?;
                    position += stored.len() as u64;
                    stored.clear();
                }
            }
            file.write_at(&stored, position).map(|()| position + stored.len() as u64)
        })?;
        Ok(Self { place, len })
    }

    /// How many bytes were written, without the checksums.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Fills `buffer` up to the end of the block that holds `offset`, which it verifies. Returns the bytes read.
    pub(crate) fn read_some(&self, buffer: &mut [u8], offset: usize) -> Result<usize> {
        let (number, place) = (offset / BLOCK, &self.place);
        let (position, len) =
            (place.start + (number * STORED_BLOCK) as u64, BLOCK.min(self.len - number * BLOCK));
        let stored = &mut [0; STORED_BLOCK][..len + size_of::<u32>()];
        place.file.read_at(stored, position).map_err(|error| place.blame(error))?;
        if stored[len..] != checksum(position, &stored[..len]) {
            return Err(place.damaged("a block does not match its checksum"));
        }
        let wanted = &stored[offset % BLOCK..len];
        let len = wanted.len().min(buffer.len());
        buffer[..len].copy_from_slice(&wanted[..len]);
        Ok(len)
    }
}
