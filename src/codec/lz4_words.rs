//! An LZ4 block compressor for rows made of machine words, as Spark SQL's are.
//!
//! It looks for 8 equal bytes at every fourth byte, where a general compressor looks for 4 at every byte.
//! On such rows it finds fewer and longer matches in half the time. On text it misses too many.
#![allow(unsafe_code)]

use crate::hardware::Isa;

/// The longest input, since the table keeps positions in 16 bits.
pub(super) const MAX_BLOCK: usize = 64 << 10;
const TABLE_BITS: u32 = 13;
pub(super) type Table = [u16; 1 << TABLE_BITS];

const STRIDE: usize = 4;
/// How far a match is extended backwards, and compared forwards in one step.
const BEHIND: usize = 8;
const AHEAD: usize = 32;
const WINDOW: usize = BEHIND + AHEAD;
/// The LZ4 format requires a block to end in literals, so no match reaches into this many last bytes.
const LAST_LITERALS: usize = 12;
const MIN_MATCH: usize = 4;
/// A length of this much or more does not fit a token's four bits, and continues in further bytes.
const LONG: usize = 15;

/// Compresses `plain` into `out`, which has the codec's bound, and returns the length.
pub(super) fn compress(isa: Isa, plain: &[u8], out: &mut [u8], table: &mut Table) -> usize {
    #[cfg(target_arch = "x86_64")]
    if isa.has_avx2() {
        // SAFETY: the `Isa` proves the features that the kernel enables.
        return unsafe { compress_avx2(plain, out, table) };
    }
    let _ = isa;
    compress_portably(plain, out, table)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
fn compress_avx2(plain: &[u8], out: &mut [u8], table: &mut Table) -> usize {
    use std::arch::x86_64::{_mm256_cmpeq_epi8, _mm256_movemask_epi8};
    encode(plain, out, table, |a, b| {
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytemuck::cast(*a), bytemuck::cast(*b))).trailing_ones()
            as usize
    })
}

fn compress_portably(plain: &[u8], out: &mut [u8], table: &mut Table) -> usize {
    encode(plain, out, table, |a, b| {
        let mut differences = (0..AHEAD).step_by(8).map(|at| (at, word(&a[at..]) ^ word(&b[at..])));
        differences
            .find(|(_, bits)| *bits != 0)
            .map_or(AHEAD, |(at, bits)| at + bits.trailing_zeros() as usize / 8)
    })
}

/// `common` gives the length of the common prefix of its arguments.
#[inline(always)]
fn encode(
    plain: &[u8],
    out: &mut [u8],
    table: &mut Table,
    common: impl Fn(&[u8; AHEAD], &[u8; AHEAD]) -> usize,
) -> usize {
    assert!(plain.len() <= MAX_BLOCK);
    // A short block uses only the start of the table, so that it has less to clear.
    let slots = plain.len().next_power_of_two().min(table.len());
    table[..slots].fill(0);
    let mask = (slots - 1) & (table.len() - 1);
    let matchable = &plain[..plain.len().saturating_sub(LAST_LITERALS)];
    let window = |start: usize| matchable.get(start..start + WINDOW)?.first_chunk::<WINDOW>();
    // Windows start `BEHIND` bytes before the word that is looked up.
    let (mut start, mut anchor, mut written) = (STRIDE, 0, 0);
    while let Some(here) = window(start) {
        let key = word(&here[BEHIND..]);
        let slot = &mut table[(key.wrapping_mul(0x9E37_79B1_85EB_CA87) >> (64 - TABLE_BITS)) as usize & mask];
        let earlier = usize::from(std::mem::replace(slot, start as u16));
        let Some(there) = window(earlier).filter(|there| word(&there[BEHIND..]) == key) else {
            start += STRIDE;
            continue;
        };
        let ahead = |window: &'_ [u8; WINDOW]| -> [u8; AHEAD] {
            *window.last_chunk().expect("it is part of the window")
        };
        let mut len = common(&ahead(here), &ahead(there));
        let mut step = len;
        while step == AHEAD
            && let (Some(here), Some(there)) = (window(start + len), window(earlier + len))
        {
            step = common(&ahead(here), &ahead(there));
            len += step;
        }
        let begin = (start + BEHIND - (word(here) ^ word(there)).leading_zeros() as usize / 8).max(anchor);
        let end = start + BEHIND + len;
        written = put_sequence(out, written, &plain[anchor..], begin - anchor, start - earlier, end - begin);
        (anchor, start) = (end, (end - BEHIND + STRIDE - 1) & !(STRIDE - 1));
    }
    put_literals(out, written, &plain[anchor..], 0)
}

#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().expect("there is a word"))
}

/// Writes the first `literals` bytes of `source` and a match at `at`, and returns where they end.
#[inline(always)]
fn put_sequence(
    out: &mut [u8],
    at: usize,
    source: &[u8],
    literals: usize,
    offset: usize,
    len: usize,
) -> usize {
    let (extra, offset) = (len - MIN_MATCH, (offset as u16).to_le_bytes());
    if literals >= LONG || extra >= LONG + 255 {
        let at = put_literals(out, at, &source[..literals], extra.min(LONG));
        out[at..at + 2].copy_from_slice(&offset);
        return put_length(out, at + 2, extra);
    }
    // Writing too much, and then stepping back, needs no branch on either length.
    let room = &mut out[at..at + 20];
    room[0] = (literals << 4 | extra.min(LONG)) as u8;
    room[1..17].copy_from_slice(&source[..16]);
    room[1 + literals..][..2].copy_from_slice(&offset);
    room[3 + literals] = extra.wrapping_sub(LONG) as u8;
    at + 3 + literals + usize::from(extra >= LONG)
}

#[inline(always)]
fn put_literals(out: &mut [u8], at: usize, literals: &[u8], match_nibble: usize) -> usize {
    out[at] = (literals.len().min(LONG) << 4 | match_nibble) as u8;
    let at = put_length(out, at + 1, literals.len());
    out[at..at + literals.len()].copy_from_slice(literals);
    at + literals.len()
}

/// Writes what the token could not hold of `len`.
#[inline(always)]
fn put_length(out: &mut [u8], mut at: usize, len: usize) -> usize {
    let Some(mut rest) = len.checked_sub(LONG) else { return at };
    while rest >= 255 {
        out[at] = 255;
        (at, rest) = (at + 1, rest - 255);
    }
    out[at] = rest as u8;
    at + 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Compressor;
    use crate::testing::Rng;

    #[test]
    fn both_kernels_write_one_block_that_decompresses() {
        let (mut rng, table) = (Rng::new(5), &mut [0; _]);
        for len in (0..200).chain([1000, 4096, MAX_BLOCK - 1, MAX_BLOCK]) {
            let (phrase, noise) = (rng.bytes(400), rng.bytes(len));
            let repeats =
                phrase.iter().cycle().zip(0..len).map(|(&byte, at)| byte ^ u8::from(at % 997 == 0)).collect();
            for plain in [vec![0; len], rng.sparse_bytes(len), repeats, noise.clone()] {
                let mut blocks = [(); 2].map(|()| vec![0; Compressor::bound(len)]);
                let lens = [
                    compress(Isa::best(), &plain, &mut blocks[0], table),
                    compress_portably(&plain, &mut blocks[1], table),
                ];
                assert_eq!(blocks[0][..lens[0]], blocks[1][..lens[1]]);
                assert_eq!(lz4_flex::block::decompress(&blocks[0][..lens[0]], len).unwrap(), plain);
                assert!(len < 1000 || plain == noise || lens[0] < len / 2, "{} of {len}", lens[0]);
            }
        }
    }
}
