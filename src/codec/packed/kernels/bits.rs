//! Bit packing: each value's difference from a base in `width` bits, the lowest bit first, with no gaps.
//!
//! The bit-packing crates take 32 to 1,024 values at a time, which wastes much of a block of 50 rows.

use crate::codec::packed::wire::load;
use crate::hardware::Isa;

/// The widest value that one unaligned 8-byte load always covers. Wider ones take all 64 bits.
pub(crate) const MAX_NARROW: u32 = 56;
/// [`pack`] may overwrite this many bytes after its output.
pub(crate) const SLACK: usize = 16;

pub(crate) fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

/// The least of `values` as signed numbers, and the width that holds the difference of any from it.
pub(crate) fn frame(isa: Isa, values: &[u64]) -> (u64, u32) {
    let first = values.first().map_or(0, |&first| first as i64);
    let (least, most) = isa.vectorize(
        #[inline(always)]
        || values.iter().fold((first, first), |(least, most), &v| (least.min(v as i64), most.max(v as i64))),
    );
    let width = u64::BITS - most.abs_diff(least).leading_zeros();
    (least as u64, if width > MAX_NARROW { u64::BITS } else { width })
}

/// Packs `values`, whose [`frame`] is `base` and `width`, at the start of `out`.
pub(crate) fn pack(isa: Isa, values: &[u64], base: u64, width: u32, out: &mut [u8]) {
    isa.vectorize(
        #[inline(always)]
        || match width {
            0 => {}
            1..=7 => pack_groups::<8>(values, base, width, out),
            8..=14 => pack_groups::<4>(values, base, width, out),
            15..=18 => pack_groups::<3>(values, base, width, out),
            19..=28 => pack_groups::<2>(values, base, width, out),
            29..=MAX_NARROW => pack_groups::<1>(values, base, width, out),
            _ => {
                for (word, value) in out.as_chunks_mut().0.iter_mut().zip(values) {
                    *word = value.wrapping_sub(base).to_le_bytes();
                }
            }
        },
    );
}

/// Joins `N` values into one word for each store. `N * width` is at most [`MAX_NARROW`].
#[inline(always)]
fn pack_groups<const N: usize>(values: &[u64], base: u64, width: u32, out: &mut [u8]) {
    let join = |group: &[u64]| group.iter().rfold(0, |word: u64, &value| (word << width).wrapping_add(value));
    // Joining is linear, so one subtraction takes the base off a whole group.
    let bases = join(&[base; N]);
    let (groups, rest) = values.as_chunks::<N>();
    let (mut pending, mut pending_bits, mut at) = (0, 0, 0);
    for group in groups {
        pending |= join(group).wrapping_sub(bases) << pending_bits;
        out[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        pending_bits += N as u32 * width;
        at += pending_bits as usize / 8;
        pending >>= pending_bits & !7;
        pending_bits %= 8;
    }
    let last = rest.iter().rfold(0, |word, value| word << width | value.wrapping_sub(base));
    out[at..at + 8].copy_from_slice(&(pending | last << pending_bits).to_le_bytes());
}

/// Fills `values` from the start of `packed`. It is faster if other bytes follow the packed ones.
pub(crate) fn unpack(isa: Isa, packed: &[u8], base: u64, width: u32, values: &mut [u64]) {
    isa.vectorize(
        #[inline(always)]
        || match width {
            0 => values.fill(base),
            1..=MAX_NARROW => {
                let mut done = 0;
                #[cfg(target_arch = "x86_64")]
                if isa.has_avx2() {
                    // SAFETY: the `Isa` proves AVX2.
                    done = unsafe { unpack_avx2(packed, base, width, values) };
                }
                for (index, value) in values.iter_mut().enumerate().skip(done) {
                    let bit = index * width as usize;
                    let word = u64::from_le(load::<1>(packed, bit / 8)[0]) >> (bit % 8);
                    *value = (word & ((1 << width) - 1)).wrapping_add(base);
                }
            }
            _ => {
                for (value, word) in values.iter_mut().zip(packed.as_chunks().0) {
                    *value = u64::from_le_bytes(*word).wrapping_add(base);
                }
            }
        },
    );
}

/// Unpacks groups of eight values, which take `width` bytes, and returns how many values it did.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn unpack_avx2(packed: &[u8], base: u64, width: u32, values: &mut [u64]) -> usize {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    // Each half of a vector loads 16 bytes for a pair of values, and a shuffle gives each value its eight.
    let width = usize::from(width as u8 & 63);
    let pair_start = |index: usize| index / 2 * 2 * width / 8;
    let (mut shifts, mut shuffles) = ([0u64; 8], [0u64; 8]);
    for index in 0..8 {
        let bit = (index * width - 8 * pair_start(index)) as u64;
        (shifts[index], shuffles[index]) = (bit % 8, 0x0706_0504_0302_0100 + bit / 8 * 0x0101_0101_0101_0101);
    }
    let [shifts, shuffles]: [[__m256i; 2]; 2] = cast([shifts, shuffles]);
    let (mask, base) = (_mm256_set1_epi64x((1 << width) - 1), _mm256_set1_epi64x(base as i64));
    let mut done = 0;
    for group in values.as_chunks_mut::<8>().0 {
        let Some(bytes) = packed.get(done / 8 * width..).and_then(<[u8]>::first_chunk::<64>) else { break };
        for (half, four) in group.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let low = pod_read_unaligned(&bytes[pair_start(4 * half)..][..16]);
            let high = pod_read_unaligned(&bytes[pair_start(4 * half + 2)..][..16]);
            let words = _mm256_shuffle_epi8(_mm256_set_m128i(high, low), shuffles[half]);
            *four =
                cast(_mm256_add_epi64(_mm256_and_si256(_mm256_srlv_epi64(words, shifts[half]), mask), base));
        }
        done += 8;
    }
    done
}
