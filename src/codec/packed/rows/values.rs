//! Writing a variable-length column: the lengths and the bytes of its values, or of a dictionary of them.

use super::dictionary::{Dictionary, MAX_KEY_WORDS};
use super::integers::{self, IntegerEncoding};
use super::layout::Kind;
use super::{RESERVED, VARIABLE};
use crate::codec::Compressor;
use crate::codec::packed::parts::{PartEncoding, PartWriter};
use crate::codec::packed::wire::{Output, load};
use crate::hardware::Isa;

/// Values are copied in steps of up to this many bytes, so buffers of them need as much slack.
pub(super) const MAX_STEP: usize = 64;

/// The first `len` of `N` bytes are ones, and the rest zeros.
#[inline(always)]
pub(super) fn prefix_mask<const N: usize>(len: usize) -> [u8; N] {
    static ONES_THEN_ZEROS: [[u8; MAX_STEP]; 2] = [[0xFF; MAX_STEP], [0; MAX_STEP]];
    *ONES_THEN_ZEROS.as_flattened()[MAX_STEP - len.min(MAX_STEP)..]
        .first_chunk()
        .expect("N is at most a step")
}

/// How much time a trial may trade for bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::codec::packed) enum Effort {
    /// LZ4 is used on a column only if it saves a quarter of the column's bytes more than a fast method.
    Fast,
    /// LZ4 is used wherever it is clearly smaller.
    Small,
}

/// How a column's values are to be written. A block with too many distinct values goes without the dictionary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ValueEncoding {
    dictionary: bool,
    lengths: IntegerEncoding,
    bytes: PartEncoding,
}

impl Default for ValueEncoding {
    fn default() -> Self {
        Self { dictionary: true, lengths: IntegerEncoding::default(), bytes: PartEncoding::Lz4 }
    }
}

/// A column whose slots are verified: each is zero, or describes a value within its row.
pub(super) struct Column<'a> {
    pub(super) kind: Kind,
    pub(super) rows: &'a [u8],
    pub(super) starts: &'a [u32],
    /// Writing the column overwrites them.
    pub(super) slots: &'a mut [u64],
    /// No value takes more bytes in its row.
    pub(super) max_space: usize,
}

/// What writing a column works with.
pub(super) struct Workspace<'a> {
    pub(super) isa: Isa,
    pub(super) dictionary: &'a mut Dictionary,
    pub(super) parts: &'a mut PartWriter,
    /// Room for a column of integers, or for the scratch of `parts`.
    pub(super) scratch: &'a mut [u64],
    /// Room for the bytes of a column's values, and [`MAX_STEP`] more.
    pub(super) bytes: &'a mut [u8],
}

/// What is stored for a slot: 0 for null, or else one more than the length.
#[inline(always)]
fn length_code(slot: u64) -> u64 {
    u64::from(slot as u32) + u64::from(slot != 0)
}

