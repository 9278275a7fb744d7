//! How a table is written, and finding where a row and its cells end.

use memchr::memchr;
use serde::{Deserialize, Serialize};

use super::masks::{Baseline, Kernel};

/// The quick parser stores the ends of this many cells at a time, since a loop over single ones is mispredicted.
pub const ENDS_AT_ONCE: usize = 8;

/// What separates the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// This delimiter, outside quotes. A quote is special only at the start of a cell.
    Csv(u8),
    /// This delimiter. Quotes mean nothing.
    Tsv(u8),
    /// Any run of spaces and tabs. Quotes mean nothing.
    Whitespace,
    /// Nothing: a line is one cell, and a lone carriage return is part of it.
    Lines,
}

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub syntax: Syntax,
    /// Whether spaces around a cell are left out of its value.
    pub trim: bool,
    /// The byte that makes a following quote, delimiter or line break ordinary text.
    pub escape: Option<u8>,
    /// The byte that starts a comment line.
    pub comment: Option<u8>,
}

/// The extent of the row at the start of some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The row's length without its line ending.
    pub len: usize,
    /// Where the next row starts.
    pub next: usize,
    /// The number of cells. A comment line has none.
    pub cells: usize,
    /// The line breaks inside cells.
    pub inner_breaks: u64,
    /// Whether a quote was read as text, where another dialect might give it a meaning.
    pub literal_quotes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parsed {
    Row(Shape),
    /// The row goes on past these bytes.
    Unfinished {
        in_quotes: bool,
    },
    /// A quoted cell runs over a line break and does not end at its closing quote: two stray quotes have paired.
    StrayQuote,
}

impl From<Syntax> for Dialect {
    fn from(syntax: Syntax) -> Self {
        Self { syntax, trim: syntax == Syntax::Whitespace, escape: None, comment: None }
    }
}

impl Dialect {
    /// Finds lines with any ending, whatever quotes they have.
    pub(super) const RAW: Self =
        Self { syntax: Syntax::Tsv(b'\t'), trim: false, escape: None, comment: None };

    /// Whether a row's values can be written in only one way.
    pub fn has_one_spelling(self) -> bool {
        !self.has_quoting() && self.escape.is_none() && (!self.trim || self.syntax == Syntax::Lines)
    }

    /// The byte to write between cells. Formats that have no delimiter of their own get a tab.
    #[inline(always)]
    pub fn delimiter(self) -> u8 {
        match self.syntax {
            Syntax::Csv(delimiter) | Syntax::Tsv(delimiter) => delimiter,
            Syntax::Whitespace | Syntax::Lines => b'\t',
        }
    }

    #[inline(always)]
    pub fn has_quoting(self) -> bool {
        matches!(self.syntax, Syntax::Csv(_))
    }

    /// Parses the first row of `bytes`, which are the `last` of their input or not.
    pub fn parse(self, bytes: &[u8], last: bool) -> Parsed {
        self.parse_cells(Baseline, bytes, last, &mut [])
    }

    /// Like [`parse`](Self::parse), and each of `ends` gets the end of its cell if the row has that cell.
    /// The last `ENDS_AT_ONCE - 1` of them are only scratch.
    #[inline(always)]
    pub(super) fn parse_cells(
        self,
        kernel: impl Kernel,
        bytes: &[u8],
        last: bool,
        ends: &mut [usize],
    ) -> Parsed {
        match self.parse_quickly(kernel, bytes, ends) {
            Some(shape) => Parsed::Row(shape),
            None => self.parse_plainly(bytes, last, ends),
        }
    }

