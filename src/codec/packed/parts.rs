//! Parts: strings of bytes, each compressed by one method that knows nothing of rows.
//!
//! A part is a whole block that is not rows, or the bytes of one variable-length column.

use super::kernels::nibbles::{self, Alphabet};
use super::kernels::{LANES, squeeze};
use super::wire::u24;
use super::{LZ4, NIBBLES, PART_HEADER, SQUEEZED, STORED};
use crate::codec::lz4_block::{self, Matcher};
use crate::hardware::Isa;

/// How many squeezed parts may lie within each other.
const MAX_DEPTH: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartEncoding {
    Stored,
    Lz4(Matcher),
    Nibbles(Alphabet),
    /// A mask bit for each byte that differs from the one `stride` before it, and those differences as
    /// literals. With a stride the masks are squeezed again. `lz4` applies to the parts that are not.
    Squeezed {
        stride: u16,
        lz4: bool,
    },
}

impl PartEncoding {
    /// For bytes that no trial has seen.
    pub(super) const GENERAL: Self = Self::Lz4(Matcher::FiveBytes);

    pub(super) const MAX_CANDIDATES: usize = 7;

    /// What is worth trying on `plain`, the fastest first.
    pub(super) fn candidates(plain: &[u8]) -> impl Iterator<Item = Self> + use<> {
        let stride = find_stride(plain);
        let strided = (stride > 0).then_some(Self::Squeezed { stride, lz4: true });
        let fast =
            [Self::Stored, Self::Squeezed { stride, lz4: false }, Self::Nibbles(nibbles::alphabet(plain))];
        fast.into_iter()
            .chain([Self::Squeezed { stride: 0, lz4: true }])
            .chain(Matcher::ALL.map(Self::Lz4))
            .chain(strided)
    }

    /// Whether it runs LZ4, which takes about ten times as long as the other methods.
    pub(super) fn is_slow(self) -> bool {
        matches!(self, Self::Lz4(_) | Self::Squeezed { lz4: true, .. })
    }
}

/// The distance at which the last bytes repeat best, if that predicts them better than zero does. Else 0.
fn find_stride(plain: &[u8]) -> u16 {
    const SAMPLE: usize = 512;
    let start = plain.len() - SAMPLE.min(plain.len() / 2);
    let equal = |other: &[u8]| plain[start..].iter().zip(other).map(|(a, b)| u16::from(a == b)).sum::<u16>();
    let mut best = (equal(&[0; SAMPLE]), 0);
    // Strides are multiples of 8, so that the masks repeat too. A short record is found by a multiple of its length.
    for stride in (128..=2048).step_by(8).take_while(|&stride| stride <= start) {
        // A longer stride leaves more bytes at the start unpredicted, so it must be clearly better.
        let hits = equal(&plain[start - stride..]);
        if hits > best.0 + if best.1 == 0 { 0 } else { best.0 / 16 } {
            best = (hits, stride as u16);
        }
    }
    best.1
}

pub(super) struct PartWriter {
    isa: Isa,
    lz4: lz4_block::Compressor,
}

impl PartWriter {
    pub(super) fn new(isa: Isa) -> Self {
        Self { isa, lz4: lz4_block::Compressor::new() }
    }

    /// The scratch for a part of `len` bytes: its masks and literals, and those of its masks.
    pub(super) const fn scratch_size(len: usize) -> usize {
        (len + len / 8) * 9 / 8 + 4 * LANES
    }

    /// Writes a part into `out`, which has the codec's bound for it, and returns its length. A part that
    /// `encoding` does not shorten is stored.
    pub(super) fn put(
        &mut self,
        encoding: PartEncoding,
        plain: &[u8],
        out: &mut [u8],
        scratch: &mut [u8],
    ) -> usize {
        let (header, payload) = out.split_at_mut(PART_HEADER);
        let attempt = match encoding {
            PartEncoding::Stored => None,
            PartEncoding::Lz4(matcher) => self.lz4.compress(matcher, plain, payload).map(|len| (LZ4, len)),
            PartEncoding::Nibbles(alphabet) => {
                self.put_nibbles(&alphabet, plain, payload).map(|len| (NIBBLES, len))
            }
            PartEncoding::Squeezed { stride, lz4 } => {
                Some((SQUEEZED, self.put_squeezed(plain, stride, lz4, payload, scratch)))
            }
        };
        let (method, len) = attempt.filter(|(_, len)| *len < plain.len()).unwrap_or_else(|| {
            payload[..plain.len()].copy_from_slice(plain);
            (STORED, plain.len())
        });
        header.copy_from_slice(&part_header(method, len));
        PART_HEADER + len
    }

