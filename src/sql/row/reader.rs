//! Reading Spark SQL's `UnsafeRow` and the arrays inside it. Every offset is checked before it is followed.
//!
//! ```text
//! row:    null bits, in 8-byte words | an 8-byte slot per field       | variable-length values
//! array:  element count | null bits  | a slot per element, at its size | variable-length values
//! ```
//!
//! The slot of a variable-length value holds its offset from the start of the row or array in the high half,
//! and its length in the low half. Numbers are little-endian.

use super::Bytes;
use crate::error::{Error, Result};

/// How a value is laid out in a row. Several of Spark's types share each layout.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum DataType {
    /// A column that is always null.
    Null,
    /// A byte or a boolean.
    Byte,
    /// A short.
    Short,
    /// An int, a date or a year-month interval.
    Int,
    /// A long, a timestamp, a time, a day-time interval, or a decimal of up to 18 digits.
    Long,
    /// A float.
    Float,
    /// A double.
    Double,
    /// A decimal of 19 to 38 digits: its unscaled value in up to 16 big-endian bytes.
    LargeDecimal,
    /// A binary value, or a string that compares as its bytes.
    Bytes,
    /// A nested row with these fields.
    Struct(Vec<DataType>),
    /// An array of these elements.
    Array(Box<DataType>),
}

impl DataType {
    /// Whether its values have a bounded size: all but bytes, structs and arrays.
    pub(crate) fn is_number(&self) -> bool {
        !matches!(self, Self::Bytes | Self::Struct(_) | Self::Array(_))
    }

    /// Whether a value lies after the slots, and not in its own.
    #[inline(always)]
    pub(crate) fn is_variable(&self) -> bool {
        matches!(self, Self::LargeDecimal | Self::Bytes | Self::Struct(_) | Self::Array(_))
    }

    /// The high bits of a row's slot that an integer of this type leaves unused. `None` for any other type.
    pub(crate) fn unused_bits(&self) -> Option<u32> {
        let is_integer = matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long);
        is_integer.then(|| 64 - 8 * self.element_size() as u32)
    }

    /// The size of the slot that an array gives a value of this type.
    pub(crate) fn element_size(&self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Short => 2,
            Self::Int | Self::Float => 4,
            _ => 8,
        }
    }
}

/// One value of a row, in the forms that Spark hashes and compares.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a, B> {
    Null,
    /// Bytes and shorts are widened to this.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// One to 16 bytes of a big-endian two's-complement number.
    LargeDecimal(B),
    Bytes(B),
    Struct(Row<B>, &'a [DataType]),
    Array(Row<B>, &'a DataType),
}

/// A row or an array whose null bits and slots are known to lie inside its bytes.
#[derive(Clone, Copy)]
pub(crate) struct Row<B> {
    bytes: B,
    len: usize,
    null_bits_at: usize,
    slots_at: usize,
    slot_size: usize,
}

impl<B: Bytes> Row<B> {
    #[inline(always)]
    pub(crate) fn new(bytes: B, fields: usize) -> Result<Self> {
        Self::laid_out(bytes, fields, 0, 8)
    }

    fn array(bytes: B, element: &DataType) -> Result<Self> {
        let count = u64::from_le_bytes(bytes.slice(0..8).ok_or_else(malformed)?.array(0));
        let count = u32::try_from(count).map_err(|_| malformed())?;
        Self::laid_out(bytes, count as usize, 8, element.element_size())
    }

    #[inline(always)]
    fn laid_out(bytes: B, len: usize, null_bits_at: usize, slot_size: usize) -> Result<Self> {
        let slots_at = null_bits_at + len.div_ceil(64) * 8;
        if bytes.len() < slots_at + len * slot_size {
            return Err(malformed());
        }
        Ok(Self { bytes, len, null_bits_at, slots_at, slot_size })
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> B {
        self.bytes
    }

    /// The number of fields or elements.
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn is_null(self, index: usize) -> bool {
        debug_assert!(index < self.len);
        self.bytes.array::<1>(self.null_bits_at + index / 8)[0] >> (index % 8) & 1 == 1
    }

    /// The first `N` bytes of a slot.
    #[inline(always)]
    pub(crate) fn slot<const N: usize>(self, index: usize) -> [u8; N] {
        self.bytes.array(self.slots_at + index * self.slot_size)
    }

    /// The first `len` bytes of a slot, where they lie.
    #[inline(always)]
    pub(crate) fn slot_bytes(self, index: usize, len: usize) -> Result<B> {
        let start = self.slots_at + index * self.slot_size;
        self.bytes.slice(start..start + len).ok_or_else(malformed)
    }

    /// The bytes of a variable-length value that is not null.
    #[inline(always)]
    pub(crate) fn variable(self, index: usize) -> Result<B> {
        let slot = u64::from_le_bytes(self.slot(index));
        let (offset, len) = ((slot >> 32) as usize, slot as u32 as usize);
        self.bytes.slice(offset..offset + len).ok_or_else(malformed)
    }

    #[inline(always)]
    pub(crate) fn value(self, index: usize, data_type: &DataType) -> Result<Value<'_, B>> {
        if self.is_null(index) {
            return Ok(Value::Null);
        }
        Ok(match data_type {
            DataType::Null => Value::Null,
            DataType::Byte => Value::Int(i8::from_le_bytes(self.slot(index)).into()),
            DataType::Short => Value::Int(i16::from_le_bytes(self.slot(index)).into()),
            DataType::Int => Value::Int(i32::from_le_bytes(self.slot(index))),
            DataType::Long => Value::Long(i64::from_le_bytes(self.slot(index))),
            DataType::Float => Value::Float(f32::from_le_bytes(self.slot(index))),
            DataType::Double => Value::Double(f64::from_le_bytes(self.slot(index))),
            DataType::LargeDecimal => match self.variable(index)? {
                bytes if (1..=16).contains(&bytes.len()) => Value::LargeDecimal(bytes),
                _ => return Err(malformed()),
            },
            DataType::Bytes => Value::Bytes(self.variable(index)?),
            DataType::Struct(fields) => Value::Struct(Row::new(self.variable(index)?, fields.len())?, fields),
            DataType::Array(element) => Value::Array(Row::array(self.variable(index)?, element)?, element),
        })
    }
}

/// The number in the bytes of a [`Value::LargeDecimal`].
#[inline]
pub(crate) fn unscaled(bytes: impl Bytes) -> i128 {
    let mut number = if bytes.len() > 0 { i128::from(i8::from_le_bytes(bytes.array(0)) >> 7) } else { 0 };
    bytes.for_each_piece(|piece| {
        number = piece.iter().fold(number, |number, &byte| number << 8 | i128::from(byte))
    });
    number
}

#[cold]
pub(crate) fn malformed() -> Error {
    Error::InvalidArgument(
        "a row is not an UnsafeRow of the given schema; check the fields and their types".into(),
    )
}
