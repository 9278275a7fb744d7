//! A cell: one value of any type and size, as a tag and then its bytes or their place in a blob store.

use std::cmp::Ordering;
use std::ops::Range;

use crate::error::Result;
use crate::memory::copy_short;
use crate::sql::key::LongKeys;
use crate::sql::row::{Bytes, DataType, MAX_SMALL_ROW, Row, malformed};
use crate::store::{BlobReader, ReadAt, compare};

const NULL: u8 = 0;
const INLINE: u8 = 1;
const STORED: u8 = 2;

/// A longer value goes to the blob store, which keeps a group's record short. For a set's element the limit is `MAX_SMALL_ROW`.
pub(super) const MAX_INLINE: usize = 4 << 10;

/// How a row or an array holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Null,
    /// The value is the first so many bytes of a row's slot. An array's slots have exactly that size.
    Slot(usize),
    LargeDecimal,
    Variable,
}

impl Layout {
    pub(super) fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Null,
            DataType::LargeDecimal => Self::LargeDecimal,
            other if other.is_variable() => Self::Variable,
            other => Self::Slot(other.element_size()),
        }
    }

    /// The bytes of a row's field, or of an array's element, unless it is null.
    #[inline(always)]
    pub(super) fn read<B: Bytes>(self, row: Row<B>, index: usize) -> Result<Option<B>> {
        match self {
            _ if row.is_null(index) => Ok(None),
            Self::Null => Ok(None),
            Self::Slot(size) => row.slot_bytes(index, size).map(Some),
            Self::Variable => row.variable(index).map(Some),
            Self::LargeDecimal => match row.variable(index)? {
                value if value.len() > 16 => Err(malformed()),
                value => Ok(Some(value)),
            },
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    /// The value's bytes. A fixed-width value has as many as it takes in an array.
    Inline(&'a [u8]),
    /// The start and the end of the value's range in the blob store.
    Stored(&'a [u8; 16]),
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub(super) fn read(cell: &'a [u8]) -> Self {
        match cell[0] {
            INLINE => Self::Inline(&cell[1..]),
            STORED => Self::Stored(cell[1..].try_into().expect("a range has 16 bytes")),
            _ => Self::Null,
        }
    }

    /// The cell of a value that is not long.
    #[inline(always)]
    pub(super) fn of(value: Option<&'a [u8]>) -> Self {
        value.map_or(Self::Null, Self::Inline)
    }

    /// Its tag, and what follows that.
    #[inline(always)]
    pub(super) fn parts(self) -> (u8, &'a [u8]) {
        match self {
            Self::Null => (NULL, &[]),
            Self::Inline(value) => (INLINE, value),
            Self::Stored(range) => (STORED, range),
        }
    }

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        1 + self.parts().1.len()
    }

    /// Writes it at the start of `room`, and returns the rest.
    #[inline(always)]
    pub(super) fn write(self, room: &mut [u8]) -> &mut [u8] {
        let ((tag, bytes), (cell, rest)) = (self.parts(), room.split_at_mut(self.len()));
        cell[0] = tag;
        copy_short(&mut cell[1..], bytes);
        rest
    }

    /// Compares two values that are not null, as bytes.
    #[inline]
    pub(super) fn compare(&self, other: &Self, blobs: &BlobReader) -> Result<Ordering> {
        match (self, other) {
            (Self::Inline(a), Self::Inline(b)) => Ok(a.cmp(b)),
            _ => self.lend(blobs, |a| other.lend(blobs, |b| compare(a, b))),
        }
    }

    /// Lends the value's bytes, of which a null has none.
    pub(super) fn lend<T>(&self, blobs: &BlobReader, work: impl FnOnce(&dyn ReadAt) -> T) -> T {
        match self {
            Self::Null => work(&&[][..]),
            Self::Inline(bytes) => work(bytes),
            Self::Stored(range) => work(&blobs.blob(stored_range(range))),
        }
    }
}

/// Where a value goes if it is too long for its cell.
pub(super) enum LongValues<'a> {
    Appended(&'a mut LongKeys),
    /// It is stored once however often it comes, so that equal values have equal cells.
    Shared(&'a mut LongKeys),
}

/// Appends the cell of a value of any size.
pub(super) fn push_cell(
    value: Option<impl Bytes>,
    long_values: LongValues<'_>,
    out: &mut Vec<u8>,
) -> Result<()> {
    match (value, long_values) {
        (None, _) => out.push(NULL),
        (Some(value), LongValues::Appended(store)) if value.len() > MAX_INLINE => {
            push_stored(store.append(&[value])?, out)
        }
        (Some(value), LongValues::Shared(store)) if value.len() > MAX_SMALL_ROW => {
            store.position_of(&[value]).map(|start| push_stored(start..start + value.len(), out))?
        }
        (Some(value), _) => {
            out.push(INLINE);
            value.for_each_piece(|piece| out.extend_from_slice(piece));
        }
    }
    Ok(())
}

/// Starts a cell whose bytes the caller appends.
pub(super) fn begin_inline(out: &mut Vec<u8>) {
    out.push(INLINE);
}

pub(super) fn push_stored(range: Range<usize>, out: &mut Vec<u8>) {
    out.push(STORED);
    out.extend_from_slice(bytemuck::bytes_of(&[range.start as u64, range.end as u64]));
}

pub(super) fn stored_range(bytes: &[u8; 16]) -> Range<usize> {
    let [start, end]: [u64; 2] = bytemuck::cast(*bytes);
    start as usize..end as usize
}
