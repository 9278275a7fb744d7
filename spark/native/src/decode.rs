//! Decoding blocks for `DecodedStream.java`, in its own array.

use tungsten::Codec;
use tungsten::transport::{DecodeStep, Decompressor};

use crate::exception::{Failure, Result};

/// Decodes the whole blocks of `stored` that `out` has room for.
///
/// Returns, from the top: 32 bits of bytes produced, 31 of bytes consumed, and whether an end mark came last.
pub(crate) fn decode(codec: Codec, stored: &[u8], out: &mut [u8]) -> Result<i64> {
    let (mut decompressor, mut read, mut written) = (Decompressor::new(codec)?, 0, 0);
    while let DecodeStep::Advanced { consumed, produced } =
        decompressor.step(&stored[read..], &mut out[written..]).map_err(Failure::Corrupt)?
    {
        (read, written) = (read + consumed, written + produced);
    }
    Ok((written as i64) << 32 | (read as i64) << 1 | i64::from(read > 0 && decompressor.at_end()))
}
