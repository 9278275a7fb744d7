//! The bytes of a row, in a slice or read in pieces. Code that is generic over them serves rows of every size.

use std::cell::RefCell;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::store::{ReadAt, read_in_pieces};

pub(crate) trait Bytes: Copy {
    fn len(self) -> usize;

    /// The `N` bytes at `at`, which the caller knows to be there.
    fn array<const N: usize>(self, at: usize) -> [u8; N];

    fn slice(self, range: Range<usize>) -> Option<Self>;

    /// Passes all bytes to `take` in order. Every piece but the last is a whole number of words.
    fn for_each_piece(self, take: impl FnMut(&[u8]));
}

impl Bytes for &[u8] {
    #[inline(always)]
    fn len(self) -> usize {
        <[u8]>::len(self)
    }

    #[inline(always)]
    fn array<const N: usize>(self, at: usize) -> [u8; N] {
        self[at..at + N].try_into().expect("the range has N bytes")
    }

    #[inline(always)]
    fn slice(self, range: Range<usize>) -> Option<Self> {
        self.get(range)
    }

    #[inline(always)]
    fn for_each_piece(self, mut take: impl FnMut(&[u8])) {
        take(self);
    }
}

/// The size of a cached stretch of the source.
const LINE: usize = 2 << 10;
/// A walk over an array reads null bits, slots and values in turn, and those of its elements. Each needs a line.
const LINES: usize = 6;

/// Caches the short reads of a walk over a large row. A read that fails gives zeros, and its error is kept for the end.
pub(crate) struct Window<'a> {
    source: &'a dyn ReadAt,
    /// Each line's position in the source and its bytes, the most recently used first.
    lines: RefCell<Vec<(usize, Vec<u8>)>>,
    failure: RefCell<Option<Error>>,
}

/// A range of a large row.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    window: &'a Window<'a>,
    start: usize,
    len: usize,
}

impl Window<'_> {
    /// Lends a range of `source` to `work`. A failed read fails the work, whatever that returns.
    pub(crate) fn lend<T>(
        source: &dyn ReadAt,
        range: Range<usize>,
        work: impl FnOnce(Span<'_>) -> Result<T>,
    ) -> Result<T> {
        let window = Window { source, lines: RefCell::default(), failure: RefCell::default() };
        let outcome = work(Span { window: &window, start: range.start, len: range.len() });
        window.failure.take().map_or(outcome, Err)
    }

    /// Fills `buffer`, which is no longer than a line.
    fn read(&self, buffer: &mut [u8], position: usize) {
        let mut lines = self.lines.borrow_mut();
        let holds = |(start, line): &(usize, Vec<u8>)| {
            *start <= position && position + buffer.len() <= start + line.len()
        };
        if let Some(found) = lines.iter().position(holds) {
            lines[..=found].rotate_right(1);
        } else {
            let mut line = vec![0; LINE.min(self.source.size() - position)];
            self.keep_failure(self.source.read_at(&mut line, position));
            lines.truncate(LINES - 1);
            lines.insert(0, (position, line));
        }
        buffer.copy_from_slice(&lines[0].1[position - lines[0].0..][..buffer.len()]);
    }

    fn keep_failure(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.borrow_mut().get_or_insert(error);
        }
    }
}

impl Bytes for Span<'_> {
    fn len(self) -> usize {
        self.len
    }

    fn array<const N: usize>(self, at: usize) -> [u8; N] {
        let mut bytes = [0; N];
        self.window.read(&mut bytes, self.start + at);
        bytes
    }

    fn slice(self, range: Range<usize>) -> Option<Self> {
        (range.end <= self.len).then(|| Self { start: self.start + range.start, len: range.len(), ..self })
    }

    fn for_each_piece(self, mut take: impl FnMut(&[u8])) {
        if let Some(short) = [0; 256].get_mut(..self.len) {
            self.window.read(short, self.start);
            return take(short);
        }
        self.window.keep_failure(read_in_pieces(
            self.window.source,
            self.start..self.start + self.len,
            |piece| {
                take(piece);
                Ok(())
            },
        ));
    }
}
