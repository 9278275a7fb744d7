//! Compacting the bytes that a mask selects, and spreading them out again, on CPUs that have a byte shuffle
//! but no instruction for this. A table holds the shuffle's indices for each mask of eight bytes.

use super::Chunk;

type Word = [u8; 8];

/// An index that both x86 and Arm shuffle to zero.
const NONE: u8 = 0x80;

/// The indices that pack, and those that unpack.
static TABLES: [[Word; 256]; 2] = {
    let mut tables = [[[NONE; 8]; 256]; 2];
    let mut mask = 0;
    while mask < 256 {
        let (mut lane, mut len) = (0, 0);
        while lane < 8 {
            if mask >> lane & 1 == 1 {
                (tables[0][mask][len], tables[1][mask][lane]) = (lane as u8, len as u8);
                len += 1;
            }
            lane += 1;
        }
        mask += 1;
    }
    tables
};

/// `shuffle` picks bytes of its first argument by the indices in its second.
#[inline(always)]
pub(super) fn pack(chunk: Chunk, mask: u64, out: &mut Chunk, shuffle: impl Fn(Word, Word) -> Word) {
    let mut len = 0;
    for (&word, bits) in chunk.as_chunks().0.iter().zip(mask.to_le_bytes()) {
        out[len..][..8].copy_from_slice(&shuffle(word, TABLES[0][usize::from(bits)]));
        len += bits.count_ones() as usize;
    }
}

#[inline(always)]
pub(super) fn unpack(mask: u64, packed: &Chunk, shuffle: impl Fn(Word, Word) -> Word) -> Chunk {
    let (mut chunk, mut taken) = ([0; _], 0);
    for (out, bits) in chunk.as_chunks_mut().0.iter_mut().zip(mask.to_le_bytes()) {
        let word = *packed[taken..].first_chunk().expect("no more is taken than has been passed");
        *out = shuffle(word, TABLES[1][usize::from(bits)]);
        taken += bits.count_ones() as usize;
    }
    chunk
}

/// The `shuffle` of x86.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "ssse3")]
pub(super) fn ssse3(word: Word, indices: Word) -> Word {
    use std::arch::x86_64::*;

    use bytemuck::cast;
    cast(_mm_cvtsi128_si64(_mm_shuffle_epi8(_mm_cvtsi64_si128(cast(word)), _mm_cvtsi64_si128(cast(indices)))))
}
