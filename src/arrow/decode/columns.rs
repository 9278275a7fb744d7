//! Building an array from the values in rows. Every offset is checked before it is followed.

use std::mem;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, FixedSizeBinaryArray, NullArray, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder, Buffer, NullBuffer, NullBufferBuilder, i256};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

use super::nested::{Dictionary, Lists, Structs};
use super::sizes::width;
use super::strings::Strings;
use crate::arrow::layout::{Head, Slot, checked_row_type, invert_sign, inverted_bit};
use crate::sql::{LARGE_DECIMAL_ROOM, unscaled};

pub(super) type Built = Result<ArrayRef, ArrowError>;

/// A value: its slot, and the bytes from the start of its row or array on.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) slot: u64,
    pub(super) container: &'a [u8],
    pub(super) is_null: bool,
}

impl<'a> Cell<'a> {
    pub(super) const NULL: Self = Self { slot: 0, container: &[], is_null: true };

    /// A value of the row or array at the start of `container`, which holds all of `head`.
    #[inline(always)]
    pub(super) fn in_head(container: &'a [u8], head: Head, index: usize) -> Self {
        let (slot, mut word) = (head.slot(index), [0; 8]);
        word[..head.slot_size].copy_from_slice(&container[slot.at..][..head.slot_size]);
        Self {
            slot: u64::from_le_bytes(word),
            container,
            is_null: container[slot.null_byte] & slot.null_bit != 0,
        }
    }

    /// The bytes of a variable-length value. `None` if they are out of range.
    #[inline(always)]
    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        self.container.get((self.slot >> 32) as usize..)?.get(..self.slot as u32 as usize)
    }
}

#[inline(always)]
pub(super) fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("there are 8 bytes"))
}

/// The values of an array that is being built. Pushing gives `None` for bytes that are no value of its type.
pub(super) trait Values: Send {
    /// Adds a value, or what stands in the place of a null.
    fn push(&mut self, cell: Cell<'_>) -> Option<()>;

    /// Adds a field of the rows at `starts`, whose heads lie within `rows`.
    fn push_field(&mut self, rows: &[u8], starts: &[usize], slot: Slot) -> Option<()> {
        starts.iter().try_for_each(|&start| {
            let is_null = rows[start + slot.null_byte] & slot.null_bit != 0;
            self.push(Cell { slot: word_at(rows, start + slot.at), container: &rows[start..], is_null })
        })
    }

    /// The [size](Column::size) of what the values hold outside their own array.
    fn size_of_children(&self) -> usize {
        0
    }

    /// Gives the `len` values so far as an array, and starts on the next.
    fn finish(&mut self, data_type: &DataType, len: usize, nulls: Option<NullBuffer>) -> Built;
}

pub(super) struct Column {
    data_type: DataType,
    width: usize,
    values: Box<dyn Values>,
    nulls: NullBufferBuilder,
}

impl Column {
    pub(super) fn new(data_type: &DataType) -> Self {
        Self {
            data_type: data_type.clone(),
            width: width(data_type),
            values: values_of(data_type),
            nulls: NullBufferBuilder::new(0),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.nulls.len()
    }

    /// About the bytes that the values take, other than those of strings, which are as many as in their rows.
    pub(super) fn size(&self) -> usize {
        self.len() * self.width + self.values.size_of_children()
    }

    pub(super) fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        self.nulls.append(!cell.is_null);
        self.values.push(cell)
    }

    /// As [`Values::push_field`].
    pub(super) fn push_field(
        &mut self,
        rows: &[u8],
        starts: &[usize],
        slot: Slot,
        has_nulls: bool,
    ) -> Option<()> {
        if has_nulls {
            starts
                .iter()
                .for_each(|start| self.nulls.append(rows[start + slot.null_byte] & slot.null_bit == 0));
        } else {
            self.nulls.append_n_non_nulls(starts.len());
        }
        self.values.push_field(rows, starts, slot)
    }

