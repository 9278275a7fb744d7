//! Writing strings and binary values into rows, with no branch on the length of a short one.

use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, GenericByteArray, GenericByteViewArray, OffsetSizeTrait};
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer, ScalarBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};

use super::columns::{Values, point_at};

/// A short value is copied as this many bytes at most, so the rows need as much slack after them.
pub(super) const MAX_STEP: usize = 64;

pub(super) fn with_offsets<T: ByteArrayType>(array: &GenericByteArray<T>) -> Box<dyn Values> {
    let offsets = array.value_offsets();
    let total = (offsets[array.len()] - offsets[0]).as_usize();
    boxed(Offsets { offsets: array.offsets().clone(), bytes: array.values().clone() }, total, array.len())
}

pub(super) fn with_views<T: ByteViewType + ?Sized>(array: &GenericByteViewArray<T>) -> Box<dyn Values> {
    // The mean length comes from a sample, or all of a dictionary's values would be read for each batch that shares them.
    let count = array.len().min(super::WINDOW);
    let total = array.lengths().take(count).map(|len| len as usize).sum();
    boxed(Views { views: array.views().clone(), buffers: array.data_buffers().to_vec() }, total, count)
}

/// Chooses the size of the fixed copy: at least twice the mean length, up to `MAX_STEP`, which covers most values.
fn boxed(source: impl Source + 'static, total: usize, count: usize) -> Box<dyn Values> {
    match total / count.max(1) {
        0..8 => Box::new(Strings::<_, 16>(source)),
        8..16 => Box::new(Strings::<_, 32>(source)),
        _ => Box::new(Strings::<_, MAX_STEP>(source)),
    }
}

trait Source {
    fn len(&self, index: usize) -> usize;

    /// A value's bytes, and all that follow them in their buffer.
    fn bytes_from(&self, index: usize) -> &[u8];
}

struct Offsets<O: OffsetSizeTrait> {
    offsets: OffsetBuffer<O>,
    bytes: Buffer,
}

impl<O: OffsetSizeTrait> Source for Offsets<O> {
    #[inline(always)]
    fn len(&self, index: usize) -> usize {
        (self.offsets[index + 1] - self.offsets[index]).as_usize()
    }

    #[inline(always)]
    fn bytes_from(&self, index: usize) -> &[u8] {
        &self.bytes[self.offsets[index].as_usize()..]
    }
}

struct Views {
    views: ScalarBuffer<u128>,
    buffers: Vec<Buffer>,
}

impl Source for Views {
    #[inline(always)]
    fn len(&self, index: usize) -> usize {
        self.views[index] as u32 as usize
    }

    #[inline(always)]
    fn bytes_from(&self, index: usize) -> &[u8] {
        let view = ByteView::from(self.views[index]);
        if view.length <= MAX_INLINE_VIEW_LEN {
            &self.views.inner()[index * size_of::<u128>() + size_of::<u32>()..]
        } else {
            &self.buffers[view.buffer_index as usize][view.offset as usize..]
        }
    }
}

struct Strings<S, const STEP: usize>(S);

impl<S: Source, const STEP: usize> Values for Strings<S, STEP> {
    #[inline(always)]
    fn space(&self, index: usize) -> usize {
        self.0.len(index).next_multiple_of(8)
    }

    #[inline(always)]
    fn write(&self, index: usize, out: &mut [u8], start: usize, end: &mut usize) -> Option<u64> {
        let (len, bytes) = (self.0.len(index), self.0.bytes_from(index));
        match bytes.first_chunk::<STEP>() {
            Some(step) if len <= STEP => merge_prefix(&mut out[*end..*end + STEP], step, len),
            _ => out[*end..*end + len].copy_from_slice(&bytes[..len]),
        }
        Some(point_at(len, start, end))
    }
}

/// Copies the first `len` bytes of `from` over zeros, and leaves the rest of `to` as it is.
#[inline(always)]
fn merge_prefix<const STEP: usize>(to: &mut [u8], from: &[u8; STEP], len: usize) {
    static ONES_THEN_ZEROS: [[u8; MAX_STEP]; 2] = [[0xFF; MAX_STEP], [0; MAX_STEP]];
    let mask = &ONES_THEN_ZEROS.as_flattened()[MAX_STEP - len..][..STEP];
    // In a local copy nothing can overlap, so the loop becomes a few vector instructions.
    let (to, mut merged) = (&mut to[..STEP], *from);
    for at in 0..STEP {
        merged[at] = to[at] | merged[at] & mask[at];
    }
    to.copy_from_slice(&merged);
}

#[cfg(test)]
mod tests {
    #[test]
    fn merging_a_prefix_equals_a_plain_copy_at_every_length() {
        let from: [u8; super::MAX_STEP] = std::array::from_fn(|at| !(at as u8));
        for len in 0..=from.len() {
            let mut merged = [vec![0; len], vec![0x55; from.len() - len]].concat();
            let copied = [&from[..len], &merged[len..]].concat();
            super::merge_prefix(&mut merged, &from, len);
            assert_eq!(merged, copied);
        }
    }
}
