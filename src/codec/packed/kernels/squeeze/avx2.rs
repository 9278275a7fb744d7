//! The AVX2 kernel. It finds zero bytes 32 at a time, and packs the others with a shuffle per eight bytes.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::codec::packed::kernels::{Chunk, shuffles};

kernel!(#[target_feature(enable = "avx2,popcnt")]);

#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn pack(chunk: Chunk, out: &mut Chunk) -> u64 {
    let [low, high]: [__m256i; 2] = cast(chunk);
    let zeros =
        |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_setzero_si256())) as u32);
    let mask = !(zeros(low) | zeros(high) << 32);
    shuffles::pack(chunk, mask, out, |word, indices| shuffles::ssse3(word, indices));
    mask
}

#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn unpack(mask: u64, packed: &Chunk) -> Chunk {
    shuffles::unpack(mask, packed, |word, indices| shuffles::ssse3(word, indices))
}
