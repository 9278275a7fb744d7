//! A batch as an operator gives it: rows that stay in the CPU's caches, or one large row that stays where it is stored.

use std::fmt;

use super::rows::{PREFIX, Rows};
use super::writer::RowWriter;
use crate::error::{Result, check_range};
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

/// Parts that are read as one string of bytes.
#[derive(Default)]
pub(crate) struct Parts(pub(crate) Vec<Part>);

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

    /// Adds a row of `size` bytes, unless the batch is full. `write` may [leave out](RowWriter::leave_out) values of
    /// `left_out` bytes in all, and lists the parts that belong in each gap.
    #[inline(always)]
    pub(crate) fn add_with_gaps(
        &mut self,
        fields: usize,
        size: usize,
        left_out: usize,
        write: impl FnOnce(&mut RowWriter<'_>, &mut Vec<(usize, Part)>),
    ) -> Result<bool> {
        if left_out == 0 {
            return Ok(self
                .add(size)
                .map(
                    #[inline(always)]
                    |room| write(&mut RowWriter::new(room, fields), &mut vec![]),
                )
                .is_some());
        } else if !self.is_empty() {
            return Ok(false);
        }
        check_range("the size of a row", size, 0..=i32::MAX as usize - PREFIX)?;
        let (mut bytes, mut gaps) = (vec![0; size - left_out], vec![]);
        write(&mut RowWriter::new(&mut bytes, fields), &mut gaps);
        self.set_large(Part::fill_gaps(size, bytes, gaps)).map(|()| true)
    }

    /// Makes an empty batch the one row that `parts` form, starting with its length. Nothing is added after it.
    pub(crate) fn set_large(&mut self, parts: Vec<Part>) -> Result<()> {
        assert!(self.is_empty(), "a large row has a batch to itself");
        let parts = Parts(parts);
        if parts.size() <= Self::CAPACITY {
            return parts.read_at(self.add(parts.size() - PREFIX).expect("the batch is empty"), PREFIX);
        }
        // `start` and `end` are put at the capacity, so that `add` finds no room for another row.
        (self.large, self.count, self.start, self.end) = (parts, 1, Self::CAPACITY, Self::CAPACITY);
        Ok(())
    }
}

impl Part {
    /// The length that comes before a row of `len` bytes.
    pub(crate) fn prefix(len: usize) -> Self {
        Self::Bytes((len as u32).to_be_bytes().into())
    }

    /// The parts of a row of `size` bytes: its length, and then `bytes` with each of `gaps` at its place in them.
    #[cold]
    fn fill_gaps(size: usize, mut bytes: Vec<u8>, gaps: Vec<(usize, Self)>) -> Vec<Self> {
        let (mut parts, mut written) = (vec![Self::prefix(size)], 0);
        for (place, part) in gaps {
            parts.extend([Self::Bytes(bytes[written..place].into()), part]);
            written = place;
        }
        parts.push(Self::Bytes(bytes.split_off(written)));
        parts
    }

    pub(crate) fn size(&self) -> usize {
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
