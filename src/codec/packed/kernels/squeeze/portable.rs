//! The portable kernel: a byte at a time, without branches.

use super::Chunk;

kernel!();

#[inline(always)]
fn pack(chunk: Chunk, out: &mut Chunk) -> u64 {
    let (mut mask, mut len) = (0, 0);
    for (lane, byte) in chunk.into_iter().enumerate() {
        out[len] = byte;
        mask |= u64::from(byte != 0) << lane;
        len += usize::from(byte != 0);
    }
    mask
}

#[inline(always)]
fn unpack(mask: u64, packed: &Chunk) -> Chunk {
    let mut taken = 0;
    std::array::from_fn(|lane| {
        let bit = (mask >> lane & 1) as u8;
        let byte = packed[taken] * bit;
        taken += usize::from(bit);
        byte
    })
}
