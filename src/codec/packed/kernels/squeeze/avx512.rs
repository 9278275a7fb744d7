//! The AVX-512 kernel. VBMI2 has one instruction that removes zero bytes and one that puts them back.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Chunk;

kernel!(#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]);

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2")]
fn pack(chunk: Chunk, out: &mut Chunk) -> u64 {
    let mask = _mm512_test_epi8_mask(cast(chunk), cast(chunk));
    // Compressing straight to memory is many times slower on some CPUs.
    *out = cast(_mm512_maskz_compress_epi8(mask, cast(chunk)));
    mask
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2")]
fn unpack(mask: u64, packed: &Chunk) -> Chunk {
    cast(_mm512_maskz_expand_epi8(mask, cast(*packed)))
}
