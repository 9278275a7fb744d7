//! Passing over what stands above a header: Excel's `sep=;`, a title, the details of an export, or a code fence.
//!
//! The header is the first line that has a column which the command names. Failing that, it must be plain from
//! the shape of the lines alone. Nothing is passed over that looks like a row of the table.

use anyhow::Result;

use super::dialect::{Dialect, Parsed, Syntax};
use super::names::Mentions;
use super::sample::is_figure;
use super::{RowReader, TableOptions, sniff};
use crate::failure::warn;

/// The header is looked for in this many lines.
const LINES: usize = 50;
pub const FENCE: &[u8] = b"```";

/// Takes a first line such as `sep=;` from `rows`, and returns the delimiter that it names.
pub fn take_separator_line(rows: &mut RowReader) -> Option<u8> {
    let Parsed::Row(line) = Dialect::RAW.parse(rows.unread(), rows.last) else { return None };
    let text = match &rows.unread()[..line.len] {
        [b'"', text @ .., b'"'] | text => text,
    };
    let (word, [delimiter, padding @ ..]) = text.split_at_checked(4)? else { return None };
    let is_delimiter = (delimiter.is_ascii_punctuation() && *delimiter != b'"') || *delimiter == b'\t';
    let is_separator_line = word.eq_ignore_ascii_case(b"sep=") && padding.iter().all(|it| it == delimiter);
    let delimiter = (is_separator_line && is_delimiter).then_some(*delimiter)?;
    rows.skip(line);
    Some(delimiter)
}

/// Passes over a title, unless the flags say where the table starts. Returns whether there was one.
/// `syntax` is `None` while the delimiter is unknown.
pub fn skip_title(
    rows: &mut RowReader,
    syntax: Option<Syntax>,
    options: &TableOptions,
    mentions: &Mentions,
) -> Result<bool> {
    if options.header || options.no_header || options.skip_rows > 0 {
        return Ok(false);
    }
    let syntaxes = match syntax {
        Some(Syntax::Tsv(delimiter)) => vec![Syntax::Csv(delimiter)],
        Some(syntax) => vec![syntax],
        None => sniff::CANDIDATES.map(Syntax::Csv).into(),
    };
    let dialects: Vec<_> =
        syntaxes.into_iter().map(|it| Dialect { trim: true, ..options.dialect(it) }).collect();
    let top = Top { lines: first_lines(rows, options), dialects, last: rows.last, is_ragged: options.ragged };
    let by_name = top.header_by_name(mentions);
    let Some(at) = by_name.or_else(|| top.header_by_shape()).filter(|&at| at > 0) else { return Ok(false) };
    let lines = top.lines[at].number;
    // By their shape alone, several lines of one cell could as well be a header and its first rows.
    let has_text = |line: &&Line<'_>| !line.is_remark() && top.dialects.iter().all(|&it| line.filled(it) > 0);
    if by_name.is_none() && top.lines[..at].iter().filter(has_text).count() > 1 {
        let doubt = format!(
            "the lines above are left out as a title; \
             if they are data, use --header or --no-header, or confirm with --skip-rows {}",
            rows.line - 1 + lines
        );
        warn(&rows.origin.at(rows.line + lines, &doubt));
    }
    rows.skip_lines(lines)?;
    rows.fill();
    Ok(true)
}

struct Line<'a> {
    /// How many lines come before it.
    number: u64,
    text: &'a [u8],
    /// The line and all that follows it.
    rest: &'a [u8],
}

/// The first lines that are neither blank nor comments by `--comment`.
fn first_lines<'a>(rows: &'a RowReader, options: &TableOptions) -> Vec<Line<'a>> {
    let (mut lines, mut rest, raw) =
        (vec![], rows.unread(), Dialect { comment: options.comment, ..Dialect::RAW });
    for number in 0.. {
        let Parsed::Row(line) = raw.parse(rest, rows.last) else { break };
        if rest.is_empty() || lines.len() > LINES {
            break;
        }
        if !line.is_blank_or_comment(rest) {
            lines.push(Line { number, text: &rest[..line.len], rest });
        }
        rest = &rest[line.next..];
    }
    lines
}