    pub(super) fn finish(&mut self) -> Built {
        let len = self.len();
        self.values.finish(&self.data_type, len, self.nulls.finish())
    }
}

fn values_of(data_type: &DataType) -> Box<dyn Values> {
    match data_type {
        DataType::Null => Box::new(Nulls),
        DataType::Boolean => Box::new(BooleanBufferBuilder::new(0)),
        DataType::Utf8 | DataType::Binary | DataType::Utf8View | DataType::BinaryView => {
            Box::new(Strings::<i32>::new())
        }
        DataType::LargeUtf8 | DataType::LargeBinary => Box::new(Strings::<i64>::new()),
        DataType::FixedSizeBinary(size) => Box::new(FixedBinaries { size: *size as usize, bytes: vec![] }),
        DataType::Decimal256(..) => {
            decimals(|bytes| Some(i256::from_be_bytes(invert_sign(bytes.try_into().ok()?))))
        }
        DataType::Decimal128(..) if checked_row_type(data_type).is_variable() => {
            decimals(|bytes| (bytes.len() <= LARGE_DECIMAL_ROOM).then(|| unscaled(bytes)))
        }
        DataType::Dictionary(_, values) => Box::new(Dictionary::new(values)),
        DataType::Struct(fields) => Box::new(Structs::new(fields)),
        DataType::List(item) | DataType::LargeList(item) => Box::new(Lists::new(item, None)),
        DataType::FixedSizeList(item, len) => Box::new(Lists::new(item, Some(*len as usize))),
        primitive => {
            let inverted_bit = inverted_bit(primitive);
            match primitive.primitive_width() {
                Some(1) => words(|slot| slot as i8),
                Some(2) => words(|slot| slot as i16),
                Some(4) => words(|slot| slot as i32),
                Some(8) => words(move |slot| slot ^ inverted_bit),
                _ => words(|slot| i128::from(slot as i64)),
            }
        }
    }
}

/// An array of `values` that have the width of `data_type`.
fn primitive_array<T: ArrowNativeType>(
    data_type: &DataType,
    values: Vec<T>,
    nulls: Option<NullBuffer>,
) -> Built {
    let data = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
    data.add_buffer(Buffer::from_vec(values)).build().map(make_array)
}

/// Takes the values, and leaves room for a few more than those, since the next batch is likely to be about as large.
pub(super) fn take_values<T>(values: &mut Vec<T>) -> Vec<T> {
    // An engine is charged for an array's capacity, so a short batch must not keep that of a long one.
    values.shrink_to(2 * values.len());
    mem::replace(values, Vec::with_capacity(values.len() + values.len() / 32))
}

/// Values that `read` finds in their slots.
struct Words<T, F> {
    values: Vec<T>,
    read: F,
}

fn words<T: ArrowNativeType>(read: impl Fn(u64) -> T + Copy + Send + 'static) -> Box<dyn Values> {
    Box::new(Words { values: vec![], read })
}

impl<T: ArrowNativeType, F: Fn(u64) -> T + Copy + Send> Values for Words<T, F> {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        self.values.push((self.read)(cell.slot));
        Some(())
    }

    fn push_field(&mut self, rows: &[u8], starts: &[usize], slot: Slot) -> Option<()> {
        let read = self.read;
        self.values.extend(starts.iter().map(move |start| read(word_at(rows, start + slot.at))));
        Some(())
    }

    fn finish(&mut self, data_type: &DataType, _: usize, nulls: Option<NullBuffer>) -> Built {
        primitive_array(data_type, take_values(&mut self.values), nulls)
    }
}

/// Decimals that `read` finds in their bytes after the slots.
struct Decimals<T> {
    values: Vec<T>,
    read: fn(&[u8]) -> Option<T>,
}

fn decimals<T: ArrowNativeType>(read: fn(&[u8]) -> Option<T>) -> Box<dyn Values> {
    Box::new(Decimals { values: vec![], read })
}

impl<T: ArrowNativeType> Values for Decimals<T> {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        self.values.push(if cell.is_null { T::default() } else { (self.read)(cell.bytes()?)? });
        Some(())
    }

    fn finish(&mut self, data_type: &DataType, _: usize, nulls: Option<NullBuffer>) -> Built {
        primitive_array(data_type, take_values(&mut self.values), nulls)
    }
}

struct Nulls;

impl Values for Nulls {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        cell.is_null.then_some(())
    }

    fn finish(&mut self, _: &DataType, len: usize, _: Option<NullBuffer>) -> Built {
        Ok(Arc::new(NullArray::new(len)))
    }
}

impl Values for BooleanBufferBuilder {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        self.append(cell.slot as u8 != 0);
        Some(())
    }

    fn finish(&mut self, _: &DataType, _: usize, nulls: Option<NullBuffer>) -> Built {
        Ok(Arc::new(BooleanArray::new(Self::finish(self), nulls)))
    }
}

struct FixedBinaries {
    size: usize,
    bytes: Vec<u8>,
}

impl Values for FixedBinaries {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        if cell.is_null {
            self.bytes.resize(self.bytes.len() + self.size, 0);
        } else {
            self.bytes.extend_from_slice(cell.bytes().filter(|bytes| bytes.len() == self.size)?);
        }
        Some(())
    }

    fn finish(&mut self, _: &DataType, len: usize, nulls: Option<NullBuffer>) -> Built {
        let bytes = Buffer::from_vec(take_values(&mut self.bytes));
        Ok(Arc::new(FixedSizeBinaryArray::try_new_with_len(self.size as i32, bytes, nulls, len)?))
    }
}
