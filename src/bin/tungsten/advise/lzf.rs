//! Decoding Spark's `lzf` codec, for which there is no maintained crate.
//!
//! A chunk is `ZV`, whether it is compressed, its stored length, and if it is compressed its plain length.

use tungsten::internal::DecodeStep;

pub const MARK: &[u8] = b"ZV";
const HEADER: usize = 5;
const LONGEST_CHUNK: usize = u16::MAX as usize;

/// Decodes one chunk. `None` means that it is not valid.
pub fn step(input: &[u8], out: &mut [u8]) -> Option<DecodeStep> {
    let (is_compressed, stored_len) = match input.first_chunk::<HEADER>() {
        Some(&[b'Z', b'V', kind @ (0 | 1), high, low]) => {
            (kind == 1, usize::from(u16::from_be_bytes([high, low])))
        }
        Some(_) => return None,
        None => return Some(DecodeStep::NeedsInput(HEADER)),
    };
    let consumed = HEADER + 2 * usize::from(is_compressed) + stored_len;
    let Some(body) = input.get(HEADER..consumed) else { return Some(DecodeStep::NeedsInput(consumed)) };
    if out.len() < LONGEST_CHUNK {
        return Some(DecodeStep::NeedsRoom(LONGEST_CHUNK));
    }
    let produced = if is_compressed {
        let (plain_len, tokens) = body.split_first_chunk()?;
        expand(tokens, out).filter(|&len| len == usize::from(u16::from_be_bytes(*plain_len)))?
    } else {
        out[..stored_len].copy_from_slice(body);
        stored_len
    };
    Some(DecodeStep::Advanced { consumed, produced })
}

/// A token's top three bits are a match's length, or zero before literals. Returns the plain length.
fn expand(mut tokens: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut end = 0;
    while let Some(&token) = tokens.split_off_first() {
        let (len, low_bits) = (usize::from(token >> 5), usize::from(token & 31));
        if len == 0 {
            let literals = tokens.split_off(..low_bits + 1)?;
            out.get_mut(end..end + literals.len())?.copy_from_slice(literals);
            end += literals.len();
            continue;
        }
        let len = 2 + len + if len == 7 { usize::from(*tokens.split_off_first()?) } else { 0 };
        let distance = 1 + (low_bits << 8) + usize::from(*tokens.split_off_first()?);
        // A match may overlap its own output, so it is copied byte by byte.
        for _ in 0..len {
            *out.get_mut(end)? = *out.get(end.checked_sub(distance)?)?;
            end += 1;
        }
    }
    Some(end)
}
