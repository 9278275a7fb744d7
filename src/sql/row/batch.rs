//! A batch as an operator gives it: rows that stay in the CPU's caches, or one large row that stays where it is stored.

use std::fmt;

use super::rows::{PREFIX, Rows};
use crate::error::Result;
use crate::memory::copy_short;
use crate::store::{Blob, ReadAt};

/// Owned rows, each after its 4-byte big-endian length. It is longer than its capacity only if it is one row.
#[derive(Default)]
pub struct RowBatch {
    /// It gets its capacity at the first row. The rows not yet consumed lie from `start` to `end`.
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    /// One row in pieces. There are then no others.
    large: Parts,
    count: u64,
}

/// A stretch of a row that is made of several.
pub(crate) enum Part {
    Bytes(Vec<u8>),
    Blob(Blob),
}

#[derive(Default)]
struct Parts(Vec<Part>);

impl RowBatch {
    /// A batch of this many bytes stays in the CPU's nearest caches while it is copied and read.
    pub const CAPACITY: usize = 32 << 10;

    /// Lends the rows.
    pub fn rows(&self) -> Rows<'_> {
        if self.large.0.is_empty() {
            Rows::new(&self.bytes[self.start..self.end])
        } else {
            Rows::in_pieces(&self.large)
        }
    }

    /// Whether it has no rows.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.start == self.end && self.large.0.is_empty()
    }

    /// Drops the rows.
    pub fn clear(&mut self) {
        (self.start, self.end, self.count) = (0, 0, 0);
        self.large.0.clear();
    }

    /// How many rows were added since it was empty.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Lends the rows to `take`, and drops those that it takes.
    pub(crate) fn consume(&mut self, take: impl FnOnce(&mut Rows<'_>) -> Result<()>) -> Result<()> {
        let mut rows = self.rows();
        take(&mut rows)?;
        match rows.size() {
            0 => self.clear(),
            left if self.large.0.is_empty() => self.start = self.end - left,
            _ => {}
        }
        Ok(())
    }

    /// Adds a row of `len` bytes for the caller to fill, unless the batch is full. An empty batch takes any row.
    #[inline(always)]
    pub(crate) fn add(&mut self, len: usize) -> Option<&mut [u8]> {
        let end = self.end + PREFIX + len;
        if end > self.bytes.len().min(Self::CAPACITY) && !self.make_room(end) {
            return None;
        }
        let (prefix, row) = self.bytes[self.end..end].split_at_mut(PREFIX);
        prefix.copy_from_slice(&(len as u32).to_be_bytes());
        (self.end, self.count) = (end, self.count + 1);
        Some(row)
    }

    #[cold]
    fn make_room(&mut self, end: usize) -> bool {
        let is_first = self.is_empty();
        if is_first && self.bytes.len() < end {
            self.bytes.resize(end.max(Self::CAPACITY), 0);
        }
        is_first
    }

    /// Adds a copy of `row`. Returns false if the batch is full.
    #[inline(always)]
    pub(crate) fn push(&mut self, row: &[u8]) -> bool {
        self.add(row.len()).map(|room| copy_short(room, row)).is_some()
    }

    /// Makes an empty batch the one row that `parts` form, starting with its length. Nothing is added after it.
    pub(crate) fn set_large(&mut self, parts: Vec<Part>) -> Result<()> {
        assert!(self.is_empty(), "a large row has a batch to itself");
        let parts = Parts(parts);
        if parts.size() <= Self::CAPACITY {
            return parts.read_at(self.add(parts.size() - PREFIX).expect("the batch is empty"), PREFIX);
        }
        // With its bytes at their end, the batch takes no more rows.
        (self.large, self.count, self.start, self.end) = (parts, 1, Self::CAPACITY, Self::CAPACITY);
        Ok(())
    }
}

impl Part {
    /// The length that comes before a row of `len` bytes.
    pub(crate) fn prefix(len: usize) -> Self {
        Self::Bytes((len as u32).to_be_bytes().into())
    }

    fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Blob(blob) => blob.size(),
        }
    }
}

impl ReadAt for Parts {
    fn size(&self) -> usize {
        self.0.iter().map(Part::size).sum()
    }

    fn read_at(&self, mut buffer: &mut [u8], mut position: usize) -> Result<()> {
        for part in &self.0 {
            let skipped = position.min(part.size());
            let room =
                buffer.split_off_mut(..buffer.len().min(part.size() - skipped)).expect("it is in range");
            match part {
                Part::Bytes(bytes) => bytes.as_slice().read_at(room, skipped)?,
                Part::Blob(blob) => blob.read_at(room, skipped)?,
            }
            position -= skipped;
        }
        Ok(())
    }
}

impl fmt::Debug for RowBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowBatch").field("size", &self.rows().size()).finish()
    }
}
