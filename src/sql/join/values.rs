//! How a join holds a row, as the value of a frame.
//!
//! A small row is its own bytes, which are whole words. A large one is stored once in a blob store, and the value is
//! its range there and a spare byte, so that its length marks it as large. In a join that keeps its order, the row's
//! number on its side follows.

use std::cmp::Ordering;
use std::ops::Range;

use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::key::{HEAD, LongKeys, RowKeyEncoder, encode_long};
use crate::sql::row::{LargeRow, Window};
use crate::storage::runs::SpillSettings;
use crate::store::{Blob, BlobStore, ReadAt};

const RANGE: usize = size_of::<[usize; 2]>();

/// The large rows of both sides, and the ends of their long keys.
pub(super) struct LargeValues {
    rows: BlobStore,
    key_ends: LongKeys,
    task: TaskMemory,
    spill: SpillSettings,
}

impl LargeValues {
    pub(super) fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let (rows, key_ends) = (BlobStore::new(task, spill)?, LongKeys::new(task, spill)?);
        Ok(Self { rows, key_ends, task: task.clone(), spill: spill.clone() })
    }

    /// Appends a large row's key to `out`. What follows the head of a long one is stored once, and its range takes its
    /// place. So keys are equal if and only if these bytes are.
    pub(super) fn put_key(
        &mut self,
        encoder: &RowKeyEncoder,
        row: &LargeRow<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut head = vec![];
        let end = encode_long(encoder, row, &mut head, &mut BlobStore::new(&self.task, &self.spill)?)?;
        out.extend(head);
        if end.size() > 0 {
            let start = Window::lend(&end, 0..end.size(), |end| self.key_ends.position_of(&[end]))?;
            out.extend(bytemuck::bytes_of(&[start, start + end.size()]));
        }
        Ok(())
    }

    /// Stores a large row, and appends its value to `out`.
    pub(super) fn put_row(&mut self, row: &LargeRow<'_>, out: &mut Vec<u8>) -> Result<()> {
        let Range { start, end } = row.store_bare(&mut self.rows)?.range();
        out.extend(bytemuck::bytes_of(&[start, end]));
        out.push(0);
        Ok(())
    }

    /// The row that a value stands for, if that is a large one.
    #[inline(always)]
    pub(super) fn row(&self, value: &[u8]) -> Option<Blob> {
        is_large(value).then(|| self.rows.blob(range_in(value)))
    }

    /// The order of two keys.
    #[inline(always)]
    pub(super) fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        if a.len() > HEAD && b.len() > HEAD && a[..HEAD] == b[..HEAD] && a != b {
            let [a, b] = [a, b].map(|key| self.key_ends.blob(range_in(&key[HEAD..])));
            return a.compare(&b);
        }
        Ok(a.cmp(b))
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.rows.metrics() + self.key_ends.metrics()
    }
}

#[inline(always)]
pub(super) fn is_large(value: &[u8]) -> bool {
    !value.len().is_multiple_of(8)
}

/// The number at the end of a value, in a join that keeps its order.
pub(super) fn number_in(value: &[u8]) -> u64 {
    u64::from_ne_bytes(*value.last_chunk().expect("the value ends in its number"))
}

fn range_in(bytes: &[u8]) -> Range<usize> {
    let [start, end]: [usize; 2] = bytemuck::pod_read_unaligned(&bytes[..RANGE]);
    start..end
}
