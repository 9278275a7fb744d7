//! One value of a row of any size, which outlasts that row's place in a batch or a chunk.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::sql::row::{DataType, MAX_SMALL_ROW, malformed, unscaled};
use crate::store::{Blob, ReadAt};

/// A row without its length. Its null bits and slots are known to be there.
pub(super) enum HeldRow<'a> {
    Small(&'a [u8]),
    Large(Blob),
}

/// Every payload is one word, so a cell moves in two registers. With wider ones, copying cells was most of the work.
#[derive(Clone)]
pub(super) enum Cell {
    Null,
    /// An integer of any width, or an unscaled decimal that fits.
    Integer(i64),
    /// The bits of an `f32`.
    Float(u64),
    /// The bits of an `f64`.
    Double(u64),
    Wide(Arc<Wide>),
}

/// A value of more than a word.
pub(super) enum Wide {
    /// An unscaled decimal that does not fit [`Cell::Integer`].
    Decimal(i128),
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
    /// See [`DataType::unused_bits`].
    unused_bits: Option<u32>,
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
        Ok(Self {
            index,
            slot_at: (schema.len().div_ceil(64) + index) * 8,
            unused_bits: data_type.unused_bits(),
            data_type,
        })
    }

    /// The most memory that one of its cells holds beyond its own size.
    pub(super) fn cost(&self) -> usize {
        match self.data_type {
            DataType::LargeDecimal => Wide::COST,
            _ if self.data_type.is_number() => 0,
            _ => Wide::COST + MAX_SMALL_ROW,
        }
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
        Ok(match (self.unused_bits, &self.data_type) {
            (Some(unused), _) => Cell::Integer((slot << unused) as i64 >> unused),
            (None, DataType::Null) => Cell::Null,
            (None, DataType::Float) => Cell::Float((slot as u32).into()),
            (None, DataType::Double) => Cell::Double(slot),
            _ => self.read_variable(row, slot)?,
        })
    }

    fn read_variable(&self, row: &HeldRow<'_>, slot: u64) -> Result<Cell> {
        let (start, len) = ((slot >> 32) as usize, slot as u32 as usize);
        let is_decimal = self.data_type == DataType::LargeDecimal;
        if start + len > row.len() || is_decimal && len > 16 {
            return Err(malformed());
        }
        Ok(match row {
            HeldRow::Small(bytes) if is_decimal => Cell::decimal(unscaled(&bytes[start..][..len])),
            HeldRow::Small(bytes) => Wide::Bytes(bytes[start..][..len].into()).into(),
            HeldRow::Large(blob) if is_decimal => {
                let digits = &mut [0; 16][..len];
                blob.read_at(digits, start)?;
                Cell::decimal(unscaled(&*digits))
            }
            HeldRow::Large(blob) => Wide::Stored(blob.part(start..start + len)).into(),
        })
    }
}

impl Cell {
    #[inline(always)]
    pub(super) fn decimal(unscaled: i128) -> Self {
        i64::try_from(unscaled).map_or_else(|_| Wide::Decimal(unscaled).into(), Self::Integer)
    }

    #[inline(always)]
    pub(super) fn double(value: f64) -> Self {
        Self::Double(value.to_bits())
    }

    #[inline(always)]
    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The value of an integer, or of a decimal without its scale.
    #[inline(always)]
    pub(super) fn as_integer(&self) -> Option<i128> {
        match (self, self.as_wide()) {
            (Self::Integer(integer), _) => Some((*integer).into()),
            (_, Some(Wide::Decimal(unscaled))) => Some(*unscaled),
            _ => None,
        }
    }

    /// The value of a float or a double.
    #[inline(always)]
    pub(super) fn as_double(&self) -> Option<f64> {
        match *self {
            Self::Float(bits) => Some(f32::from_bits(bits as u32).into()),
            Self::Double(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn as_wide(&self) -> Option<&Wide> {
        if let Self::Wide(wide) = self { Some(wide) } else { None }
    }

    /// The length of a variable-length value, and 0 for any other.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        match self.as_wide() {
            Some(Wide::Bytes(bytes)) => bytes.len(),
            Some(Wide::Stored(blob)) => blob.size(),
            _ => 0,
        }
    }

    /// SQL's order of two values of one kind, neither of them null. All NaNs are equal, and above every number.
    #[inline(always)]
    pub(super) fn compare(&self, other: &Self) -> Result<Ordering> {
        if let (Self::Integer(a), Self::Integer(b)) = (self, other) {
            Ok(a.cmp(b))
        } else if let Some((a, b)) = self.as_double().zip(other.as_double()) {
            Ok(a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())))
        } else {
            self.compare_wide(other)
        }
    }

    fn compare_wide(&self, other: &Self) -> Result<Ordering> {
        match (self.as_wide(), other.as_wide()) {
            (Some(Wide::Bytes(a)), Some(Wide::Bytes(b))) => Ok(a.cmp(b)),
            (Some(Wide::Stored(a)), Some(Wide::Stored(b))) => a.compare(b),
            (Some(Wide::Stored(a)), Some(Wide::Bytes(b))) => compare_stored(a, b),
            (Some(Wide::Bytes(a)), Some(Wide::Stored(b))) => compare_stored(b, a).map(Ordering::reverse),
            _ => self.as_integer().zip(other.as_integer()).map(|(a, b)| a.cmp(&b)).ok_or_else(malformed),
        }
    }
}

impl Wide {
    /// The memory of a `Wide` with the reference counts of its `Arc`, without its variable-length bytes.
    pub(super) const COST: usize = size_of::<Self>() + 2 * size_of::<usize>();
}

impl From<Wide> for Cell {
    fn from(wide: Wide) -> Self {
        Self::Wide(Arc::new(wide))
    }
}

fn compare_stored(stored: &Blob, bytes: &[u8]) -> Result<Ordering> {
    let mut start = vec![0; stored.size().min(bytes.len() + 1)];
    stored.read_at(&mut start, 0).map(|()| start.as_slice().cmp(bytes))
}
