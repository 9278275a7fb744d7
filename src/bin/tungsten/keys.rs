//! Encoding the keys of a batch of rows, inside the budget.

use anyhow::Result;
use tungsten::{KeyBuilder, KeyReader, Reservation, TaskMemory};

use crate::table::Row;

/// The most bytes of keys that are encoded at a time, unless one key alone is longer.
const BATCH_SIZE: usize = 16 << 10;
/// The most that a field adds to its cell, apart from escapes.
const FIELD_OVERHEAD: usize = 32;

/// How a row becomes a key.
pub trait KeyFormat: Sync {
    /// The key, if it is a part of the row as it is, and so needs no encoding. That holds for all rows or none.
    fn borrow<'a>(&self, _row: &Row<'a>) -> Option<&'a [u8]> {
        None
    }

    /// Adds the row's fields to `key`. `scratch` is free to use.
    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()>;

    /// The most bytes that encoding needs for the row's cells, apart from the escapes of zeros.
    #[inline]
    fn cells_size(&self, row: &Row<'_>) -> usize {
        row.values.iter().map(|cell| cell.len()).sum()
    }
}

/// The key that is this many of a row's first values. One value is its own key, and several are fields.
#[derive(Clone, Copy)]
pub struct LeadingValues(pub usize);

impl LeadingValues {
    /// Passes each value that `key` was made of to `visit`.
    #[inline]
    pub fn decode(self, key: &[u8], mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        if self.0 == 1 {
            return visit(0, key);
        }
        let mut fields = KeyReader::new(key);
        (0..self.0).try_for_each(|at| visit(at, &fields.bytes().expect("the key has this many fields")))
    }
}

impl KeyFormat for LeadingValues {
    #[inline]
    fn borrow<'a>(&self, row: &Row<'a>) -> Option<&'a [u8]> {
        match row.values[..self.0] {
            [] => Some(&[]),
            [only] => Some(only),
            _ => None,
        }
    }

    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, _: &mut Vec<u8>) -> Result<()> {
        row.values[..self.0].iter().fold(key, |key, value| key.bytes(value));
        Ok(())
    }
}

pub struct KeyEncoder<'f, F> {
    format: &'f F,
    task: TaskMemory,
    /// The keys of the rows at hand, back to back, and where each ends.
    builder: KeyBuilder,
    ends: Vec<usize>,
    scratch: Vec<u8>,
    _charge: Reservation,
}

impl<'f, F: KeyFormat> KeyEncoder<'f, F> {
    pub fn new(format: &'f F, task: &TaskMemory) -> Result<Self> {
        // Escapes can double the keys, and a vector's capacity can be double its length.
        let charge = task.reserve(4 * BATCH_SIZE, "the keys of rows")?;
        Ok(Self {
            format,
            task: task.clone(),
            builder: KeyBuilder::new(),
            ends: vec![],
            scratch: vec![],
            _charge: charge,
        })
    }

    /// Passes all `rows` to `write`, some at a time, with their keys.
    pub fn encode<'r, 'a>(
        &mut self,
        mut rows: &'r [Row<'a>],
        mut write: impl FnMut(&'r [Row<'a>], &[&[u8]]) -> Result<()>,
    ) -> Result<()> {
        if rows.first().is_some_and(|row| self.format.borrow(row).is_some()) {
            let keys: Vec<_> = rows.iter().map(|row| self.format.borrow(row).unwrap_or_default()).collect();
            return write(rows, &keys);
        }
        let format = self.format;
        let size = |row: &Row<'_>| format.cells_size(row) + FIELD_OVERHEAD * row.values.len().max(1);
        while let Some(first) = rows.first() {
            let mut total = 0;
            let fitting = rows.iter().take_while(|row| (total += size(row), total <= BATCH_SIZE).1).count();
            let zeros =
                || first.values.iter().map(|cell| memchr::memchr_iter(0, cell).count()).sum::<usize>();
            let long =
                (fitting == 0).then(|| self.task.reserve(size(first) + zeros(), "a long key")).transpose()?;
            let batch = rows.split_off(..fitting.max(1)).expect("there is a row");
            self.builder.clear();
            self.ends.clear();
            for row in batch {
                self.format.encode(row, &mut self.builder, &mut self.scratch)?;
                self.ends.push(self.builder.as_bytes().len());
            }
            let (bytes, mut start) = (self.builder.as_bytes(), 0);
            let keys: Vec<_> =
                self.ends.iter().map(|&end| &bytes[std::mem::replace(&mut start, end)..end]).collect();
            write(batch, &keys)?;
            if long.is_some() {
                (self.builder, self.scratch) = (KeyBuilder::new(), vec![]);
            }
        }
        Ok(())
    }
}
