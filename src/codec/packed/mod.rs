//! Tungsten's own codec. `docs/formats.md` specifies the format.
//!
//! A block holds at most 64 KiB. If those are whole rows of Spark SQL, they are stored by column ([`rows`]).
//! Any other bytes are one part ([`parts`]). The [`encoder`] chooses, and blocks never refer to each other.

mod decoder;
mod encoder;
mod kernels;
mod parts;
mod rows;
mod wire;

pub(super) use decoder::{decode, scratch_size};
pub(crate) use encoder::Encoder;

/// Two letters, which the version follows.
const MAGIC: &[u8; 2] = b"WP";
/// The version that is written. Version 1 lacks the methods `NIBBLES` and `ROWS`.
const VERSION: u8 = 2;
/// A block of no bytes ends a stream.
pub(super) const END_MARK: &[u8; 6] = &[MAGIC[0], MAGIC[1], VERSION, 0, 0, 0];
/// The magic, the version, the original length and the CRC-32.
const BLOCK_HEADER: usize = 10;
/// The method and the payload's length.
const PART_HEADER: usize = 4;
const MAX_BLOCK: usize = 64 << 10;

// The methods of a part.
const STORED: u8 = 0;
const LZ4: u8 = 1;
const SQUEEZED: u8 = 2;
const NIBBLES: u8 = 3;
const ROWS: u8 = 4;

/// The CRC-32 of a block, without the four bytes that hold it.
fn checksum(block: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&block[..END_MARK.len()]);
    crc.update(&block[BLOCK_HEADER..]);
    crc.finalize().to_le_bytes()
}

#[cfg(test)]
mod tests;
