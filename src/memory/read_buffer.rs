//! A buffer that is filled at one end and consumed at the other.

use std::ops::DerefMut;

use super::{MemoryBlock, TaskMemory};
use crate::error::Result;

/// Bytes that have been read and not yet consumed, in a block of their own or in a borrowed slice.
#[derive(Debug)]
pub(crate) struct ReadBuffer<B = MemoryBlock> {
    bytes: B,
    start: usize,
    end: usize,
}

impl<B: DerefMut<Target = [u8]>> ReadBuffer<B> {
    pub(crate) fn new(bytes: B) -> Self {
        Self { bytes, start: 0, end: 0 }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub(crate) fn filled(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Consumes `len` filled bytes, and lends them.
    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> &[u8] {
        self.start += len;
        &self.bytes[self.start - len..self.start]
    }

    /// Moves the filled bytes to the front, and lends all the space after them.
    pub(crate) fn room(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        &mut self.bytes[self.end..]
    }

    /// Counts the first `len` bytes of the room as filled.
    pub(crate) fn fill(&mut self, len: usize) {
        self.end += len;
    }
}

impl ReadBuffer {
    /// Moves to a larger block if the room is less than `len`.
    pub(crate) fn make_room(&mut self, len: usize, task: &TaskMemory, purpose: &'static str) -> Result<()> {
        if self.room().len() < len {
            let mut larger = task.allocate(self.end + len, purpose)?;
            larger[..self.end].copy_from_slice(self.filled());
            self.bytes = larger;
        }
        Ok(())
    }
}
