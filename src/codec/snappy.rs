//! snappy-java's stream, which is not Snappy's own framing. See `docs/formats.md`.

use super::{CorruptStream, DecodeStep};

pub(super) const TABLE_SIZE: usize = 32 << 10;
pub(super) const OPENING: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const PREFIX: usize = 4;
/// A 3-byte copy yields at most 64 bytes.
const MAX_EXPANSION: usize = 22;

pub(crate) struct Encoder(snap::raw::Encoder);

impl Encoder {
    pub(super) fn new() -> Self {
        Self(snap::raw::Encoder::new())
    }

    pub(super) fn compress(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        let len = self.0.compress(plain, &mut out[PREFIX..]).expect("the room is the bound");
        out[..PREFIX].copy_from_slice(&(len as u32).to_be_bytes());
        PREFIX + len
    }
}

/// Decodes one block, or passes over an opening.
pub(super) fn decode(input: &[u8], out: &mut [u8]) -> Result<DecodeStep, CorruptStream> {
    const INVALID: CorruptStream = CorruptStream("a Snappy block does not decompress");
    let Some(&prefix) = input.first_chunk::<PREFIX>() else { return Ok(DecodeStep::NeedsInput(PREFIX)) };
    if OPENING.starts_with(&prefix) {
        return match input.get(..OPENING.len()) {
            None => Ok(DecodeStep::NeedsInput(OPENING.len())),
            Some(OPENING) => Ok(DecodeStep::Advanced { consumed: OPENING.len(), produced: 0 }),
            Some(_) => Err(CorruptStream("a Snappy stream's header is not valid")),
        };
    }
    let consumed = PREFIX + u32::from_be_bytes(prefix) as usize;
    let Some(payload) = input.get(PREFIX..consumed) else { return Ok(DecodeStep::NeedsInput(consumed)) };
    let plain_len = snap::raw::decompress_len(payload).map_err(|_| INVALID)?;
    if plain_len > payload.len().saturating_mul(MAX_EXPANSION) {
        return Err(INVALID);
    }
    let Some(plain) = out.get_mut(..plain_len) else { return Ok(DecodeStep::NeedsRoom(plain_len)) };
    let produced = snap::raw::Decoder::new().decompress(payload, plain).map_err(|_| INVALID)?;
    Ok(DecodeStep::Advanced { consumed, produced })
}
