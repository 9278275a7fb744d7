//! Rows into the sorter. A small row goes in whole. A large row goes to a blob store, and the sorter gets its place.

use super::RowOrder;
use super::output::{SortOutput, Stored};
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::shuffle::SqlHash;
use crate::sort::{Sorter, SorterBuilder};
use crate::sql::key::{HEAD, RowKeyEncoder, encode_long, hash_bytes};
use crate::sql::row::{Bytes, Framed, LargeRow, Rows, malformed};
use crate::store::BlobStore;

/// The room for the keys of the rows that go into the sorter together.
const KEYS_SIZE: usize = 48 << 10;
const _: () = assert!(KEYS_SIZE >= HEAD);
/// How many rows go in together.
const SLICE: usize = 256;
/// How many rows are hashed side by side for [`RowOrder::Content`].
const LANES: usize = 4;

pub(super) struct SortInput {
    order: RowOrder,
    sorter: Sorter,
    large_rows: BlobStore,
    /// Encoded keys on their way into the sorter, and the reservation that pays for them.
    keys: Vec<u8>,
    reserved: Reservation,
}

impl SortInput {
    pub(super) fn new(task: &TaskMemory, order: RowOrder, settings: &SorterBuilder) -> Result<Self> {
        let (sorter, keys_size) = match order {
            RowOrder::Key(_) => (settings.build(task)?, KEYS_SIZE),
            RowOrder::Content => (settings.clone().by_partition().build(task)?, 0),
        };
        let (reserved, keys) = (task.reserve(keys_size, "a sort's keys")?, Vec::with_capacity(keys_size));
        Ok(Self {
            order,
            sorter,
            large_rows: BlobStore::new(task, &settings.config().spill)?,
            keys,
            reserved,
        })
    }

    /// Takes all of `rows`, and returns how many they were.
    pub(super) fn write(&mut self, rows: &mut Rows<'_>) -> Result<u64> {
        let mut count = 0;
        while !rows.is_empty() {
            let small = match &self.order {
                RowOrder::Key(encoder) => write_by_key(encoder, rows, &mut self.keys, &mut self.sorter)?,
                RowOrder::Content => write_by_content(rows, &mut self.sorter)?,
            };
            if small == 0 {
                self.write_large(rows)?;
            }
            count += small.max(1) as u64;
        }
        Ok(count)
    }

    fn write_large(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        let store = &mut self.large_rows;
        match &self.order {
            RowOrder::Key(encoder) => {
                let row = rows.take_large(encoder.key.has_key_rows())?;
                let rest_of_key = encode_long(encoder, &row, &mut self.keys, store)?.range();
                self.sorter
                    .write(&self.keys, Stored { rest_of_key, row: row.store(store)?.range() }.to_bytes())
            }
            RowOrder::Content => {
                let row = rows.take_large(false)?;
                let (hash, head) = content_head(&row)?;
                let row = row.store(store)?.range();
                self.sorter.write_partitioned([(
                    hash,
                    &head,
                    &Stored { rest_of_key: row.clone(), row }.to_bytes(),
                )])
            }
        }
    }

    pub(super) fn finish(mut self) -> Result<SortOutput> {
        drop((self.keys, self.reserved.split(self.reserved.bytes())));
        let rows_are_keys = matches!(self.order, RowOrder::Content);
        Ok(SortOutput::new(self.sorter.finish()?, rows_are_keys, self.large_rows, self.reserved))
    }
}

/// Takes a slice of small rows, and returns how many. That is 0 if the first is large.
fn write_by_key(
    encoder: &RowKeyEncoder,
    rows: &mut Rows<'_>,
    keys: &mut Vec<u8>,
    sorter: &mut Sorter,
) -> Result<usize> {
    // Where each key starts and ends in `keys`, and its row.
    let (mut slice, mut len, mut odd_bytes) = ([(0, 0, &[][..]); SLICE], 0, 0);
    let mut rest = *rows;
    keys.clear();
    while len < SLICE {
        let start = keys.len();
        let Some((key_row, row)) = rest.take_small(encoder.key.has_key_rows()) else { break };
        if start + RowKeyEncoder::room_for(key_row.len()) > KEYS_SIZE {
            break;
        }
        encoder.encode(key_row, keys)?;
        slice[len] = (start, keys.len(), row.row());
        (*rows, len, odd_bytes) = (rest, len + 1, odd_bytes | (row.row().len() % 8));
    }
    // A row is whole words, which is how the output tells it from the place of a large one.
    if odd_bytes != 0 {
        return Err(malformed());
    }
    sorter.write_batch(slice[..len].iter().map(|&(start, end, row)| (&keys[start..end], row))).map(|()| len)
}

/// Like [`write_by_key`]. A row's hash takes the place of a partition. Its length in front of its bytes completes the
/// order, so the row is its own key.
fn write_by_content(rows: &mut Rows<'_>, sorter: &mut Sorter) -> Result<usize> {
    // Lanes past the last row hash an empty one.
    let (mut slice, mut hashes, mut len) = ([Framed::EMPTY; SLICE], [[0; LANES]; SLICE / LANES], 0);
    while len < SLICE
        && let Some((_, row)) = rows.take_small(false)
    {
        (slice[len], len) = (row, len + 1);
    }
    for (hashes, lanes) in hashes.iter_mut().zip(slice.as_chunks::<LANES>().0).take(len.div_ceil(LANES)) {
        *hashes = SqlHash::of_each(lanes.map(Framed::row)).map(rising);
    }
    let hashed = hashes.as_flattened().iter().zip(&slice[..len]);
    sorter.write_partitioned(hashed.map(|(&hash, row)| (hash, row.bytes(), &[][..]))).map(|()| len)
}

/// A large row's hash, and the head of its key by content. The head is its length and the hash again, so that only
/// rows which agree in both tie.
fn content_head(row: &LargeRow<'_>) -> Result<(u32, [u8; 8])> {
    row.with_key_row(|bytes| {
        let hash = rising(hash_bytes(SqlHash::new(), bytes));
        Ok((hash, ((bytes.len() as u64) << 32 | u64::from(hash)).to_be_bytes()))
    })
}

/// Maps a hash to an unsigned number with the order that it has as Java's signed int.
#[inline(always)]
fn rising(hash: SqlHash) -> u32 {
    (hash.value() ^ i32::MIN) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_rows_are_sorted_by_content_a_slice_at_a_time() {
        let task = crate::memory::MemoryManager::new(16 << 20).task();
        let mut sorter = Sorter::builder().by_partition().build(&task).unwrap();
        let batch = [&16u32.to_be_bytes()[..], &[0; 16]].concat().repeat(SLICE + 1);
        let mut rows = Rows::new(&batch);
        assert_eq!([(); 3].map(|()| write_by_content(&mut rows, &mut sorter).unwrap()), [SLICE, 1, 0]);
    }
}
