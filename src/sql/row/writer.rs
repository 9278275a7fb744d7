//! Writing an `UnsafeRow` field by field, with the same bytes as Spark's own writer.

use crate::memory::copy_short;

/// The room that a row keeps for a large decimal, whatever its length and even if it is null.
pub(crate) const LARGE_DECIMAL_ROOM: usize = 16;

pub(crate) struct RowWriter<'a> {
    row: &'a mut [u8],
    field: usize,
    slot_at: usize,
    /// Where the next variable-length value goes.
    end: usize,
    /// The bytes of values that are in the row but not in `row`.
    left_out: usize,
}

impl<'a> RowWriter<'a> {
    /// The size of the null bits and the slots.
    pub(crate) fn fixed_size(fields: usize) -> usize {
        (fields.div_ceil(64) + fields) * 8
    }

    /// Starts a row that fills `row`, whatever that holds now.
    #[inline(always)]
    pub(crate) fn new(row: &'a mut [u8], fields: usize) -> Self {
        let slot_at = fields.div_ceil(64) * 8;
        match slot_at {
            8 => row[..8].fill(0),
            _ => row[..slot_at].fill(0),
        }
        Self { row, field: 0, slot_at, end: slot_at + fields * 8, left_out: 0 }
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, word: u64) {
        self.row[self.slot_at..][..8].copy_from_slice(&word.to_le_bytes());
        self.field += 1;
        self.slot_at += 8;
    }

    #[inline(always)]
    pub(crate) fn null(&mut self) {
        self.mark_null();
        self.slot(0);
    }

    /// Writes a variable-length value, padded with zeros to whole words.
    #[inline(always)]
    pub(crate) fn bytes(&mut self, value: &[u8]) {
        let room = &mut self.row[self.end..][..value.len().next_multiple_of(8)];
        if let Some(last_word) = room.last_chunk_mut::<8>() {
            *last_word = [0; 8];
        }
        copy_short(&mut room[..value.len()], value);
        self.point_at(value.len(), value.len().next_multiple_of(8));
    }

    /// Writes a variable-length value's slot and padding, but not its bytes, which belong at the position that this returns.
    pub(crate) fn leave_out(&mut self, len: usize) -> usize {
        let (position, padding) = (self.end, len.next_multiple_of(8) - len);
        self.row[position..][..padding].fill(0);
        self.point_at(len, padding);
        self.left_out += len;
        position
    }

    /// Writes an unscaled value in the fewest big-endian bytes that keep its sign.
    #[inline(always)]
    pub(crate) fn large_decimal(&mut self, unscaled: Option<i128>) {
        let (bytes, len) = Self::decimal_bytes(unscaled.unwrap_or(0));
        self.row[self.end..][..LARGE_DECIMAL_ROOM].copy_from_slice(&bytes);
        if unscaled.is_none() {
            self.mark_null();
        }
        self.point_at(if unscaled.is_some() { len } else { 0 }, LARGE_DECIMAL_ROOM);
    }

    /// A large decimal's room, and how many bytes at its start hold the value.
    #[inline(always)]
    pub(crate) fn decimal_bytes(unscaled: i128) -> ([u8; LARGE_DECIMAL_ROOM], usize) {
        let len = LARGE_DECIMAL_ROOM - ((unscaled ^ unscaled >> 127).leading_zeros() as usize - 1) / 8;
        ((unscaled << (8 * (LARGE_DECIMAL_ROOM - len))).to_be_bytes(), len)
    }

    #[inline(always)]
    fn mark_null(&mut self) {
        self.row[self.field / 8] |= 1 << (self.field % 8);
    }

    #[inline(always)]
    fn point_at(&mut self, len: usize, room: usize) {
        self.slot(((self.end + self.left_out) as u64) << 32 | len as u64);
        self.end += room;
    }
}
