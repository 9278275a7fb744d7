//! A table's first rows, and the warnings that need a view of many, such as of a header that looks like data.

use super::dialect::{Parsed, Syntax};
use super::reorder::Reorder;
use super::{Column, Role, RowReader, Schema, TableOptions, hints};
use crate::failure::warn;

/// The rows that warnings are based on.
pub const ROWS: usize = 200;
/// The columns that are looked at to judge the header.
const COLUMNS: usize = 32;
const MISSING: [&[u8]; 7] = [b"na", b"n/a", b"null", b"none", b"nan", b"-", br"\n"];

/// The first rows of a table, each with its line.
pub struct Sample<'a> {
    schema: &'a Schema,
    reorder: Option<&'a Reorder>,
    rows: Vec<(&'a [u8], u64)>,
    /// Whether the input has no other rows.
    pub is_whole: bool,
}

impl<'a> Sample<'a> {
    /// The whole rows that `reader` has in its buffer, up to the `most` that are wanted.
    pub fn new(schema: &'a Schema, reorder: Option<&'a Reorder>, reader: &'a RowReader, most: usize) -> Self {
        let (mut rows, mut bytes, last, mut line) = (vec![], reader.unread(), reader.last, reader.line);
        while !bytes.is_empty()
            && rows.len() < most
            && let Parsed::Row(row) = schema.dialect.parse(bytes, last)
        {
            if !row.is_blank_or_comment(bytes) {
                rows.push((&bytes[..row.len], line));
            }
            (bytes, line) = (&bytes[row.next..], line + 1 + row.inner_breaks);
        }
        Self { schema, reorder, rows, is_whole: last && bytes.is_empty() }
    }

    pub fn into_values(self, index: usize) -> impl Iterator<Item = Vec<u8>> {
        (0..self.rows.len())
            .map(move |at| self.schema.dialect.value(self.cell(self.rows[at].0, index)).to_vec())
    }

    /// Warns of what looks misread. `is_named_table` says that the input's name promises CSV or TSV.
    pub fn warn(&self, columns: &[Column], options: &TableOptions, is_named_table: bool) {
        if self.schema.header.is_some() {
            if !self.schema.is_confirmed && self.is_header_data(is_named_table) {
                let remedy = "if it is data, use --no-header, or confirm with --header";
                self.report(self.schema.line, &format!("the first row is taken as the header; {remedy}"));
            } else if !options.header && self.has_second_header() {
                let remedy = "pass over lines above the names with --skip-rows N, remove a row of units, \
                    or confirm with --header";
                self.report(self.rows[0].1, &format!("this row looks like more of the header; {remedy}"));
            }
        }
        if self.schema.dialect.syntax != Syntax::Lines {
            columns
                .iter()
                .filter(|column| column.role == Role::Key)
                .for_each(|key| self.check_key(key, options));
        }
    }

    fn is_header_data(&self, is_named_table: bool) -> bool {
        let is_data = |(index, name): (usize, Vec<u8>)| {
            let is_numeric = || self.values(index).all(|(value, _)| is_figure(&value) || is_missing(&value));
            let recurs = || !name.is_empty() && self.values(index).any(|(value, _)| value == name);
            (is_figure(&name) && is_numeric()) || recurs()
        };
        let has_label_over_figures = || !self.rows.is_empty() && self.values(0).all(|(it, _)| is_figure(&it));
        // A plain list, as `sort` is usually given, cannot be told from a table of one column.
        let is_list = self.schema.width == 1 && !is_named_table && !has_label_over_figures();
        is_list || self.schema.names().take(COLUMNS).enumerate().any(is_data)
    }

