//! The partitions of a batch of rows, as Spark SQL's exchange assigns them.

use super::batch::{PREFIX, take_row};
use super::hash::hash_key;
use super::{RowKey, RowKeyEncoder};
use crate::error::{Result, check_range};
use crate::shuffle::JavaHash;

/// Assigns rows to partitions, a batch at a time.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, RowKey, RowPartitioner};
///
/// let key = RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?;
/// let batch = [&16u32.to_be_bytes()[..], &[0; 8], &1i64.to_le_bytes()].concat();
/// let mut placed = vec![];
/// RowPartitioner::hash(key, 200)?.partition(&batch, &mut placed)?;
/// assert_eq!(placed, [(69, &batch[..])]);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RowPartitioner(Scheme);

#[derive(Clone, Debug)]
enum Scheme {
    Hash { key: RowKey, partitions: u32 },
    Range { encoder: RowKeyEncoder, bounds: Bounds, key: Vec<u8> },
    RoundRobin { position: i32, partitions: u32 },
}

impl RowPartitioner {
    /// Sends a row to the Murmur3 hash of its key, modulo `partitions`. It is bit-exact with Spark's.
    pub fn hash(key: RowKey, partitions: u32) -> Result<Self> {
        Ok(Self(Scheme::Hash { key, partitions: checked(partitions)? }))
    }

    /// Sends a row to the first partition whose bound is not below its key, or else to the one after those.
    ///
    /// `bounds` is a batch of rows in rising order. Their fields are the key's columns, and no others.
    pub fn range(key: RowKey, mut bounds: &[u8]) -> Result<Self> {
        let (bound_encoder, mut keys) = (RowKeyEncoder::of_keys_alone(key.clone()), vec![]);
        while !bounds.is_empty() {
            let mut bound = vec![];
            bound_encoder.encode(&take_row(&mut bounds)?[PREFIX..], &mut bound)?;
            keys.push(bound);
        }
        Ok(Self(Scheme::Range { encoder: RowKeyEncoder::new(key), bounds: Bounds::new(keys), key: vec![] }))
    }

    /// Deals rows out in turn. As in Spark, the first goes to the partition after `position`.
    pub fn round_robin(partitions: u32, position: i32) -> Result<Self> {
        Ok(Self(Scheme::RoundRobin { position, partitions: checked(partitions)? }))
    }

    /// Appends each row of `batch`, with its length still in front, to `out` beside its partition.
    ///
    /// That is the form which [`ShuffleWriter::write_batch`](crate::ShuffleWriter::write_batch) takes.
    pub fn partition<'a>(&mut self, mut batch: &'a [u8], out: &mut Vec<(u32, &'a [u8])>) -> Result<()> {
        match &mut self.0 {
            Scheme::Hash { key, partitions } => {
                while !batch.is_empty() {
                    let (key_row, row) = key.take(&mut batch)?;
                    out.push((hash_key(key, key_row)?.partition(*partitions), row));
                }
            }
            Scheme::Range { encoder, bounds, key } => {
                while !batch.is_empty() {
                    let (key_row, row) = encoder.key.take(&mut batch)?;
                    key.clear();
                    encoder.encode(key_row, key)?;
                    out.push((bounds.below(key), row));
                }
            }
            Scheme::RoundRobin { position, partitions } => {
                while !batch.is_empty() {
                    *position = position.wrapping_add(1);
                    out.push((JavaHash::int(*position).partition(*partitions), take_row(&mut batch)?));
                }
            }
        }
        Ok(())
    }

    /// Counts a row that the caller has placed by itself. Only round robin depends on the count.
    pub fn skip_row(&mut self) {
        if let Scheme::RoundRobin { position, .. } = &mut self.0 {
            *position = position.wrapping_add(1);
        }
    }
}

fn checked(partitions: u32) -> Result<u32> {
    check_range("the number of partitions", partitions, 1..=i32::MAX as u32)
}

/// The highest keys of ranges. A search compares their first bytes as numbers, and whole keys only on a tie.
#[derive(Clone, Debug)]
struct Bounds {
    prefixes: Vec<u64>,
    keys: Vec<Vec<u8>>,
}

impl Bounds {
    fn new(keys: Vec<Vec<u8>>) -> Self {
        Self { prefixes: keys.iter().map(|key| prefix(key)).collect(), keys }
    }

    /// How many bounds are below `key`.
    #[inline]
    fn below(&self, key: &[u8]) -> u32 {
        let prefix = prefix(key);
        let mut below = self.prefixes.partition_point(|&bound| bound < prefix);
        if self.prefixes.get(below) == Some(&prefix) {
            below += self.keys[below..].partition_point(|bound| bound.as_slice() < key);
        }
        below as u32
    }
}

/// The first eight bytes of a key, padded with zeros. It never falls as keys rise.
#[inline(always)]
fn prefix(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(&word) => u64::from_be_bytes(word),
        None => key.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    }
}
