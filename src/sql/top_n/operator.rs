//! Top-N as an operator.

use std::{fmt, mem};

use super::candidates::Candidates;
use crate::error::{Result, check_range};
use crate::memory::{Reservation, TaskMemory};
use crate::sort::SorterBuilder;
use crate::sql::key::{Boundaries, Boundary, KeyColumn, RowKey, RowKeyEncoder};
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{RowBatch, Rows};
use crate::sql::sort::{RowOrder, RowSorter};

/// If a full table has dropped under a quarter of its rows, this many times the bytes that it was offered then bypass it.
const BYPASS: u64 = 16;

/// Which rows of a partition are kept: those for which the function is at most this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum Limit {
    /// So many rows. Of rows that tie, the earlier ones are kept.
    RowNumber(u32),
    /// So many rows, and all that tie with the last.
    Rank(u32),
    /// The rows of so many distinct order keys.
    DenseRank(u32),
}

impl Limit {
    #[inline(always)]
    pub(super) fn count(self) -> u32 {
        let (Self::RowNumber(count) | Self::Rank(count) | Self::DenseRank(count)) = self;
        count
    }
}

/// Gives the first rows of each partition, sorted by partition and then in order, with ties as they came.
///
/// The input may come in any order. Rows may have any size, and those that are kept need not fit in the budget.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, Limit, Operator, RowTopN};
///
/// let row = |key: i64, day: i64| [&24u32.to_be_bytes()[..], &[0; 8], &key.to_le_bytes(), &day.to_le_bytes()].concat();
/// let (key, newest) = (KeyColumn::new(0, DataType::Long), KeyColumn::new(1, DataType::Long).descending(true));
/// let task = tungsten::MemoryManager::new(8 << 20).task();
///
/// let mut latest = RowTopN::new(&task, 2, &[key], &[newest], Limit::RowNumber(1), &tungsten::Sorter::builder())?;
/// let rows = latest.collect(&[&[row(74, 1), row(50, 2), row(74, 3)].concat()])?;
/// assert_eq!(rows, [row(50, 2), row(74, 3)].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowTopN {
    /// It is dropped at the end of the input, which leaves its memory to the sort.
    candidates: Option<Candidates>,
    /// The rows and the bytes offered to the table since it was empty, and how many more bytes of input are to bypass it.
    offered: (u64, u64),
    bypass_bytes: u64,
    sorter: RowSorter,
    sorted: RowBatch,
    cut: Cut,
    metrics: Metrics,
    _reserved: Reservation,
}

/// Ranks sorted rows.
struct Cut {
    boundaries: Boundaries,
    limit: Limit,
    row_number: u64,
    rank: u64,
}

impl RowTopN {
    /// For rows that have so many fields. It waits for the minimum memory. Of `settings`, only those about spilling may
    /// be changed from their defaults.
    pub fn new(
        task: &TaskMemory,
        fields: usize,
        partition_by: &[KeyColumn],
        order_by: &[KeyColumn],
        limit: Limit,
        settings: &SorterBuilder,
    ) -> Result<Self> {
        check_range("the limit of a top-N", limit.count(), 1..=u32::MAX)?;
        let encoder = |columns: &[KeyColumn]| RowKey::new(fields, columns.to_vec()).map(RowKeyEncoder::new);
        let sorter =
            RowSorter::new(task, RowOrder::Key(encoder(&[partition_by, order_by].concat())?), settings)?;
        let peers_by = if matches!(limit, Limit::RowNumber(_)) { &[] } else { order_by };
        let boundaries = Boundaries::new(fields, partition_by, peers_by, task, &settings.config().spill)?;
        Ok(Self {
            candidates: Some(Candidates::new(encoder(partition_by)?, encoder(order_by)?, limit, task)?),
            offered: (0, 0),
            bypass_bytes: 0,
            sorter,
            sorted: RowBatch::default(),
            _reserved: task.reserve(boundaries.cost(), "the keys of a top-N")?,
            cut: Cut { boundaries, limit, row_number: 0, rank: 0 },
            metrics: Metrics::default(),
        })
    }

    /// Moves the table's rows to the sort, and returns how many they were.
    fn drain(candidates: &mut Candidates, sorter: &mut RowSorter) -> Result<u64> {
        candidates.drain(|batch| sorter.push(0, &mut Rows::new(batch))).map(|kept| kept as u64)
    }

    /// Moves the sorted rows that are within the limit to `out`, which is empty and so has room for them all.
    fn cut_batch(&mut self, out: &mut RowBatch) -> Result<()> {
        let mut rows = self.sorted.rows();
        while let Some((row, _)) = rows.take_small(false) {
            let boundary = self.cut.boundaries.before_small(row)?;
            if self.cut.keeps(boundary) {
                assert!(out.push(row), "a part of a batch fits in a batch");
            }
        }
        if !rows.is_empty() {
            // The sort gives a large row a batch to itself.
            let boundary = self.cut.boundaries.before_large(&rows.take_large(false)?)?;
            if self.cut.keeps(boundary) {
                mem::swap(out, &mut self.sorted);
            }
        }
        self.sorted.clear();
        Ok(())
    }
}

impl Cut {
    #[inline(always)]
    fn keeps(&mut self, boundary: Boundary) -> bool {
        self.row_number = if boundary == Boundary::Partition { 1 } else { self.row_number + 1 };
        self.rank = match (boundary, self.limit) {
            (Boundary::Partition, _) | (_, Limit::RowNumber(_)) | (Boundary::Peers, Limit::Rank(_)) => {
                self.row_number
            }
            (Boundary::Peers, Limit::DenseRank(_)) => self.rank + 1,
            (Boundary::Nothing, _) => self.rank,
        };
        self.rank <= self.limit.count().into()
    }
}

impl Operator for RowTopN {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        let candidates = self.candidates.as_mut().ok_or_else(unasked)?;
        while self.bypass_bytes == 0
            && let Some((_, row)) = rows.take_small(false)
        {
            candidates.offer(row)?;
            self.offered = (self.offered.0 + 1, self.offered.1 + row.bytes().len() as u64);
            self.metrics.rows_in += 1;
            if candidates.is_full() {
                let (kept, (offered, bytes)) =
                    (Self::drain(candidates, &mut self.sorter)?, mem::take(&mut self.offered));
                self.bypass_bytes = if 4 * kept > 3 * offered { BYPASS * bytes } else { 0 };
            }
        }
        if !rows.is_empty() {
            // The table's rows go first, so that ties reach the sort in the order of their arrival.
            Self::drain(candidates, &mut self.sorter)?;
            (self.offered, self.bypass_bytes) =
                ((0, 0), self.bypass_bytes.saturating_sub(rows.size() as u64));
            let before = self.sorter.metrics().rows_in;
            self.sorter.push(0, rows)?;
            self.metrics.rows_in += self.sorter.metrics().rows_in - before;
        }
        Ok(())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        Self::drain(&mut self.candidates.take().ok_or_else(unasked)?, &mut self.sorter)?;
        self.sorter.end(0)
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        while out.is_empty() {
            match self.sorter.poll(&mut self.sorted)? {
                Step::Rows => self.cut_batch(out)?,
                step => return Ok(step),
            }
        }
        self.metrics.rows_out += out.count();
        Ok(Step::Rows)
    }

    fn metrics(&self) -> Metrics {
        Metrics { spill: self.sorter.metrics().spill, ..self.metrics }
    }
}

impl fmt::Debug for RowTopN {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowTopN").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
