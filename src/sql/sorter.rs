//! Sorting rows: by an encoded key, or in the fixed order that Spark gives them before a round robin.

use std::fmt;

use super::RowKeyEncoder;
use super::batch::{PREFIX, take_row, too_small};
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory, copy_short};
use crate::shuffle::SqlHash;
use crate::sort::{Pairs, Sorter, SorterBuilder, SpillMetrics};

/// The room for the keys of the rows that go into the sorter together. It grows only for a row over 20 KiB.
const KEYS_SIZE: usize = 48 << 10;
/// How many rows go in together.
const SLICE: usize = 256;
/// How many rows are hashed side by side for [`RowOrder::Content`].
const LANES: usize = 4;

/// An order of rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RowOrder {
    /// By key. Rows with equal keys stay in arrival order.
    Key(RowKeyEncoder),
    /// By Java's `hashCode` of the row, then by its length, then by its bytes. Spark sorts so before a round
    /// robin, in order that a task which runs again deals its rows out alike.
    Content,
}

/// Sorts any number of rows in what memory the task's budget grants. It is a [`Sorter`] underneath.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, RowKey, RowKeyEncoder, RowOrder, RowSorter};
///
/// let row = |number: i64| [&16u32.to_be_bytes()[..], &[0; 8], &number.to_le_bytes()].concat();
/// let order = RowOrder::Key(RowKeyEncoder::new(RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?));
/// let task = tungsten::MemoryManager::new(8 << 20).task();
///
/// let mut sorter = RowSorter::new(&task, order, &tungsten::Sorter::builder())?;
/// sorter.write_batch(&[row(74), row(-3), row(50)].concat())?;
/// let mut batch = [0; 4096];
/// let len = sorter.finish()?.next_batch(&mut batch)?;
/// assert_eq!(batch[..len], [row(-3), row(50), row(74)].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowSorter {
    sorter: Sorter,
    /// The order by content has no keys but the rows.
    keys: Option<Keys>,
}

impl RowSorter {
    /// Waits for the minimum memory. Of `settings`, only those about spilling may be changed from their defaults.
    pub fn new(task: &TaskMemory, order: RowOrder, settings: &SorterBuilder) -> Result<Self> {
        Ok(match order {
            RowOrder::Key(encoder) => {
                Self { sorter: settings.build(task)?, keys: Some(Keys::new(encoder, task)?) }
            }
            RowOrder::Content => Self { sorter: settings.clone().by_partition().build(task)?, keys: None },
        })
    }

    /// Copies the rows of a batch in.
    pub fn write_batch(&mut self, batch: &[u8]) -> Result<()> {
        match &mut self.keys {
            Some(keys) => keys.write(batch, &mut self.sorter),
            None => write_by_content(batch, &mut self.sorter),
        }
    }

    /// Ends the input, and returns it in order.
    pub fn finish(self) -> Result<SortedRows> {
        let rows_are_keys = self.keys.is_none();
        drop(self.keys);
        Ok(SortedRows { pairs: self.sorter.finish()?, rows_are_keys })
    }
}

/// A row's hash takes the place of a partition. Its length in front of its bytes completes the order, so the row
/// is its own key.
fn write_by_content(mut batch: &[u8], sorter: &mut Sorter) -> Result<()> {
    while !batch.is_empty() {
        // Lanes past the last row hash an empty one.
        let (mut rows, mut hashes, mut len) = ([&[0; PREFIX][..]; SLICE], [[0; LANES]; SLICE / LANES], 0);
        while len < SLICE && !batch.is_empty() {
            rows[len] = take_row(&mut batch)?;
            len += 1;
        }
        for (hashes, rows) in hashes.iter_mut().zip(rows.as_chunks::<LANES>().0).take(len.div_ceil(LANES)) {
            let rising = |hash: SqlHash| (hash.value() ^ i32::MIN) as u32;
            *hashes = SqlHash::of_each(rows.map(|row| &row[PREFIX..])).map(rising);
        }
        let hashed = hashes.as_flattened().iter().zip(&rows[..len]);
        sorter.write_partitioned(hashed.map(|(&hash, &row)| (hash, row, &[][..])))?;
    }
    Ok(())
}

/// Encodes the keys of the rows that go into the sorter together.
struct Keys {
    encoder: RowKeyEncoder,
    bytes: Vec<u8>,
    /// Pays for the capacity of `bytes`.
    reservation: Reservation,
    task: TaskMemory,
}

impl Keys {
    fn new(encoder: RowKeyEncoder, task: &TaskMemory) -> Result<Self> {
        let reservation = task.reserve(KEYS_SIZE, "a sort's keys")?;
        Ok(Self { encoder, bytes: Vec::with_capacity(KEYS_SIZE), reservation, task: task.clone() })
    }

    fn write(&mut self, mut batch: &[u8], sorter: &mut Sorter) -> Result<()> {
        // Where each key starts and ends in `bytes`, and its row.
        let mut slice = [(0, 0, &[][..]); SLICE];
        while !batch.is_empty() {
            self.bytes.clear();
            let mut len = 0;
            while len < SLICE && !batch.is_empty() {
                let start = self.bytes.len();
                let Some(row) = self.push(&mut batch)? else { break };
                slice[len] = (start, self.bytes.len(), &row[PREFIX..]);
                len += 1;
            }
            sorter
                .write_batch(slice[..len].iter().map(|&(start, end, row)| (&self.bytes[start..end], row)))?;
        }
        Ok(())
    }

    /// Takes a row off `batch`, appends its key and returns the row. `None` means that there is no room for the key.
    #[inline(always)]
    fn push<'a>(&mut self, batch: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
        let mut rest = *batch;
        let (key_row, row) = self.encoder.key.take(&mut rest)?;
        let room = RowKeyEncoder::room_for(key_row.len());
        if room > self.bytes.capacity() - self.bytes.len() {
            if !self.bytes.is_empty() {
                return Ok(None);
            }
            self.reservation = self.task.reserve(room, "a large row's key")?;
            self.bytes = Vec::with_capacity(room);
        }
        *batch = rest;
        self.encoder.encode(key_row, &mut self.bytes)?;
        Ok(Some(row))
    }
}

/// The result of a [`RowSorter`]. Its memory and files go when the last row is read, or when it is dropped.
#[derive(Debug)]
pub struct SortedRows {
    pairs: Pairs,
    rows_are_keys: bool,
}

impl SortedRows {
    /// Fills `batch` with the next rows, and returns how many bytes they take. That is 0 only at the end.
    ///
    /// `batch` must hold the largest row with its length. If it does not, that row stays for a larger one.
    pub fn next_batch(&mut self, batch: &mut [u8]) -> Result<usize> {
        let (mut filled, mut refused) = (0, None);
        self.pairs.take_while(|key, value| {
            let row = if self.rows_are_keys { &key[PREFIX..] } else { value };
            let Some(room) = batch.get_mut(filled..filled + PREFIX + row.len()) else {
                refused = Some(PREFIX + row.len());
                return false;
            };
            room[..PREFIX].copy_from_slice(&(row.len() as u32).to_be_bytes());
            copy_short(&mut room[PREFIX..], row);
            filled += room.len();
            true
        })?;
        match refused {
            Some(size) if filled == 0 => Err(too_small(size)),
            _ => Ok(filled),
        }
    }

    /// What the sort has done so far.
    pub fn metrics(&self) -> SpillMetrics {
        self.pairs.metrics()
    }
}

impl fmt::Debug for RowSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowSorter")
            .field("encoder", &self.keys.as_ref().map(|keys| &keys.encoder))
            .finish_non_exhaustive()
    }
}
