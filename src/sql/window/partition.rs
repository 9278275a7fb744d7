//! The rows of one partition, and readers that go through them in order.

use super::cell::HeldRow;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{BlobStore, RowCursor, RowStore};

/// The flags in the byte before each stored row. A large row is stored as its range in the blob store.
const BEGINS_PEERS: u8 = 1;
const IS_LARGE: u8 = 2;

pub(super) struct Partition {
    /// There is none until a function asks for a reader. Without one, rows pass straight through the window.
    rows: Option<RowStore>,
    pub(super) large_rows: BlobStore,
    pub(super) len: u64,
    /// The figures of the blob stores of earlier partitions.
    earlier: SpillMetrics,
    pub(super) task: TaskMemory,
    spill: SpillSettings,
}

/// A row's place in its partition.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// It counts from 0.
    pub(super) index: u64,
    /// The number of the row's group of peers, from 1.
    pub(super) peers: u64,
}

pub(super) struct Reader {
    cursor: RowCursor,
    /// The index of the next row, and the group of the row before it.
    place: Place,
}

impl Partition {
    pub(super) fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let (large_rows, earlier) = (BlobStore::new(task, spill)?, SpillMetrics::default());
        Ok(Self { rows: None, large_rows, len: 0, earlier, task: task.clone(), spill: spill.clone() })
    }

    /// Whether any reader has been made.
    pub(super) fn is_read(&self) -> bool {
        self.rows.is_some()
    }

    /// May wait for memory.
    pub(super) fn reader(&mut self) -> Result<Reader> {
        let rows = match &self.rows {
            Some(rows) => rows,
            None => self.rows.insert(RowStore::new(&self.spill, &self.task)?),
        };
        Ok(Reader { cursor: rows.cursor()?, place: Place::default() })
    }

    /// A large row must be in [`large_rows`](Self::large_rows).
    #[inline]
    pub(super) fn push(&mut self, row: &HeldRow<'_>, begins_peers: bool) -> Result<()> {
        let rows = self.rows.as_mut().expect("only a partition that is read is kept");
        let flags = if begins_peers { BEGINS_PEERS } else { 0 };
        self.len += 1;
        match row {
            HeldRow::Small(bytes) => rows.push_after([flags], bytes),
            HeldRow::Large(blob) => {
                let range = [blob.range().start, blob.range().end];
                rows.push_after([flags | IS_LARGE], bytemuck::bytes_of(&range))
            }
        }
    }

    /// Drops the rows. Large ones stay for as long as a cell refers to one.
    #[inline]
    pub(super) fn clear(&mut self) -> Result<()> {
        self.len = 0;
        if self.large_rows.position() > 0 {
            self.earlier = self.large_metrics();
            self.large_rows = BlobStore::new(&self.task, &self.spill)?;
        }
        self.rows.as_mut().map_or(Ok(()), RowStore::clear)
    }

    /// The blob stores follow one another, so their peaks do not add up.
    fn large_metrics(&self) -> SpillMetrics {
        let current = self.large_rows.metrics();
        let peak_memory_bytes = current.peak_memory_bytes.max(self.earlier.peak_memory_bytes);
        SpillMetrics { peak_memory_bytes, ..self.earlier + current }
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.large_metrics() + self.rows.as_ref().and_then(|rows| rows.metrics().ok()).unwrap_or_default()
    }
}

impl Reader {
    /// The index of the next row.
    #[inline(always)]
    pub(super) fn index(&self) -> u64 {
        self.place.index
    }

    #[inline(always)]
    pub(super) fn rewind(&mut self) {
        self.cursor.rewind();
        self.place = Place::default();
    }

    pub(super) fn move_to(&mut self, other: &Self) {
        self.cursor.move_to(&other.cursor);
        self.place = other.place;
    }

    /// Moves past the rows before the index `end`, for as long as `take` returns true.
    #[inline(always)]
    pub(super) fn take_while(
        &mut self,
        partition: &Partition,
        end: u64,
        mut take: impl FnMut(&HeldRow<'_>, Place) -> Result<bool>,
    ) -> Result<()> {
        let store = partition.rows.as_ref().expect("the partition made this reader");
        while self.place.index < end
            && let Some(mut rows) = self.cursor.next_rows(store)?
        {
            while self.place.index < end
                && let Some([flags, bytes @ ..]) = rows.peek()
            {
                let row = if flags & IS_LARGE == 0 {
                    HeldRow::Small(bytes)
                } else {
                    let [start, end]: [usize; 2] = bytemuck::pod_read_unaligned(bytes);
                    HeldRow::Large(partition.large_rows.blob(start..end))
                };
                let place = Place { peers: self.place.peers + u64::from(flags & BEGINS_PEERS), ..self.place };
                if !take(&row, place)? {
                    return Ok(());
                }
                rows.next();
                self.place = Place { index: place.index + 1, ..place };
            }
        }
        Ok(())
    }
}
