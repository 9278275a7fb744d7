//! The NEON kernel. It builds a mask by adding weighted lanes in pairs, and packs with a table lookup per eight bytes.

use std::arch::aarch64::*;

use bytemuck::cast;

use crate::codec::packed::kernels::{Chunk, shuffles};

kernel!(#[target_feature(enable = "neon")]);

#[inline]
#[target_feature(enable = "neon")]
fn pack(chunk: Chunk, out: &mut Chunk) -> u64 {
    let weights: uint8x16_t = cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
    let [a, b, c, d] =
        cast::<_, [uint8x16_t; 4]>(chunk).map(|quarter| vandq_u8(vtstq_u8(quarter, quarter), weights));
    let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
    let mask = u64::from_le_bytes(cast(vget_low_u8(vpaddq_u8(sums, sums))));
    shuffles::pack(chunk, mask, out, |word, indices| cast(vtbl1_u8(cast(word), cast(indices))));
    mask
}

#[inline]
#[target_feature(enable = "neon")]
fn unpack(mask: u64, packed: &Chunk) -> Chunk {
    shuffles::unpack(mask, packed, |word, indices| cast(vtbl1_u8(cast(word), cast(indices))))
}
