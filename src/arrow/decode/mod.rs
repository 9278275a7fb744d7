//! Rows into batches. Each chunk of rows is added to the columns one column at a time, while it is in the cache.

mod columns;
mod nested;
mod sizes;
mod strings;

use std::collections::VecDeque;
use std::fmt::Display;
use std::mem;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, SchemaRef};

use super::layout::{Head, PREFIX};
use crate::error::{Error, Result, check_range};
use crate::memory::{Reservation, TaskMemory};
use crate::shuffle::framed_size;
use crate::sql::{RowBatch, Rows};
use columns::Column;

/// The most rows of a batch, unless the caller says otherwise.
pub(super) const BATCH_ROWS: usize = 8192;
const MAX_BATCH_BYTES: usize = 16 << 20;

pub(super) struct Decoder {
    schema: SchemaRef,
    columns: Vec<Column>,
    head: Head,
    /// The rows of the batch that is being built, and their bytes.
    rows: usize,
    bytes: usize,
    max_rows: usize,
    /// The limit on those bytes, and on the columns' [size](Column::size).
    max_bytes: usize,
    /// The most that a byte of a row adds to that size.
    growth: usize,
    /// A copy of those rows, if a dictionary's keys may be too narrow for them all.
    kept: Option<Vec<u8>>,
    /// The start of a row whose end has not come yet.
    unfinished: Vec<u8>,
    /// Where each row of the chunk starts, and the null bits that any of them has set.
    starts: Vec<usize>,
    null_bits: Vec<u8>,
    ready: VecDeque<RecordBatch>,
    _reserved: Reservation,
}

impl Decoder {
    /// The types of `schema` must have been checked.
    pub(super) fn new(task: &TaskMemory, schema: SchemaRef, max_rows: usize) -> Result<Self> {
        check_range("the rows of a batch", max_rows, 1..=usize::MAX)?;
        let types = || schema.fields().iter().map(|field| field.data_type());
        let max_bytes = (task.expected_share() / 32).clamp(RowBatch::CAPACITY, MAX_BATCH_BYTES);
        let kept = types().any(has_narrow_keys).then(Vec::new);
        // The columns' buffers grow by doubling.
        let cost = (2 + usize::from(kept.is_some())) * max_bytes + RowBatch::CAPACITY;
        let head = Head::of_row(schema.fields().len());
        Ok(Self {
            columns: types().map(Column::new).collect(),
            head,
            rows: 0,
            bytes: 0,
            max_rows,
            max_bytes,
            growth: types().map(sizes::growth).fold(1, usize::max),
            kept,
            unfinished: vec![],
            starts: vec![],
            null_bits: vec![0; head.slots_at()],
            ready: VecDeque::new(),
            _reserved: task.reserve(cost, "converting rows to batches")?,
            schema,
        })
    }

    /// The next batch that is finished.
    pub(super) fn pop(&mut self) -> Option<RecordBatch> {
        self.ready.pop_front()
    }

