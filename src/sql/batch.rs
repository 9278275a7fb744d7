//! A batch: whole rows, each after its 4-byte big-endian length, as Spark SQL frames them in a shuffle.

use crate::error::{Error, Result};

/// The size of the length before each row.
pub(crate) const PREFIX: usize = 4;

/// Takes the first row off `batch`, and returns it with its length still in front.
#[inline(always)]
pub(crate) fn take_row<'a>(batch: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len = u32::from_be_bytes(*batch.first_chunk().ok_or_else(cut_short)?) as usize;
    batch.split_off(..PREFIX + len).ok_or_else(cut_short)
}

#[cold]
fn cut_short() -> Error {
    Error::InvalidArgument("a batch ends inside a row; pass whole rows, each after its length".into())
}

#[cold]
pub(crate) fn too_small(needed: usize) -> Error {
    Error::InvalidArgument(format!("the next row takes {needed} bytes; pass a batch that holds it"))
}
