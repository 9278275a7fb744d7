//! Turning a codec's stream back into plain bytes, a step at a time, in the caller's buffers.

use super::{Codec, lz4, packed, snappy, zstd};
use crate::error::Result;
use crate::hardware::Isa;

/// Why some bytes are not a valid stream.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CorruptStream(pub(crate) &'static str);

/// What one call to [`Decompressor::step`] came to.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeStep {
    /// Call again with at least this many bytes of input.
    NeedsInput(usize),
    /// Call again with at least this much room for output. A forged length cannot make it large.
    NeedsRoom(usize),
    /// Some input was used.
    Advanced {
        /// How much, from its start.
        consumed: usize,
        /// The bytes that are now at the start of the output. Those after them may have been overwritten.
        produced: usize,
    },
}

/// Reads streams, whole or joined, whoever wrote them, in the caller's buffers.
///
/// It is for a host that fetches stored bytes by itself. Others use a [`ShuffleReader`](crate::ShuffleReader).
pub struct Decompressor {
    decoder: Decoder,
    at_end: bool,
}

enum Decoder {
    Lz4,
    Zstd(zstd::Decoder),
    Snappy,
    Packed(Isa),
    None,
}

impl Decompressor {
    /// A decompressor at the start of a stream. Only zstd allocates: up to 2.7 MiB, outside any budget.
    pub fn new(codec: Codec) -> Result<Self> {
        let decoder = match codec {
            Codec::Lz4 => Decoder::Lz4,
            Codec::Zstd => Decoder::Zstd(zstd::Decoder::new()?),
            Codec::Snappy => Decoder::Snappy,
            Codec::Packed => Decoder::Packed(Isa::best()),
            Codec::None => Decoder::None,
        };
        Ok(Self { decoder, at_end: true })
    }

    /// The most memory that such a decompressor allocates for itself.
    pub(crate) fn state_size(codec: Codec) -> usize {
        if codec == Codec::Zstd { zstd::DECODER_SIZE } else { 0 }
    }

    /// As `state_size`, if each step is given a whole block that this crate wrote, and room for all of it.
    pub(crate) fn whole_block_state_size(codec: Codec) -> usize {
        if codec == Codec::Zstd { zstd::CONTEXT_SIZE } else { 0 }
    }

    /// The room for output that it needs beyond a block's own `block_size` bytes.
    pub(crate) fn scratch_size(codec: Codec, block_size: usize) -> usize {
        if codec == Codec::Packed { packed::scratch_size(block_size) } else { 0 }
    }

    /// Whether damaged bytes fail in `step`, before they yield any output.
    pub(crate) fn verifies_blocks(&self) -> bool {
        matches!(self.decoder, Decoder::Lz4 | Decoder::Packed(_))
    }

    /// Whether a stream may end where the input consumed so far ends.
    pub fn at_end(&self) -> bool {
        self.at_end
    }

    /// Decodes one block, or for a codec without blocks as much as fits.
    pub fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<DecodeStep, CorruptStream> {
        match &mut self.decoder {
            Decoder::Lz4 => lz4::decode(input, out, &mut self.at_end),
            Decoder::Packed(isa) => packed::decode(*isa, input, out, &mut self.at_end),
            Decoder::Snappy => snappy::decode(input, out),
            Decoder::Zstd(_) | Decoder::None if out.is_empty() => Ok(DecodeStep::NeedsRoom(1)),
            Decoder::Zstd(decoder) => decoder.decode(input, out, &mut self.at_end),
            Decoder::None if input.is_empty() => Ok(DecodeStep::NeedsInput(1)),
            Decoder::None => {
                let len = input.len().min(out.len());
                out[..len].copy_from_slice(&input[..len]);
                Ok(DecodeStep::Advanced { consumed: len, produced: len })
            }
        }
    }
}

impl std::fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Decompressor").field("at_end", &self.at_end).finish_non_exhaustive()
    }
}
