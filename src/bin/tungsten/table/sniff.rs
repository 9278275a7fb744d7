//! Finding out from a table's first rows how it is written: its delimiter, and quotes or spaces beside that.

use super::dialect::{Dialect, Parsed, Shape, Syntax};
use super::preamble::FENCE;
use super::{TableOptions, hints};

pub const CANDIDATES: [u8; 4] = *b",;\t|";
const SAMPLE_ROWS: usize = 50;

/// The delimiter of `sample`, which starts at the first row and is the `last` of its input or not.
/// Where two readings are possible, the error says which, and how to choose.
pub fn delimiter(sample: &[u8], last: bool, options: &TableOptions) -> Result<u8, String> {
    let readings = CANDIDATES
        .map(|delimiter| (delimiter, widths(options.dialect(Syntax::Csv(delimiter)), sample, last)));
    let in_first: Vec<_> = readings.iter().filter(|(_, widths)| widths.first() > Some(&1)).collect();
    let even: Vec<_> =
        in_first.iter().filter(|(_, widths)| is_even(widths)).map(|(c, _)| *c as char).collect();
    match even[..] {
        [only] => return Ok(only as u8),
        [one, other, ..] => {
            return Err(format!(
                "cells could be separated by {one:?} or by {other:?}; choose with --delimiter"
            ));
        }
        [] => {}
    }
    // The rows are ragged in every reading. The error that follows is most useful in the likeliest.
    if let Some((delimiter, _)) = in_first.iter().rev().max_by_key(|(_, widths)| widths[0]) {
        return Ok(*delimiter);
    }
    let under_title = |widths: &[usize]| {
        let table: Vec<_> = widths.iter().copied().skip_while(|&width| width == 1).collect();
        !options.no_header && table.len() > 1 && is_even(&table)
    };
    match readings[1..].iter().find(|(_, widths)| under_title(widths)) {
        None => Ok(b','),
        Some((delimiter, _)) => Err(format!(
            "this line has one cell, and later ones are separated by {:?}; {}, or read one column with --delimiter ,",
            *delimiter as char,
            hints::for_title(sample)
        )),
    }
}

/// Whether the lines of `sample` would be a table of several rows and columns with some usual delimiter.
pub fn looks_like_table(sample: &[u8], last: bool) -> bool {
    let is_table = |widths: Vec<usize>| widths.len() > 1 && widths[0] > 1 && is_even(&widths);
    let is_json = matches!(sample.first(), Some(b'{' | b'['));
    !is_json
        && CANDIDATES.iter().any(|&delimiter| is_table(widths(Syntax::Csv(delimiter).into(), sample, last)))
}

/// Whether the first row of TSV has quotes, and all are where CSV would put them.
pub fn has_quoted_header(dialect: Dialect, sample: &[u8], last: bool) -> bool {
    let as_csv = Dialect { syntax: Syntax::Csv(dialect.delimiter()), ..dialect };
    let is_quoted =
        |(text, row): (&[u8], Shape)| text.contains(&b'"') && !row.literal_quotes && row.inner_breaks == 0;
    rows(as_csv, sample, last).next().is_some_and(is_quoted)
}

/// Whether a space follows every delimiter. A cell that is empty or quoted may do without.
pub fn is_spaced(dialect: Dialect, sample: &[u8], last: bool) -> bool {
    let trimmed = Dialect { trim: true, ..dialect };
    let mut rows = rows(trimmed, sample, last).map(|(text, _)| trimmed.cells(text).skip(1));
    let is_padded = |cell: &[u8]| matches!(cell, [] | [b' ' | b'"', ..]);
    dialect.has_quoting()
        && rows.next().is_some_and(|mut first| {
            first.clone().any(|it| it.starts_with(b" ") && it.len() > 1) && first.all(is_padded)
        })
        && rows.flatten().all(is_padded)
}

/// The number of cells in each of the first rows.
pub fn widths(dialect: Dialect, sample: &[u8], last: bool) -> Vec<usize> {
    rows(dialect, sample, last).map(|(_, row)| row.cells).collect()
}

/// The first rows that are not blank, a comment or a code fence.
fn rows(dialect: Dialect, mut sample: &[u8], last: bool) -> impl Iterator<Item = (&[u8], Shape)> {
    let mut is_first = true;
    let next = move || loop {
        // A first row that is longer than the sample is judged by its start.
        let Parsed::Row(row) = dialect.parse(Some(sample).filter(|it| !it.is_empty())?, last || is_first)
        else {
            return None;
        };
        let text = &sample[..row.len];
        sample = &sample[row.next..];
        if row.len > 0 && row.cells > 0 && text != FENCE {
            is_first = false;
            return Some((text, row));
        }
    };
    std::iter::from_fn(next).take(SAMPLE_ROWS)
}

pub fn is_even(widths: &[usize]) -> bool {
    widths.iter().all(|&width| width == widths[0])
}
