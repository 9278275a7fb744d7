//! Writing an array's values into rows. The rows start as zeros, so equal values give equal bytes.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    BinaryType, Decimal128Type, Decimal256Type, Float32Type, Float64Type, LargeBinaryType, LargeUtf8Type,
    UInt64Type, Utf8Type,
};
use arrow_array::{Array, ArrowPrimitiveType, FixedSizeBinaryArray, downcast_dictionary_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;

use super::Form;
use super::strings::{with_offsets, with_views};
use crate::arrow::layout::{Bounds, Head, Slot, checked_row_type, invert_sign, inverted_bit, list_parts};
use crate::sql::{LARGE_DECIMAL_ROOM, RowWriter};

/// The values of one type, none of which is null. Writing gives `None` for a decimal that does not fit its slot.
pub(super) trait Values {
    /// The bytes that a value takes after the slots, which are whole words.
    fn space(&self, _index: usize) -> usize {
        0
    }

    /// Returns a value's slot in the row or array at `start`. Any other bytes go to `end`, which it advances.
    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64>;

    /// Adds the space of each value from `first` on to a size.
    fn add_spaces(&self, first: usize, sizes: &mut [usize]) {
        sizes.iter_mut().zip(first..).for_each(|(size, index)| *size += self.space(index));
    }

    /// Writes each value from `first` on to a row, whose slot is `at` bytes from its start.
    fn write_field(
        &self,
        first: usize,
        at: usize,
        out: &mut [u8],
        starts: &[usize],
        ends: &mut [usize],
    ) -> Option<()> {
        for ((&start, end), index) in starts.iter().zip(ends).zip(first..) {
            let slot = self.write(index, out, start, end)?;
            put_word(out, start + at, slot);
        }
        Some(())
    }
}

#[inline(always)]
pub(super) fn put_word(out: &mut [u8], at: usize, word: u64) {
    out[at..at + 8].copy_from_slice(&word.to_le_bytes());
}

/// The slot of the `len` bytes at `end`, in the row or array at `start`. It advances `end` past their padding.
#[inline(always)]
pub(super) fn point_at(len: usize, start: usize, end: &mut usize) -> u64 {
    let offset = *end - start;
    *end += len.next_multiple_of(8);
    (offset as u64) << 32 | len as u64
}

fn put_bytes(bytes: &[u8], out: &mut [u8], start: usize, end: &mut usize) -> u64 {
    out[*end..][..bytes.len()].copy_from_slice(bytes);
    point_at(bytes.len(), start, end)
}

/// An array's values, and which of them are null.
pub(super) struct Column {
    values: Box<dyn Values>,
    nulls: Option<NullBuffer>,
}

impl Column {
    pub(super) fn new(array: &dyn Array, form: Form) -> Self {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Self { values: values_of(array, form), nulls }
    }

    /// As [`new`](Self::new), for the values in a list or a struct.
    fn child(array: &dyn Array, form: Form) -> Self {
        let column = Self::new(array, form);
        if !form.flags_nulls() {
            return column;
        }
        let flags = Self { values: Box::new(NullFlags(column.nulls.clone())), nulls: None };
        Self { values: Box::new(Structs(vec![flags, column])), nulls: None }
    }

    fn is_null(&self, index: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(index))
    }

    fn space(&self, index: usize) -> usize {
        if self.is_null(index) { 0 } else { self.values.space(index) }
    }

    /// Writes a value to a slot of `slot_size` bytes, in the row or array at `start`.
    #[inline(always)]
    fn write(
        &self,
        index: usize,
        slot: Slot,
        slot_size: usize,
        out: &mut [u8],
        start: usize,
        end: &mut usize,
    ) -> Option<()> {
        if self.is_null(index) {
            out[start + slot.null_byte] |= slot.null_bit;
        } else {
            let word = self.values.write(index, out, start, end)?;
            out[start + slot.at..][..slot_size].copy_from_slice(&word.to_le_bytes()[..slot_size]);
        }
        Some(())
    }

    /// As [`Values::add_spaces`].
    pub(super) fn add_spaces(&self, first: usize, sizes: &mut [usize]) {
        match self.nulls {
            None => self.values.add_spaces(first, sizes),
            Some(_) => sizes.iter_mut().zip(first..).for_each(|(size, index)| *size += self.space(index)),
        }
    }

    /// As [`Values::write_field`].
    pub(super) fn write_field(
        &self,
        first: usize,
        slot: Slot,
        out: &mut [u8],
        starts: &[usize],
        ends: &mut [usize],
    ) -> Option<()> {
        if self.nulls.is_none() {
            return self.values.write_field(first, slot.at, out, starts, ends);
        }
        let mut rows = starts.iter().zip(ends).zip(first..);
        rows.try_for_each(|((&start, end), index)| self.write(index, slot, 8, out, start, end))
    }
}

