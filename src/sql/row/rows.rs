//! A batch as an operator takes it: whole rows, each after its 4-byte big-endian length.
//!
//! Where keys are computed by the caller, each row comes after a key row. A row is *small* if it takes at most
//! [`MAX_SMALL_ROW`] with its key row, and is then lent as a slice. A *large* row is only ever read in pieces, so an
//! operator's memory does not depend on the size of its rows.

use std::fmt;
use std::ops::Range;

use super::bytes::{Span, Window};
use crate::error::{Error, Result};
use crate::store::{Blob, BlobStore, ReadAt, read_in_pieces};

/// The size of the length before each row.
pub(super) const PREFIX: usize = 4;
/// The most bytes of a small row, with its key row and their lengths.
pub(crate) const MAX_SMALL_ROW: usize = 16 << 10;

/// Borrowed rows, which an [`Operator`](crate::sql::Operator) takes from the front.
#[derive(Clone, Copy, Default)]
pub struct Rows<'a> {
    bytes: &'a [u8],
    /// One large row that is not in memory. `bytes` is then empty.
    in_pieces: Option<&'a dyn ReadAt>,
}

/// A small row with its length in front.
#[derive(Clone, Copy)]
pub(crate) struct Framed<'a>(&'a [u8]);

/// A large row, and its key row if it has one.
pub(crate) struct LargeRow<'a> {
    source: Source<'a>,
    /// Where the row's length is. It is 0 unless a key row comes first.
    start: usize,
}

enum Source<'a> {
    Slice(&'a [u8]),
    Pieces(&'a dyn ReadAt),
}

impl<'a> Rows<'a> {
    /// The rows of a batch that is in memory.
    pub fn new(batch: &'a [u8]) -> Self {
        Self { bytes: batch, in_pieces: None }
    }

    /// A batch that is read in pieces: one row, or a key row and its row, larger than
    /// [`RowBatch::CAPACITY`](super::RowBatch::CAPACITY).
    pub fn in_pieces(batch: &'a dyn ReadAt) -> Self {
        Self { bytes: &[], in_pieces: Some(batch) }
    }

    /// Whether all rows have been taken.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.in_pieces.is_none()
    }

    /// The bytes of the rows that have not been taken, with their lengths.
    pub fn size(&self) -> usize {
        self.in_pieces.map_or(self.bytes.len(), ReadAt::size)
    }

    /// Passes all those bytes to `take`, in one piece if they are in memory.
    pub fn read(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self.in_pieces {
            Some(source) => read_in_pieces(source, 0..source.size(), take),
            None => take(self.bytes),
        }
    }

    /// Appends all those bytes to `out`.
    pub fn append_to(&self, out: &mut Vec<u8>) -> Result<()> {
        self.read(|piece| {
            out.extend_from_slice(piece);
            Ok(())
        })
    }

    /// Takes the first `len` bytes, which are whole rows.
    #[cfg(feature = "arrow")]
    pub(crate) fn skip(&mut self, len: usize) {
        if len == self.size() { *self = Self::default() } else { self.bytes = &self.bytes[len..] }
    }

    /// Takes the next row if it is small. Returns the row that holds its key, and the row itself.
    #[inline(always)]
    pub(crate) fn take_small(&mut self, has_key_row: bool) -> Option<(&'a [u8], Framed<'a>)> {
        let first = end_of_row(self.bytes, 0)?;
        let (start, end) = if has_key_row { (first, end_of_row(self.bytes, first)?) } else { (0, first) };
        let taken = self.bytes.get(..end).filter(|_| end <= MAX_SMALL_ROW)?;
        self.bytes = &self.bytes[end..];
        Some((&taken[PREFIX..first], Framed(&taken[start..])))
    }

    /// Takes the next row however large it is, as [`take_small`](Self::take_small) does. It must be in memory.
    pub(crate) fn take_whole(&mut self, has_key_row: bool) -> Result<(&'a [u8], Framed<'a>)> {
        let LargeRow { source: Source::Slice(taken), start } = self.take_large(has_key_row)? else {
            unreachable!("the rows are in memory")
        };
        Ok((&taken[PREFIX..if has_key_row { start } else { taken.len() }], Framed(&taken[start..])))
    }

    /// Takes the next row, which [`take_small`](Self::take_small) has left. It is an error if that row is cut short.
    pub(crate) fn take_large(&mut self, has_key_row: bool) -> Result<LargeRow<'a>> {
        let source: &dyn ReadAt = self.in_pieces.unwrap_or(&self.bytes);
        let end_of_row = |start: usize| {
            let mut prefix = [0; PREFIX];
            let within = |end: usize| (end <= source.size()).then_some(end).ok_or_else(cut_short);
            within(start + PREFIX)?;
            source.read_at(&mut prefix, start)?;
            within(start + PREFIX + u32::from_be_bytes(prefix) as usize)
        };
        let start = if has_key_row { end_of_row(0)? } else { 0 };
        let end = end_of_row(start)?;
        let source = match self.in_pieces.take() {
            Some(pieces) if end == pieces.size() && end > MAX_SMALL_ROW => Source::Pieces(pieces),
            Some(_) => return Err(Error::InvalidArgument("a batch in pieces must be one large row".into())),
            None => Source::Slice(self.bytes.split_off(..end).expect("the row ends in the batch")),
        };
        Ok(LargeRow { source, start })
    }
}

/// Where the row whose length is at `start` ends, which may be past the end of `bytes`.
#[inline(always)]
fn end_of_row(bytes: &[u8], start: usize) -> Option<usize> {
    Some(start + PREFIX + u32::from_be_bytes(*bytes.get(start..)?.first_chunk()?) as usize)
}

#[cold]
fn cut_short() -> Error {
    Error::InvalidArgument("a batch ends inside a row; pass whole rows, each after its length".into())
}

impl<'a> Framed<'a> {
    /// A row of no bytes.
    pub(crate) const EMPTY: Self = Self(&[0; PREFIX]);

    /// The row whose [`bytes`](Self::bytes) these are.
    #[inline(always)]
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The row with its length in front, as it lies in a batch or a shuffle.
    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    pub(crate) fn row(self) -> &'a [u8] {
        &self.0[PREFIX..]
    }
}

impl LargeRow<'_> {
    fn source(&self) -> &dyn ReadAt {
        match &self.source {
            Source::Slice(bytes) => bytes,
            Source::Pieces(pieces) => *pieces,
        }
    }

    fn framed(&self) -> Range<usize> {
        self.start..self.source().size()
    }

    /// The size of the row without its length.
    pub(crate) fn size(&self) -> usize {
        self.framed().len() - PREFIX
    }

    /// Lends the row that holds the key to `work`. A failed read fails the work, whatever that returns.
    pub(crate) fn with_key_row<T>(&self, work: impl FnOnce(Span<'_>) -> Result<T>) -> Result<T> {
        let end = if self.start > 0 { self.start } else { self.source().size() };
        Window::lend(self.source(), PREFIX..end, work)
    }

    /// Passes the row with its length in front to `take`, in pieces.
    pub(crate) fn read_framed(&self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        read_in_pieces(self.source(), self.framed(), take)
    }

    /// Appends the row with its length in front to `store`.
    pub(crate) fn store(&self, store: &mut BlobStore) -> Result<Blob> {
        store.copy(self.source(), self.framed())
    }

    /// Appends the row without its length to `store`.
    pub(crate) fn store_bare(&self, store: &mut BlobStore) -> Result<Blob> {
        store.copy(self.source(), self.start + PREFIX..self.source().size())
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").field("size", &self.size()).finish()
    }
}
