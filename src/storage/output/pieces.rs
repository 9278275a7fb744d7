//! Handing a map output to a caller, a segment at a time.

use std::cell::{Cell, RefCell};

use crate::error::Result;
use crate::storage::file::Target;
use crate::storage::runs::Segment;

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
