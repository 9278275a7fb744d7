//! Sorting rows: by an encoded key, or in the fixed order that Spark gives them before a round robin.

use std::fmt;

use super::RowKeyEncoder;
use super::batch::{PREFIX, take_row, too_small};
use crate::memory::{Reservation, TaskMemory, copy_short};
use crate::{Pairs, Result, Sorter, SorterBuilder, SpillMetrics, SqlHash};

/// The room for the keys of the rows that go into the sorter together. It grows only for a row over 20 KiB.
const KEYS_SIZE: usize = 48 << 10;
/// How many rows go in together.
const SLICE: usize = 256;
/// The size of the hash that starts a key in [`RowOrder::Content`].
const HASH: usize = 4;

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
    order: RowOrder,
    task: TaskMemory,
    keys: Vec<u8>,
    /// Pays for the capacity of `keys`.
    keys_reservation: Reservation,
}

impl RowSorter {
    /// Waits for the minimum memory. Of `settings`, only those about spilling may be changed from their defaults.
    pub fn new(task: &TaskMemory, order: RowOrder, settings: &SorterBuilder) -> Result<Self> {
        let sorter = settings.build(task)?;
        let keys_reservation = task.reserve(KEYS_SIZE, "a sort's keys")?;
        Ok(Self { sorter, order, task: task.clone(), keys: Vec::with_capacity(KEYS_SIZE), keys_reservation })
    }

    /// Copies the rows of a batch in.
    pub fn write_batch(&mut self, mut batch: &[u8]) -> Result<()> {
        // Where each key starts and ends in `keys`, and its value.
        let mut slice = [(0, 0, &[][..]); SLICE];
        while !batch.is_empty() {
            self.keys.clear();
            let mut len = 0;
            while len < SLICE && !batch.is_empty() {
                let start = self.keys.len();
                let Some(value) = self.push_key(&mut batch)? else { break };
                slice[len] = (start, self.keys.len(), value);
                len += 1;
            }
            let pairs = slice[..len].iter().map(|&(start, end, value)| (&self.keys[start..end], value));
            self.sorter.write_batch(pairs)?;
        }
        Ok(())
    }

    /// Takes a row off `batch`, appends its key to `keys` and returns its value. `None` means that `keys` is full.
    #[inline(always)]
    fn push_key<'a>(&mut self, batch: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
        let mut rest = *batch;
        let (key_row, row) = match &self.order {
            RowOrder::Key(encoder) => encoder.key.take(&mut rest)?,
            RowOrder::Content => take_row(&mut rest).map(|row| (&row[PREFIX..], row))?,
        };
        let room = RowKeyEncoder::room_for(key_row.len());
        if room > self.keys.capacity() - self.keys.len() {
            if !self.keys.is_empty() {
                return Ok(None);
            }
            self.keys_reservation = self.task.reserve(room, "a large row's key")?;
            self.keys = Vec::with_capacity(room);
        }
        *batch = rest;
        Ok(Some(match &self.order {
            RowOrder::Key(encoder) => encoder.encode(key_row, &mut self.keys).map(|()| row)?,
            RowOrder::Content => {
                // The row's length in front of its bytes completes the order, so the row is its own key.
                let hash = SqlHash::new().bytes(key_row).value() ^ i32::MIN;
                self.keys.extend_from_slice(&hash.to_be_bytes());
                self.keys.extend_from_slice(row);
                &[]
            }
        }))
    }

    /// Ends the input, and returns it in order.
    pub fn finish(self) -> Result<SortedRows> {
        drop((self.keys, self.keys_reservation));
        Ok(SortedRows {
            pairs: self.sorter.finish()?,
            rows_are_keys: matches!(self.order, RowOrder::Content),
        })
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
        let mut filled = 0;
        while let Some((key, value)) = self.pairs.peek()? {
            let row = if self.rows_are_keys { &key[HASH..] } else { value };
            match batch.get_mut(filled..filled + row.len()) {
                Some(room) => copy_short(room, row),
                None if filled > 0 => break,
                None => return Err(too_small(row.len())),
            }
            filled += row.len();
            self.pairs.next_pair()?;
        }
        Ok(filled)
    }

    /// What the sort has done so far.
    pub fn metrics(&self) -> SpillMetrics {
        self.pairs.metrics()
    }
}

impl fmt::Debug for RowSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowSorter").field("order", &self.order).finish_non_exhaustive()
    }
}
