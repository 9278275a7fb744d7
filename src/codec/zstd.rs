//! Zstandard: one ordinary frame per block.

use zstd::zstd_safe::{CCtx, CParameter, DCtx, DParameter, InBuffer, OutBuffer};

use super::{CorruptStream, DecodeStep};
use crate::error::{Error, Result};

pub(super) const MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";
/// Bounds the decoder's memory. It also covers what Spark writes at levels up to 8.
const WINDOW_LOG: u32 = 21;
/// The window, a 128 KiB block on either side of it, and the tables.
pub(super) const DECODER_SIZE: usize = (1 << WINDOW_LOG) + (640 << 10);
/// The tables alone, which is all that decoding whole frames at once takes.
pub(super) const CONTEXT_SIZE: usize = 160 << 10;

/// An upper bound on a context, which zstd allocates by itself. A test checks it against the real size.
pub(super) fn encoder_size(level: i32, block_size: usize) -> usize {
    let window = block_size.next_power_of_two().min(1 << WINDOW_LOG);
    let (sequences, entropy) = (4 * window.min(128 << 10), 256 << 10);
    let match_tables = match level {
        ..0 | 1 => (8 * window).min(2 << 20),
        // Level 0 is zstd's default, which is 3.
        0 | 2..=4 => (16 * window).min(2 << 20),
        5.. => 24 * window,
    };
    sequences + entropy + match_tables
}

pub(crate) struct Encoder(pub(super) CCtx<'static>);

impl Encoder {
    pub(super) fn new(level: i32) -> Result<Self> {
        let mut context =
            CCtx::try_create().ok_or(Error::AllocationFailed { bytes: encoder_size(level, 0) })?;
        for parameter in [CParameter::CompressionLevel(level), CParameter::WindowLog(WINDOW_LOG)] {
            context.set_parameter(parameter).expect("the level was checked");
        }
        Ok(Self(context))
    }

    pub(super) fn compress(&mut self, plain: &[u8], out: &mut [u8]) -> Result<usize> {
        // With room for the bound, only the allocation of its tables can fail.
        self.0.compress2(out, plain).map_err(|_| Error::AllocationFailed { bytes: plain.len() })
    }
}

pub(super) struct Decoder(pub(super) DCtx<'static>);

impl Decoder {
    pub(super) fn new() -> Result<Self> {
        let mut context = DCtx::try_create().ok_or(Error::AllocationFailed { bytes: DECODER_SIZE })?;
        context
            .set_parameter(DParameter::WindowLogMax(WINDOW_LOG))
            .expect("the window is within zstd's range");
        Ok(Self(context))
    }

    /// Decodes as much as `out` holds. `at_end` becomes whether a frame ended there.
    pub(super) fn decode(
        &mut self,
        input: &[u8],
        out: &mut [u8],
        at_end: &mut bool,
    ) -> Result<DecodeStep, CorruptStream> {
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
        let hint = self.0.decompress_stream(&mut out, &mut input);
        let hint = hint.map_err(|_| CorruptStream("a zstd frame does not decompress in a 2 MiB window"))?;
        if input.pos() == 0 && out.pos() == 0 {
            return Ok(DecodeStep::NeedsInput(input.src.len() + 1));
        }
        *at_end = hint == 0;
        Ok(DecodeStep::Advanced { consumed: input.pos(), produced: out.pos() })
    }
}
