//! Block codecs in the framings that Spark reads, and the checksums of stored bytes.
//!
//! A stream is an opening, independent blocks and a closing. Since blocks stand alone, runs of them
//! are joined byte for byte.

mod checksum;
mod compressor;
mod decompressor;
mod encryption;
mod lz4;
pub(crate) mod lz4_block;
mod lz4_words;
mod packed;
mod snappy;
mod zstd;

pub use checksum::Checksum;
pub(crate) use checksum::Digest;
pub(crate) use compressor::{Compressed, Compressor};
pub use decompressor::{CorruptStream, DecodeStep, Decompressor};
pub use encryption::EncryptionKey;
pub(crate) use encryption::Iv;

use crate::error::{Error, Result};

/// How a partition's bytes are compressed. Spark's have their names from `spark.io.compression.codec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// LZ4 in lz4-java's block stream.
    #[default]
    Lz4,
    /// Zstandard frames.
    Zstd,
    /// Snappy in snappy-java's stream.
    Snappy,
    /// The bytes as they are.
    None,
    /// Tungsten's own. On rows like Spark SQL's it is quicker and smaller than LZ4. Spark reads it only through our plug-in.
    Packed,
}

impl Codec {
    /// Every codec.
    pub const ALL: &[Self] = &[Self::Lz4, Self::Zstd, Self::Snappy, Self::None, Self::Packed];

    /// The name that [`str::parse`] takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
            Self::None => "none",
            Self::Packed => "packed",
        }
    }

    /// The codec whose streams begin as `start` does. Eight bytes are enough to tell.
    pub fn of_stream(start: &[u8]) -> Option<Self> {
        let marks = [
            (&lz4::MAGIC[..], Self::Lz4),
            (zstd::MAGIC, Self::Zstd),
            (b"WP\x01", Self::Packed),
            (&packed::END_MARK[..3], Self::Packed),
            (&snappy::OPENING[..8], Self::Snappy),
        ];
        marks.into_iter().find(|(mark, _)| start.starts_with(mark)).map(|(_, codec)| codec)
    }
}

impl std::str::FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_by_name("codec", name, Self::ALL, Self::name)
    }
}

fn find_by_name<T: Copy>(kind: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter().copied().find(|&choice| name_of(choice).eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name_of).collect();
        Error::InvalidArgument(format!("there is no {kind} {name:?}; use one of {}", names.join(", ")))
    })
}

#[cfg(test)]
mod tests;
