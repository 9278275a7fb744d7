//! The exchange as an operator. It gives no rows, since it writes them all to a shuffle.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::partitioner::{Ranges, RowPartitioner, Scheme};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::key::{HEAD, encode_long, hash_key};
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{LargeRow, RowBatch, Rows};
use crate::storage::runs::SpillSettings;
use crate::store::{Blob, BlobStore, ReadAt};

const ROWS: usize = 0;
const BOUNDS: usize = 1;

/// Sends each row of port 0 to its partition, through a function such as
/// [`ShuffleWriter::write_batch`](crate::ShuffleWriter::write_batch).
///
/// The function gets rows with their lengths in front, and a large row as consecutive pieces. An exchange by
/// range first takes more bounds from port 1, in the form that [`RowPartitioner::range`] describes.
///
/// ```
/// use tungsten::sql::{Exchange, Operator, RowPartitioner};
///
/// let (task, mut partitions) = (tungsten::MemoryManager::new(1 << 20).task(), vec![]);
/// let mut exchange = Exchange::new(&task, RowPartitioner::round_robin(2, 0)?, |rows: &[(u32, &[u8])]| {
///     Ok(partitions.extend(rows.iter().map(|&(partition, _)| partition)))
/// });
/// exchange.collect(&[&[0; 4].repeat(3)])?;
/// drop(exchange);
/// assert_eq!(partitions, [1, 0, 1]);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Exchange<W> {
    partitioner: RowPartitioner,
    write: W,
    /// The port that it is reading, until both have ended.
    port: Option<usize>,
    /// By a bound's number, the rest of its key if the partitioner has only the head.
    long_bounds: BTreeMap<usize, Blob>,
    bounds_store: Option<BlobStore>,
    task: TaskMemory,
    spill: SpillSettings,
    metrics: Metrics,
}

impl<W: FnMut(&[(u32, &[u8])]) -> Result<()> + Send> Exchange<W> {
    /// An exchange that needs no memory for small rows.
    pub fn new(task: &TaskMemory, partitioner: RowPartitioner, write: W) -> Self {
        Self {
            port: Some(if matches!(partitioner.0, Scheme::Range(_)) { BOUNDS } else { ROWS }),
            partitioner,
            write,
            long_bounds: BTreeMap::new(),
            bounds_store: None,
            task: task.clone(),
            spill: SpillSettings::default(),
            metrics: Metrics::default(),
        }
    }

    /// Adds a folder for keys of a range that outgrow the budget. Default: [`std::env::temp_dir`].
    #[must_use]
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.spill.folders.push(folder.as_ref().into());
        self
    }

    fn add_bounds(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        let Scheme::Range(ranges) = &mut self.partitioner.0 else { return Err(unasked()) };
        while !rows.is_empty() {
            if let Some((row, _)) = rows.take_small(false) {
                ranges.add_bound(row)?;
                continue;
            }
            let store = open(&mut self.bounds_store, &self.task, &self.spill)?;
            let rest = encode_long(&ranges.bound_encoder, &rows.take_large(false)?, &mut ranges.key, store)?;
            self.long_bounds.insert(ranges.bounds.len(), rest);
            ranges.bounds.push(&ranges.key);
        }
        Ok(())
    }

    /// Cuts the partitioner's own long bounds to their heads and stores the rest, as `add_bounds` does with pushed ones.
    fn end_bounds(&mut self) -> Result<()> {
        let Scheme::Range(ranges) = &mut self.partitioner.0 else { return Err(unasked()) };
        for (number, rest) in ranges.bounds.truncate_keys(HEAD) {
            let store = open(&mut self.bounds_store, &self.task, &self.spill)?;
            self.long_bounds.insert(number, store.copy(&rest.as_slice(), 0..rest.len())?);
        }
        Ok(())
    }

    fn partition_of(&mut self, row: &LargeRow<'_>) -> Result<u32> {
        match &mut self.partitioner.0 {
            Scheme::Hash { key, partitions } => {
                Ok(row.with_key_row(|row| hash_key(key, row))?.partition(*partitions))
            }
            Scheme::RoundRobin(turn) => Ok(turn.next()),
            Scheme::Range(Ranges { row_encoder, bounds, key, .. }) => {
                let mut store = BlobStore::new(&self.task, &self.spill)?;
                let rest = encode_long(row_encoder, row, key, &mut store)?;
                let mut ties = bounds.equal_to(key);
                while !ties.is_empty() && rest.size() > 0 {
                    let middle = ties.start + ties.len() / 2;
                    let is_below = self.long_bounds[&middle].compare(&rest)?.is_lt();
                    ties = if is_below { middle + 1..ties.end } else { ties.start..middle };
                }
                self.metrics.spill =
                    self.metrics.spill + SpillMetrics { peak_memory_bytes: 0, ..store.metrics() };
                Ok(ties.start as u32)
            }
        }
    }
}

impl<W: FnMut(&[(u32, &[u8])]) -> Result<()> + Send> Operator for Exchange<W> {
    fn push(&mut self, port: usize, rows: &mut Rows<'_>) -> Result<()> {
        if port == BOUNDS {
            return self.add_bounds(rows);
        }
        // A row of one field is the shortest that is common, and takes 20 bytes.
        let mut placed = Vec::with_capacity(rows.size().min(RowBatch::CAPACITY) / 20);
        let has_key_rows = self.partitioner.has_key_rows();
        while !rows.is_empty() {
            placed.clear();
            self.partitioner.place(
                #[inline(always)]
                || rows.take_small(has_key_rows),
                &mut placed,
            )?;
            if placed.is_empty() {
                let row = rows.take_large(has_key_rows)?;
                let partition = self.partition_of(&row)?;
                row.read_framed(|piece| (self.write)(&[(partition, piece)]))?;
            } else {
                (self.write)(&placed)?;
            }
            self.metrics.rows_in += placed.len().max(1) as u64;
        }
        Ok(())
    }

    fn end(&mut self, port: usize) -> Result<()> {
        self.port = (port == BOUNDS).then_some(ROWS);
        if port == BOUNDS {
            return self.end_bounds();
        }
        (self.metrics, self.long_bounds, self.bounds_store) = (self.metrics(), BTreeMap::new(), None);
        Ok(())
    }

    fn poll(&mut self, _: &mut RowBatch) -> Result<Step> {
        Ok(self.port.map_or(Step::Done, Step::NeedsInput))
    }

    fn metrics(&self) -> Metrics {
        let of_bounds = self.bounds_store.as_ref().map(BlobStore::metrics).unwrap_or_default();
        Metrics { spill: self.metrics.spill + of_bounds, ..self.metrics }
    }
}

fn open<'a>(
    store: &'a mut Option<BlobStore>,
    task: &TaskMemory,
    spill: &SpillSettings,
) -> Result<&'a mut BlobStore> {
    match store {
        Some(store) => Ok(store),
        None => Ok(store.insert(BlobStore::new(task, spill)?)),
    }
}

impl<W> fmt::Debug for Exchange<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("partitioner", &self.partitioner).finish_non_exhaustive()
    }
}
