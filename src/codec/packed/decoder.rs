//! Reading blocks. No length is trusted, and nothing is allocated.

use super::parts::take_part;
use super::wire::u24;
use super::{BLOCK_HEADER, END_MARK, MAGIC, MAX_BLOCK, PART_HEADER, ROWS, VERSION, checksum, rows};
use crate::codec::{CorruptStream, DecodeStep};
use crate::hardware::Isa;

/// The most room that a block of up to `block_size` bytes needs beyond those.
pub(in crate::codec) fn scratch_size(block_size: usize) -> usize {
    rows::scratch_size(block_size.min(MAX_BLOCK))
}

/// Decodes one block, with the rest of `out` as scratch. `at_end` becomes whether it was an end mark.
pub(in crate::codec) fn decode(
    isa: Isa,
    input: &[u8],
    out: &mut [u8],
    at_end: &mut bool,
) -> Result<DecodeStep, CorruptStream> {
    const INVALID: CorruptStream = CorruptStream("a packed block's header is not valid");
    let Some(start) = input.get(..END_MARK.len()) else { return Ok(DecodeStep::NeedsInput(END_MARK.len())) };
    let (version, plain_len) = (start[2], u24(&start[3..]));
    if !start.starts_with(MAGIC) || version == 0 {
        return Err(INVALID);
    }
    if version > VERSION {
        return Err(CorruptStream("a packed block is of a later version than this Tungsten reads"));
    }
    if plain_len == 0 {
        *at_end = true;
        return Ok(DecodeStep::Advanced { consumed: END_MARK.len(), produced: 0 });
    }
    let Some(head) = input.get(..BLOCK_HEADER + PART_HEADER) else {
        return Ok(DecodeStep::NeedsInput(BLOCK_HEADER + PART_HEADER));
    };
    let (method, payload_len) = (head[BLOCK_HEADER], u24(&head[BLOCK_HEADER + 1..]));
    if plain_len > MAX_BLOCK || payload_len > plain_len {
        return Err(INVALID);
    }
    let consumed = head.len() + payload_len;
    let Some(block) = input.get(..consumed) else { return Ok(DecodeStep::NeedsInput(consumed)) };
    let scratch_size =
        if method == ROWS { rows::scratch_size(plain_len) } else { plain_len.div_ceil(8) + plain_len + 2 };
    let room = plain_len + scratch_size;
    let Some(out) = out.get_mut(..room) else { return Ok(DecodeStep::NeedsRoom(room)) };
    if checksum(block) != block[END_MARK.len()..BLOCK_HEADER] {
        return Err(CorruptStream("a packed block does not match its checksum"));
    }
    let decoded = if method == ROWS {
        rows::decode(isa, &block[head.len()..], plain_len, out)
    } else {
        let (plain, scratch) = out.split_at_mut(plain_len);
        take_part(isa, &mut &block[BLOCK_HEADER..], plain, scratch)
    };
    decoded.ok_or(CorruptStream("a packed block does not decode"))?;
    *at_end = false;
    Ok(DecodeStep::Advanced { consumed, produced: plain_len })
}
