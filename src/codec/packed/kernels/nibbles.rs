//! A 4-bit code for text: 1 to 15 stand for the bytes of an alphabet, and 0 for the next escaped byte.
//!
//! It saves less than Huffman coding or FSST, but needs a table of only 15 bytes, which a block of 50 rows
//! can afford, and both directions are a few shuffles for 32 bytes.

use crate::hardware::Isa;

pub(crate) type Alphabet = [u8; 15];

/// The most frequent bytes of `plain`.
pub(crate) fn alphabet(plain: &[u8]) -> Alphabet {
    let mut counts = [0u32; 256];
    plain.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let mut bytes: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    bytes.sort_unstable_by_key(|&byte| (std::cmp::Reverse(counts[usize::from(byte)]), byte));
    *bytes.first_chunk().expect("there are more bytes than symbols")
}

/// Fills `codes`, two to a byte, and returns the number of `escapes`. `None` if there is no room for them.
pub(crate) fn encode(
    isa: Isa,
    alphabet: &Alphabet,
    plain: &[u8],
    codes: &mut [u8],
    escapes: &mut [u8],
) -> Option<usize> {
    let mut code_of = [0; 256];
    (1..).zip(alphabet).for_each(|(code, &byte)| code_of[usize::from(byte)] = code);
    let (done, mut escaped) = match () {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the `Isa` proves the features that the kernel enables.
        () if isa.has_avx2() => unsafe { avx2::encode(&code_of, plain, codes, escapes) },
        () => (0, 0),
    };
    for (pair, codes) in plain[done..].chunks(2).zip(&mut codes[done / 2..]) {
        *codes = 0;
        for (&byte, shift) in pair.iter().zip([0, 4]) {
            let code = code_of[usize::from(byte)];
            *codes |= code << shift;
            *escapes.get_mut(escaped)? = byte;
            escaped += usize::from(code == 0);
        }
    }
    Some(escaped)
}

/// Fills `plain`, for which `codes` has a nibble per byte. Returns how many escapes the codes call for,
/// and the output is right only if `escapes` has so many.
pub(crate) fn decode(isa: Isa, alphabet: &Alphabet, codes: &[u8], escapes: &[u8], plain: &mut [u8]) -> usize {
    let mut byte_of = [0; 16];
    byte_of[1..].copy_from_slice(alphabet);
    let (done, mut escaped) = match () {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the `Isa` proves the features that the kernel enables.
        () if isa.has_avx2() => unsafe { avx2::decode(byte_of, codes, escapes, plain) },
        () => (0, 0),
    };
    for (at, byte) in plain.iter_mut().enumerate().skip(done) {
        let code = codes[at / 2] >> (at % 2 * 4) & 15;
        let escape = escapes.get(escaped).copied().unwrap_or(0);
        *byte = std::hint::select_unpredictable(code == 0, escape, byte_of[usize::from(code)]);
        escaped += usize::from(code == 0);
    }
    escaped
}

/// Both functions do whole chunks, and return how many bytes and escapes they did.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use crate::codec::packed::kernels::{LANES, shuffles};
    use crate::codec::packed::wire::load;

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn encode(
        code_of: &[u8; 256],
        plain: &[u8],
        codes: &mut [u8],
        escapes: &mut [u8],
    ) -> (usize, usize) {
        // A shuffle looks up 16 bytes that share their high nibble. Text needs only three or four of those.
        let (mut tables, mut count) = ([(_mm256_setzero_si256(), _mm256_setzero_si256()); 16], 0);
        for (high, &table) in code_of.as_chunks::<16>().0.iter().enumerate().filter(|(_, t)| **t != [0; 16]) {
            tables[count] = (_mm256_set1_epi8((high << 4) as i8), cast([table; 2]));
            count += 1;
        }
        let (mut done, mut escaped) = (0, 0);
        for (&chunk, out) in plain.as_chunks::<LANES>().0.iter().zip(codes.as_chunks_mut::<32>().0) {
            let Some(room) = escapes[escaped..].first_chunk_mut() else { break };
            let mut found = [_mm256_setzero_si256(); 2];
            for &(high, table) in &tables[..count] {
                for (found, bytes) in found.iter_mut().zip(cast::<_, [__m256i; 2]>(chunk)) {
                    // Another high nibble makes the sum reach 0x80, for which the shuffle gives zero.
                    let indices = _mm256_adds_epu8(_mm256_xor_si256(bytes, high), _mm256_set1_epi8(0x70));
                    *found = _mm256_or_si256(*found, _mm256_shuffle_epi8(table, indices));
                }
            }
            let weights = _mm256_set1_epi16(0x1001);
            let pairs = [_mm256_maddubs_epi16(found[0], weights), _mm256_maddubs_epi16(found[1], weights)];
            *out = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(pairs[0], pairs[1])));
            let mask = zeros(found);
            shuffles::pack(chunk, mask, room, |word, indices| shuffles::ssse3(word, indices));
            (done, escaped) = (done + LANES, escaped + mask.count_ones() as usize);
        }
        (done, escaped)
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn decode(
        byte_of: [u8; 16],
        codes: &[u8],
        escapes: &[u8],
        plain: &mut [u8],
    ) -> (usize, usize) {
        let (table, mut done, mut escaped) = (cast([byte_of; 2]), 0, 0);
        for (chunk, &pairs) in plain.as_chunks_mut::<LANES>().0.iter_mut().zip(codes.as_chunks::<32>().0) {
            let [low, high]: [__m128i; 2] = cast(pairs);
            let codes = [widen(low), widen(high)];
            let (mask, next) = (zeros(codes), cast(load::<8>(escapes, escaped)));
            let spread: [__m256i; 2] =
                cast(shuffles::unpack(mask, &next, |word, indices| shuffles::ssse3(word, indices)));
            let low = _mm256_or_si256(_mm256_shuffle_epi8(table, codes[0]), spread[0]);
            *chunk = cast([low, _mm256_or_si256(_mm256_shuffle_epi8(table, codes[1]), spread[1])]);
            (done, escaped) = (done + LANES, escaped + mask.count_ones() as usize);
        }
        (done, escaped)
    }

    /// Gives each nibble a byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn widen(pairs: __m128i) -> __m256i {
        let wide = _mm256_cvtepu8_epi16(pairs);
        _mm256_and_si256(_mm256_or_si256(wide, _mm256_slli_epi16::<4>(wide)), _mm256_set1_epi8(15))
    }

    /// A bit for each byte that is zero.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn zeros([low, high]: [__m256i; 2]) -> u64 {
        let mask =
            |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_setzero_si256())) as u32);
        mask(low) | mask(high) << 32
    }
}
