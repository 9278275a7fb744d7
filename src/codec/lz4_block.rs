//! Raw LZ4 blocks of any kind of bytes, for the LZ4 stream and for parts of `packed`.

use lz4_flex::block::{CompressTable, compress_into_with_table};

/// How a compressor looks for matches. The two are about as fast, and either may be a tenth smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Matcher {
    /// `lz4_flex`, which hashes five bytes and so passes over the shortest matches. That suits rows and text.
    FiveBytes,
    /// liblz4, which hashes four. lz4-java wraps it, so it writes the very blocks that Spark does.
    Reference,
}

impl Matcher {
    pub(super) const ALL: [Self; 2] = [Self::FiveBytes, Self::Reference];
}

pub(super) struct Compressor(CompressTable);

impl Compressor {
    /// The memory that a compressor allocates. liblz4 keeps its table on the stack.
    pub(super) const HEAP_SIZE: usize = 16 << 10;

    pub(super) fn new() -> Self {
        Self(CompressTable::large())
    }

    /// Returns the block's length, or `None` if `out` might not hold it.
    pub(super) fn compress(&mut self, matcher: Matcher, plain: &[u8], out: &mut [u8]) -> Option<usize> {
        match matcher {
            Matcher::FiveBytes => compress_into_with_table(plain, out, &mut self.0).ok(),
            Matcher::Reference => compress_on_stack(plain, out),
        }
    }
}

/// Compresses as [`Matcher::Reference`] does, which allocates nothing. `None` if `out` does not hold the block.
pub(crate) fn compress_on_stack(plain: &[u8], out: &mut [u8]) -> Option<usize> {
    ::lz4::block::compress_to_buffer(plain, None, false, out).ok()
}

/// `None` unless `block` is valid and decodes to exactly the length of `plain`.
pub(crate) fn decompress(block: &[u8], plain: &mut [u8]) -> Option<()> {
    let len = ::lz4::block::decompress_to_buffer(block, Some(plain.len().try_into().ok()?), plain).ok()?;
    (len == plain.len()).then_some(())
}
