//! Removing the zero bytes from 64 bytes at a time, and putting them back.

use super::{Chunk, LANES};
use crate::codec::packed::wire::padded;
use crate::hardware::{Isa, Level};

macro_rules! dispatch {
    ($isa:expr, $function:ident($($argument:expr),*)) => {
        match $isa.level() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the `Isa` proves the features of its level, and the kernel enables no others.
            Level::Avx512 => unsafe { avx512::$function($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Level::Avx2 => unsafe { avx2::$function($($argument),*) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            Level::Neon => unsafe { neon::$function($($argument),*) },
            Level::Portable => portable::$function($($argument),*),
        }
    };
}

/// XORs each byte with the one `stride` before it, if any. For each result that is not zero, it sets a bit
/// in `masks` and appends to `literals`. Returns the number of literals. Both have room for whole chunks.
pub(crate) fn squeeze(isa: Isa, plain: &[u8], stride: usize, masks: &mut [u8], literals: &mut [u8]) -> usize {
    dispatch!(isa, squeeze(plain, stride, masks, literals))
}

/// Reverses [`squeeze`]. `masks` has a bit for each byte of `plain`, and `literals` a byte for each set bit.
pub(crate) fn expand(isa: Isa, masks: &[u8], literals: &[u8], stride: usize, plain: &mut [u8]) {
    dispatch!(isa, expand(masks, literals, stride, plain));
}

pub(crate) fn count_ones(isa: Isa, masks: &[u8]) -> usize {
    dispatch!(isa, count_ones(masks))
}

/// Defines a CPU's three functions around its own `pack` and `unpack`, which handle one chunk.
macro_rules! kernel {
    ($(#[$features:meta])?) => {
        $(#[$features])?
        pub(super) fn squeeze(plain: &[u8], stride: usize, masks: &mut [u8], literals: &mut [u8]) -> usize {
            super::squeeze_chunks(plain, stride, masks, literals, |chunk, out| pack(chunk, out))
        }

        $(#[$features])?
        pub(super) fn expand(masks: &[u8], literals: &[u8], stride: usize, plain: &mut [u8]) {
            super::expand_chunks(masks, literals, stride, plain, |mask, packed| unpack(mask, packed));
        }

        $(#[$features])?
        pub(super) fn count_ones(masks: &[u8]) -> usize {
            let (words, rest) = masks.as_chunks();
            let ones = |word: [u8; 8]| u64::from_le_bytes(word).count_ones() as usize;
            words.iter().map(|&word| ones(word)).sum::<usize>() + ones(super::padded(rest))
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[inline(always)]
fn squeeze_chunks(
    plain: &[u8],
    stride: usize,
    masks: &mut [u8],
    literals: &mut [u8],
    pack: impl Fn(Chunk, &mut Chunk) -> u64,
) -> usize {
    let mut len = 0;
    for (at, mask) in (0..plain.len()).step_by(LANES).zip(masks.as_chunks_mut().0) {
        let chunk = match (plain[at..].first_chunk::<LANES>(), at.checked_sub(stride)) {
            (Some(&chunk), _) if stride == 0 => chunk,
            (Some(&chunk), Some(before)) => {
                xor(chunk, *plain[before..].first_chunk().expect("it starts earlier"))
            }
            _ => edge(plain, at, stride),
        };
        let bits = pack(chunk, literals[len..].first_chunk_mut().expect("there is room"));
        *mask = bits.to_le_bytes();
        len += bits.count_ones() as usize;
    }
    len
}

/// The XORed chunk at `at`, where it is cut by the end of `plain` or its stride reaches before the start.
#[inline(never)]
fn edge(plain: &[u8], at: usize, stride: usize) -> Chunk {
    let (mut chunk, end) = (padded(&plain[at..]), plain.len().min(at + LANES));
    if stride > 0 && stride < end {
        let start = at.max(stride);
        xor_into(&mut chunk[start - at..], &plain[start - stride..end - stride]);
    }
    chunk
}

#[inline(always)]
fn expand_chunks(
    masks: &[u8],
    mut literals: &[u8],
    stride: usize,
    plain: &mut [u8],
    unpack: impl Fn(u64, &Chunk) -> Chunk,
) {
    let (chunks, rest) = plain.as_chunks_mut::<LANES>();
    let (words, last) = masks.split_at(chunks.len() * 8);
    for (chunk, &mask) in chunks.iter_mut().zip(words.as_chunks().0) {
        let mask = u64::from_le_bytes(mask);
        *chunk = match literals.first_chunk() {
            Some(packed) => unpack(mask, packed),
            None => unpack(mask, &padded(literals)),
        };
        literals = &literals[mask.count_ones() as usize..];
    }
    rest.copy_from_slice(&unpack(u64::from_le_bytes(padded(last)), &padded(literals))[..rest.len()]);
    // A stride at a time, each load meets one earlier store, which the CPU can forward.
    let mut strides = plain.chunks_mut(if stride == 0 { usize::MAX } else { stride });
    let Some(mut earlier) = strides.next() else { return };
    for next in strides {
        xor_into(next, earlier);
        earlier = next;
    }
}

#[inline(always)]
fn xor(mut a: Chunk, b: Chunk) -> Chunk {
    xor_into(&mut a, &b);
    a
}

#[inline(always)]
fn xor_into(bytes: &mut [u8], other: &[u8]) {
    bytes.iter_mut().zip(other).for_each(|(byte, other)| *byte ^= other);
}
