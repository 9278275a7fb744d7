//! A table's first row: its width, and the names of its columns.

use anyhow::Result;

use super::dialect::{Dialect, Parsed, Shape, Syntax};
use super::names::{Mentions, fold_name};
use super::reorder::Reorder;
use super::{Canonical, Column, Origin, Role, RowReader, TableOptions, hints, layout};
use crate::failure::usage;

/// A header is held outside the budget, so its length is limited.
pub const MAX_HEADER: usize = 1 << 20;
pub const COLUMNS_LISTED: usize = 100;

#[derive(Clone, Debug)]
pub struct Schema {
    pub dialect: Dialect,
    /// The header as it is written, without its line ending.
    pub header: Option<Vec<u8>>,
    /// The cells in a row. It is 0 if there are no rows at all.
    pub width: usize,
    /// Whether `--header` or the name of a column shows that the header is one.
    pub(super) is_confirmed: bool,
    /// The input and the line that the header is from, for messages.
    pub(super) origin: Origin,
    pub(super) line: u64,
}

impl Schema {
    /// The schema of the rows that a command prints, so that their columns can be named too.
    pub fn of_output(dialect: Dialect, header: Option<Vec<u8>>, width: usize) -> Self {
        let origin = Origin { name: "the output".into(), side: None };
        Self { dialect, header, width, is_confirmed: true, origin, line: 1 }
    }

    /// Takes the header from `rows`, or looks at their first row if there is to be none.
    pub(super) fn read(
        rows: &mut RowReader,
        dialect: Dialect,
        options: &TableOptions,
        mentions: &Mentions,
    ) -> Result<Self> {
        let (origin, is_confirmed) = (rows.origin.clone(), options.header);
        let mut schema = Self { dialect, header: None, width: 0, is_confirmed, origin, line: rows.line };
        if options.no_header || (dialect.syntax == Syntax::Lines && !options.header) {
            schema.width = width_of_first_row(rows, dialect)?;
        } else if let Some(header) = next_header(rows, dialect)? {
            (schema.header, schema.width) = (Some(rows.unread()[..header.len].to_vec()), header.cells);
            schema.line = rows.line;
            schema.is_confirmed |= mentions.name_any(schema.names(), schema.width);
            rows.skip(header);
            if !options.header && schema.is_title(rows)? {
                let remedy = hints::for_title(schema.header.as_deref().unwrap_or_default());
                let problem = format!("only the first column has a name; {remedy}, or use --no-header");
                return Err(rows.malformed(schema.line, problem));
            }
        }
        Ok(schema)
    }

    /// Whether the header is a title that a spreadsheet has padded with empty cells.
    /// A single column whose rows all end in a delimiter is no such case.
    fn is_title(&self, rows: &mut RowReader) -> Result<bool> {
        if self.width < 2 || self.names().skip(1).any(|name| !name.is_empty()) {
            return Ok(false);
        }
        let next = rows.load(self.dialect)?.map_or(0, |row| row.len);
        Ok(self.width > 2 || self.values(&rows.unread()[..next]).skip(1).any(|value| !value.is_empty()))
    }

    /// Takes the header of a later input from its `rows`, and checks that it names the same columns.
    /// With `--by-name`, returns how to put that input's cells in this schema's order, if they are not.
    pub(super) fn match_header(
        &self,
        rows: &mut RowReader,
        options: &TableOptions,
    ) -> Result<Option<Reorder>> {
        layout::follow(self, rows, options)?;
        let header = if self.header.is_some() { next_header(rows, self.dialect)? } else { None };
        let Some(header) = header else { return Ok(None) };
        let ours = || self.names().map(|name| fold_name(&name));
        let theirs = || self.values(&rows.unread()[..header.len]).map(|name| fold_name(&name));
        let mut reorder = None;
        if !options.any_header && !theirs().eq(ours()) {
            let charge = rows.task.reserve(Reorder::cost(self.width + header.cells), "matching columns")?;
            let differs = format!("the header differs from that of {}", self.origin);
            let problem = match (
                Reorder::new(ours(), &rows.unread()[..header.len], self.dialect, charge),
                options.by_name,
            ) {
                (Ok(found), true) => {
                    reorder = Some(found);
                    None
                }
                (Ok(_), false) => Some(format!("{differs}; match the columns with --by-name")),
                (Err(problem), true) => Some(format!("{differs}: {problem}")),
                (Err(_), false) if theirs().any(|name| ours().take(COLUMNS_LISTED).any(|it| it == name)) => {
                    Some(format!(
                        "{differs}; match the columns with --by-name. \
                         If columns were only renamed, --any-header takes them in the same order"
                    ))
                }
                (Err(_), false) => Some(format!(
                    "{differs}; --any-header drops this line, and takes the columns in the same order. \
                     If it is data, join the inputs with `cat`"
                )),
            };
            if let Some(problem) = problem {
                return Err(rows.malformed(rows.line, problem));
            }
        }
        rows.skip(header);
        Ok(reorder)
    }

