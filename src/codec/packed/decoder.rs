//! Reading blocks. No length is trusted, and nothing is allocated.

use super::kernels::Kernel;
use super::{BLOCK_HEADER, END_MARK, LZ4, MAGIC, MAX_BLOCK, PART_HEADER, SQUEEZED, STORED, checksum};
use crate::codec::{CorruptStream, DecodeStep};

/// The most room that a block needs beyond its own bytes.
pub(in crate::codec) const SCRATCH_SIZE: usize = scratch_size(MAX_BLOCK);
/// How many squeezed parts may lie within each other.
const MAX_DEPTH: u32 = 2;

/// Masks, and then literals or else the masks' masks and literals, which are fewer.
const fn scratch_size(plain_len: usize) -> usize {
    plain_len.div_ceil(8) + plain_len + 2
}

/// Decodes one block, with the end of `out` as scratch. `at_end` becomes whether it was an end mark.
pub(in crate::codec) fn decode(
    input: &[u8],
    out: &mut [u8],
    at_end: &mut bool,
) -> Result<DecodeStep, CorruptStream> {
    decode_with(Kernel::best(), input, out, at_end)
}

pub(super) fn decode_with(
    kernel: Kernel,
    input: &[u8],
    out: &mut [u8],
    at_end: &mut bool,
) -> Result<DecodeStep, CorruptStream> {
    const INVALID: CorruptStream = CorruptStream("a packed block's header is not valid");
    let Some(start) = input.first_chunk() else { return Ok(DecodeStep::NeedsInput(END_MARK.len())) };
    if start == END_MARK {
        *at_end = true;
        return Ok(DecodeStep::Advanced { consumed: END_MARK.len(), produced: 0 });
    }
    if !start.starts_with(MAGIC) {
        let is_later = start[..2] == MAGIC[..2] && start[2] > MAGIC[2];
        return Err(if is_later {
            CorruptStream("a packed block is of a later version than this Tungsten reads")
        } else {
            INVALID
        });
    }
    let Some(head) = input.get(..BLOCK_HEADER + PART_HEADER) else {
        return Ok(DecodeStep::NeedsInput(BLOCK_HEADER + PART_HEADER));
    };
    let (plain_len, payload_len) = (u24(&head[3..]), u24(&head[BLOCK_HEADER + 1..]));
    if plain_len > MAX_BLOCK || payload_len > plain_len {
        return Err(INVALID);
    }
    let consumed = head.len() + payload_len;
    let Some(block) = input.get(..consumed) else { return Ok(DecodeStep::NeedsInput(consumed)) };
    let room = plain_len + scratch_size(plain_len);
    let Some((plain, scratch)) = out.get_mut(..room).map(|out| out.split_at_mut(plain_len)) else {
        return Ok(DecodeStep::NeedsRoom(room));
    };
    if checksum(block) != block[END_MARK.len()..BLOCK_HEADER] {
        return Err(CorruptStream("a packed block does not match its checksum"));
    }
    take_part(kernel, &mut &block[BLOCK_HEADER..], plain, scratch, MAX_DEPTH)
        .ok_or(CorruptStream("a packed block does not decode"))?;
    *at_end = false;
    Ok(DecodeStep::Advanced { consumed, produced: plain_len })
}

/// Takes a part off `input`, which must come to exactly the length of `plain`.
fn take_part(
    kernel: Kernel,
    input: &mut &[u8],
    plain: &mut [u8],
    scratch: &mut [u8],
    depth: u32,
) -> Option<()> {
    let (method, mut payload) = take_payload(input)?;
    match method {
        STORED => (payload.len() == plain.len()).then(|| plain.copy_from_slice(payload)),
        LZ4 => (lz4_flex::block::decompress_into(payload, plain).ok()? == plain.len()).then_some(()),
        SQUEEZED if depth > 0 => {
            let stride = u16::from_le_bytes(*payload.split_off(..2)?.first_chunk()?).into();
            let (masks, scratch) = scratch.split_at_mut_checked(plain.len().div_ceil(8))?;
            take_part(kernel, &mut payload, masks, scratch, depth - 1)?;
            let unused_bits =
                masks.last().map_or(0, |last| last.unbounded_shr((plain.len() as u32 + 7) % 8 + 1));
            let count = kernel.count_ones(masks);
            let literals = match take_payload(&mut &*payload)? {
                (STORED, _) => take_payload(&mut payload)?.1,
                _ => take_part(kernel, &mut payload, scratch.get_mut(..count)?, &mut [], 0)
                    .map(|()| &scratch[..count])?,
            };
            (unused_bits == 0 && literals.len() == count && payload.is_empty())
                .then(|| kernel.expand(masks, literals, stride, plain))
        }
        _ => None,
    }
}

fn take_payload<'a>(input: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let header = input.split_off(..PART_HEADER)?;
    Some((header[0], input.split_off(..u24(&header[1..]))?))
}

fn u24(bytes: &[u8]) -> usize {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize
}
