//! A filter that drops rows which cannot be among the first of a sort, and keeps the others as they come.

use std::path::Path;
use std::{fmt, mem};

use crate::error::{Result, check_range};
use crate::memory::{Reservation, TaskMemory};
use crate::sql::key::{HEAD, RowKeyEncoder};
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{Part, RowBatch, Rows};
use crate::storage::runs::{SpillSettings, faults_setter};
use crate::store::BlobStore;

/// The first bytes of a key, padded with zeros, as numbers that order as they do.
type Prefix = [u128; 2];

/// Passes rows on in their order of arrival, without most of those that cannot be among the first `n` by a key.
///
/// A row is dropped only if `n` earlier rows sort before it or tie with it. So whatever then picks the first rows
/// sees all that matter to it in the same order, and makes the same choice among ties. Rows that first differ from
/// the `n`th after 32 bytes of their keys are passed on, and so are rows of over 16 KiB.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, Operator, RowCutoff, RowKey, RowKeyEncoder};
///
/// let row = |number: i64| [&16u32.to_be_bytes()[..], &[0; 8], &number.to_le_bytes()].concat();
/// let key = RowKeyEncoder::new(RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?);
/// let mut cutoff = RowCutoff::new(&tungsten::MemoryManager::new(1 << 20).task(), key, 1)?;
/// let passed = cutoff.collect(&[&[74, 50, 92, 26, 79].map(row).concat()])?;
/// assert_eq!(passed, [74, 50, 26].map(row).concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowCutoff {
    encoder: RowKeyEncoder,
    key: Vec<u8>,
    n: usize,
    /// The key prefixes of rows that were passed on. When there are twice `n`, only the lowest `n` are kept.
    prefixes: Vec<Prefix>,
    /// The highest prefix that the last such trimming kept. Rows above it are dropped.
    cutoff: Option<Prefix>,
    ready: RowBatch,
    has_ended: bool,
    metrics: Metrics,
    spill: SpillSettings,
    reserved: Reservation,
}

impl RowCutoff {
    /// Waits for its memory, which is 64 bytes for each of the `n` rows, and room for a key.
    pub fn new(task: &TaskMemory, encoder: RowKeyEncoder, n: u32) -> Result<Self> {
        let n = check_range("the rows before a cutoff", n, 1..=u32::MAX)? as usize;
        Ok(Self {
            reserved: task.reserve(HEAD + 2 * n * size_of::<Prefix>(), "a cutoff's keys")?,
            encoder,
            key: vec![],
            n,
            prefixes: Vec::with_capacity(2 * n),
            cutoff: None,
            ready: RowBatch::default(),
            has_ended: false,
            metrics: Metrics::default(),
            spill: SpillSettings::default(),
        })
    }

    /// Adds a folder for a row that is larger than memory. Default: [`std::env::temp_dir`].
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.spill.folders.push(folder.as_ref().into());
        self
    }

    faults_setter!();

    /// Returns false if the row must wait for room in the batch.
    #[inline(always)]
    fn take_small(&mut self, key_row: &[u8], row: &[u8]) -> Result<bool> {
        self.key.clear();
        self.encoder.encode(key_row, &mut self.key)?;
        // No key is the start of another, so one that fits a prefix equals every key with that prefix.
        let is_whole = self.key.len() <= size_of::<Prefix>();
        self.key.resize(size_of::<Prefix>(), 0);
        let prefix: Prefix = std::array::from_fn(|half| u128::from_be_bytes(self.key.as_chunks().0[half]));
        if self.cutoff.is_some_and(|cutoff| prefix > cutoff || is_whole && prefix == cutoff) {
            return Ok(true);
        }
        if !self.ready.push(row) {
            return Ok(false);
        }
        self.prefixes.push(prefix);
        if self.prefixes.len() == 2 * self.n {
            self.cutoff = Some(*self.prefixes.select_nth_unstable(self.n - 1).1);
            self.prefixes.truncate(self.n);
        }
        Ok(true)
    }

    /// Returns false if the row must wait for a batch of its own.
    fn take_large(&mut self, rows: &mut Rows<'_>) -> Result<bool> {
        if !self.ready.is_empty() {
            return Ok(false);
        }
        let row = rows.take_large(self.encoder.key.has_key_rows())?;
        let blob = row.store(&mut BlobStore::new(self.reserved.task(), &self.spill)?)?;
        self.ready.set_large(vec![Part::Blob(blob)]).map(|()| true)
    }
}

impl Operator for RowCutoff {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        if self.has_ended {
            return Err(unasked());
        }
        while !rows.is_empty() {
            let mut rest = *rows;
            let is_taken = match rest.take_small(self.encoder.key.has_key_rows()) {
                Some((key_row, row)) => self.take_small(key_row, row.row())?,
                None => self.take_large(&mut rest)?,
            };
            if !is_taken {
                break;
            }
            *rows = rest;
            self.metrics.rows_in += 1;
        }
        Ok(())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        if mem::replace(&mut self.has_ended, true) { Err(unasked()) } else { Ok(()) }
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        if self.ready.is_empty() {
            return Ok(if self.has_ended { Step::Done } else { Step::NeedsInput(0) });
        }
        mem::swap(out, &mut self.ready);
        self.ready.clear();
        self.metrics.rows_out += out.count();
        Ok(Step::Rows)
    }

    fn metrics(&self) -> Metrics {
        self.metrics
    }
}

impl fmt::Debug for RowCutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowCutoff").field("metrics", &self.metrics).finish_non_exhaustive()
    }
}
