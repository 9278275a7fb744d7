//! Encoding the keys of a batch of rows, inside the budget.

use anyhow::Result;
use tungsten::{KeyBuilder, Reservation, TaskMemory};

use crate::table::Row;

/// What a thread may keep for keys between batches.
const KEPT: usize = 64 << 10;
/// The most that a field adds to its cell, apart from escapes.
const FIELD_OVERHEAD: usize = 32;

pub struct Keys {
    task: TaskMemory,
    /// All keys of the rows at hand, back to back.
    builder: KeyBuilder,
    ends: Vec<usize>,
    _kept: Reservation,
}

impl Keys {
    pub fn new(task: &TaskMemory) -> Result<Self> {
        Ok(Self {
            task: task.clone(),
            builder: KeyBuilder::new(),
            ends: vec![],
            _kept: task.reserve(2 * KEPT, "the keys of rows")?,
        })
    }

    /// Has `encode` add each row's fields, and passes stretches of rows with their keys to `write`.
    pub fn encode<'r, 'a>(
        &mut self,
        mut rows: &'r [Row<'a>],
        mut encode: impl FnMut(&Row<'a>, &mut KeyBuilder) -> Result<()>,
        mut write: impl FnMut(&'r [Row<'a>], &mut dyn Iterator<Item = &[u8]>) -> Result<()>,
    ) -> Result<()> {
        let size = |row: &Row<'_>| row.values.iter().map(|cell| cell.len() + FIELD_OVERHEAD).sum::<usize>();
        while let Some(first) = rows.first() {
            let mut total = 0;
            let fitting = rows.iter().take_while(|row| (total += size(row), total <= KEPT / 2).1).count();
            let zeros =
                || first.values.iter().map(|cell| memchr::memchr_iter(0, cell).count()).sum::<usize>();
            let long =
                (fitting == 0).then(|| self.task.reserve(size(first) + zeros(), "a long key")).transpose()?;
            let stretch = rows.split_off(..fitting.max(1)).expect("there is a row");
            self.builder.clear();
            self.ends.clear();
            for row in stretch {
                encode(row, &mut self.builder)?;
                self.ends.push(self.builder.as_bytes().len());
            }
            let (bytes, mut start) = (self.builder.as_bytes(), 0);
            write(
                stretch,
                &mut self.ends.iter().map(|&end| &bytes[std::mem::replace(&mut start, end)..end]),
            )?;
            if long.is_some() {
                self.builder = KeyBuilder::new();
            }
        }
        Ok(())
    }
}
