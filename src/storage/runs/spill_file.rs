//! A file of runs, which can begin its life in budgeted pages.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::tiered_file::TieredFile;
use crate::error::Result;
use crate::memory::{MemoryBlock, TaskMemory};
use crate::storage::file::{DiskFile, Target};
use crate::sync::{Mutex, lock};

/// Bytes that are written and read by position, in the task's own memory or in a [`TieredFile`].
///
/// While they are in memory, writing and discarding call the budget. When the budget refuses a page, all bytes
/// are spilled, at the same positions, and they never move back.
pub(super) struct SpillFile {
    spilled: Arc<TieredFile>,
    memory: Option<Pages>,
}

struct Pages {
    task: TaskMemory,
    page_size: usize,
    /// The pages, of which a discarded one is `None`, and the length written.
    written: Mutex<(Vec<Option<MemoryBlock>>, u64)>,
    is_spilled: AtomicBool,
}

impl SpillFile {
    pub(super) fn spilled(spilled: Arc<TieredFile>) -> Self {
        Self { spilled, memory: None }
    }

    pub(super) fn in_memory(spilled: Arc<TieredFile>, task: &TaskMemory, page_size: usize) -> Self {
        let pages =
            Pages { task: task.clone(), page_size, written: Mutex::default(), is_spilled: false.into() };
        Self { spilled, memory: Some(pages) }
    }

    pub(super) fn folder(&self) -> &Path {
        self.spilled.folder()
    }

    pub(super) fn is_in_memory(&self) -> bool {
        self.pages().is_some()
    }

    /// The file, if all of `range` is on disk.
    pub(super) fn file_holding(&self, range: Range<u64>) -> Option<&DiskFile> {
        self.spilled.file_holding(range)
    }

    /// Whether the next bytes need not be compressed. See [`TieredFile::takes_plain_bytes`].
    pub(super) fn takes_plain_bytes(&self) -> bool {
        self.spilled.takes_plain_bytes()
    }

    fn pages(&self) -> Option<&Pages> {
        self.memory.as_ref().filter(|pages| !pages.is_spilled.load(Ordering::Relaxed))
    }

    /// The bytes of the pages held.
    pub(super) fn memory_bytes(&self) -> usize {
        self.memory
            .as_ref()
            .map_or(0, |pages| lock(&pages.written).0.iter().flatten().count() * pages.page_size)
    }

    /// Moves the bytes out of memory. Each page goes to `free` in the end, even if the disk fails.
    pub(super) fn spill(&self, free: impl FnMut(MemoryBlock)) -> Result<()> {
        let Some(memory) = self.pages() else { return Ok(()) };
        memory.is_spilled.store(true, Ordering::Relaxed);
        let (pages, len) = std::mem::take(&mut *lock(&memory.written));
        let outcome = pages.iter().zip((0..).step_by(memory.page_size)).try_for_each(|(page, position)| {
            let Some(page) = page else { return Ok(()) };
            self.spilled
                .write_at(&page[..len.saturating_sub(position).min(page.len() as u64) as usize], position)
        });
        pages.into_iter().flatten().for_each(free);
        outcome
    }

    /// Fills `buffer` from `position`.
    pub(super) fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        let Some(pages) = self.pages() else { return self.spilled.read_at(buffer, position) };
        pages.visit(position, buffer.len(), |done, part| buffer[done..][..part.len()].copy_from_slice(part));
        Ok(())
    }

    /// Gives up the space of bytes that will not be read again.
    pub(super) fn discard(&self, range: Range<u64>) {
        let Some(pages) = self.pages() else { return self.spilled.discard(range) };
        let size = pages.page_size as u64;
        for number in range.start.div_ceil(size)..range.end / size {
            // Dropping a page calls the budget, so that comes after the lock.
            let page = lock(&pages.written).0[number as usize].take();
            drop(page);
        }
    }

    /// Like [`discard`](Self::discard) for lent pages only, which is cheap enough to follow every read.
    pub(super) fn discard_lent(&self, range: Range<u64>) {
        self.spilled.discard_lent(range);
    }

    /// Reports any write that the disk failed late.
    pub(super) fn close(self) -> Result<()> {
        self.spilled.close()
    }
}

impl Pages {
    /// Adds pages until they reach `end`. False if the budget refuses one.
    fn grow(&self, end: u64) -> Result<bool> {
        while ((lock(&self.written).0.len() * self.page_size) as u64) < end {
            let Some(page) = self.task.try_allocate(self.page_size)? else { return Ok(false) };
            lock(&self.written).0.push(Some(page));
        }
        let len = &mut lock(&self.written).1;
        *len = end.max(*len);
        Ok(true)
    }

    /// Passes each page's part of the `len` bytes at `position` to `visit`, with its distance from there.
    fn visit(&self, position: u64, len: usize, mut visit: impl FnMut(usize, &mut [u8])) {
        let (pages, mut done) = (&mut lock(&self.written).0, 0);
        while done < len {
            let at = position as usize + done;
            let page = pages[at / self.page_size].as_mut().expect("discarded bytes are not used again");
            let part = &mut page[at % self.page_size..];
            let step = part.len().min(len - done);
            visit(done, &mut part[..step]);
            done += step;
        }
    }
}

impl Target for SpillFile {
    fn write_at(&self, bytes: &[u8], position: u64) -> Result<()> {
        if let Some(pages) = self.pages() {
            pages.task.cancel_token().check()?;
            if pages.grow(position + bytes.len() as u64)? {
                pages.visit(position, bytes.len(), |done, part| {
                    part.copy_from_slice(&bytes[done..][..part.len()])
                });
                return Ok(());
            }
            self.spill(drop)?;
        }
        self.spilled.write_at(bytes, position)
    }

    fn copy_from(&self, source: &DiskFile, from: u64, len: u64, position: u64) -> Result<u64> {
        if self.is_in_memory() { Ok(0) } else { self.spilled.copy_from(source, from, len, position) }
    }
}
