//! `--by-name`: putting the cells of an input in the order of the table's columns.

use std::collections::{HashMap, VecDeque};

use bumpalo::Bump;
use tungsten::Reservation;

use super::dialect::{Dialect, Syntax};
use super::names::fold_name;

pub struct Reorder {
    dialect: Dialect,
    /// The input's header as it is written.
    pub header: Vec<u8>,
    /// For each column of the table, the input's column of that name, if it has one.
    sources: Vec<Option<usize>>,
    /// Where each cell of the input's current row ends.
    ends: Vec<usize>,
    _charge: Reservation,
}

impl Reorder {
    /// The memory for matching this many columns, those of both headers together.
    pub fn cost(columns: usize) -> usize {
        128 * columns
    }

    /// Matches the names in an input's `header` with the table's. A name that repeats is matched in order.
    pub fn new(
        table: impl Iterator<Item = Vec<u8>>,
        header: &[u8],
        dialect: Dialect,
        charge: Reservation,
    ) -> Result<Self, String> {
        let (mut unmatched, mut sources) = (HashMap::<_, VecDeque<_>>::new(), vec![]);
        for (column, name) in table.enumerate() {
            unmatched.entry(name).or_default().push_back(column);
            sources.push(None);
        }
        let mut ends = vec![];
        for (source, name) in
            dialect.cells(header).map(|cell| fold_name(&dialect.value(cell).to_vec())).enumerate()
        {
            let Some(column) = unmatched.get_mut(&name).and_then(VecDeque::pop_front) else {
                let name = String::from_utf8_lossy(&name);
                return Err(format!("that has no column {name:?}; give this input first, or as a file"));
            };
            sources[column] = Some(source);
            ends.push(0);
        }
        if dialect.syntax == Syntax::Whitespace && ends.len() < sources.len() {
            return Err("a column is missing, and cells between spaces cannot be empty".into());
        }
        Ok(Self { dialect, header: header.to_vec(), sources, ends, _charge: charge })
    }

    /// The input's column for this column of the table.
    pub fn source(&self, column: usize) -> Option<usize> {
        self.sources.get(column).copied().flatten()
    }

    /// The number of columns in the input.
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// The `row` with its cells in the table's order. A missing cell is empty, and any beyond the
    /// input's header come last. `None` if the arena has no room.
    pub fn apply<'a>(&mut self, row: &[u8], cells: usize, arena: &'a Bump) -> Option<&'a [u8]> {
        self.dialect.parse_plainly(row, true, &mut self.ends);
        let cell = |source: &Option<usize>| match *source {
            Some(0) => &row[..self.ends[0]],
            Some(at) if at < cells => &row[self.ends[at - 1] + 1..self.ends[at]],
            _ => &[],
        };
        let extra = (cells > self.width()).then(|| &row[self.ends[self.width() - 1] + 1..]);
        let parts = self.sources.iter().map(cell).chain(extra);
        let len = parts.clone().map(|part| part.len() + 1).sum();
        let (text, mut at) = (arena.try_alloc_slice_fill_copy(len, self.dialect.delimiter()).ok()?, 0);
        for part in parts {
            text[at..at + part.len()].copy_from_slice(part);
            at += part.len() + 1;
        }
        Some(&text[..len - 1])
    }
}
