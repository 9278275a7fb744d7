//! One running value of a group: how it is read from a row, merged, and written to a row.
//!
//! In a group's state an accumulator takes a status byte and then its value, in 8 little-endian bytes, or 16
//! for a large decimal. A float is held as its bits.

use std::cmp::Ordering;

use crate::error::Result;
use crate::sql::row::{Bytes, DataType, Row, RowWriter, malformed, unscaled};

#[derive(Clone, Copy, Debug)]
pub(super) struct Accumulator {
    pub(super) source: Source,
    pub(super) merge: Merge,
    pub(super) buffer: Buffer,
    pub(super) held_as: Number,
}

/// The layouts that an accumulator can read and hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    LargeDecimal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Status {
    /// No row has added anything. The value is 0.
    Empty,
    Value,
    /// A total that has overflowed, or a first or last value that is null.
    Null,
}

/// What one row adds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The number 1, to count rows.
    EveryRow,
    /// The number 1, or 0 if the column is null.
    NotNull {
        column: usize,
    },
    Value {
        column: usize,
        number: Number,
        if_null: Status,
    },
    /// A value, unless the boolean in the next column equals `empty_when`.
    Flagged {
        column: usize,
        number: Number,
        empty_when: bool,
    },
}

/// How two accumulators that are not empty become one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Merge {
    AddWrapping,
    /// Outside these bounds the total becomes null, or the work fails.
    AddWithin {
        min: i128,
        max: i128,
        fails: bool,
    },
    AddDoubles,
    MultiplyDoubles,
    And,
    Or,
    Xor,
    Least,
    Greatest,
    Earlier,
    Later,
}

/// The fields that Spark gives an accumulator in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Buffer {
    NullIfEmpty,
    ZeroIfEmpty,
    /// The value or 0, and then whether it is empty.
    WithIsEmpty,
    /// The value or null, and then whether it is not empty.
    WithValueSet,
}

/// The two sides of an addition that overflowed.
pub(super) struct Operands(pub(super) i64, pub(super) i64);

impl Accumulator {
    pub(super) const MAX_SIZE: usize = 17;

    /// The bytes that it takes in a state.
    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        if self.held_as == Number::LargeDecimal { Self::MAX_SIZE } else { 9 }
    }

    /// The fields that it takes in an output row.
    pub(super) fn fields(&self) -> usize {
        if matches!(self.buffer, Buffer::WithIsEmpty | Buffer::WithValueSet) { 2 } else { 1 }
    }

    /// Whether merging parts of a group gives what adding its rows one by one gives. Rounding and an overflow on the
    /// way both depend on the running total.
    pub(super) fn is_associative(&self) -> bool {
        !matches!(self.merge, Merge::AddDoubles | Merge::MultiplyDoubles | Merge::AddWithin { .. })
    }

    /// Starts `state` with what `row` alone adds.
    #[inline(always)]
    pub(super) fn start(&self, state: &mut [u8], row: Row<impl Bytes>) -> Result<()> {
        let (status, value) = match self.source {
            Source::EveryRow => (Status::Value, 1),
            Source::NotNull { column } => (Status::Value, (!row.is_null(column)).into()),
            Source::Value { column, if_null, .. } if row.is_null(column) => (if_null, 0),
            Source::Flagged { column, empty_when, .. } if (row.slot(column + 1) != [0]) == empty_when => {
                (Status::Empty, 0)
            }
            Source::Flagged { column, .. } if row.is_null(column) => (Status::Null, 0),
            Source::Value { column, number, .. } | Source::Flagged { column, number, .. } => {
                let value = number.read(row, column)?;
                // Spark adds the first value to 0.0, which turns -0.0 into 0.0.
                let as_total = || bits(number.to_double(value) + 0.0);
                (Status::Value, if matches!(self.merge, Merge::AddDoubles) { as_total() } else { value })
            }
        };
        self.store(state, status, value);
        Ok(())
    }

    /// Merges the accumulator that `later` starts with into the one that `state` starts with.
    #[inline(always)]
    pub(super) fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<(), Operands> {
        let ((status, value), (later_status, later_value)) = (self.load(state), self.load(later));
        let both_values = status == Status::Value && later_status == Status::Value;
        let merged = match self.merge {
            _ if later_status == Status::Empty => return Ok(()),
            _ if status == Status::Empty => (later_status, later_value),
            Merge::Earlier => return Ok(()),
            Merge::Later => (later_status, later_value),
            _ if !both_values => (Status::Null, 0),
            Merge::AddWrapping => (status, value.wrapping_add(later_value)),
            Merge::And => (status, value & later_value),
            Merge::Or => (status, value | later_value),
            Merge::Xor => (status, value ^ later_value),
            Merge::AddDoubles => (status, bits(double(value) + double(later_value))),
            Merge::MultiplyDoubles => (status, bits(double(value) * double(later_value))),
            Merge::AddWithin { min, max, fails } => match value.checked_add(later_value) {
                Some(total) if (min..=max).contains(&total) => (status, total),
                _ if fails => return Err(Operands(value as i64, later_value as i64)),
                _ => (Status::Null, 0),
            },
            Merge::Least if self.held_as.compare(later_value, value).is_lt() => (status, later_value),
            Merge::Greatest if self.held_as.compare(later_value, value).is_gt() => (status, later_value),
            Merge::Least | Merge::Greatest => return Ok(()),
        };
        self.store(state, merged.0, merged.1);
        Ok(())
    }

    /// Whether no row has added to the accumulator that `state` starts with.
    pub(super) fn is_empty(state: &[u8]) -> bool {
        state[0] == Status::Empty as u8
    }

    /// Whether the value in `state` is strictly less than that in `other`, or for a greatest value strictly greater.
    pub(super) fn beats(&self, state: &[u8], other: &[u8]) -> bool {
        let order = self.held_as.compare(self.load(state).1, self.load(other).1);
        !Self::is_empty(state)
            && if matches!(self.merge, Merge::Least) { order.is_lt() } else { order.is_gt() }
    }

    /// Appends the buffer of the accumulator that `state` starts with.
    #[inline(always)]
    pub(super) fn write(&self, state: &[u8], out: &mut RowWriter<'_>) {
        let (status, value) = self.load(state);
        let is_null = match self.buffer {
            Buffer::NullIfEmpty | Buffer::WithValueSet => status != Status::Value,
            Buffer::ZeroIfEmpty | Buffer::WithIsEmpty => status == Status::Null,
        };
        match self.held_as {
            Number::LargeDecimal => out.large_decimal((!is_null).then_some(value)),
            _ if is_null => out.null(),
            Number::Byte => out.slot((value as u8).into()),
            Number::Short => out.slot((value as u16).into()),
            Number::Int | Number::Float => out.slot((value as u32).into()),
            Number::Long | Number::Double => out.slot(value as u64),
        }
        match self.buffer {
            Buffer::WithIsEmpty => out.slot((status == Status::Empty).into()),
            Buffer::WithValueSet => out.slot((status != Status::Empty).into()),
            Buffer::NullIfEmpty | Buffer::ZeroIfEmpty => {}
        }
    }

    #[inline(always)]
    fn load(&self, state: &[u8]) -> (Status, i128) {
        let status = match state[0] {
            0 => Status::Empty,
            1 => Status::Value,
            _ => Status::Null,
        };
        let value = match self.held_as {
            Number::LargeDecimal => i128::from_le_bytes(state[1..17].try_into().expect("there are 16 bytes")),
            _ => i64::from_le_bytes(state[1..9].try_into().expect("there are 8 bytes")).into(),
        };
        (status, value)
    }

    #[inline(always)]
    fn store(&self, state: &mut [u8], status: Status, value: i128) {
        match self.held_as {
            Number::LargeDecimal => state[1..17].copy_from_slice(&value.to_le_bytes()),
            _ => state[1..9].copy_from_slice(&(value as i64).to_le_bytes()),
        }
        state[0] = status as u8;
    }
}

