//! Values that are equal though they are spelled differently, and the one spelling by which they are compared.

use bumpalo::Bump;

use super::dialect::{Dialect, Syntax};
use crate::case;
use crate::date::DateReader;
use crate::refusal::Refusal;

#[derive(Clone, Debug)]
pub enum Canonical {
    /// The value in lower case.
    Caseless,
    /// The value's instant.
    Date(DateReader),
    /// The value as it is. A date in another form than 2024-01-31 is refused.
    IsoDate(DateReader),
    /// In place of one value, the whole row, with quotes only where they are needed.
    Row,
}

impl Canonical {
    /// The spelling of a `value` of `row`. `None` if the arena has no room for it.
    pub(super) fn spell<'a>(
        &self,
        value: &'a [u8],
        row: &'a [u8],
        dialect: Dialect,
        arena: &'a Bump,
    ) -> Result<Option<&'a [u8]>, Refusal> {
        Ok(match self {
            Self::Caseless => caseless(value, arena),
            Self::Date(dates) => match dates.read(value)? {
                Some(instant) => arena.try_alloc(instant).ok().map(|instant| &instant[..]),
                None => Some(&[]),
            },
            Self::IsoDate(dates) => dates.among_iso(value).map(|_| Some(value))?,
            Self::Row => plainly_quoted(row, dialect, arena),
        })
    }
}

fn caseless<'a>(value: &[u8], arena: &'a Bump) -> Option<&'a [u8]> {
    let (folded, mut at) = (arena.try_alloc_slice_fill_copy(case::folded_len(value), 0).ok()?, 0);
    case::fold(value, |byte| {
        folded[at] = byte;
        at += 1;
    });
    Some(folded)
}

/// Returns `row` itself if it is already written so.
fn plainly_quoted<'a>(row: &'a [u8], dialect: Dialect, arena: &'a Bump) -> Option<&'a [u8]> {
    if !dialect.trim && dialect.escape.is_none() && memchr::memchr(b'"', row).is_none() {
        return Some(row);
    }
    let target = Dialect::from(Syntax::Csv(dialect.delimiter()));
    // Passes each piece of the new text to `put`, with its offset, and returns the length of them all.
    let write = |put: &mut dyn FnMut(usize, &[u8])| {
        let mut len = 0;
        let mut append = |piece: &[u8]| {
            put(len, piece);
            len += piece.len();
            Ok(())
        };
        for (at, cell) in dialect.cells(row).enumerate() {
            let delimiter = &[target.delimiter()][..usize::from(at > 0)];
            let written =
                append(delimiter).and_then(|()| target.write_cell(dialect.value(cell), &mut append));
            written.expect("CSV holds any cell");
        }
        len
    };
    let mut is_same = true;
    let len = write(&mut |at, piece| is_same &= row.get(at..at + piece.len()) == Some(piece));
    if is_same && len == row.len() {
        return Some(row);
    }
    let text = arena.try_alloc_slice_fill_copy(len, 0).ok()?;
    write(&mut |at, piece| text[at..at + piece.len()].copy_from_slice(piece));
    Some(text)
}
