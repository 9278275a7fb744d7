//! The passes of a stable least-significant-digit radix sort, over arrays that lie in several pages.

use super::PackedPointer;
use crate::hardware::{CACHE_LINE, prefetch};

/// Some adjacent bits of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digit {
    shift: u32,
    width: u32,
}

impl Digit {
    /// The fewest digits, of about equal width, that cover the set bits of `varying`. Least significant first.
    pub(super) fn covering(mut varying: u64, max_width: u32) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let shift = varying.trailing_zeros();
            let span = varying.checked_ilog2()? + 1 - shift;
            let digit = Self { shift, width: span.div_ceil(span.div_ceil(max_width)) };
            varying &= !(((1 << digit.width) - 1) << shift);
            Some(digit)
        })
    }

    fn values(self) -> usize {
        1 << self.width
    }

    #[inline(always)]
    fn of(self, pointer: PackedPointer) -> usize {
        (pointer.0 >> self.shift) as usize & (self.values() - 1)
    }
}

/// Moves the pointers of `from` to `to`, in the order of `digit` and otherwise as they were.
///
/// The pieces of `to` have one length, a power of two. `counters` has a place for each digit value.
pub(super) fn pass(
    from: &[&[PackedPointer]],
    to: &mut [&mut [PackedPointer]],
    digit: Digit,
    counters: &mut [u32],
) {
    let next = &mut counters[..digit.values()];
    next.fill(0);
    for piece in from {
        for &pointer in *piece {
            next[digit.of(pointer)] += 1;
        }
    }
    let mut start = 0;
    for counter in next.iter_mut() {
        start += std::mem::replace(counter, start);
    }

    let piece_bits = to[0].len().ilog2();
    for piece in from {
        for &pointer in *piece {
            let place = &mut next[digit.of(pointer)];
            let (target, at) =
                (&mut *to[*place as usize >> piece_bits], *place as usize & ((1 << piece_bits) - 1));
            *place += 1;
            target[at] = pointer;
            // There are more write streams than the CPU's own prefetcher follows.
            prefetch(target, at + CACHE_LINE / size_of::<PackedPointer>());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_digits_in_use_get_a_pass() {
        let digits = |varying: u64, width| {
            Digit::covering(varying << 40, width)
                .map(|digit| (digit.shift - 40, digit.width))
                .collect::<Vec<_>>()
        };
        assert_eq!(digits(0, 12), []);
        assert_eq!(digits(0x7FF, 12), [(0, 11)]);
        assert_eq!(digits(0x7FFF, 12), [(0, 8), (8, 7)]);
        assert_eq!(digits(0xFF_FFFF, 12), [(0, 12), (12, 12)]);
        assert_eq!(digits(0xFF_0000, 8), [(16, 8)]);
        assert_eq!(digits(0x80_0001, 8), [(0, 8), (23, 1)]);
    }
}