    /// Parses a row of one line whose quotes are all in order, 64 bytes at a time. It declines any other
    /// row, and one that ends in the last partial block of `bytes`.
    #[inline(always)]
    pub(super) fn parse_quickly(
        self,
        kernel: impl Kernel,
        bytes: &[u8],
        ends: &mut [usize],
    ) -> Option<Shape> {
        let (delimiter, quoting) = match self.syntax {
            Syntax::Csv(delimiter) => (delimiter, u64::MAX),
            Syntax::Tsv(delimiter) => (delimiter, 0),
            Syntax::Whitespace | Syntax::Lines => return None,
        };
        if self.escape.is_some() || self.is_comment(bytes) {
            return None;
        }
        // These carry what the previous block's last byte means for this block's first.
        let (mut was_quoted, mut may_open, mut was_closing) = (0, 1, 0);
        let (mut cells, mut literal_quotes) = (0, 0);
        for (block, start) in bytes.as_chunks().0.iter().zip((0..).step_by(64)) {
            let masks = kernel.masks(block, delimiter);
            let quotes = masks.quotes & quoting;
            let in_row = masks.breaks ^ masks.breaks.wrapping_sub(1);
            let mut delimiters = masks.delimiters;
            literal_quotes |= masks.quotes & !quoting & in_row;
            if (quotes & in_row) | was_quoted | was_closing == 0 {
                may_open = delimiters >> 63;
            } else {
                let quoted = running_parity(quotes) ^ was_quoted;
                let (opening, closing) = (quotes & quoted, quotes & !quoted);
                delimiters &= !quoted;
                let irregular = (opening & !((delimiters | closing) << 1 | may_open))
                    | ((closing << 1 | was_closing) & !(delimiters | masks.breaks | opening))
                    | (masks.breaks & quoted);
                if irregular & in_row != 0 {
                    return None;
                }
                was_quoted = ((quoted as i64) >> 63) as u64;
                (may_open, was_closing) = ((delimiters | closing) >> 63, closing >> 63);
            }
            let (mut left, mut stored) = (delimiters & in_row, cells);
            cells += left.count_ones() as usize;
            while stored < cells
                && let Some(group) = ends.get_mut(stored..stored + ENDS_AT_ONCE)
            {
                for end in group {
                    *end = start + left.trailing_zeros() as usize;
                    left &= left.wrapping_sub(1);
                }
                stored += ENDS_AT_ONCE;
            }
            if masks.breaks != 0 {
                let len = start + masks.breaks.trailing_zeros() as usize;
                if let Some(end) = ends.get_mut(cells) {
                    *end = len;
                }
                let (next, literal_quotes) = (after_break(bytes, len, false)?, literal_quotes != 0);
                return Some(Shape { len, next, cells: cells + 1, inner_breaks: 0, literal_quotes });
            }
        }
        None
    }

