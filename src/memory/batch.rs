//! Taking a caller's batch a slice at a time.

use crate::error::Result;
use crate::hardware::prefetch;

/// How many items go in under one hold of a consumer's lock. Buffers prefetch within a slice.
const SLICE: usize = 256;
/// How many bytes past an item the caller's memory is prefetched.
const LOOKAHEAD: usize = 2048;

/// Passes `items` to `take` in slices. `bytes` says where in the caller's memory an item lies.
#[inline]
pub(crate) fn for_each_slice<T: Copy + Default>(
    mut items: impl Iterator<Item = T>,
    bytes: impl Fn(&T) -> &[u8],
    mut take: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    let mut slice = [T::default(); SLICE];
    loop {
        let mut len = 0;
        for (slot, item) in slice.iter_mut().zip(&mut items) {
            // Most callers walk a buffer of length-prefixed records, where each cache miss delays finding the next record.
            prefetch(bytes(&item), LOOKAHEAD);
            *slot = item;
            len += 1;
        }
        take(&slice[..len])?;
        if len < SLICE {
            return Ok(());
        }
    }
}
