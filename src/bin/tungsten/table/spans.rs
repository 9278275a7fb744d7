//! Dividing the inputs between threads, at positions that look like the start of a row.
//!
//! Only a parse from the top can tell whether a position is inside quotes, so these are guesses.
//! `scan` proves each one before it uses any row that follows.

use super::dialect::Parsed;
use super::{Schema, Source};

const SAMPLE_SIZE: usize = 64 << 10;
const LINES_TRIED: usize = 64;
const ROWS_CHECKED: usize = 8;

/// A byte of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub input: usize,
    pub offset: u64,
}

/// Where each thread starts: at `first`, and then at rising positions about equally far apart.
pub fn starts(source: Source<'_>, schema: &Schema, first: Position) -> Vec<Position> {
    let sizes = || source.inputs.iter().map(|input| input.size.unwrap_or(0));
    let (total, threads) = (sizes().sum::<u64>(), source.resources.threads as u64);
    let mut starts = vec![first];
    for thread in 1..threads {
        let mut position = Position { input: 0, offset: total / threads * thread };
        for size in sizes().take(source.inputs.len() - 1) {
            if position.offset < size {
                break;
            }
            position = Position { input: position.input + 1, offset: position.offset - size };
        }
        let next_input = Position { input: position.input + 1, offset: 0 };
        let start = guess_row(source, schema, position).unwrap_or(next_input);
        if start.input < source.inputs.len() && Some(&start) > starts.last() {
            starts.push(start);
        }
    }
    starts
}

fn guess_row(source: Source<'_>, schema: &Schema, position: Position) -> Option<Position> {
    if position.offset == 0 {
        return Some(position);
    }
    let mut sample = vec![0; SAMPLE_SIZE];
    let len = source.inputs[position.input].sample(position.offset, &mut sample, source.options.encoding)?;
    let sample = &sample[..len];
    let line_ends =
        memchr::memchr2_iter(b'\r', b'\n', sample).filter(|&at| !sample[at..].starts_with(b"\r\n"));
    let start = line_ends.take(LINES_TRIED).map(|at| at + 1).find(|&at| {
        at < len && looks_like_rows(&sample[at..], schema, source.options.ragged || source.options.by_name)
    })?;
    Some(Position { offset: position.offset + start as u64, ..position })
}

fn looks_like_rows(mut bytes: &[u8], schema: &Schema, ragged: bool) -> bool {
    for _ in 0..ROWS_CHECKED {
        match schema.dialect.parse(bytes, false) {
            Parsed::Row(row) if row.cells == schema.width || row.is_blank_or_comment(bytes) || ragged => {
                bytes = &bytes[row.next..]
            }
            Parsed::Unfinished { .. } => break,
            Parsed::Row(_) | Parsed::StrayQuote => return false,
        }
    }
    true
}
