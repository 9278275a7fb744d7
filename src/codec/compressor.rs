//! Turning plain blocks into a codec's stream.

use super::{Codec, lz4, packed, snappy, zstd};
use crate::error::Result;
use crate::hardware::Isa;

/// What one call to [`Compressor::compress`] did.
pub(crate) struct Compressed {
    /// The plain bytes that the block holds, from the start of the input.
    pub(crate) consumed: usize,
    /// The length of the block.
    pub(crate) produced: usize,
}

/// A codec's reusable state.
pub(crate) enum Compressor {
    Lz4(Box<lz4::Encoder>),
    Zstd(zstd::Encoder),
    Snappy(Box<snappy::Encoder>),
    Packed(Box<packed::Encoder>),
}

impl Compressor {
    /// `None` for [`Codec::None`]. Only zstd has levels.
    pub(crate) fn new(codec: Codec, level: i32, block_size: usize) -> Result<Option<Self>> {
        Ok(match codec {
            Codec::Lz4 => Some(Self::Lz4(Box::new(lz4::Encoder::new(Isa::best(), block_size)))),
            Codec::Zstd => Some(Self::Zstd(zstd::Encoder::new(level)?)),
            Codec::Snappy => Some(Self::Snappy(Box::new(snappy::Encoder::new()))),
            Codec::Packed => Some(Self::Packed(Box::new(packed::Encoder::new(Isa::best(), block_size)))),
            Codec::None => None,
        })
    }

    /// The most memory that such a compressor allocates for itself.
    pub(crate) fn state_size(codec: Codec, level: i32, block_size: usize) -> usize {
        match codec {
            Codec::Lz4 => lz4::Encoder::STATE_SIZE,
            Codec::Zstd => zstd::encoder_size(level, block_size),
            Codec::Snappy => size_of::<snappy::Encoder>() + snappy::TABLE_SIZE,
            Codec::Packed => packed::Encoder::state_size(block_size),
            Codec::None => 0,
        }
    }

    /// The room that any codec may need for a block of `len` bytes. Snappy's worst case is the largest.
    pub(crate) fn bound(len: usize) -> usize {
        len + len / 6 + 128
    }

    /// Has the next block choose its encoding anew, because it is of other data.
    pub(crate) fn forget_input(&mut self) {
        if let Self::Packed(encoder) = self {
            encoder.forget_input();
        }
    }

    /// What starts a stream.
    pub(crate) fn opening(&self) -> &[u8] {
        match self {
            Self::Snappy(_) => snappy::OPENING,
            Self::Lz4(_) | Self::Zstd(_) | Self::Packed(_) => &[],
        }
    }

    /// What ends a stream.
    pub(crate) fn closing(&self) -> &[u8] {
        match self {
            Self::Lz4(encoder) => encoder.end_mark(),
            Self::Packed(_) => packed::END_MARK,
            Self::Zstd(_) | Self::Snappy(_) => &[],
        }
    }

    /// Writes one block at the start of `out`, which has the [`bound`](Self::bound) for `plain`.
    ///
    /// `plain` is not empty, and no longer than the block size. `packed` ends its blocks between rows, so it
    /// may consume only some of it, and the next call must begin with the rest. `more_follows` says whether
    /// the segment goes on after `plain`.
    pub(crate) fn compress(
        &mut self,
        plain: &[u8],
        more_follows: bool,
        out: &mut [u8],
    ) -> Result<Compressed> {
        let produced = match self {
            Self::Packed(encoder) => return Ok(encoder.compress(plain, more_follows, out)),
            Self::Lz4(encoder) => encoder.compress(plain, out),
            Self::Zstd(encoder) => encoder.compress(plain, out)?,
            Self::Snappy(encoder) => encoder.compress(plain, out),
        };
        Ok(Compressed { consumed: plain.len(), produced })
    }
}