impl Number {
    pub(super) fn of(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            // A column of the null type is never read, so any layout will do.
            DataType::Byte | DataType::Null => Self::Byte,
            DataType::Short => Self::Short,
            DataType::Int => Self::Int,
            DataType::Long => Self::Long,
            DataType::Float => Self::Float,
            DataType::Double => Self::Double,
            DataType::LargeDecimal => Self::LargeDecimal,
            _ => return None,
        })
    }

    #[inline(always)]
    fn read(self, row: Row<impl Bytes>, column: usize) -> Result<i128> {
        Ok(match self {
            Self::Byte => i8::from_le_bytes(row.slot(column)).into(),
            Self::Short => i16::from_le_bytes(row.slot(column)).into(),
            Self::Int | Self::Float => i32::from_le_bytes(row.slot(column)).into(),
            Self::Long | Self::Double => i64::from_le_bytes(row.slot(column)).into(),
            Self::LargeDecimal => match row.variable(column)? {
                bytes if bytes.len() <= 16 => unscaled(bytes),
                _ => return Err(malformed()),
            },
        })
    }

    #[inline(always)]
    fn to_double(self, value: i128) -> f64 {
        match self {
            Self::Float => f32::from_bits(value as u32).into(),
            Self::Double => double(value),
            _ => value as i64 as f64,
        }
    }

    /// Compares two values that are the first bytes of slots.
    #[inline(always)]
    pub(super) fn compare_slots(self, a: &[u8], b: &[u8]) -> Ordering {
        let signed = |bytes: &[u8]| {
            let unused = 64 - 8 * bytes.len() as u32;
            i128::from((slot_word(bytes) as i64) << unused >> unused)
        };
        self.compare(signed(a), signed(b))
    }

    /// SQL's order, in which all NaNs are equal and above every number.
    #[inline(always)]
    fn compare(self, a: i128, b: i128) -> Ordering {
        if !matches!(self, Self::Float | Self::Double) {
            return a.cmp(&b);
        }
        let (a, b) = (self.to_double(a), self.to_double(b));
        a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
    }
}

/// The slot that starts with these 1, 2, 4 or 8 bytes.
#[inline(always)]
pub(super) fn slot_word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline(always)]
fn double(bits: i128) -> f64 {
    f64::from_bits(bits as u64)
}

#[inline(always)]
fn bits(double: f64) -> i128 {
    double.to_bits().into()
}