impl Line<'_> {
    fn values(&self, dialect: Dialect) -> impl Iterator<Item = Vec<u8>> {
        dialect.cells(self.text).map(move |cell| dialect.value(cell).to_vec())
    }

    fn width(&self, dialect: Dialect) -> usize {
        dialect.cells(self.text).count()
    }

    /// The number of cells that are not empty.
    fn filled(&self, dialect: Dialect) -> usize {
        dialect.cells(self.text).filter(|cell| dialect.value(cell).next().is_some()).count()
    }

    fn is_remark(&self) -> bool {
        self.text.starts_with(b"#") || self.text.starts_with(FENCE)
    }
}

/// The top of an input, and the dialects that it may be in.
struct Top<'a> {
    lines: Vec<Line<'a>>,
    dialects: Vec<Dialect>,
    /// Whether the lines' text reaches the end of the input.
    last: bool,
    is_ragged: bool,
}

impl Top<'_> {
    fn header_by_name(&self, mentions: &Mentions) -> Option<usize> {
        let names_a_column = |&(at, dialect): &(usize, Dialect)| {
            let line = &self.lines[at];
            // A title or a remark can have a column's name in it too.
            let could_be_header = || match line.width(dialect) {
                1 => self.dialects.iter().all(|&any| self.matches_next_row(at, any)),
                _ => (line.filled(dialect) > 1 && !line.is_remark()) || self.matches_next_row(at, dialect),
            };
            mentions.name_any(line.values(dialect), line.width(dialect)) && could_be_header()
        };
        let readings = |at| self.dialects.iter().map(move |&dialect| (at, dialect));
        let at = (0..self.lines.len()).flat_map(readings).find(names_a_column)?.0;
        let header = &self.lines[at];
        let (_, dialect) = readings(at).filter(names_a_column).max_by_key(|&(_, it)| header.width(it))?;
        let (width, filled) = (header.width(dialect), header.filled(dialect));
        let is_title = |line: &Line<'_>| {
            let is_label = line.values(dialect).next().is_some_and(|first| first.ends_with(b":"));
            let has_other_width = line.width(dialect) != width && !self.is_ragged;
            let is_unlike_a_row = is_label || has_other_width || 2 * line.filled(dialect) <= filled;
            line.is_remark() || (filled > 1 && is_unlike_a_row)
        };
        let is_header = self.is_ragged || self.matches_next_row(at, dialect);
        Some(if is_header && self.lines[..at].iter().all(is_title) { at } else { 0 })
    }

    /// Finds a header below lines of one cell, or below remarks. Under a title, the header must have no figure and the
    /// next line must have one.
    fn header_by_shape(&self) -> Option<usize> {
        let best_dialect = |line: &Line<'_>| self.dialects.iter().copied().max_by_key(|&it| line.filled(it));
        let is_one_cell = |line: &Line<'_>| best_dialect(line).is_some_and(|it| line.filled(it) <= 1);
        let at = self.lines.iter().position(|line| !line.is_remark() && !is_one_cell(line))?;
        let (above, header) = (&self.lines[..at], &self.lines[at]);
        let (dialect, nearest) = (best_dialect(header)?, above.last()?);
        // Some programs write the header itself as a comment.
        let is_nearest_the_header = nearest.width(dialect) == header.width(dialect) && !is_one_cell(nearest);
        let has_figure = |line: &Line<'_>| line.values(dialect).any(|value| is_figure(&value));
        let is_plain = above.iter().all(Line::is_remark)
            || (!has_figure(header) && self.lines.get(at + 1).is_some_and(has_figure));
        let is_table = sniff::is_even(&sniff::widths(dialect, header.rest, self.last));
        (is_plain && is_table && !is_nearest_the_header && !self.is_ragged).then_some(at)
    }

    /// Whether the row that starts at this line has as many cells as the next, if there is a next.
    fn matches_next_row(&self, at: usize, dialect: Dialect) -> bool {
        let widths = sniff::widths(dialect, self.lines[at].rest, self.last);
        sniff::is_even(&widths[..widths.len().min(2)])
    }
}
