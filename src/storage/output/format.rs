//! What a writer and its readers must agree on.

use crate::codec::{Checksum, Codec};
use crate::error::{Result, check_range};

pub(crate) const LENGTH_PREFIX: usize = size_of::<u32>();

/// What marks off one record from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framing {
    /// Nothing is added: records delimit themselves, as Kryo's do.
    #[default]
    Opaque,
    /// Each record follows its length in four big-endian bytes, as Spark SQL's rows do.
    /// A record then holds at most 2^31 − 1 bytes.
    LengthPrefixed,
}

/// The shape of a shuffle's files. They do not describe themselves, so readers need the writer's.
/// With another, sound files are reported as damaged, and [`Codec::None`] gives their compressed bytes.
///
/// ```
/// use tungsten::{Codec, Format, Framing};
/// let format = Format::new(200)?.with_codec(Codec::Zstd).with_framing(Framing::LengthPrefixed);
/// assert_eq!(format.partitions(), 200);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    partitions: u32,
    codec: Codec,
    checksum: Checksum,
    framing: Framing,
}

impl Format {
    /// The most partitions that a shuffle can have, as in Spark's serialized shuffle.
    pub const MAX_PARTITIONS: u32 = 1 << 24;

    /// From 1 to 2^24 partitions of opaque records, with Spark's defaults: LZ4 and Adler-32.
    pub fn new(partitions: u32) -> Result<Self> {
        Ok(Self {
            partitions: check_range("the number of partitions", partitions, 1..=Self::MAX_PARTITIONS)?,
            codec: Codec::default(),
            checksum: Checksum::default(),
            framing: Framing::default(),
        })
    }

    /// The same with another codec.
    #[must_use]
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// The same with another checksum.
    #[must_use]
    pub fn with_checksum(self, checksum: Checksum) -> Self {
        Self { checksum, ..self }
    }

    /// The same with another framing.
    #[must_use]
    pub fn with_framing(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    /// The number of partitions.
    pub fn partitions(&self) -> u32 {
        self.partitions
    }

    /// The codec of each partition's bytes.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// The checksum of each partition's stored bytes.
    pub fn checksum(&self) -> Checksum {
        self.checksum
    }

    /// The framing of each record.
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// The bytes that the framing puts before each record.
    pub(crate) fn prefix_len(&self) -> usize {
        if self.framing == Framing::LengthPrefixed { LENGTH_PREFIX } else { 0 }
    }
}
