//! The cells of a row that has been parsed: from their text to their values, and back.

use anyhow::{Result, ensure};

use super::dialect::{Dialect, Shape, Syntax, is_break};

/// A cell's value, as the pieces of its text that are left when quotes and escapes are taken out.
/// Nothing is copied, so a long cell needs no memory.
#[derive(Clone)]
pub struct Value<'a> {
    dialect: Dialect,
    rest: &'a [u8],
    is_quoted: bool,
    /// Whether the first byte of `rest` was escaped, and so is ordinary text.
    starts_escaped: bool,
}

impl Dialect {
    /// The text of each cell of a whole `row`, quotes included.
    pub fn cells(self, row: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
        let mut rest = Some(row);
        std::iter::from_fn(move || {
            let text = rest?;
            let len = self.cell_len(text, &mut Shape::default()).unwrap_or(text.len());
            rest = text.get(len + 1..);
            Some(&text[..len])
        })
    }

    /// The value of `cell`. Text that only starts with a quoted part, such as `"Big" Bob`, is its own value.
    #[inline]
    pub fn value(self, cell: &[u8]) -> Value<'_> {
        let cell = self.trimmed(cell);
        let is_quoted =
            self.has_quoting() && cell.first() == Some(&b'"') && self.quoted_len(cell) == Some(cell.len());
        let rest = if is_quoted { &cell[1..cell.len() - 1] } else { cell };
        Value { dialect: self, rest, is_quoted, starts_escaped: false }
    }

    /// The value of `cell`, if it is plainly one piece of it. This is the quick way for most cells.
    #[inline(always)]
    pub(super) fn simple_value(self, cell: &[u8]) -> Option<&[u8]> {
        match self.trimmed(cell) {
            _ if self.escape.is_some() => None,
            [b'"', inner @ .., b'"'] if self.has_quoting() => {
                memchr::memchr(b'"', inner).is_none().then_some(inner)
            }
            cell => Some(cell),
        }
    }

    /// The dialect in which new cells are written beside cells of this one.
    pub fn for_writing(self) -> Self {
        if self.has_quoting() { self.syntax } else { Syntax::Tsv(self.delimiter()) }.into()
    }

    /// Passes the text of a cell with this value to `put`, quoted if it must be.
    #[inline]
    pub fn write_cell<'a>(
        self,
        value: impl Iterator<Item = &'a [u8]> + Clone,
        mut put: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (delimiter, has_quoting) = (self.delimiter(), self.has_quoting());
        let is_special = |byte: &u8| (*byte == delimiter) | is_break(byte) | (has_quoting & (*byte == b'"'));
        if !value.clone().any(|piece| piece.iter().fold(false, |found, byte| found | is_special(byte))) {
            return value.into_iter().try_for_each(put);
        }
        ensure!(
            has_quoting,
            "a cell holds {:?} or a line break, which TSV cannot; use --output-format csv",
            char::from(delimiter)
        );
        put(b"\"")?;
        for part in value.flat_map(|piece| piece.split_inclusive(|&byte| byte == b'"')) {
            put(part)?;
            put(if part.ends_with(b"\"") { b"\"" } else { b"" })?;
        }
        put(b"\"")
    }

    #[inline(always)]
    fn trimmed(self, mut cell: &[u8]) -> &[u8] {
        if self.trim {
            cell = &cell[cell.iter().take_while(|&&byte| self.is_space(byte)).count()..];
            cell = &cell[..cell.len() - cell.iter().rev().take_while(|&&byte| self.is_space(byte)).count()];
        }
        cell
    }
}

impl Value<'_> {
    pub fn to_vec(&self) -> Vec<u8> {
        self.clone().flatten().copied().collect()
    }

    /// Whether the first of two neighbouring bytes only serves to escape the second.
    fn is_escape(&self, [first, second]: [u8; 2]) -> bool {
        let is_special = [b'"', first, self.dialect.delimiter()].contains(&second) || is_break(&second);
        (self.is_quoted && [first, second] == *b"\"\"") || (Some(first) == self.dialect.escape && is_special)
    }
}

impl<'a> Iterator for Value<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if self.rest.is_empty() {
            return None;
        }
        let may_have_escapes = self.is_quoted || self.dialect.escape.is_some();
        let candidates =
            usize::from(self.starts_escaped)..if may_have_escapes { self.rest.len() - 1 } else { 0 };
        let escape = candidates.into_iter().find(|&at| self.is_escape([self.rest[at], self.rest[at + 1]]));
        let Some(at) = escape else { return Some(std::mem::take(&mut self.rest)) };
        let piece = &self.rest[..at];
        (self.rest, self.starts_escaped) = (&self.rest[at + 1..], true);
        Some(piece)
    }
}