    /// The column that the user calls `wanted`: a name, exactly or loosely, or else a number. Either may be
    /// followed by a slice, unless the header has a name that ends so.
    pub fn column(&self, wanted: &str, role: Role) -> Result<Column> {
        let (name, slice) = match Column::split_slice(wanted) {
            Some((name, slice)) if self.find(wanted).is_empty() => (name, Some(slice)),
            _ => (wanted, None),
        };
        if slice.as_ref().is_some_and(|slice| slice.is_empty()) {
            return Err(usage(format!(
                "the slice in {wanted:?} is empty; [0:7] is the first seven characters"
            )));
        }
        let refuse = |problem: String| Err(usage(self.origin.at(self.line, &problem)));
        let index = match (&self.find(name)[..], name.parse::<usize>()) {
            (&[only], _) => only,
            (&[one, other, ..], _) => {
                return refuse(format!(
                    "columns {} and {} are both named {name:?}; give the number",
                    one + 1,
                    other + 1
                ));
            }
            _ if self.width == 0 => 0,
            (_, Ok(number)) if (1..=self.width).contains(&number) => number - 1,
            _ => return refuse(format!("there is no column {name:?}; {}", self.choices())),
        };
        Ok(Column { index, slice, role, canonical: None })
    }

    /// A [`column`](Self::column) whose values are tested for equality, with `:nocase` regardless of letter case.
    pub fn key(&self, wanted: &str) -> Result<Column> {
        let caseless = self.strip_suffix(wanted, ":nocase");
        let column = self.column(caseless.unwrap_or(wanted), Role::Key)?;
        Ok(Column { canonical: caseless.map(|_| Canonical::Caseless), ..column })
    }

    /// `wanted` without this suffix, if it has the suffix and that is no part of a column's name.
    pub fn strip_suffix<'a>(&self, wanted: &'a str, suffix: &str) -> Option<&'a str> {
        wanted.strip_suffix(suffix).filter(|_| !self.has_name(wanted))
    }

    /// Whether the header has exactly this name.
    pub fn has_name(&self, wanted: &str) -> bool {
        self.names().any(|name| name == wanted.as_bytes())
    }

    /// The values of the header's cells.
    pub fn names(&self) -> impl Iterator<Item = Vec<u8>> {
        self.header.iter().flat_map(|header| self.values(header))
    }

    pub(super) fn values(&self, row: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        self.dialect.cells(row).map(|cell| self.dialect.value(cell).to_vec())
    }

    /// The first two columns named `wanted`, or if there are none, the first two that are loosely so named.
    fn find(&self, wanted: &str) -> Vec<usize> {
        let matches = |same: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
            self.names().enumerate().filter(|(_, name)| same(name)).map(|(index, _)| index).take(2).collect()
        };
        let (exact, folded) = (matches(&|name| name == wanted.as_bytes()), fold_name(wanted.as_bytes()));
        if exact.is_empty() { matches(&|name| fold_name(name) == folded) } else { exact }
    }

    fn choices(&self) -> String {
        const ALIGNED: &str = "columns that are lined up with spaces need --delimiter whitespace";
        if self.dialect.syntax == Syntax::Lines {
            return format!(
                "it is read as lines, whose one column is 1; for a table use --format csv or tsv, and {ALIGNED}"
            );
        }
        let aligned = if self.width == 1 { format!("; {ALIGNED}") } else { String::new() };
        let Some(header) = &self.header else {
            return format!("without a header, columns are 1 to {}{aligned}", self.width);
        };
        let quoted = |name: Vec<u8>| format!("{:?}", String::from_utf8_lossy(&name));
        let mut names: Vec<_> = self.names().take(COLUMNS_LISTED).map(quoted).collect();
        if self.width > COLUMNS_LISTED {
            names.push(format!("and {} more", self.width - COLUMNS_LISTED));
        }
        if !self.dialect.has_quoting() && self.names().any(|name| name.starts_with(b"\"")) {
            return format!(
                "the columns are {}. If cells are quoted as in CSV, use --format csv",
                names.join(", ")
            );
        }
        format!(
            "the columns are {}. If not, {}, or see --delimiter and --encoding{aligned}",
            names.join(", "),
            hints::for_title(header)
        )
    }
}

/// Passes over blank lines and comments, and returns the next row, which stays unread.
fn next_header(rows: &mut RowReader, dialect: Dialect) -> Result<Option<Shape>> {
    while let Some(row) = rows.load(dialect)? {
        if !row.is_blank_or_comment(rows.unread()) {
            if row.len > MAX_HEADER {
                let remedy =
                    format!("drop it with --skip-rows {} --no-header, and number the columns", rows.line);
                return Err(rows.malformed(rows.line, format!("a header may have 1 MiB; {remedy}")));
            }
            return Ok(Some(row));
        }
        rows.skip(row);
    }
    Ok(None)
}

/// Passes over comments. Blank lines stay unread, since they are values if the table has one column.
fn width_of_first_row(rows: &mut RowReader, dialect: Dialect) -> Result<usize> {
    let first = loop {
        match rows.load(dialect)? {
            Some(comment) if comment.cells == 0 => rows.skip(comment),
            Some(row) => break row,
            None => return Ok(0),
        }
    };
    let mut rest = rows.unread();
    while let Parsed::Row(row) = dialect.parse(rest, true)
        && !rest.is_empty()
    {
        if !row.is_blank_or_comment(rest) {
            return Ok(row.cells);
        }
        rest = &rest[row.next..];
    }
    Ok(first.cells)
}
