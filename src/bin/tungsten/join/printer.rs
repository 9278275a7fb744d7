//! A joined row as text: the left cells, and then the right ones without their keys.

use std::io::Write;

use anyhow::Result;
use tungsten::Joined;

use super::header::RightNames;
use super::reading::Side;
use crate::output::{Conversion, OutputFile};
use crate::table::{Column, Dialect, Schema, Syntax};

pub struct Printer {
    pub output: OutputFile,
    conversion: Conversion,
    /// The left and the right column of each key that is a whole cell on both sides.
    keys: Vec<(usize, usize)>,
    left: Cells,
    /// `None` if only left rows are printed.
    right: Option<Cells>,
    pub rows: u64,
}

/// How one input's rows are printed.
struct Cells {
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
        [left, right]: [&Side<'_>; 2],
        prints_right: bool,
    ) -> Self {
        let is_whole = |(left, right): &(&Column, &Column)| left.slice.is_none() && right.slice.is_none();
        let keys = left.keys.iter().zip(&right.keys).filter(is_whole);
        let keys: Vec<_> = keys.map(|(left, right)| (left.index, right.index)).collect();
        let mut omitted: Vec<_> = keys.iter().map(|&(_, right)| right).collect();
        omitted.retain(|&column| column < right.table.schema.width);
        omitted.sort_unstable();
        omitted.dedup();
        let cells = |side: &Side<'_>, omitted| {
            let schema = &side.table.schema;
            let dialect = Dialect { comment: None, ..schema.dialect };
            let is_line = dialect.syntax == Syntax::Lines
                && conversion.to.is_none()
                && !conversion.target().has_quoting();
            let is_verbatim = is_line || (dialect == conversion.target() && !side.checks_width);
            Cells { dialect, width: schema.width, omitted, is_verbatim }
        };
        // An empty left input has no columns, so the keys of right rows stay where they are.
        let omitted = if left.table.schema.width == 0 { vec![] } else { omitted };
        Self {
            output,
            conversion,
            keys,
            left: cells(left, vec![]),
            right: prints_right.then(|| cells(right, omitted)),
            rows: 0,
        }
    }

    /// Prints a header if the left input has one, or is empty.
    pub fn header(&mut self, left: &Schema, right: &Schema) -> Result<()> {
        match (&left.header, &right.header) {
            (Some(header), _) => self.print(Some(header), Some(&self.right_header(left, right)?)),
            (None, Some(header)) if left.width == 0 && self.right.is_some() => self.print(None, Some(header)),
            (None, _) => Ok(()),
        }
    }

    /// The right header, in its own dialect, with no name that the left one has. Without one, columns are numbered.
    fn right_header(&self, left: &Schema, right: &Schema) -> Result<Vec<u8>> {
        let Some(Cells { dialect, omitted, .. }) = &self.right else { return Ok(vec![]) };
        let numbered = || {
            let names: Vec<_> =
                (1..=right.width).map(|number| format!("column{number}").into_bytes()).collect();
            names.join(&dialect.delimiter())
        };
        let (header, mut renamed) = (right.header.clone().unwrap_or_else(numbered), vec![]);
        let name_of = |cell| dialect.value(cell).to_vec();
        let mut names = RightNames::new(left.names(), dialect.cells(&header).map(name_of));
        for (column, cell) in dialect.cells(&header).enumerate() {
            renamed.extend((column > 0).then_some(dialect.delimiter()));
            match (!omitted.contains(&column)).then(|| names.rename(&name_of(cell))).flatten() {
                Some(name) => dialect
                    .for_writing()
                    .write_cell(std::iter::once(&name[..]), |it| Ok(renamed.write_all(it)?))?,
                None => renamed.extend_from_slice(cell),
            }
        }
        Ok(renamed)
    }

    #[inline]
    pub fn row(&mut self, row: Joined<'_>) -> Result<()> {
        self.rows += 1;
        self.print(row.left, row.right)
    }

    #[inline]
    fn print(&mut self, left: Option<&[u8]>, right: Option<&[u8]>) -> Result<()> {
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
                if let Some(&(_, source)) = self.keys.iter().find(|&&(left, _)| left == column) {
                    let cell = right_side.dialect.cells(right.unwrap_or_default()).nth(source);
                    let value = right_side.dialect.value(cell.unwrap_or_default()).to_vec();
                    self.conversion.write_cell(&value, |bytes| cells.output.write(bytes))?;
                }
            }
        }
        right_side.print(right, &mut cells)?;
        self.output.write_row(b"")
    }
}

impl Cells {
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
