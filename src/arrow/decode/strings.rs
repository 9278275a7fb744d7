//! Building arrays of strings and binary values, with no branch on the length of a short one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, BinaryViewArray, GenericBinaryArray, GenericStringArray, OffsetSizeTrait, StringViewArray,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

use super::columns::{Built, Cell, Values, take_values, word_at};
use crate::arrow::layout::Slot;

pub(super) struct Strings<O> {
    offsets: Vec<O>,
    bytes: Vec<u8>,
}

impl<O: OffsetSizeTrait> Strings<O> {
    pub(super) fn new() -> Self {
        Self { offsets: vec![O::zero()], bytes: vec![] }
    }

    /// Appends the `total` bytes of a field's values. Each is copied as `STEP` bytes if that covers it, and the next
    /// value overwrites what was too much.
    fn copy<const STEP: usize>(&mut self, rows: &[u8], starts: &[usize], at: usize, total: usize) {
        let mut end = self.bytes.len();
        self.bytes.resize(end + total + STEP, 0);
        let out = &mut self.bytes[..];
        for &start in starts {
            let (from, len) = locate(rows, start, at);
            match rows.get(from..from + STEP) {
                Some(step) if len <= STEP => out[end..end + STEP].copy_from_slice(step),
                _ => copy_long(&mut out[end..end + len], &rows[from..from + len]),
            }
            end += len;
        }
        self.bytes.truncate(end);
    }
}

/// Never inlined, or the compiler would merge it with the fixed-length copy into one of variable length.
#[inline(never)]
fn copy_long(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

/// The position and the length of the value whose slot is `at` bytes into the row at `start`. A null's slot is 0.
#[inline(always)]
fn locate(rows: &[u8], start: usize, at: usize) -> (usize, usize) {
    let slot = word_at(rows, start + at);
    (start + (slot >> 32) as usize, slot as u32 as usize)
}

impl<O: OffsetSizeTrait> Values for Strings<O> {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        self.bytes.extend_from_slice(cell.bytes()?);
        self.offsets.push(O::from_usize(self.bytes.len())?);
        Some(())
    }

    fn push_field(&mut self, rows: &[u8], starts: &[usize], slot: Slot) -> Option<()> {
        let (mut end, mut longest, mut furthest, first) = (self.bytes.len(), 0, 0, self.offsets.len());
        self.offsets.resize(first + starts.len(), O::zero());
        for (offset, &start) in self.offsets[first..].iter_mut().zip(starts) {
            let (from, len) = locate(rows, start, slot.at);
            (end, longest, furthest) = (end + len, longest.max(len), furthest.max(from + len));
            *offset = O::usize_as(end);
        }
        O::from_usize(end).filter(|_| furthest <= rows.len())?;
        let total = end - self.bytes.len();
        match longest {
            0..=8 => self.copy::<8>(rows, starts, slot.at, total),
            9..=32 => self.copy::<32>(rows, starts, slot.at, total),
            _ => self.copy::<64>(rows, starts, slot.at, total),
        }
        Some(())
    }

    fn finish(&mut self, data_type: &DataType, _: usize, nulls: Option<NullBuffer>) -> Built {
        let offsets = OffsetBuffer::new(take_values(&mut self.offsets).into());
        let bytes = Buffer::from_vec(take_values(&mut self.bytes));
        self.offsets.push(O::zero());
        let array: ArrayRef = if data_type.is_string() {
            Arc::new(GenericStringArray::<O>::try_new(offsets, bytes, nulls)?)
        } else {
            Arc::new(GenericBinaryArray::<O>::try_new(offsets, bytes, nulls)?)
        };
        // Views are made from offsets, since Arrow then checks the UTF-8 of all values at once and not of each.
        Ok(match data_type {
            DataType::Utf8View => Arc::new(StringViewArray::from(array.as_string::<i32>())),
            DataType::BinaryView => Arc::new(BinaryViewArray::from(array.as_binary::<i32>())),
            _ => array,
        })
    }
}
