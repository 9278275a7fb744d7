//! Rows out of the sorter. Large rows whose keys agree in their heads are put in order here, by the rest of their keys.

use std::ops::Range;

use crate::error::Result;
use crate::memory::Reservation;
use crate::sort::Pairs;
use crate::spill::SpillMetrics;
use crate::sql::row::{Framed, Part, RowBatch};
use crate::store::BlobStore;

/// Where a large row and the rest of its key lie in the sort's blob store.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) rest_of_key: Range<usize>,
    pub(super) row: Range<usize>,
}

impl Stored {
    /// Four numbers and a spare byte. A row is whole words, so none has this length.
    const SIZE: usize = 4 * size_of::<usize>() + 1;

    pub(super) fn to_bytes(&self) -> [u8; Self::SIZE] {
        let (mut bytes, Self { rest_of_key: key, row }) = ([0; Self::SIZE], self);
        bytes[1..].copy_from_slice(bytemuck::bytes_of(&[key.start, key.end, row.start, row.end]));
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let [key_start, key_end, start, end]: [usize; 4] = bytemuck::pod_read_unaligned(&bytes[1..]);
        Self { rest_of_key: key_start..key_end, row: start..end }
    }
}

pub(super) struct SortOutput {
    pairs: Pairs,
    /// Whether a small row is in the key, after its length, rather than in the value.
    rows_are_keys: bool,
    large_rows: BlobStore,
    /// The next rows, which are large, and the reservation that pays for the list.
    ready: std::vec::IntoIter<Stored>,
    reserved: Reservation,
}

impl SortOutput {
    pub(super) fn new(
        pairs: Pairs,
        rows_are_keys: bool,
        large_rows: BlobStore,
        reserved: Reservation,
    ) -> Self {
        Self { pairs, rows_are_keys, large_rows, ready: <_>::default(), reserved }
    }

    /// Adds the next rows to `out`, which stays empty only at the end.
    pub(super) fn fill(&mut self, out: &mut RowBatch) -> Result<()> {
        if self.ready.len() == 0 {
            self.pairs.take_while(|key, value| {
                let row = if self.rows_are_keys { Framed::from_bytes(key).row() } else { value };
                value.len() != Stored::SIZE && out.push(row)
            })?;
            if !out.is_empty() {
                return Ok(());
            }
            self.ready = self.next_large_rows()?.into_iter();
        }
        self.ready
            .next()
            .map_or(Ok(()), |next| out.set_large(vec![Part::Blob(self.large_rows.blob(next.row))]))
    }

    /// The next row, which is large, together with all whose heads tie with it. There are none at the end.
    fn next_large_rows(&mut self) -> Result<Vec<Stored>> {
        let Some((head, value)) = self.pairs.next_pair()? else { return Ok(vec![]) };
        let mut ties = vec![Stored::from_bytes(value)];
        if !ties[0].rest_of_key.is_empty() {
            let head = head.to_vec();
            self.pairs.take_while(|key, value| {
                let is_tied = value.len() == Stored::SIZE && key == head;
                ties.extend(is_tied.then(|| Stored::from_bytes(value)));
                is_tied
            })?;
            // The merge sort holds the list twice.
            let missing = (2 * size_of_val(&ties[1..])).saturating_sub(self.reserved.bytes());
            self.reserved.charge_for_list(missing)?;
        }
        self.sort_by_rest(ties)
    }

    /// A stable merge sort. The standard one cannot stop when a comparison fails to read its keys.
    fn sort_by_rest(&self, mut rows: Vec<Stored>) -> Result<Vec<Stored>> {
        if rows.len() < 2 {
            return Ok(rows);
        }
        let rest = |row: &Stored| self.large_rows.blob(row.rest_of_key.clone());
        let is_after = |a: &Stored, b: &Stored| rest(a).compare(&rest(b)).map(|order| order.is_gt());
        let later = self.sort_by_rest(rows.split_off(rows.len() / 2))?;
        let earlier = self.sort_by_rest(rows)?;
        let (mut merged, mut earlier, mut later) = (vec![], &earlier[..], &later[..]);
        // Equal keys are the common tie, and the first comparison finds that those are in order.
        if is_after(&earlier[earlier.len() - 1], &later[0])? {
            while let (Some(a), Some(b)) = (earlier.first(), later.first()) {
                merged.extend(
                    if is_after(a, b)? { &mut later } else { &mut earlier }.split_off_first().cloned(),
                );
            }
        }
        merged.extend(earlier.iter().chain(later).cloned());
        Ok(merged)
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.pairs.metrics() + self.large_rows.metrics()
    }
}
