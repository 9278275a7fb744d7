//! Bytes of runs that lay uncompressed in lent pages, and were compressed when the host took those pages back.
//!
//! Readers know the bytes by their old positions. So each block is listed under its old position, and the blocks
//! follow one another in a file of their own. The buffers lie on the stack, since a page is taken back when memory
//! is short.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::codec::lz4_block;
use crate::error::{Error, Result};
use crate::storage::file::{DiskFile, Target};

/// The most bytes that are compressed at a time, as in Spark's own spills.
pub(super) const BLOCK: usize = 32 << 10;

pub(super) struct Evicted {
    file: DiskFile,
    len: u64,
    /// By old position: each block's plain length, and where it lies in the file.
    blocks: BTreeMap<u64, (usize, Range<u64>)>,
}

impl Evicted {
    pub(super) fn new(file: DiskFile) -> Self {
        Self { file, len: 0, blocks: BTreeMap::new() }
    }

    /// Stores the block that lay at `position`, and returns its stored length. A block that compression does not
    /// shrink by an eighth is not stored.
    pub(super) fn add(&mut self, block: &[u8], position: u64) -> Result<Option<usize>> {
        let stored = &mut [0; BLOCK][..block.len() / 8 * 7];
        let Some(len) = lz4_block::compress_on_stack(block, stored) else { return Ok(None) };
        self.file.write_at(&stored[..len], self.len)?;
        self.blocks.insert(position, (block.len(), self.len..self.len + len as u64));
        self.len += len as u64;
        Ok(Some(len))
    }

    /// Fills `buffer` from `position`, with bytes that lie in one block. False if that block is not stored here.
    pub(super) fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<bool> {
        let found = self.blocks.range(..=position).next_back();
        let Some((start, (len, place))) = found.filter(|(start, (len, _))| position - **start < *len as u64)
        else {
            return Ok(false);
        };
        let (stored, plain) =
            (&mut [0; BLOCK][..(place.end - place.start) as usize], &mut [0; BLOCK][..*len]);
        self.file.read_at(stored, place.start)?;
        lz4_block::decompress(stored, plain)
            .ok_or_else(|| Error::damaged(self.file.path(), "a block does not decode"))?;
        buffer.copy_from_slice(&plain[(position - start) as usize..][..buffer.len()]);
        Ok(true)
    }
}
