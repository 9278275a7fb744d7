//! The 16-byte entry that the key sort moves instead of a record.
//!
//! A record is stored as a frame (two lengths, the key and the value), and its place is its page and offset. An
//! entry holds the place and ten bytes of the key, so that most comparisons do not read the frame.

use crate::store::{Frame, Place};

/// How many bytes of a key an entry holds.
pub(super) const KEY_BYTES: usize = 10;
/// The byte count of an entry whose key goes on past the bytes that it holds.
const MORE: usize = KEY_BYTES + 1;
pub(super) const PLACE_BITS: u32 = 40;

/// From the highest bits down: ten bytes of the key, padded with zeros; their count; the frame's place.
///
/// As numbers, entries order by those bytes and then by place. Places rise in order of arrival, so any sort of
/// entries is stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Entry(pub(super) u128);

impl Entry {
    /// The entry of the frame that `tail` starts with. It skips the first `depth` bytes of the key, which all
    /// the keys being sorted share. The key is cut at `limit`, because under a comparator only its prefix
    /// orders as bytes.
    #[inline(always)]
    pub(crate) fn new(tail: &[u8], place: Place, depth: usize, limit: usize) -> Self {
        let len = Frame::at(tail).key().len().min(limit) - depth;
        let bytes = &tail[Frame::HEADER + depth..];
        let word = bytes.first_chunk().map_or_else(|| padded(bytes), |&word| u128::from_be_bytes(word));
        let prefix = word & !(u128::MAX >> (8 * len.min(KEY_BYTES)));
        Self(prefix | (len.min(MORE) as u128) << PLACE_BITS | u128::from(place.0))
    }

    #[inline(always)]
    pub(crate) fn place(self) -> Place {
        Place(self.0 as u64 & ((1 << PLACE_BITS) - 1))
    }

    #[inline(always)]
    pub(super) fn ties_with(self, other: Self) -> bool {
        (self.0 ^ other.0) >> PLACE_BITS == 0
    }

    #[inline(always)]
    pub(super) fn has_more(self) -> bool {
        usize::from((self.0 >> PLACE_BITS) as u8) == MORE
    }
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    u128::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}
