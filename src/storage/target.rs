//! Where a merge's bytes go: a file, or a caller who takes them a segment at a time.

use std::cell::{Cell, RefCell};

use super::{DiskFile, Segment};
use crate::Result;

pub(crate) trait Target {
    fn write_at(&self, bytes: &[u8], position: u64) -> Result<()>;

    /// Has the kernel copy up to `len` bytes of `source` to `position`, and returns how many it did.
    fn copy_from(&self, _source: &DiskFile, _from: u64, _len: u64, _position: u64) -> Result<u64> {
        Ok(0)
    }

    /// Announces a segment. Returns whether all of it must be written before the next one begins.
    fn begin_segment(&self, _partition: u32) -> bool {
        false
    }
}

/// A step of a map output on its way to a [`Sink`](crate::transport::Sink). Partitions come in rising order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Piece<'a> {
    /// The next stored bytes of this partition.
    Bytes(u32, &'a [u8]),
    /// All bytes of this segment have come.
    End(Segment),
}

pub(crate) struct Pieces<F> {
    visit: RefCell<F>,
    partition: Cell<u32>,
}

impl<F: FnMut(Piece<'_>) -> Result<()>> Pieces<F> {
    pub(crate) fn new(visit: F) -> Self {
        Self { visit: RefCell::new(visit), partition: Cell::new(0) }
    }

    pub(crate) fn end(&self, segment: Segment) -> Result<()> {
        self.visit.borrow_mut()(Piece::End(segment))
    }
}

impl<F: FnMut(Piece<'_>) -> Result<()>> Target for Pieces<F> {
    fn write_at(&self, bytes: &[u8], _: u64) -> Result<()> {
        if bytes.is_empty() {
            Ok(())
        } else {
            self.visit.borrow_mut()(Piece::Bytes(self.partition.get(), bytes))
        }
    }

    fn begin_segment(&self, partition: u32) -> bool {
        self.partition.set(partition);
        true
    }
}
