//! A joined row as text: the left cells, and then the right ones without their keys.

use anyhow::Result;
use tungsten::Joined;

use crate::keys::LeadingValues;
use crate::output::{Conversion, OutputFile};
use crate::table::{Column, Dialect, Schema, Syntax};

pub struct Printer {
    pub output: OutputFile,
    conversion: Conversion,
    key: LeadingValues,
    /// For each value of the key that is a whole cell on both sides, its left column.
    left_keys: Vec<Option<usize>>,
    left: Side,
    /// `None` if only left rows are printed.
    right: Option<Side>,
    pub rows: u64,
}

/// How one input's rows are printed.
struct Side {
    dialect: Dialect,
    width: usize,
    /// The columns that are left out, in rising order.
    omitted: Vec<usize>,
    /// Whether every row has `width` cells, whose text is right for the output as it is.
    is_verbatim: bool,
}

impl Printer {
    /// `prints_right` is false for a semi or an anti join.
    pub fn new(
        output: OutputFile,
        conversion: Conversion,
        [(left, left_keys), (right, right_keys)]: [(&Schema, &[Column]); 2],
        prints_right: bool,
        is_ragged: bool,
    ) -> Self {
        let is_whole = |(left, right): &(&Column, &Column)| left.slice.is_none() && right.slice.is_none();
        let keys = || left_keys.iter().zip(right_keys);
        let mut omitted: Vec<_> = keys().filter(is_whole).map(|(_, right)| right.index).collect();
        omitted.retain(|&column| column < right.width);
        omitted.sort_unstable();
        omitted.dedup();
        let side = |schema: &Schema, omitted| {
            let dialect = Dialect { comment: None, ..schema.dialect };
            let is_line = dialect.syntax == Syntax::Lines
                && conversion.to.is_none()
                && !conversion.target().has_quoting();
            let is_verbatim = is_line || (dialect == conversion.target() && !is_ragged);
            Side { dialect, width: schema.width, omitted, is_verbatim }
        };
        // An empty left input has no columns, so the keys of right rows stay where they are.
        let omitted = if left.width == 0 { vec![] } else { omitted };
        Self {
            output,
            conversion,
            key: LeadingValues(left_keys.len()),
            left_keys: keys().map(|key| is_whole(&key).then_some(key.0.index)).collect(),
            left: side(left, vec![]),
            right: prints_right.then(|| side(right, omitted)),
            rows: 0,
        }
    }

    /// Prints a header if the left input has one. The columns of a right input without one are numbered.
    pub fn header(&mut self, left: &Schema, right: &Schema) -> Result<()> {
        let numbered = || {
            let names: Vec<_> =
                (1..=right.width).map(|number| format!("column{number}").into_bytes()).collect();
            names.join(&right.dialect.delimiter())
        };
        match (&left.header, &right.header) {
            (Some(left), Some(right)) => self.print(&[], Some(left), Some(right)),
            (Some(left), None) => self.print(&[], Some(left), Some(&numbered())),
            (None, Some(right)) if left.width == 0 && self.right.is_some() => {
                self.print(&[], None, Some(right))
            }
            (None, _) => Ok(()),
        }
    }

    #[inline]
    pub fn row(&mut self, row: Joined<'_>) -> Result<()> {
        self.rows += 1;
        self.print(row.key, row.left, row.right)
    }

    #[inline]
    fn print(&mut self, key: &[u8], left: Option<&[u8]>, right: Option<&[u8]>) -> Result<()> {
        let Some(right_side) = &self.right else {
            return self.conversion.write_row(left.unwrap_or_default(), &mut self.output);
        };
        let mut cells =
            CellWriter { output: &mut self.output, target: self.conversion.target(), is_first: true };
        if left.is_some() {
            self.left.print(left, &mut cells)?;
        } else {
            // A right row without a partner has its key in the left columns.
            for column in 0..self.left.width {
                cells.put(b"")?;
                if let Some(wanted) = self.left_keys.iter().position(|&key| key == Some(column)) {
                    let mut write =
                        |value: &[u8]| self.conversion.write_cell(value, |it| cells.output.write(it));
                    self.key.decode(key, |at, value| if at == wanted { write(value) } else { Ok(()) })?;
                }
            }
        }
        right_side.print(right, &mut cells)?;
        self.output.write_row(b"")
    }
}

impl Side {
    /// Prints the columns of `row` that are not omitted. A row that is missing or short gets empty cells.
    #[inline]
    fn print(&self, row: Option<&[u8]>, cells: &mut CellWriter<'_>) -> Result<()> {
        let (mut texts, mut rest) = (row.map(|row| self.dialect.cells(row)), row.unwrap_or_default());
        let plain_from = self.omitted.last().map_or(0, |last| last + 1);
        for column in 0..self.width {
            if column == plain_from && self.is_verbatim && row.is_some() {
                return cells.put(rest);
            }
            let text = texts.as_mut().and_then(Iterator::next).unwrap_or_default();
            rest = rest.get(text.len() + 1..).unwrap_or_default();
            if self.omitted.contains(&column) {
                continue;
            }
            if self.is_verbatim {
                cells.put(text)?;
            } else {
                cells.put(b"")?;
                cells.target.write_cell(self.dialect.value(text), |bytes| cells.output.write(bytes))?;
            }
        }
        Ok(())
    }
}

struct CellWriter<'a> {
    output: &'a mut OutputFile,
    target: Dialect,
    is_first: bool,
}

impl CellWriter<'_> {
    /// Starts a cell with `text`, which may be several cells.
    #[inline]
    fn put(&mut self, text: &[u8]) -> Result<()> {
        if !std::mem::take(&mut self.is_first) {
            self.output.write(&[self.target.delimiter()])?;
        }
        self.output.write(text)
    }
}