impl Column<'_> {
    /// Finds the encoding that suits the column, with `out` as scratch. `None` if some padding is not zero.
    pub(super) fn choose(
        self,
        effort: Effort,
        work: &mut Workspace<'_>,
        out: &mut [u8],
    ) -> Option<ValueEncoding> {
        if self.number(work).is_some() {
            return Some(ValueEncoding::default());
        }
        let len = self.gather(work)?;
        let (plain, spare) = (&work.bytes[..len], &mut work.scratch[..self.slots.len()]);
        self.slots.iter_mut().for_each(|slot| *slot = length_code(*slot));
        let lengths = integers::choose(work.isa, self.slots, spare, work.dictionary, out);
        let bytes = PartEncoding::candidates(plain).min_by_key(|&encoding| {
            let penalty = match encoding {
                PartEncoding::Stored => 0,
                _ if encoding.is_slow() && effort == Effort::Fast => len * 3 / 10,
                _ if encoding.is_slow() => len / 16,
                _ => len / 20,
            };
            penalty + work.parts.put(encoding, plain, out, bytemuck::cast_slice_mut(work.scratch))
        })?;
        Some(ValueEncoding { dictionary: false, lengths, bytes })
    }

    /// Writes the column. `None` if some padding is not zero, or `out` has no room.
    pub(super) fn put(
        self,
        encoding: ValueEncoding,
        work: &mut Workspace<'_>,
        out: &mut Output<'_>,
    ) -> Option<()> {
        let count = self.slots.len();
        out.ensure(2 + integers::bound(count))?;
        out.put_byte(if self.kind == Kind::Reserved { RESERVED } else { VARIABLE });
        if encoding.dictionary && self.number(work).is_some() {
            let entries = work.dictionary.tags().len();
            out.put_byte(entries as u8);
            integers::put_packed(work.isa, work.dictionary.tags(), out);
            let len = self.gather_entries(work)?;
            out.ensure(Compressor::bound(len) + count)?;
            let len = work.parts.put(PartEncoding::Stored, &work.bytes[..len], out.room(), &mut []);
            out.advance(len);
            integers::put_codes(work.isa, &work.scratch[..count], entries, out);
            return Some(());
        }
        let len = self.gather(work)?;
        work.isa.vectorize(
            #[inline(always)]
            || self.slots.iter_mut().for_each(|slot| *slot = length_code(*slot)),
        );
        out.put_byte(0);
        integers::put(
            work.isa,
            encoding.lengths,
            self.slots,
            &mut work.scratch[..count],
            work.dictionary,
            out,
        );
        out.ensure(Compressor::bound(len))?;
        let len = work.parts.put(
            encoding.bytes,
            &work.bytes[..len],
            out.room(),
            bytemuck::cast_slice_mut(work.scratch),
        );
        out.advance(len);
        Some(())
    }

    /// The position in the block, the length and the space of the value that `slot` describes. A null has no space.
    #[inline(always)]
    fn locate(&self, slot: u64, start: u32) -> (usize, usize, usize) {
        let space = if slot == 0 { 0 } else { self.kind.space(slot as u32) };
        (start as usize + (slot >> 32) as usize, slot as u32 as usize, space as usize)
    }

    /// Builds a dictionary, with the codes in the scratch. `None` if the values are too long or too many.
    fn number(&self, work: &mut Workspace<'_>) -> Option<()> {
        match self.max_space / 8 {
            0..=1 => self.number_words::<1, 8>(work),
            2..=MAX_KEY_WORDS => self.number_words::<MAX_KEY_WORDS, { 8 * MAX_KEY_WORDS }>(work),
            _ => None,
        }
    }

    fn number_words<const WORDS: usize, const BYTES: usize>(&self, work: &mut Workspace<'_>) -> Option<()> {
        work.isa.vectorize(
            #[inline(always)]
            || {
                // A key includes the value's padding, so only the entries' padding has to be verified.
                let entries = self.slots.iter().zip(self.starts).map(
                    #[inline(always)]
                    |(&slot, &start)| {
                        let (at, _, space) = self.locate(slot, start);
                        let (bytes, mask) = (load::<BYTES>(self.rows, at), prefix_mask::<BYTES>(space));
                        let word =
                            |bytes: &[u8; BYTES], word: usize| u64::from_ne_bytes(bytes.as_chunks().0[word]);
                        (
                            length_code(slot),
                            std::array::from_fn::<_, WORDS, _>(|at| word(&bytes, at) & word(&mask, at)),
                        )
                    },
                );
                work.dictionary.build(entries, &mut work.scratch[..self.slots.len()])
            },
        )
    }

    /// Copies the bytes of the dictionary's entries back to back, and returns their length.
    fn gather_entries(&self, work: &mut Workspace<'_>) -> Option<usize> {
        let mut end = 0;
        for (&code, key) in
            work.dictionary.tags().iter().zip(work.dictionary.keys()).filter(|(code, _)| **code > 0)
        {
            let (key, len): (&[u8; 8 * MAX_KEY_WORDS], _) = (bytemuck::cast_ref(key), code as usize - 1);
            let [value, space] =
                [len, self.kind.space(len as u32) as usize].map(prefix_mask::<{ 8 * MAX_KEY_WORDS }>);
            if (0..key.len()).fold(0, |padding, at| padding | key[at] & space[at] & !value[at]) != 0 {
                return None;
            }
            work.bytes[end..end + key.len()].copy_from_slice(key);
            end += len;
        }
        Some(end)
    }

    /// Copies the bytes of the values back to back, and returns their length. `None` if some padding is not zero.
    fn gather(&self, work: &mut Workspace<'_>) -> Option<usize> {
        // A step that covers every value leaves no branch on their lengths.
        work.isa.vectorize(
            #[inline(always)]
            || match self.max_space {
                0..=32 => self.gather_in_steps::<32>(work.bytes),
                _ => self.gather_in_steps::<MAX_STEP>(work.bytes),
            },
        )
    }

    #[inline(always)]
    fn gather_in_steps<const STEP: usize>(&self, bytes: &mut [u8]) -> Option<usize> {
        let (mut end, mut padding) = (0, 0);
        for (&slot, &start) in self.slots.iter().zip(self.starts) {
            let (at, len, space) = self.locate(slot, start);
            let mut done = 0;
            loop {
                bytes[end + done..end + done + STEP].copy_from_slice(&load::<STEP>(self.rows, at + done));
                done += STEP;
                if done >= len {
                    break;
                }
            }
            end += len;
            // Padding is at most 16 bytes. A null has none, so any 16 bytes will do for it.
            let tail = (at + space).max(16) - 16;
            let tail = u128::from_ne_bytes(self.rows[tail..tail + 16].try_into().expect("it has 16 bytes"));
            padding |= tail & !u128::from_ne_bytes(prefix_mask(16 - (space - len)));
        }
        (padding == 0).then_some(end)
    }
}
