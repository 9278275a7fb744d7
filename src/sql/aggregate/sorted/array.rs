//! Building the buffer of a list or a set: an `UnsafeRow` whose one field is an array, with the bytes that Spark writes.
//!
//! An array has its count, null bits and slots before its values, and none of those is known until the last element.
//! So each is gathered by itself, and they are joined at the end.

use super::cell::{Cell, Layout};
use super::spool::{Spool, Spools};
use crate::error::Result;
use crate::store::{BlobReader, read_in_pieces};

const WORD: usize = 8;

#[derive(Default)]
pub(super) struct ArrayBuilder {
    count: usize,
    null_bits: Spool,
    /// The null bits of the elements after the last whole word.
    last_null_bits: u64,
    /// A variable-length value's offset here is counted from a word before the values, so only a null's slot is 0.
    slots: Spool,
    values: Spool,
}

impl ArrayBuilder {
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        cell: Cell<'_>,
        element: Layout,
        blobs: &BlobReader,
        spools: &Spools,
    ) -> Result<()> {
        match cell {
            Cell::Null => {
                self.last_null_bits |= 1 << (self.count % 64);
                let size = if let Layout::Slot(size) = element { size } else { WORD };
                self.slots.put(&[0; WORD][..size], spools)?;
            }
            Cell::Inline(value) if matches!(element, Layout::Slot(_)) => self.slots.put(value, spools)?,
            value => {
                let start = self.values.len();
                match value {
                    Cell::Inline(value) => self.values.put(value, spools)?,
                    stored => stored.lend(blobs, |value| {
                        read_in_pieces(value, 0..value.size(), |piece| self.values.put(piece, spools))
                    })?,
                }
                let slot = ((start + WORD) as u64) << 32 | (self.values.len() - start) as u64;
                self.values.pad();
                self.slots.put(&slot.to_le_bytes(), spools)?;
            }
        }
        self.count += 1;
        if self.count.is_multiple_of(64) { self.put_null_bits(spools) } else { Ok(()) }
    }

    fn put_null_bits(&mut self, spools: &Spools) -> Result<()> {
        self.null_bits.put(&std::mem::take(&mut self.last_null_bits).to_le_bytes(), spools)
    }

    /// Appends the buffer to `out`, and is ready for another array.
    pub(super) fn finish(&mut self, element: Layout, out: &mut Spool, spools: &Spools) -> Result<()> {
        if !self.count.is_multiple_of(64) {
            self.put_null_bits(spools)?;
        }
        self.slots.pad();
        let values_at = WORD + self.null_bits.len() + self.slots.len();
        let field = ((2 * WORD as u64) << 32) | (values_at + self.values.len()) as u64;
        out.put(
            [0, field, std::mem::take(&mut self.count) as u64].map(u64::to_le_bytes).as_flattened(),
            spools,
        )?;
        self.null_bits.drain(|piece| out.put(piece, spools))?;
        self.slots.drain(|piece| {
            let with_offsets =
                if matches!(element, Layout::Slot(_)) { &mut [][..] } else { piece.as_chunks_mut().0 };
            for slot in with_offsets.iter_mut().filter(|slot| **slot != [0; WORD]) {
                *slot =
                    u64::from_le_bytes(*slot).wrapping_add(((values_at - WORD) as u64) << 32).to_le_bytes();
            }
            out.put(piece, spools)
        })?;
        self.values.drain(|piece| out.put(piece, spools))
    }
}
