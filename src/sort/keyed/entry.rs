//! What the key sort moves in a record's place.

use super::arena::Place;
use super::frame::Frame;

/// How many bytes of a key an entry holds.
pub(super) const KEY_BYTES: usize = 10;
/// The byte count of an entry whose key goes on past the bytes that it holds.
const MORE: usize = KEY_BYTES + 1;
pub(super) const PLACE_BITS: u32 = 40;

/// From the highest bits down: ten bytes of the key, padded with zeros; their count; the frame's place.
///
/// As numbers, entries order by those bytes and then by arrival, so any sort of them is stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Entry(pub(super) u128);

impl Entry {
    /// The entry of the frame that `tail` starts with: its key from `depth` on, but no further than `limit`.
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
