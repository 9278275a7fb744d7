//! Turning columns back into rows, in the caller's buffer.
//!
//! The columns are decoded into a matrix first, since a row's position depends on the lengths of all the
//! values before it. Then the values are copied into the rows, and last the heads are transposed over them.

use super::dictionary::MAX_ENTRIES;
use super::layout::Kind;
use super::values::{MAX_STEP, keep_prefix};
use super::{MAX_WORDS, MIN_WORDS, PREFIX, RESERVED, VARIABLE, integers};
use crate::codec::packed::kernels::transpose;
use crate::codec::packed::parts::take_part;
use crate::codec::packed::wire::{read_words, take_byte};
use crate::hardware::Isa;

/// While a block is decoded, these bits of a slot hold the position of its value among the decoded bytes.
/// A real slot has them clear, since no value in a block has 2^16 bytes.
const SOURCE_BITS: u64 = 0xFFFF << 16;
/// Marks a value that is not null, until its slot has an offset.
const PRESENT: u64 = 1 << 32;

/// The room that decoding needs after a block's `plain_len` bytes.
pub(in crate::codec::packed) const fn scratch_size(plain_len: usize) -> usize {
    // The matrix, the rows' starts and the values' bytes are no larger than the rows that they come from.
    // Beside them lie the matrix's alignment, one more start, and a step of slack.
    rows_slack(plain_len) + align_of::<u64>() + plain_len + PREFIX + MAX_STEP
}

/// The room after the rows. Copies of values run over into it, and before that, it and the rows' own room
/// are the scratch for parts.
const fn rows_slack(plain_len: usize) -> usize {
    plain_len / 8 + MAX_STEP
}

/// Decodes `payload` into the first `plain_len` bytes of `out`, which has the [`scratch_size`] after them.
/// `None` if it is not valid.
pub(in crate::codec::packed) fn decode(
    isa: Isa,
    payload: &[u8],
    plain_len: usize,
    out: &mut [u8],
) -> Option<()> {
    let (header, mut input) = payload.split_first_chunk::<4>()?;
    let [count, words] =
        bytemuck::cast::<_, [[u8; 2]; 2]>(*header).map(|n| usize::from(u16::from_le_bytes(n)));
    if count == 0 || !(MIN_WORDS..=MAX_WORDS).contains(&words) {
        return None;
    }
    let values_len = plain_len.checked_sub(count * (PREFIX + 8 * words))?;
    let (rows, scratch) = out.split_at_mut(plain_len + rows_slack(plain_len));
    let aligned = scratch.as_ptr().align_offset(align_of::<u64>());
    let (matrix, scratch) = scratch[aligned..].split_at_mut(8 * words * count);
    let (lengths, bytes) = scratch.split_at_mut(4 * (count + 1));
    let (matrix, lengths): (&mut [u64], &mut [u32]) =
        (bytemuck::cast_slice_mut(matrix), bytemuck::cast_slice_mut(lengths));

    lengths.fill(8 * words as u32);
    let (mut max_spaces, mut bytes_len) = ([None; MAX_WORDS], 0);
    for (column, max_space) in matrix.chunks_exact_mut(count).zip(&mut max_spaces) {
        let kind = match *input.first()? {
            VARIABLE => Kind::Variable,
            RESERVED => Kind::Reserved,
            _ => {
                integers::take(isa, &mut input, column)?;
                continue;
            }
        };
        input = &input[1..];
        bytes_len = take_values(isa, &mut input, column, &mut bytes[..values_len], bytes_len, rows)?;
        *max_space = Some(assign_offsets(isa, kind, column, lengths).min(MAX_STEP as u32) as u8);
    }
    if !input.is_empty() {
        return None;
    }
    let bounds = into_bounds(lengths, plain_len)?;
    for (slots, max_space) in matrix.chunks_exact_mut(count).zip(&max_spaces) {
        if let Some(max_space) = max_space {
            // A copy may run a whole step past its value. So a step is no longer than a head: then it reaches
            // only the later values of its row and the next row's head, which are written afterwards. One
            // step also covers the space that a wide decimal reserves.
            let copy = match max_space {
                0..=8 => copy_values::<1>,
                33.. if words >= 8 => copy_values::<{ MAX_STEP / 8 }>,
                17.. if words >= 4 => copy_values::<4>,
                _ => copy_values::<2>,
            };
            copy(isa, slots, bounds, bytes, rows);
        }
    }
    transpose::to_rows(isa, matrix, bounds, rows);
    Some(())
}

