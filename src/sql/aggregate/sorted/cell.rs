//! A cell: one value of any type and size, as a tag and then its bytes or their place in a blob store.

use std::cmp::Ordering;
use std::ops::Range;

use crate::error::Result;
use crate::sql::key::LongKeys;
use crate::sql::row::{Bytes, DataType, MAX_SMALL_ROW, Row, malformed};
use crate::store::{BlobReader, ReadAt, compare};

const NULL: u8 = 0;
const INLINE: u8 = 1;
const STORED: u8 = 2;

/// A longer value is stored, which keeps a group's record short.
pub(super) const MAX_INLINE: usize = 4 << 10;

#[derive(Clone)]
pub(super) enum Cell<'a> {
    Null,
    /// A value that lies in its slot has the width of an array's element.
    Inline(&'a [u8]),
    Stored(Range<usize>),
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub(super) fn read(cell: &'a [u8]) -> Self {
        match cell[0] {
            INLINE => Self::Inline(&cell[1..]),
            STORED => {
                let [start, end]: [usize; 2] = bytemuck::pod_read_unaligned(&cell[1..]);
                Self::Stored(start..end)
            }
            _ => Self::Null,
        }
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
            Self::Stored(range) => work(&blobs.blob(range.clone())),
        }
    }
}

/// Where a value goes if it is too long for its cell.
pub(super) enum LongValues<'a> {
    Appended(&'a mut LongKeys),
    /// It is stored once however often it comes, so that equal values have equal cells.
    Shared(&'a mut LongKeys),
}

/// Appends the cell of a row's field, or of an array's element.
#[inline(always)]
pub(super) fn push_cell<B: Bytes>(
    row: Row<B>,
    index: usize,
    data_type: &DataType,
    long_values: LongValues<'_>,
    out: &mut Vec<u8>,
) -> Result<()> {
    if row.is_null(index) || *data_type == DataType::Null {
        out.push(NULL);
    } else if data_type.is_variable() {
        match (row.variable(index)?, long_values) {
            (value, _) if *data_type == DataType::LargeDecimal && value.len() > 16 => return Err(malformed()),
            (value, LongValues::Appended(store)) if value.len() > MAX_INLINE => {
                push_stored(store.append(&[value])?, out)
            }
            (value, LongValues::Shared(store)) if value.len() > MAX_SMALL_ROW => {
                store.position_of(&[value]).map(|start| push_stored(start..start + value.len(), out))?
            }
            (value, _) => {
                out.push(INLINE);
                value.for_each_piece(|piece| out.extend_from_slice(piece));
            }
        }
    } else {
        out.push(INLINE);
        match data_type.element_size() {
            1 => out.extend(row.slot::<1>(index)),
            2 => out.extend(row.slot::<2>(index)),
            4 => out.extend(row.slot::<4>(index)),
            _ => out.extend(row.slot::<8>(index)),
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
    out.extend_from_slice(bytemuck::bytes_of(&[range.start, range.end]));
}
