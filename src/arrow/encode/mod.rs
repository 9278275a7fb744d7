//! Batches into rows. Rows are measured first, and then filled a column at a time, in chunks that stay in the cache.

mod columns;
mod form;
mod strings;

use arrow_array::ArrayRef;

use super::layout::{Head, PREFIX};
use crate::error::{Error, Result, check_range};
use crate::memory::{Reservation, TaskMemory};
use crate::sql::RowBatch;
use columns::Column;
pub(super) use form::{Form, Source};
use strings::MAX_STEP;

/// How many rows are measured together.
const WINDOW: usize = 1024;
/// The bytes of a full chunk, and the slack that strings need after it.
const CHUNK_ROOM: usize = RowBatch::CAPACITY + MAX_STEP;

#[derive(Default)]
pub(super) struct Encoder {
    chunk: Vec<u8>,
    /// Where each row of the chunk starts, and where its next variable-length value goes.
    starts: Vec<usize>,
    ends: Vec<usize>,
    _reserved: Option<Reservation>,
}

/// The columns of rows or of key rows, and the sizes of those in the current window.
struct Part<'a> {
    arrays: Vec<&'a ArrayRef>,
    columns: Vec<Column>,
    head: Head,
    sizes: Vec<usize>,
}

impl Encoder {
    pub(super) fn new(task: &TaskMemory) -> Result<Self> {
        let reserved =
            task.reserve(CHUNK_ROOM + 4 * WINDOW * size_of::<usize>(), "converting batches to rows")?;
        Ok(Self { _reserved: Some(reserved), ..Self::default() })
    }

    /// Passes `len` rows to `take`, in chunks. Their `fields` come from `arrays`, and so do any `keys`, a row of which
    /// then comes before each.
    pub(super) fn encode(
        &mut self,
        arrays: &[ArrayRef],
        keys: &[Source],
        fields: &[Source],
        len: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let key_rows = (!keys.is_empty()).then_some(keys);
        let mut parts: Vec<_> =
            key_rows.into_iter().chain([fields]).map(|it| Part::new(arrays, it)).collect();
        for window in (0..len).step_by(WINDOW) {
            let rows = WINDOW.min(len - window);
            parts.iter_mut().for_each(|part| part.measure(window, rows));
            let mut done = 0;
            while done < rows {
                let size = self.lay_out(&parts, done)?;
                for part in &parts {
                    self.fill(part, window, done)?;
                }
                take(&self.chunk[..size])?;
                done += self.starts.len();
                // Only a row that is larger than a chunk has made it grow.
                self.chunk.clear();
                self.chunk.shrink_to(CHUNK_ROOM);
            }
        }
        Ok(())
    }

    /// Starts a chunk of zeros with as many of the window's rows from `first` on as fit, and at least one.
    /// Returns its size.
    fn lay_out(&mut self, parts: &[Part<'_>], first: usize) -> Result<usize> {
        let mut size = 0;
        self.ends.clear();
        for row in first..parts[0].sizes.len() {
            let end = size + parts.iter().map(|part| PREFIX + part.sizes[row]).sum::<usize>();
            if end > RowBatch::CAPACITY && row > first {
                break;
            }
            self.ends.push(size);
            size = end;
        }
        check_range("the size of a row", size, 0..=i32::MAX as usize)?;
        self.chunk.clear();
        self.chunk.reserve_exact(CHUNK_ROOM.max(size + MAX_STEP));
        self.chunk.resize(size + MAX_STEP, 0);
        Ok(size)
    }

    /// Writes a part of each of the chunk's rows, where the part before it ended.
    fn fill(&mut self, part: &Part<'_>, window: usize, first: usize) -> Result<()> {
        let Self { chunk, starts, ends, .. } = self;
        starts.clear();
        starts.extend(ends.iter_mut().zip(&part.sizes[first..]).map(|(end, &size)| {
            let start = *end + PREFIX;
            chunk[*end..start].copy_from_slice(&(size as u32).to_be_bytes());
            *end = start + part.head.size;
            start
        }));
        for (field, column) in part.columns.iter().enumerate() {
            column.write_field(window + first, part.head.slot(field), chunk, starts, ends).ok_or_else(|| {
                Error::InvalidArgument(format!(
                    "a column of {} has a decimal with more digits than that; cast it to a higher precision",
                    part.arrays[field].data_type()
                ))
            })?;
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    fn new(arrays: &'a [ArrayRef], fields: &[Source]) -> Self {
        Self {
            arrays: fields.iter().map(|&(column, _)| &arrays[column]).collect(),
            columns: fields.iter().map(|&(column, form)| Column::new(&arrays[column], form)).collect(),
            head: Head::of_row(fields.len()),
            sizes: vec![],
        }
    }

    fn measure(&mut self, first: usize, rows: usize) {
        self.sizes.clear();
        self.sizes.resize(rows, self.head.size);
        self.columns.iter().for_each(|column| column.add_spaces(first, &mut self.sizes));
    }
}
