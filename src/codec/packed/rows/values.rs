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

/// The first `len` bytes of `words`, and zeros after them. The compiler makes far better code of this for
/// words than for bytes.
#[inline(always)]
pub(super) fn keep_prefix<const N: usize>(mut words: [u64; N], len: usize) -> [u64; N] {
    static ONES_THEN_ZEROS: [[u8; MAX_STEP]; 2] = [[0xFF; MAX_STEP], [0; MAX_STEP]];
    let mask: [u64; N] = load(ONES_THEN_ZEROS.as_flattened(), MAX_STEP - len.min(MAX_STEP));
    for at in 0..N {
        words[at] &= mask[at];
    }
    words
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
        Self { dictionary: true, lengths: IntegerEncoding::default(), bytes: PartEncoding::GENERAL }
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

/// The position in the block and the length of the value that `slot` describes, in the row at `start`.
#[inline(always)]
fn locate(slot: u64, start: u32) -> (usize, usize) {
    (start as usize + (slot >> 32) as usize, slot as u32 as usize)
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
        // Stored bytes and nibbles are as long for repeated values as for distinct ones, so the block's length
        // would never show that the values have begun to repeat since the trial.
        let is_stale = !encoding.dictionary && !encoding.bytes.is_slow() && self.starts_with_repeats();
        let encoding = if is_stale { ValueEncoding::default() } else { encoding };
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

    /// Whether several of the first values equal the one before them. Nulls and empty values do not count.
    fn starts_with_repeats(&self) -> bool {
        let values = self.slots.iter().zip(self.starts).take(17).map(|(&slot, &start)| {
            let (at, len) = locate(slot, start);
            &self.rows[at..at + len]
        });
        let repeats = values.clone().zip(values.skip(1)).filter(|(a, b)| !a.is_empty() && a == b);
        repeats.count() >= 3
    }

    /// Builds a dictionary, with the codes in the scratch. `None` if the values are too long or too many.
    fn number(&self, work: &mut Workspace<'_>) -> Option<()> {
        match (self.kind, self.max_space / 8) {
            (Kind::Variable, 0..=1) => self.number_words::<1>(work),
            (Kind::Variable, 2) => self.number_words::<2>(work),
            (Kind::Variable, 3) => self.number_words::<3>(work),
            (Kind::Variable, MAX_KEY_WORDS) => self.number_words::<MAX_KEY_WORDS>(work),
            _ => None,
        }
    }

    fn number_words<const WORDS: usize>(&self, work: &mut Workspace<'_>) -> Option<()> {
        let (rows, slots, starts) = (self.rows, &*self.slots, self.starts);
        let (dictionary, codes) = (&mut *work.dictionary, &mut *work.scratch);
        work.isa.vectorize(
            #[inline(always)]
            move || {
                let (starts, codes) = (&starts[..slots.len()], &mut codes[..slots.len()]);
                dictionary.build::<WORDS>(
                    #[inline(always)]
                    |row| {
                        // A key includes the value's padding, so only the entries' padding has to be verified.
                        let (at, len) = locate(slots[row], starts[row]);
                        (length_code(slots[row]), keep_prefix(load(rows, at), (len + 7) & !7))
                    },
                    codes,
                )
            },
        )
    }

    /// Copies the bytes of the dictionary's entries back to back, and returns their length.
    fn gather_entries(&self, work: &mut Workspace<'_>) -> Option<usize> {
        let mut end = 0;
        for (&code, &key) in work.dictionary.tags().iter().zip(work.dictionary.keys()) {
            let len = code.saturating_sub(1) as usize;
            if keep_prefix(key, len) != keep_prefix(key, len.next_multiple_of(8)) {
                return None;
            }
            work.bytes[end..end + size_of_val(&key)].copy_from_slice(bytemuck::bytes_of(&key));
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
        let (rows, kind, mut end, mut padding) = (self.rows, self.kind, 0, 0);
        for (&slot, &start) in self.slots.iter().zip(self.starts) {
            let (at, len) = locate(slot, start);
            let mut done = 0;
            loop {
                let to = &mut bytes[end + done..end + done + STEP];
                match rows.get(at + done..at + done + STEP) {
                    Some(step) => to.copy_from_slice(step),
                    None => copy_last_step(&rows[at + done..], to),
                }
                done += STEP;
                if done >= len {
                    break;
                }
            }
            end += len;
            if kind == Kind::Variable {
                padding |= keep_prefix::<1>(load(rows, at + len), len.wrapping_neg() % 8)[0];
            } else if slot != 0 {
                let [low, high] = keep_prefix(load(rows, at + len), kind.space(len as u32) as usize - len);
                padding |= low | high;
            }
        }
        (padding == 0).then_some(end)
    }
}

/// Copies the end of a block, which is shorter than a step.
#[cold]
#[inline(never)]
fn copy_last_step(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}