/// Takes a variable-length column off `input`. Its bytes go into `bytes` from `start`, and their end is returned.
/// Each word of `column` becomes zero for a null, or else [`PRESENT`] with the value's source and length.
fn take_values(
    isa: Isa,
    input: &mut &[u8],
    column: &mut [u64],
    bytes: &mut [u8],
    start: usize,
    scratch: &mut [u8],
) -> Option<usize> {
    let entries_len = usize::from(take_byte(input)?);
    let mut take_list = |values: &mut [u64]| {
        integers::take(isa, input, values)?;
        let (mut end, mut all_bits) = (start as u64, 0);
        for value in values {
            let (code, len) = (*value, value.saturating_sub(1));
            *value = if code == 0 { 0 } else { PRESENT | end << 16 | len };
            (end, all_bits) = (end.wrapping_add(len), all_bits | len);
        }
        let end = (all_bits >> 16 == 0).then_some(end as usize)?;
        take_part(isa, input, bytes.get_mut(start..end)?, scratch).map(|()| end)
    };
    if entries_len == 0 {
        return take_list(column);
    }
    let mut entries = [0; MAX_ENTRIES + 1];
    let end = take_list(&mut entries[..entries_len])?;
    integers::take_codes(isa, input, &entries, entries_len, column).map(|()| end)
}

/// Appends each value's space to its row, and gives its slot that offset. Returns the largest space.
fn assign_offsets(isa: Isa, kind: Kind, slots: &mut [u64], lengths: &mut [u32]) -> u32 {
    isa.vectorize(
        #[inline(always)]
        || {
            let mut max_space = 0;
            for (slot, length) in slots.iter_mut().zip(lengths) {
                let (low, present) = (*slot as u32, ((*slot >> 32) as u32).wrapping_neg());
                let space = kind.space(low & 0xFFFF) & present;
                *slot = u64::from(*length & present) << 32 | u64::from(low);
                (*length, max_space) = (*length + space, max_space.max(space));
            }
            max_space
        },
    )
}

/// Replaces each row's length by the position of its first word, and the spare last entry by that of one
/// more row. `None` unless the rows fill the block exactly.
fn into_bounds(lengths: &mut [u32], plain_len: usize) -> Option<&[u32]> {
    let (mut start, mut next) = (0, PREFIX);
    for length in &mut *lengths {
        (start, next) = (next, next + PREFIX + *length as usize);
        *length = start as u32;
    }
    (start == plain_len + PREFIX).then_some(lengths)
}

/// Copies a column's values into their rows, `WORDS` at a time and with zeros as padding, and clears the
/// slots' [`SOURCE_BITS`].
fn copy_values<const WORDS: usize>(
    isa: Isa,
    slots: &mut [u64],
    starts: &[u32],
    bytes: &[u8],
    rows: &mut [u8],
) {
    isa.vectorize(
        #[inline(always)]
        move || {
            for (slot, &start) in slots.iter_mut().zip(starts) {
                let (to, from) = (start as usize + (*slot >> 32) as usize, usize::from((*slot >> 16) as u16));
                let len = usize::from(*slot as u16);
                *slot &= !SOURCE_BITS;
                // A null has no offset, so its step lands on its own head, which is written later.
                let mut done = 0;
                loop {
                    let value = read_words(&bytes[from + done..from + done + 8 * WORDS]);
                    let padded = keep_prefix::<WORDS>(value, len - done);
                    rows[to + done..to + done + 8 * WORDS].copy_from_slice(bytemuck::cast_slice(&padded));
                    done += 8 * WORDS;
                    if done >= len {
                        break;
                    }
                }
            }
        },
    );
}
