//! Raw LZ4 blocks of any kind of bytes, for the LZ4 stream and for parts of `packed`.

use lz4_flex::block::{CompressTable, compress_into_with_table, decompress_into};

pub(super) struct Compressor(CompressTable);

impl Compressor {
    /// The memory that a compressor allocates.
    pub(super) const HEAP_SIZE: usize = 16 << 10;

    pub(super) fn new() -> Self {
        Self(CompressTable::large())
    }

    /// Returns the block's length, or `None` if `out` might not hold it.
    pub(super) fn compress(&mut self, plain: &[u8], out: &mut [u8]) -> Option<usize> {
        compress_into_with_table(plain, out, &mut self.0).ok()
    }
}

/// `None` unless `block` is valid and decodes to exactly the length of `plain`.
pub(super) fn decompress(block: &[u8], plain: &mut [u8]) -> Option<()> {
    (decompress_into(block, plain).ok()? == plain.len()).then_some(())
}
