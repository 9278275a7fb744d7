//! A codec without a writer around it, and rows as Spark SQL lays them out.

use crate::codec::{Codec, Compressor};

/// Compresses segments in memory, as a writer does: each block is first gathered into a buffer.
pub struct SegmentEncoder {
    compressor: Compressor,
    gathered: Vec<u8>,
    block: Vec<u8>,
}

impl SegmentEncoder {
    /// Zstandard runs at level 1. `codec` is not [`Codec::None`].
    pub fn new(codec: Codec, block_size: usize) -> Self {
        let compressor = Compressor::new(codec, 1, block_size).unwrap().expect("the codec compresses");
        Self { compressor, gathered: vec![0; block_size], block: vec![0; Compressor::bound(block_size)] }
    }

    /// Appends `plain` to `stream` as one whole stream of the codec.
    pub fn encode(&mut self, mut plain: &[u8], stream: &mut Vec<u8>) {
        stream.extend(self.compressor.opening());
        while !plain.is_empty() {
            let len = plain.len().min(self.gathered.len());
            let gathered = &mut self.gathered[..len];
            gathered.copy_from_slice(&plain[..len]);
            let out = &mut self.block[..Compressor::bound(len)];
            let done = self.compressor.compress(gathered, len < plain.len(), out).unwrap();
            stream.extend(&out[..done.produced]);
            plain = &plain[done.consumed..];
        }
        stream.extend(self.compressor.closing());
    }
}

/// The length of the stream that lz4-java writes for `plain` in Spark's default blocks. It uses liblz4 too.
pub fn spark_lz4_len(plain: &[u8]) -> usize {
    const HEADER: usize = 21;
    let payload = |block: &[u8]| lz4::block::compress(block, None, false).unwrap().len().min(block.len());
    plain.chunks(32 << 10).map(|block| HEADER + payload(block)).sum::<usize>() + HEADER
}

/// A field of an `UnsafeRow`.
#[derive(Clone, Debug)]
pub enum Field {
    Null,
    /// Any value that fits its slot.
    Word(u64),
    /// A string, or the bytes of an array or a struct.
    Bytes(Vec<u8>),
    /// A decimal of more than 18 digits: up to 16 bytes, in a space of 16 that even a null keeps.
    WideDecimal(Option<Vec<u8>>),
}

/// Appends a big-endian length and an `UnsafeRow`: null bits, a slot per field, then the padded values.
pub fn push_row(rows: &mut Vec<u8>, fields: &[Field]) {
    let null_words = fields.len().div_ceil(64);
    let mut row = vec![0; 8 * (null_words + fields.len())];
    for (index, field) in fields.iter().enumerate() {
        row[index / 8] |= u8::from(matches!(field, Field::Null | Field::WideDecimal(None))) << (index % 8);
        let mut append = |bytes: &[u8], space: usize| {
            let offset = row.len();
            row.extend(bytes);
            row.resize(offset + space, 0);
            (offset as u64) << 32 | bytes.len() as u64
        };
        let slot = match field {
            Field::Null => 0,
            Field::Word(word) => *word,
            Field::Bytes(bytes) => append(bytes, bytes.len().next_multiple_of(8)),
            Field::WideDecimal(bytes) => append(bytes.as_deref().unwrap_or_default(), 16),
        };
        row[8 * (null_words + index)..][..8].copy_from_slice(&slot.to_le_bytes());
    }
    rows.extend((row.len() as u32).to_be_bytes());
    rows.extend(row);
}
