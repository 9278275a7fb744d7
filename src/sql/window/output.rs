//! A row with the results as further fields, in the bytes that Spark's projection would give it.

use super::cell::{Cell, HeldRow, Wide};
use crate::error::{Result, check_range};
use crate::memory::copy_short;
use crate::sql::row::{DataType, LARGE_DECIMAL_ROOM, Part, RowBatch, RowWriter};
use crate::store::{Blob, ReadAt};

pub(super) struct Output {
    fields: usize,
    /// The size of the null bits and the slots, in the input and in the output.
    pub(super) fixed_in: usize,
    fixed_out: usize,
    /// The input's fields whose slots hold an offset.
    variable: Vec<usize>,
    results: Vec<Slot>,
    decimals_room: usize,
}

/// What a result's slot holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    /// The bits of a number under this mask.
    Number(u64),
    /// The place of a large decimal, which has its room even if it is null.
    Decimal,
    /// The place of any other variable-length value.
    Bytes,
}

/// A stretch of a result's variable-length bytes.
enum Piece<'a> {
    Bytes(&'a [u8]),
    Stored(&'a Blob),
}

impl Output {
    pub(super) fn new(schema: &[DataType], results: &[DataType]) -> Self {
        let slot = |data_type: &DataType| match data_type {
            DataType::LargeDecimal => Slot::Decimal,
            _ if data_type.is_variable() => Slot::Bytes,
            _ => Slot::Number(u64::MAX >> data_type.unused_bits().unwrap_or(0)),
        };
        let results: Vec<_> = results.iter().map(slot).collect();
        Self {
            fields: schema.len(),
            fixed_in: RowWriter::fixed_size(schema.len()),
            fixed_out: RowWriter::fixed_size(schema.len() + results.len()),
            variable: (0..schema.len()).filter(|&field| schema[field].is_variable()).collect(),
            decimals_room: results.iter().filter(|&it| *it == Slot::Decimal).count() * LARGE_DECIMAL_ROOM,
            results,
        }
    }

    /// Returns false if the batch is full.
    #[inline]
    pub(super) fn write(&self, row: &HeldRow<'_>, results: &[Cell], out: &mut RowBatch) -> Result<bool> {
        let values_at = self.fixed_out + row.len() - self.fixed_in;
        let values: usize = results.iter().map(|result| result.len().next_multiple_of(8)).sum();
        let len = values_at + self.decimals_room + values;
        let has_stored =
            values > 0 && results.iter().any(|result| matches!(result.as_wide(), Some(Wide::Stored(_))));
        let (HeldRow::Small(row), false) = (row, has_stored) else {
            return self.write_in_parts(row, results, values_at, len, out);
        };
        let Some(room) = out.add(len) else { return Ok(false) };
        let (fixed, rest) = room.split_at_mut(self.fixed_out);
        let (own, mut rest) = rest.split_at_mut(row.len() - self.fixed_in);
        if !own.is_empty() {
            copy_short(own, &row[self.fixed_in..]);
        }
        self.lay_out(fixed, row, results, values_at, |piece| {
            if let Piece::Bytes(bytes) = piece {
                copy_short(rest.split_off_mut(..bytes.len()).expect("the row has room"), bytes);
            }
        });
        Ok(true)
    }

    #[cold]
    fn write_in_parts(
        &self,
        row: &HeldRow<'_>,
        results: &[Cell],
        values_at: usize,
        len: usize,
        out: &mut RowBatch,
    ) -> Result<bool> {
        if !out.is_empty() {
            return Ok(false);
        }
        check_range("the size of a row with its results", len, 0..=i32::MAX as usize)?;
        let (mut input, mut fixed) = (vec![0; self.fixed_in], vec![0; self.fixed_out]);
        let own = match row {
            HeldRow::Small(row) => {
                row.read_at(&mut input, 0).map(|()| Part::Bytes(row[self.fixed_in..].into()))
            }
            HeldRow::Large(row) => {
                row.read_at(&mut input, 0).map(|()| Part::Blob(row.part(self.fixed_in..row.size())))
            }
        };
        let mut parts = vec![Part::prefix(len), own?];
        self.lay_out(&mut fixed, &input, results, values_at, |piece| {
            parts.push(match piece {
                Piece::Bytes(bytes) => Part::Bytes(bytes.into()),
                Piece::Stored(blob) => Part::Blob(blob.clone()),
            });
        });
        parts.insert(1, Part::Bytes(fixed));
        out.set_large(parts).map(|()| true)
    }

    /// Fills the null bits and slots from those of `input`, and gives `put` the bytes that belong from `end` on.
    #[inline(always)]
    fn lay_out(
        &self,
        fixed: &mut [u8],
        input: &[u8],
        results: &[Cell],
        mut end: usize,
        mut put: impl FnMut(Piece<'_>),
    ) {
        let (input_bits, input_slots) = input[..self.fixed_in].split_at(self.fixed_in - 8 * self.fields);
        let (null_bits, slots) = fixed.split_at_mut(self.fixed_out - 8 * (self.fields + results.len()));
        if let (8, Some(only_word)) = (null_bits.len(), input_bits.first_chunk::<8>()) {
            null_bits.copy_from_slice(only_word);
        } else {
            null_bits.fill(0);
            null_bits[..input_bits.len()].copy_from_slice(input_bits);
        }
        copy_short(&mut slots[..input_slots.len()], input_slots);
        let slots = slots.as_chunks_mut::<8>().0;
        let shift = ((self.fixed_out - self.fixed_in) as u64) << 32;
        for &field in &self.variable {
            // A null has no offset, unless its type keeps room for a value.
            let slot = u64::from_le_bytes(slots[field]);
            slots[field] = if slot == 0 { 0 } else { slot.wrapping_add(shift) }.to_le_bytes();
        }
        for (field, (result, kind)) in (self.fields..).zip(results.iter().zip(&self.results)) {
            if result.is_null() {
                null_bits[field / 8] |= 1 << (field % 8);
            }
            let mut point_at = |len: usize, room: usize| {
                end += room;
                ((end - room) as u64) << 32 | len as u64
            };
            let slot = match (*kind, result) {
                (Slot::Number(mask), Cell::Integer(integer)) => *integer as u64 & mask,
                (Slot::Number(_), Cell::Float(bits) | Cell::Double(bits)) => *bits,
                (Slot::Number(_), _) | (Slot::Bytes, Cell::Null) => 0,
                (Slot::Decimal, _) => {
                    let (bytes, len) = RowWriter::decimal_bytes(result.as_integer().unwrap_or(0));
                    put(Piece::Bytes(&bytes));
                    point_at(if result.is_null() { 0 } else { len }, LARGE_DECIMAL_ROOM)
                }
                (Slot::Bytes, _) => {
                    match result.as_wide() {
                        Some(Wide::Bytes(bytes)) => put(Piece::Bytes(bytes)),
                        Some(Wide::Stored(blob)) => put(Piece::Stored(blob)),
                        _ => {}
                    }
                    let (len, room) = (result.len(), result.len().next_multiple_of(8));
                    put(Piece::Bytes(&[0; 8][..room - len]));
                    point_at(len, room)
                }
            };
            slots[field] = slot.to_le_bytes();
        }
    }
}