    /// Whether it holds no row that is not in a finished batch.
    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0 && self.unfinished.is_empty()
    }

    /// Takes the next bytes of rows, each after its length, and returns how many. They may end inside a row.
    /// It stops at a finished batch, since a few bytes of nulls can fill many.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let mut rest = bytes;
        while self.ready.is_empty() && !rest.is_empty() {
            if self.unfinished.is_empty() && framed_size(rest).is_some_and(|size| size <= rest.len()) {
                self.add_chunk(&mut rest)?;
                continue;
            }
            let missing = framed_size(&self.unfinished).unwrap_or(PREFIX) - self.unfinished.len();
            self.unfinished
                .extend_from_slice(rest.split_off(..missing.min(rest.len())).expect("it is in range"));
            if framed_size(&self.unfinished) == Some(self.unfinished.len()) {
                let row = mem::take(&mut self.unfinished);
                self.add_rows(&row)?;
            }
        }
        Ok(bytes.len() - rest.len())
    }

    /// As [`write`](Self::write), from the front of an operator's rows.
    pub(super) fn write_rows(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        let mut taken = 0;
        rows.read(|piece| self.write(piece).map(|len| taken += len))?;
        rows.skip(taken);
        Ok(())
    }

    /// Finishes the batch that is being built, if it has rows.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.unfinished.is_empty() { self.finish_batch() } else { Err(misfit("they end inside a row")) }
    }

    fn add_rows(&mut self, mut rows: &[u8]) -> Result<()> {
        while !rows.is_empty() {
            self.add_chunk(&mut rows)?;
        }
        Ok(())
    }

    /// Takes a chunk off `bytes`, which start with a whole row, and finishes the batch if that is full.
    fn add_chunk(&mut self, bytes: &mut &[u8]) -> Result<()> {
        let size = self.find_chunk(bytes)?;
        for (field, column) in self.columns.iter_mut().enumerate() {
            let slot = self.head.slot(field);
            let has_nulls = self.null_bits[slot.null_byte] & slot.null_bit != 0;
            column.push_field(bytes, &self.starts, slot, has_nulls).ok_or_else(|| {
                misfit(format_args!("column {:?} holds other values", self.schema.field(field).name()))
            })?;
        }
        self.kept.iter_mut().for_each(|kept| kept.extend_from_slice(&bytes[..size]));
        (self.rows, self.bytes, *bytes) = (self.rows + self.starts.len(), self.bytes + size, &bytes[size..]);
        if size == 0 || self.rows == self.max_rows { self.finish_batch() } else { Ok(()) }
    }

    /// Finds the rows at the start of `bytes` that make the next chunk, and returns their size. That is 0 if the
    /// batch has no room for the first, and an empty batch has room for any.
    fn find_chunk(&mut self, bytes: &[u8]) -> Result<usize> {
        let (first, mut end) = (framed_size(bytes).unwrap_or(0), 0);
        let [for_rows, for_columns] = [self.bytes, self.columns.iter().map(Column::size).sum()]
            .map(|used| self.max_bytes.saturating_sub(used));
        let limit = if self.rows > 0 && (for_rows < first || for_columns == 0) {
            0
        } else {
            for_rows.min(for_columns / self.growth).min(RowBatch::CAPACITY).max(first).min(bytes.len())
        };
        self.starts.clear();
        while self.rows + self.starts.len() < self.max_rows
            && let Some(size) = framed_size(&bytes[end..]).filter(|size| end + size <= limit)
        {
            if size < PREFIX + self.head.size {
                return Err(misfit("they have fewer columns"));
            }
            self.starts.push(end + PREFIX);
            end += size;
        }
        for (word, bits) in self.null_bits.as_chunks_mut().0.iter_mut().enumerate() {
            let words = self.starts.iter().map(|start| columns::word_at(bytes, start + 8 * word));
            *bits = words.fold(0, |bits, word| bits | word).to_le_bytes();
        }
        Ok(end)
    }

    fn finish_batch(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let (rows, kept) = (mem::take(&mut self.rows), self.kept.as_mut().map(mem::take));
        self.bytes = 0;
        let arrays = self.columns.iter_mut().map(Column::finish).collect::<Result<_, _>>();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        match (
            arrays.and_then(|it| RecordBatch::try_new_with_options(self.schema.clone(), it, &options)),
            kept,
        ) {
            (Ok(batch), _) => self.ready.push_back(batch),
            (Err(ArrowError::DictionaryKeyOverflowError), Some(kept)) if rows > 1 => {
                self.split(&kept, rows)?
            }
            (Err(ArrowError::DictionaryKeyOverflowError), _) => {
                return Err(Error::InvalidArgument(
                    "one row has more values than its dictionary's keys can number; cast it to wider keys"
                        .into(),
                ));
            }
            (Err(error), _) => return Err(misfit(error)),
        }
        Ok(())
    }

    /// Builds each half of `count` rows again, as a batch of its own.
    fn split(&mut self, rows: &[u8], count: usize) -> Result<()> {
        self.columns = self.schema.fields().iter().map(|field| Column::new(field.data_type())).collect();
        let middle =
            (0..count / 2).fold(0, |at, _| at + framed_size(&rows[at..]).expect("the rows are whole"));
        [&rows[..middle], &rows[middle..]].into_iter().try_for_each(|half| {
            self.add_rows(half)?;
            self.finish_batch()
        })
    }
}

/// Whether a batch of this type can hold more distinct values than one of its dictionaries has keys.
fn has_narrow_keys(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(keys, values) => keys.primitive_width() < Some(4) || has_narrow_keys(values),
        DataType::Struct(fields) => fields.iter().any(|field| has_narrow_keys(field.data_type())),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            has_narrow_keys(item.data_type())
        }
        _ => false,
    }
}

#[cold]
fn misfit(problem: impl Display) -> Error {
    Error::InvalidArgument(format!("the rows do not fit the schema: {problem}; read them with the writer's"))
}
