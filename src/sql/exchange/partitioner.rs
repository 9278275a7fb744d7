//! The partitions of a batch of rows, as Spark SQL's exchange assigns them.

use super::bounds::Bounds;
use crate::error::{Result, check_range};
use crate::shuffle::JavaHash;
use crate::sql::key::{RowKey, RowKeyEncoder, hash_key};
use crate::sql::row::{Framed, Rows};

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
pub struct RowPartitioner(pub(super) Scheme);

#[derive(Clone, Debug)]
pub(super) enum Scheme {
    Hash { key: RowKey, partitions: u32 },
    Range(Ranges),
    RoundRobin(Turn),
}

#[derive(Clone, Debug)]
pub(super) struct Ranges {
    pub(super) row_encoder: RowKeyEncoder,
    pub(super) bound_encoder: RowKeyEncoder,
    pub(super) bounds: Bounds,
    /// The key of the row that is being placed.
    pub(super) key: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(super) struct Turn {
    position: i32,
    partitions: u32,
}

impl Turn {
    #[inline(always)]
    pub(super) fn next(&mut self) -> u32 {
        self.position = self.position.wrapping_add(1);
        JavaHash::int(self.position).partition(self.partitions)
    }
}

impl RowPartitioner {
    /// Sends a row to the Murmur3 hash of its key, modulo `partitions`. It is bit-exact with Spark's.
    pub fn hash(key: RowKey, partitions: u32) -> Result<Self> {
        Ok(Self(Scheme::Hash { key, partitions: checked(partitions)? }))
    }

    /// Sends a row to the first partition whose bound is not below its key, or else to the one after those.
    ///
    /// `bounds` is a batch of rows in rising order. Their fields are the key's columns, and no others.
    pub fn range(key: RowKey, bounds: &[u8]) -> Result<Self> {
        let (bound_encoder, row_encoder) =
            (RowKeyEncoder::of_keys_alone(key.clone()), RowKeyEncoder::new(key));
        let mut ranges = Ranges { row_encoder, bound_encoder, bounds: Bounds::default(), key: vec![] };
        let mut bounds = Rows::new(bounds);
        while !bounds.is_empty() {
            ranges.add_bound(bounds.take_whole(false)?.0)?;
        }
        Ok(Self(Scheme::Range(ranges)))
    }

    /// Deals rows out in turn. As in Spark, the first goes to the partition after `position`.
    pub fn round_robin(partitions: u32, position: i32) -> Result<Self> {
        Ok(Self(Scheme::RoundRobin(Turn { position, partitions: checked(partitions)? })))
    }

    /// Appends each row of `batch`, with its length still in front, to `out` beside its partition.
    ///
    /// That is the form which [`ShuffleWriter::write_batch`](crate::ShuffleWriter::write_batch) takes.
    pub fn partition<'a>(&mut self, batch: &'a [u8], out: &mut Vec<(u32, &'a [u8])>) -> Result<()> {
        let (mut rows, has_key_rows) = (Rows::new(batch), self.has_key_rows());
        while !rows.is_empty() {
            let mut first = Some(rows.take_whole(has_key_rows)?);
            self.place(|| first.take().or_else(|| rows.take_small(has_key_rows)), out)?;
        }
        Ok(())
    }

    pub(super) fn has_key_rows(&self) -> bool {
        match &self.0 {
            Scheme::Hash { key, .. } => key.has_key_rows(),
            Scheme::Range(ranges) => ranges.row_encoder.key.has_key_rows(),
            Scheme::RoundRobin(_) => false,
        }
    }

    /// Places the rows that `next` gives, each with the row that holds its key.
    #[inline(always)]
    pub(super) fn place<'a>(
        &mut self,
        mut next: impl FnMut() -> Option<(&'a [u8], Framed<'a>)>,
        out: &mut Vec<(u32, &'a [u8])>,
    ) -> Result<()> {
        match &mut self.0 {
            Scheme::Hash { key, partitions } => {
                while let Some((key_row, row)) = next() {
                    out.push((hash_key(key, key_row)?.partition(*partitions), row.bytes()));
                }
            }
            Scheme::Range(Ranges { row_encoder, bounds, key, .. }) => {
                while let Some((key_row, row)) = next() {
                    key.clear();
                    row_encoder.encode(key_row, key)?;
                    out.push((bounds.below(key) as u32, row.bytes()));
                }
            }
            Scheme::RoundRobin(turn) => {
                out.extend(std::iter::from_fn(next).map(|(_, row)| (turn.next(), row.bytes())))
            }
        }
        Ok(())
    }
}

impl Ranges {
    pub(super) fn add_bound(&mut self, row: &[u8]) -> Result<()> {
        self.key.clear();
        self.bound_encoder.encode(row, &mut self.key).map(|()| self.bounds.push(&self.key))
    }
}

fn checked(partitions: u32) -> Result<u32> {
    check_range("the number of partitions", partitions, 1..=i32::MAX as u32)
}
