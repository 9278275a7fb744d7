//! Finding a CSV file's delimiter from its first rows.

use super::dialect::{Dialect, Parsed, Syntax};
use super::{TableOptions, hints};

const CANDIDATES: [u8; 4] = *b",;\t|";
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

/// The number of cells in each of the first rows that is neither blank nor a comment.
fn widths(dialect: Dialect, mut sample: &[u8], last: bool) -> Vec<usize> {
    let mut widths = vec![];
    while !sample.is_empty() && widths.len() < SAMPLE_ROWS {
        // A first row that is longer than the sample is judged by its start.
        let Parsed::Row(row) = dialect.parse(sample, last || widths.is_empty()) else { break };
        if row.len > 0 && row.cells > 0 {
            widths.push(row.cells);
        }
        sample = &sample[row.next..];
    }
    widths
}

fn is_even(widths: &[usize]) -> bool {
    widths.iter().all(|&width| width == widths[0])
}
