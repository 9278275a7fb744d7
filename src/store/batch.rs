//! A batch: a budgeted buffer of whole frames, in which records move from one step to the next.

use super::Frame;
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory, copy_short};
use crate::storage::runs::SortedRun;

pub(crate) struct FrameBatch {
    block: MemoryBlock,
    len: usize,
    /// The batch is full at this length, so any other batch can read what this one spills. Only a batch of
    /// one large frame is longer.
    target: usize,
    task: TaskMemory,
}

impl FrameBatch {
    /// A buffer of `size` bytes that is filled to `batch_size`, which is no larger.
    pub(crate) fn new(
        size: usize,
        batch_size: usize,
        task: &TaskMemory,
        reserved: &mut Reservation,
    ) -> Result<Self> {
        let target = batch_size - SortedRun::READ_SLACK;
        Ok(Self { block: MemoryBlock::new(size, reserved)?, len: 0, target, task: task.clone() })
    }

    /// A buffer of the size that suits the task, which cannot do without it.
    pub(crate) fn allocate(task: &TaskMemory) -> Result<Self> {
        let size = task.tuning().batch_size(task.expected_share());
        Self::new(size, size, task, &mut task.reserve(size, "a buffer of records")?)
    }

    pub(crate) fn free_into(self, reserved: &mut Reservation) {
        self.block.free_into(reserved);
    }

    pub(crate) fn task(&self) -> &TaskMemory {
        &self.task
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.block[..self.len]
    }

    #[inline(always)]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.block[..self.len]
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn target(&self) -> usize {
        self.target
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    /// Whether a frame of `size` belongs in the next batch rather than in this one.
    #[inline(always)]
    pub(crate) fn is_full_for(&self, size: usize) -> bool {
        self.len + size > self.target && self.len > 0
    }

    /// Adds a frame if that needs no more memory, and does not overfill the buffer.
    #[inline(always)]
    pub(crate) fn try_push(&mut self, frame: Frame<'_>) -> bool {
        let fits = !self.is_full_for(frame.size()) && self.len + frame.size() <= self.block.len();
        if fits {
            copy_short(&mut self.block[self.len..self.len + frame.size()], frame.bytes());
            self.len += frame.size();
        }
        fits
    }

    /// Adds as many whole frames from the front of `frames` as fit the target length, in one copy. Returns their bytes.
    pub(crate) fn push_some(&mut self, frames: &[u8]) -> usize {
        // Copying first brings the lengths into the cache faster than walking them would.
        let copied = frames.len().min(self.target.saturating_sub(self.len));
        self.block[self.len..][..copied].copy_from_slice(&frames[..copied]);
        let mut len = 0;
        while let Some(end) =
            Frame::size_at(&frames[len..]).map(|size| len + size).filter(|&end| end <= copied)
        {
            len = end;
        }
        self.len += len;
        len
    }

    /// Adds `size` bytes for the caller to fill. It may ask the budget.
    #[inline(always)]
    pub(crate) fn extend(&mut self, size: usize) -> Result<&mut [u8]> {
        self.make_room(size)?;
        self.len += size;
        Ok(&mut self.block[self.len - size..self.len])
    }

    /// Replaces the content by what `read` writes to a buffer of at least `room` bytes. `read` returns the length written.
    pub(crate) fn load(&mut self, room: usize, read: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<()> {
        self.clear();
        self.make_room(room)?;
        self.len = read(&mut self.block)?;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn make_room(&mut self, size: usize) -> Result<()> {
        if self.len + size <= self.block.len() { Ok(()) } else { self.grow(size) }
    }

    #[cold]
    fn grow(&mut self, size: usize) -> Result<()> {
        // A state that grows by small steps must not be copied at each.
        let needed = self.len + size;
        if self.len == 0 && self.block.len() > 2 * self.target {
            // The block of an earlier large frame goes first, so that the two are not held together.
            self.block = self.task.allocate(self.target + SortedRun::READ_SLACK, "a buffer of records")?;
        }
        let mut larger = match self.task.try_allocate(needed + self.len / 2)? {
            Some(block) => block,
            None => self.task.allocate(needed, "a large record")?,
        };
        larger[..self.len].copy_from_slice(self.bytes());
        self.block = larger;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_copy_takes_every_whole_frame_that_fits() {
        let mut batch = FrameBatch::allocate(&crate::memory::MemoryManager::new(1 << 20).task()).unwrap();
        let frame = [&Frame::header(1, 2)[..], b"kvv"].concat();
        let frames = frame.repeat(batch.target());
        assert_eq!(batch.push_some(&frames[..2 * frame.len()]), 2 * frame.len());
        let full = batch.target() / frame.len() * frame.len();
        assert_eq!(batch.push_some(&frames), full - 2 * frame.len());
        assert_eq!((batch.push_some(&frames), batch.bytes()), (0, &frames[..full]));
    }
}