    /// Parses any row, a cell at a time. It needs no scratch in `ends`.
    pub(super) fn parse_plainly(self, bytes: &[u8], last: bool, ends: &mut [usize]) -> Parsed {
        const UNFINISHED: Parsed = Parsed::Unfinished { in_quotes: false };
        let mut shape = Shape::default();
        if self.syntax == Syntax::Lines {
            (shape.len, shape.next) = match memchr(b'\n', bytes) {
                Some(at) => (at - usize::from(bytes[..at].ends_with(b"\r")), at + 1),
                None if last => (bytes.len(), bytes.len()),
                None => return UNFINISHED,
            };
            shape.cells = usize::from(!self.is_comment(bytes));
            ends.iter_mut().take(1).for_each(|end| *end = shape.len);
            return Parsed::Row(shape);
        }
        if self.is_comment(bytes) {
            shape.len = memchr::memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len());
        } else {
            loop {
                let start = if shape.cells == 0 { 0 } else { shape.len + 1 };
                shape.len = match self.cell_len(&bytes[start..], &mut shape) {
                    Ok(len) => start + len,
                    Err(failure) => return failure,
                };
                if let Some(end) = ends.get_mut(shape.cells) {
                    *end = shape.len;
                }
                shape.cells += 1;
                if bytes.get(shape.len).is_none_or(is_break) {
                    break;
                }
            }
        }
        let ended = shape.len < bytes.len();
        let next = if ended { after_break(bytes, shape.len, last) } else { last.then_some(shape.len) };
        next.map_or(UNFINISHED, |next| Parsed::Row(Shape { next, ..shape }))
    }

    /// The length of the cell that `bytes` start with. Its line breaks and literal quotes are noted in `row`.
    #[inline]
    pub(super) fn cell_len(self, bytes: &[u8], row: &mut Shape) -> Result<usize, Parsed> {
        let delimiter = self.delimiter();
        let ends_cell = |byte: &u8| *byte == delimiter || is_break(byte);
        let after_spaces = |at: usize| at + bytes[at..].iter().take_while(|&&it| self.is_space(it)).count();
        match self.syntax {
            Syntax::Lines => return Ok(bytes.len()),
            Syntax::Whitespace => {
                let start = after_spaces(0);
                let word = bytes[start..].iter().take_while(|&byte| !self.is_space(*byte) && !is_break(byte));
                let end = start + word.count();
                // The spaces at the end of a line belong to its last cell.
                let next = after_spaces(end);
                return Ok(if bytes.get(next).is_none_or(is_break) { next } else { end });
            }
            Syntax::Csv(_) | Syntax::Tsv(_) => {}
        }
        let mut at = if self.trim { after_spaces(0) } else { 0 };
        if self.has_quoting() && bytes.get(at) == Some(&b'"') {
            at += self.quoted_len(&bytes[at..]).ok_or(Parsed::Unfinished { in_quotes: true })?;
            let breaks = count_breaks(&bytes[..at]);
            at = if self.trim { after_spaces(at) } else { at };
            if !bytes.get(at).is_none_or(ends_cell) {
                if breaks > 0 {
                    return Err(Parsed::StrayQuote);
                }
                row.literal_quotes = true;
            }
            row.inner_breaks += breaks;
        }
        while let Some(byte) = bytes.get(at).filter(|byte| !ends_cell(byte)) {
            row.literal_quotes |= *byte == b'"';
            if Some(*byte) == self.escape && at + 1 < bytes.len() {
                at += 1;
                row.inner_breaks += u64::from(bytes[at] == b'\n');
            }
            at += 1;
        }
        Ok(at)
    }

    /// The length of the quoted text that `bytes` start with, both quotes included.
    #[inline]
    pub(super) fn quoted_len(self, bytes: &[u8]) -> Option<usize> {
        let mut at = 1;
        loop {
            at += memchr::memchr2(b'"', self.escape.unwrap_or(b'"'), bytes.get(at..)?)?;
            if bytes[at] == b'"' && bytes.get(at + 1) != Some(&b'"') {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    /// Whether `byte` is padding. A space or a tab that is the delimiter is not.
    #[inline]
    pub(super) fn is_space(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t')
            && !matches!(self.syntax, Syntax::Csv(it) | Syntax::Tsv(it) if it == byte)
    }

    #[inline(always)]
    fn is_comment(self, row: &[u8]) -> bool {
        self.comment.is_some_and(|mark| row.first() == Some(&mark))
    }
}

impl Shape {
    /// Whether this row, which `bytes` start with, is a comment or holds only spaces.
    pub fn is_blank_or_comment(self, bytes: &[u8]) -> bool {
        self.cells == 0 || (self.cells == 1 && bytes[..self.len].trim_ascii().is_empty())
    }
}

#[inline(always)]
pub(super) fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Where the line ending at `at` is over. `None` if a line feed may yet follow it.
#[inline(always)]
fn after_break(bytes: &[u8], at: usize, last: bool) -> Option<usize> {
    match (bytes[at], bytes.get(at + 1)) {
        (b'\r', Some(b'\n')) => Some(at + 2),
        (b'\r', None) if !last => None,
        _ => Some(at + 1),
    }
}

fn count_breaks(text: &[u8]) -> u64 {
    memchr::memchr2_iter(b'\r', b'\n', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}

/// Bit `n` becomes the parity of bits 0 to `n`, which turns a mask of quotes into a mask of quoted bytes.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}