fn values_of(array: &dyn Array, form: Form) -> Box<dyn Values> {
    match array.data_type() {
        data_type if form == Form::Presence || data_type.is_null() => Box::new(NullFlags(None)),
        DataType::UInt64 if form == Form::Signed => converted::<UInt64Type>(array, |value| value),
        DataType::UInt64 if form == Form::Double => {
            converted::<UInt64Type>(array, |value| (value as f64).to_bits())
        }
        DataType::Float32 if form != Form::Plain => converted::<Float32Type>(array, |value| {
            (value.to_bits() ^ if value.is_sign_negative() { u32::MAX >> 1 } else { 0 }).into()
        }),
        DataType::Float64 if form != Form::Plain => converted::<Float64Type>(array, |value| {
            value.to_bits() ^ if value.is_sign_negative() { u64::MAX >> 1 } else { 0 }
        }),
        DataType::Boolean => Box::new(array.as_boolean().values().clone()),
        DataType::Utf8 => with_offsets(array.as_bytes::<Utf8Type>()),
        DataType::LargeUtf8 => with_offsets(array.as_bytes::<LargeUtf8Type>()),
        DataType::Binary => with_offsets(array.as_bytes::<BinaryType>()),
        DataType::LargeBinary => with_offsets(array.as_bytes::<LargeBinaryType>()),
        DataType::Utf8View => with_views(array.as_string_view()),
        DataType::BinaryView => with_views(array.as_binary_view()),
        DataType::FixedSizeBinary(_) => Box::new(array.as_fixed_size_binary().clone()),
        DataType::Decimal256(..) => Box::new(array.as_primitive::<Decimal256Type>().values().clone()),
        decimals @ DataType::Decimal128(..) if checked_row_type(decimals).is_variable() => {
            Box::new(LargeDecimals(array.as_primitive::<Decimal128Type>().values().clone()))
        }
        DataType::Dictionary(..) => downcast_dictionary_array! {
            array => Box::new(Dictionary { keys: array.keys().values().clone(), values: values_of(array.values(), form) }),
            _ => unreachable!("it is a dictionary"),
        },
        DataType::Struct(_) => Box::new(Structs(
            array.as_struct().columns().iter().map(|field| Column::child(field, form)).collect(),
        )),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            let (elements, bounds) = list_parts(array);
            let slot_size = checked_row_type(&form.type_of_child(item.data_type())).element_size();
            Box::new(Lists { elements: Column::child(&elements, form), bounds, slot_size })
        }
        primitive => match primitive.primitive_width() {
            Some(1) => Words::<i8>::boxed(array),
            Some(2) => Words::<i16>::boxed(array),
            Some(4) => Words::<i32>::boxed(array),
            Some(8) => Words::<i64>::boxed(array),
            _ => Words::<i128>::boxed(array),
        },
    }
}

/// Values that fit a slot, read as the signed integers of their width.
struct Words<T: ArrowNativeType> {
    values: ScalarBuffer<T>,
    /// The bits of a slot that a value takes.
    mask: u64,
    inverted_bit: u64,
}

impl<T: ArrowNativeType + TryInto<i64>> Words<T> {
    fn boxed(array: &dyn Array) -> Box<dyn Values> {
        let (data, data_type) = (array.to_data(), array.data_type());
        // The slot of a decimal is a long, however narrow its type.
        let bits = if data_type.is_decimal() { 64 } else { 8 * size_of::<T>() };
        Box::new(Self {
            values: ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
            mask: u64::MAX >> (64 - bits),
            inverted_bit: inverted_bit(data_type),
        })
    }

    #[inline(always)]
    fn slot(&self, value: T) -> Option<u64> {
        Some(value.try_into().ok()? as u64 & self.mask ^ self.inverted_bit)
    }
}

impl<T: ArrowNativeType + TryInto<i64>> Values for Words<T> {
    fn write(&self, index: usize, _: &mut [u8], _: usize, _: &mut usize) -> Option<u64> {
        self.slot(self.values[index])
    }

