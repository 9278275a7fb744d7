//! One value of a row of any size, which outlasts that row's place in a batch or a chunk.

use std::cmp::Ordering;

use crate::error::{Error, Result};
use crate::sql::row::{DataType, MAX_SMALL_ROW, malformed, unscaled};
use crate::store::{Blob, ReadAt};

/// A row without its length. Its null bits and slots are known to be there.
pub(super) enum HeldRow<'a> {
    Small(&'a [u8]),
    Large(Blob),
}

#[derive(Clone)]
pub(super) enum Cell {
    Null,
    /// An integer of any width, or an unscaled decimal.
    Integer(i128),
    Float(f32),
    Double(f64),
    /// A variable-length value of a small row.
    Bytes(Vec<u8>),
    /// A variable-length value of a large row.
    Stored(Blob),
}

/// Where a column lies in every row.
#[derive(Clone)]
pub(super) struct Column {
    index: usize,
    slot_at: usize,
    pub(super) data_type: DataType,
}

impl HeldRow<'_> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Small(bytes) => bytes.len(),
            Self::Large(blob) => blob.size(),
        }
    }

    #[inline(always)]
    fn array<const N: usize>(&self, at: usize) -> Result<[u8; N]> {
        let mut array = [0; N];
        match self {
            Self::Small(bytes) => array.copy_from_slice(&bytes[at..at + N]),
            Self::Large(blob) => blob.read_at(&mut array, at)?,
        }
        Ok(array)
    }
}

impl Column {
    pub(super) fn of(schema: &[DataType], index: usize) -> Result<Self> {
        let missing =
            || Error::InvalidArgument(format!("a row of {} fields has no field {index}", schema.len()));
        let data_type = schema.get(index).ok_or_else(missing)?.clone();
        Ok(Self { index, slot_at: (schema.len().div_ceil(64) + index) * 8, data_type })
    }

    /// The most memory that one of its cells holds beyond its own size.
    pub(super) fn cost(&self) -> usize {
        if self.data_type.is_number() { 0 } else { MAX_SMALL_ROW }
    }

    #[inline(always)]
    pub(super) fn is_null(&self, row: &HeldRow<'_>) -> Result<bool> {
        Ok(row.array::<1>(self.index / 8)?[0] >> (self.index % 8) & 1 == 1)
    }

    #[inline(always)]
    pub(super) fn read(&self, row: &HeldRow<'_>) -> Result<Cell> {
        if self.is_null(row)? {
            return Ok(Cell::Null);
        }
        let slot = u64::from_le_bytes(row.array(self.slot_at)?);
        Ok(match self.data_type {
            DataType::Null => Cell::Null,
            DataType::Byte => Cell::Integer((slot as i8).into()),
            DataType::Short => Cell::Integer((slot as i16).into()),
            DataType::Int => Cell::Integer((slot as i32).into()),
            DataType::Long => Cell::Integer((slot as i64).into()),
            DataType::Float => Cell::Float(f32::from_bits(slot as u32)),
            DataType::Double => Cell::Double(f64::from_bits(slot)),
            _ => return self.read_variable(row, slot),
        })
    }

    fn read_variable(&self, row: &HeldRow<'_>, slot: u64) -> Result<Cell> {
        let (start, len) = ((slot >> 32) as usize, slot as u32 as usize);
        let is_decimal = self.data_type == DataType::LargeDecimal;
        if start + len > row.len() || is_decimal && len > 16 {
            return Err(malformed());
        }
        Ok(match row {
            HeldRow::Small(bytes) if is_decimal => Cell::Integer(unscaled(&bytes[start..][..len])),
            HeldRow::Small(bytes) => Cell::Bytes(bytes[start..][..len].into()),
            HeldRow::Large(blob) if is_decimal => {
                let digits = &mut [0; 16][..len];
                blob.read_at(digits, start)?;
                Cell::Integer(unscaled(&*digits))
            }
            HeldRow::Large(blob) => Cell::Stored(blob.part(start..start + len)),
        })
    }
}

impl Cell {
    #[inline(always)]
    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The length of a variable-length value, and 0 for any other.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Stored(blob) => blob.size(),
            _ => 0,
        }
    }

    /// SQL's order of two values of one kind, neither of them null. All NaNs are equal, and above every number.
    #[inline(always)]
    pub(super) fn compare(&self, other: &Self) -> Result<Ordering> {
        let doubles = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
        Ok(match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => doubles((*a).into(), (*b).into()),
            (Self::Double(a), Self::Double(b)) => doubles(*a, *b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Stored(a), Self::Stored(b)) => a.compare(b)?,
            (Self::Stored(a), Self::Bytes(b)) => compare_stored(a, b)?,
            (Self::Bytes(a), Self::Stored(b)) => compare_stored(b, a)?.reverse(),
            _ => return Err(malformed()),
        })
    }
}

fn compare_stored(stored: &Blob, bytes: &[u8]) -> Result<Ordering> {
    let mut start = vec![0; stored.size().min(bytes.len() + 1)];
    stored.read_at(&mut start, 0).map(|()| start.as_slice().cmp(bytes))
}