    /// Whether the first row has words, and no figure, in the columns that hold figures below it.
    fn has_second_header(&self) -> bool {
        let tops = (0..self.schema.width.min(COLUMNS)).filter_map(|index| {
            let mut values = self.values(index).map(|(value, _)| value);
            let (top, below) = (values.next()?, values.filter(|it| !is_missing(it)).collect::<Vec<_>>());
            (below.len() >= 2 && below.iter().all(|value| is_figure(value))).then_some(top)
        });
        // A dash stands for a missing figure beside other values, and for "no unit" in a row without any.
        let has_values =
            self.rows.first().is_some_and(|(row, _)| self.schema.values(row).any(|it| !is_missing(&it)));
        let tops: Vec<_> = tops.filter(|top| !is_missing(top) || (top == b"-" && !has_values)).collect();
        !tops.is_empty() && tops.iter().all(|top| !top.iter().any(u8::is_ascii_digit) && !is_infinity(top))
    }

    fn check_key(&self, key: &Column, options: &TableOptions) {
        let number = key.index + 1;
        let is_padded = |cell: &[u8]| !cell.trim_ascii().is_empty() && cell.trim_ascii().len() < cell.len();
        let padded: Vec<_> = self.cells(key.index).filter(|(cell, _)| is_padded(cell)).collect();
        // Free text starts or ends with a space now and then. Padding is on a stray value, or on most.
        let is_padding = padded.len() <= 1 + self.rows.len() / 20 || 2 * padded.len() > self.rows.len();
        if let Some((_, line)) =
            padded.first().filter(|_| is_padding && !self.schema.dialect.trim && !options.no_trim)
        {
            self.report(
                *line,
                &format!("the spaces around a key in column {number} are part of it; {}", hints::TRIM),
            );
        }
        let find =
            |test: &dyn Fn(&[u8]) -> bool| self.values(key.index).find(|(it, _)| test(it)).map(|it| it.1);
        let has = |value: &[u8], test: fn(char) -> bool| String::from_utf8_lossy(value).contains(test);
        if let Some(line) = find(&|value| has(value, |it| matches!(it, '\u{300}'..='\u{36F}'))) {
            let cause = format!("a key in column {number} has an accent as a separate character");
            self.report(
                line,
                &format!("{cause}, and keys match as bytes; normalise them, as with `uconv -x nfc`"),
            );
        }
        if let Some(line) = find(&|value| has(value, |it| matches!(it, '\u{A0}' | '\u{202F}' | '\u{200B}'))) {
            let cause = format!("a key in column {number} has a no-break or zero-width space");
            self.report(line, &format!("{cause}, and keys match as bytes; replace it with an ordinary one"));
        }
    }

    fn cell(&self, row: &'a [u8], index: usize) -> &'a [u8] {
        let source = self.reorder.map_or(Some(index), |reorder| reorder.source(index));
        source.and_then(|source| self.schema.dialect.cells(row).nth(source)).unwrap_or_default()
    }

    fn cells(&self, index: usize) -> impl Iterator<Item = (&'a [u8], u64)> {
        self.rows.iter().map(move |&(row, line)| (self.cell(row, index), line))
    }

    fn values(&self, index: usize) -> impl Iterator<Item = (Vec<u8>, u64)> {
        self.cells(index).map(|(cell, line)| (self.schema.dialect.value(cell).to_vec(), line))
    }

    fn report(&self, line: u64, message: &str) {
        warn(&self.schema.origin.at(line, message));
    }
}

/// Whether `value` is a number, a date, a time or an address: digits and punctuation, and no word.
pub fn is_figure(value: &[u8]) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_digit() || b"+-.,:/ eETZ".contains(byte);
    matches!(value.trim_ascii(), [b'0'..=b'9', ..] | [b'+' | b'-' | b'.', b'0'..=b'9' | b'.', ..])
        && value.iter().all(is_part)
}

fn is_missing(value: &[u8]) -> bool {
    value.trim_ascii().is_empty() || MISSING.iter().any(|mark| value.trim_ascii().eq_ignore_ascii_case(mark))
}

fn is_infinity(value: &[u8]) -> bool {
    str::from_utf8(value).is_ok_and(|text| text.trim().parse().is_ok_and(f64::is_infinite))
}
