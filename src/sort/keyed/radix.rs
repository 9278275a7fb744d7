//! A most-significant-digit radix sort of entries, which spends no pass on bits that do not vary.

use super::entry::{Entry, PLACE_BITS};
use crate::hardware::{CACHE_LINE, prefetch};

const MAX_DIGIT_BITS: u32 = 11;
/// Buckets up to this size are left to insertion.
const SMALL: usize = 24;

/// The counters of all levels at once. Each level uses up the bits of its digit.
pub(super) type Counters =
    [u32; ((u128::BITS - PLACE_BITS).div_ceil(MAX_DIGIT_BITS) as usize) << MAX_DIGIT_BITS];

/// Sorts fewer than 2^32 entries, of which those that tie are in arrival order. `scratch` is no shorter.
#[inline]
pub(super) fn sort(entries: &mut [Entry], scratch: &mut [Entry], counters: &mut Counters) {
    if entries.len() <= SMALL {
        insertion_sort(entries);
    } else if !entries.is_sorted() {
        sort_level(entries, &mut scratch[..entries.len()], false, counters);
    }
}

/// The highest bits that vary in one half of an entry, in up to three fields, since text varies in only a few
/// bits of each byte.
struct Digit {
    in_high_half: bool,
    /// Each field's shift to its place in the digit, and its mask there.
    fields: [(u32, u64); 3],
    bits: u32,
}

impl Digit {
    fn covering(varying: u128, max_bits: u32) -> Self {
        let in_high_half = varying >> 64 != 0;
        let mut left = if in_high_half { (varying >> 64) as u64 } else { varying as u64 };
        let (mut found, mut bits) = ([(0, 0); 3], 0);
        for (lowest, width) in &mut found {
            let Some(highest) = left.checked_ilog2() else { break };
            *width = (left << left.leading_zeros()).leading_ones().min(max_bits - bits);
            *lowest = highest + 1 - *width;
            left &= !(((1 << *width) - 1) << *lowest);
            bits += *width;
        }
        let mut below = bits;
        let fields = found.map(|(lowest, width)| {
            below -= width;
            (lowest.wrapping_sub(below) % 64, ((1 << width) - 1) << below)
        });
        Self { in_high_half, fields, bits }
    }

    #[inline(always)]
    fn of(&self, entry: Entry) -> usize {
        let half = if self.in_high_half { (entry.0 >> 64) as u64 } else { entry.0 as u64 };
        self.fields.iter().fold(0, |digit, (shift, mask)| digit | (half >> shift) & mask) as usize
    }
}

/// Sorts `from`, using `other`. The result is in `other` if `crosses`, else in `from`.
fn sort_level(from: &mut [Entry], other: &mut [Entry], crosses: bool, counters: &mut [u32]) {
    let varying = from.iter().fold(0, |bits, entry| bits | (entry.0 ^ from[0].0)) >> PLACE_BITS << PLACE_BITS;
    if varying == 0 {
        if crosses {
            other.copy_from_slice(from);
        }
        return;
    }
    let digit = Digit::covering(varying, (from.len().ilog2() + 1).min(MAX_DIGIT_BITS));
    let (ends, deeper) = counters.split_at_mut(1 << digit.bits);
    ends.fill(0);
    from.iter().for_each(|&entry| ends[digit.of(entry)] += 1);
    let (mut start, mut largest) = (0, 0);
    for end in ends.iter_mut() {
        largest = largest.max(*end);
        start += std::mem::replace(end, start);
    }
    for &entry in &*from {
        let end = &mut ends[digit.of(entry)];
        other[*end as usize] = entry;
        prefetch(other, *end as usize + CACHE_LINE / size_of::<Entry>());
        *end += 1;
    }

    // Small buckets that lie side by side are finished in one sweep.
    let finish = |from: &mut [Entry], other: &mut [Entry]| {
        insertion_sort(other);
        if !crosses {
            from.copy_from_slice(other);
        }
    };
    let (mut start, mut finished) = (0, 0);
    for end in ends.iter().map(|&end| end as usize).take_while(|_| largest as usize > SMALL) {
        if end - start > SMALL {
            finish(&mut from[finished..start], &mut other[finished..start]);
            sort_level(&mut other[start..end], &mut from[start..end], !crosses, deeper);
            finished = end;
        }
        start = end;
    }
    finish(&mut from[finished..], &mut other[finished..]);
}

#[inline]
fn insertion_sort(entries: &mut [Entry]) {
    for next in 1..entries.len() {
        let (entry, mut at) = (entries[next], next);
        while at > 0 && entry < entries[at - 1] {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = entry;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Rng;

    #[test]
    fn agrees_with_a_plain_sort_whichever_bits_vary() {
        let mut rng = Rng::new(8);
        let wide = |rng: &mut Rng| u128::from(rng.word()) << 64 | u128::from(rng.word());
        for len in [0, 1, SMALL, SMALL + 1, 1000, 50_000] {
            let sparse = wide(&mut rng) & wide(&mut rng) & wide(&mut rng);
            for mask in [
                0,
                1 << 127,
                1 << PLACE_BITS,
                0xFF << 60,
                u128::MAX / 255 * 15,
                u128::MAX / 3,
                sparse,
                u128::MAX,
            ] {
                let skewed =
                    |at| Entry((wide(&mut rng) >> rng.below(90) & mask) >> PLACE_BITS << PLACE_BITS | at);
                let mut entries: Vec<_> = (0..len as u128).map(skewed).collect();
                let mut expected = entries.clone();
                sort(&mut entries, &mut expected.clone(), &mut [0; _]);
                expected.sort();
                assert!(entries == expected, "{len} under {mask:x}");
            }
        }
    }
}