    fn put_nibbles(&self, alphabet: &Alphabet, plain: &[u8], out: &mut [u8]) -> Option<usize> {
        let (head, out) = out.split_first_chunk_mut()?;
        *head = *alphabet;
        let (codes, escapes) = out.split_at_mut(plain.len().div_ceil(2));
        Some(alphabet.len() + codes.len() + nibbles::encode(self.isa, alphabet, plain, codes, escapes)?)
    }

    fn put_squeezed(
        &mut self,
        plain: &[u8],
        stride: u16,
        lz4: bool,
        out: &mut [u8],
        scratch: &mut [u8],
    ) -> usize {
        let room = plain.len().next_multiple_of(LANES);
        let (masks, scratch) = scratch.split_at_mut(room / 8);
        let (literals, scratch) = scratch.split_at_mut(room);
        let count = squeeze::squeeze(self.isa, plain, stride.into(), masks, literals);
        let leaf = if lz4 { PartEncoding::GENERAL } else { PartEncoding::Stored };
        let again = stride > 0 && stride.is_multiple_of(8) && !scratch.is_empty();
        let of_masks = if again { PartEncoding::Squeezed { stride: stride / 8, lz4: false } } else { leaf };

        out[..2].copy_from_slice(&stride.to_le_bytes());
        // The masks get just enough scratch for one more level, so their own masks are not squeezed.
        let masks = &masks[..plain.len().div_ceil(8)];
        let inner = (masks.len().next_multiple_of(LANES) * 9 / 8).min(scratch.len());
        let len = 2 + self.put(of_masks, masks, &mut out[2..], &mut scratch[..inner]);
        len + self.put(leaf, &literals[..count], &mut out[len..], &mut [])
    }
}

pub(super) fn part_header(method: u8, payload_len: usize) -> [u8; PART_HEADER] {
    ((payload_len as u32) << 8 | u32::from(method)).to_le_bytes()
}

/// Takes a part off `input`, which must decode to exactly the length of `plain`. `None` if it is not valid.
///
/// `scratch` needs nine eighths of that length, and two bytes more.
pub(super) fn take_part(isa: Isa, input: &mut &[u8], plain: &mut [u8], scratch: &mut [u8]) -> Option<()> {
    take_nested(isa, input, plain, scratch, MAX_DEPTH)
}

fn take_nested(isa: Isa, input: &mut &[u8], plain: &mut [u8], scratch: &mut [u8], depth: u32) -> Option<()> {
    let (method, mut payload) = take_payload(input)?;
    match method {
        STORED => (payload.len() == plain.len()).then(|| plain.copy_from_slice(payload)),
        LZ4 => lz4_block::decompress(payload, plain),
        NIBBLES => {
            let (alphabet, rest) = payload.split_first_chunk()?;
            let (codes, escapes) = rest.split_at_checked(plain.len().div_ceil(2))?;
            (nibbles::decode(isa, alphabet, codes, escapes, plain) == escapes.len()).then_some(())
        }
        SQUEEZED if depth > 0 => {
            let stride = u16::from_le_bytes(*payload.split_off(..2)?.first_chunk()?).into();
            let (masks, scratch) = scratch.split_at_mut_checked(plain.len().div_ceil(8))?;
            take_nested(isa, &mut payload, masks, scratch, depth - 1)?;
            let count = count_mask_bits(isa, masks, plain.len())?;
            let literals = match take_payload(&mut &*payload)? {
                (STORED, _) => take_payload(&mut payload)?.1,
                _ => take_nested(isa, &mut payload, scratch.get_mut(..count)?, &mut [], 0)
                    .map(|()| &scratch[..count])?,
            };
            (literals.len() == count && payload.is_empty())
                .then(|| squeeze::expand(isa, masks, literals, stride, plain))
        }
        _ => None,
    }
}

/// The set bits of `masks`, which has just enough bytes for `len` bits. `None` if a bit past those is set.
pub(super) fn count_mask_bits(isa: Isa, masks: &[u8], len: usize) -> Option<usize> {
    let unused_bits = masks.last().map_or(0, |last| last.unbounded_shr((len as u32 + 7) % 8 + 1));
    (unused_bits == 0).then(|| squeeze::count_ones(isa, masks))
}

fn take_payload<'a>(input: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let header = input.split_off(..PART_HEADER)?;
    Some((header[0], input.split_off(..u24(&header[1..]))?))
}