    fn write_field(
        &self,
        first: usize,
        at: usize,
        out: &mut [u8],
        starts: &[usize],
        _: &mut [usize],
    ) -> Option<()> {
        for (&start, &value) in starts.iter().zip(&self.values[first..]) {
            put_word(out, start + at, self.slot(value)?);
        }
        Some(())
    }
}

/// Values whose slots `convert` gives.
struct Converted<T: ArrowNativeType, F> {
    values: ScalarBuffer<T>,
    convert: F,
}

fn converted<T: ArrowPrimitiveType>(
    array: &dyn Array,
    convert: impl Fn(T::Native) -> u64 + 'static,
) -> Box<dyn Values> {
    Box::new(Converted { values: array.as_primitive::<T>().values().clone(), convert })
}

impl<T: ArrowNativeType, F: Fn(T) -> u64> Values for Converted<T, F> {
    fn write(&self, index: usize, _: &mut [u8], _: usize, _: &mut usize) -> Option<u64> {
        Some((self.convert)(self.values[index]))
    }
}

/// Whether each value is among these nulls, as a boolean.
struct NullFlags(Option<NullBuffer>);

impl Values for NullFlags {
    fn write(&self, index: usize, _: &mut [u8], _: usize, _: &mut usize) -> Option<u64> {
        Some(self.0.as_ref().is_some_and(|nulls| nulls.is_null(index)).into())
    }
}

impl Values for BooleanBuffer {
    fn write(&self, index: usize, _: &mut [u8], _: usize, _: &mut usize) -> Option<u64> {
        Some(self.value(index).into())
    }
}

/// Decimals with too many digits for a slot.
struct LargeDecimals(ScalarBuffer<i128>);

impl Values for LargeDecimals {
    fn space(&self, _: usize) -> usize {
        LARGE_DECIMAL_ROOM
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        let (room, len) = RowWriter::decimal_bytes(self.0[index]);
        Some(put_bytes(&room, out, start, end) >> 32 << 32 | len as u64)
    }
}

impl Values for ScalarBuffer<i256> {
    fn space(&self, _: usize) -> usize {
        size_of::<i256>()
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        Some(put_bytes(&invert_sign(self[index].to_be_bytes()), out, start, end))
    }
}

impl Values for FixedSizeBinaryArray {
    fn space(&self, index: usize) -> usize {
        self.value(index).len().next_multiple_of(8)
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        Some(put_bytes(self.value(index), out, start, end))
    }
}

/// A row holds the value and not the key, since each batch may have another dictionary.
struct Dictionary<K: ArrowNativeType> {
    keys: ScalarBuffer<K>,
    values: Box<dyn Values>,
}

impl<K: ArrowNativeType> Values for Dictionary<K> {
    fn space(&self, index: usize) -> usize {
        self.values.space(self.keys[index].as_usize())
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        self.values.write(self.keys[index].as_usize(), out, start, end)
    }
}

struct Structs(Vec<Column>);

impl Values for Structs {
    fn space(&self, index: usize) -> usize {
        Head::of_row(self.0.len()).size + self.0.iter().map(|field| field.space(index)).sum::<usize>()
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        let (head, row) = (Head::of_row(self.0.len()), *end);
        let mut row_end = row + head.size;
        for (place, field) in self.0.iter().enumerate() {
            field.write(index, head.slot(place), 8, out, row, &mut row_end)?;
        }
        Some(point_at(row_end - row, start, end))
    }
}

struct Lists {
    elements: Column,
    bounds: Bounds,
    slot_size: usize,
}

impl Values for Lists {
    fn space(&self, index: usize) -> usize {
        let elements = self.bounds.at(index)..self.bounds.at(index + 1);
        Head::of_array(elements.len(), self.slot_size).size
            + elements.map(|element| self.elements.space(element)).sum::<usize>()
    }

    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        let elements = self.bounds.at(index)..self.bounds.at(index + 1);
        let (head, array) = (Head::of_array(elements.len(), self.slot_size), *end);
        let mut array_end = array + head.size;
        put_word(out, array, elements.len() as u64);
        for (place, element) in elements.enumerate() {
            self.elements.write(element, head.slot(place), head.slot_size, out, array, &mut array_end)?;
        }
        Some(point_at(array_end - array, start, end))
    }
}
