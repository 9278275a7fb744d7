//! Frames that come a batch at a time, and a cursor that reads them one by one.

use crate::error::Result;
use crate::hardware::{CACHE_LINE, prefetch};
use crate::storage::runs::SortedRunReader;
use crate::store::{Frame, FrameBatch};

pub(crate) trait BatchSource: Send {
    /// Puts the next frames in `out`, which is empty. At the end of the source it stays empty.
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()>;
}

impl BatchSource for SortedRunReader {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        out.load(self.run.buffer_size(), |buffer| self.read(buffer))
    }
}

pub(crate) struct Cursor {
    /// The source is dropped, with its memory and files, as soon as it ends or fails.
    source: Option<Box<dyn BatchSource>>,
    pub(crate) frames: FrameBatch,
    /// The offset in `frames` of the front, which is the next frame to be read.
    at: usize,
}

impl Cursor {
    pub(crate) fn new(source: Box<dyn BatchSource>, frames: FrameBatch) -> Self {
        Self { source: Some(source), frames, at: 0 }
    }

    /// Fills the buffer if all of it is read. Then there is a front, unless the source has ended.
    #[inline(always)]
    pub(crate) fn load(&mut self) -> Result<()> {
        if self.at < self.frames.len() { Ok(()) } else { self.refill() }
    }

    #[inline(always)]
    pub(crate) fn front(&self) -> Option<Frame<'_>> {
        (self.at < self.frames.len()).then(|| Frame::at(&self.frames.bytes()[self.at..]))
    }

    /// Moves past the front frame, and lends it.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<Frame<'_>> {
        let frame = (self.at < self.frames.len()).then(|| Frame::at(&self.frames.bytes()[self.at..]))?;
        self.at += frame.size();
        // A merge reads more buffers side by side than the CPU's own prefetcher follows.
        prefetch(self.frames.bytes(), self.at + 2 * CACHE_LINE);
        Some(frame)
    }

    /// The last `size` bytes read. `None` if the batch is used up, since the next load overwrites them.
    #[inline(always)]
    pub(crate) fn passed(&self, size: usize) -> Option<&[u8]> {
        (self.at < self.frames.len()).then(|| &self.frames.bytes()[self.at - size..self.at])
    }

    /// The frames that are loaded and not yet read.
    pub(crate) fn loaded(&self) -> &[u8] {
        &self.frames.bytes()[self.at..]
    }

    /// Moves past whole frames of `len` bytes together. Returns whether those were all that are loaded.
    pub(crate) fn skip(&mut self, len: usize) -> bool {
        self.at += len;
        self.at == self.frames.len()
    }

    /// Moves past all frames that are loaded, and lends them.
    pub(crate) fn pop_loaded(&mut self) -> &[u8] {
        &self.frames.bytes()[std::mem::replace(&mut self.at, self.frames.len())..]
    }

    /// Puts what `wrap` makes of the source in its place.
    pub(crate) fn wrap_source(
        &mut self,
        wrap: impl FnOnce(Box<dyn BatchSource>) -> Result<Box<dyn BatchSource>>,
    ) -> Result<()> {
        self.source = self.source.take().map(wrap).transpose()?;
        Ok(())
    }

    fn refill(&mut self) -> Result<()> {
        self.frames.clear();
        self.at = 0;
        let Some(mut source) = self.source.take() else { return Ok(()) };
        // Should the source panic half way, its frames are never shown.
        self.at = usize::MAX;
        source.fill(&mut self.frames).inspect_err(|_| self.frames.clear())?;
        (self.source, self.at) = ((!self.frames.is_empty()).then_some(source), 0);
        Ok(())
    }
}
