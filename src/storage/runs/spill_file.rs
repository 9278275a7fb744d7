//! A file of runs, which can begin its life in budgeted pages.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::Result;
use crate::memory::{MemoryBlock, TaskMemory};
use crate::storage::file::{Disk, DiskFile, Target};
use crate::sync::{Mutex, lock};

/// Bytes that are written and read by position, in an unnamed file or in memory.
///
/// While it is in memory, writing and discarding call the budget. When the budget refuses a page, all bytes
/// move to the file, at the same positions, and they never move back.
pub(super) struct SpillFile {
    disk: Disk,
    folder: PathBuf,
    file: OnceLock<DiskFile>,
    memory: Option<Pages>,
}

struct Pages {
    task: TaskMemory,
    page_size: usize,
    /// The pages, of which a discarded one is `None`, and the length written.
    written: Mutex<(Vec<Option<MemoryBlock>>, u64)>,
}

impl SpillFile {
    pub(super) fn on_disk(disk: &Disk, folder: &Path) -> Result<Self> {
        let file = OnceLock::from(disk.create_unnamed(folder)?);
        Ok(Self { disk: disk.clone(), folder: folder.into(), file, memory: None })
    }

    pub(super) fn in_memory(disk: &Disk, folder: &Path, task: &TaskMemory, page_size: usize) -> Self {
        let pages = Pages { task: task.clone(), page_size, written: Mutex::default() };
        Self { disk: disk.clone(), folder: folder.into(), file: OnceLock::new(), memory: Some(pages) }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file, unless the bytes are in memory.
    pub(super) fn file(&self) -> Option<&DiskFile> {
        self.file.get()
    }

    fn pages(&self) -> &Pages {
        self.memory.as_ref().expect("bytes that are not in a file are in pages")
    }

    /// The bytes of the pages held.
    pub(super) fn memory_bytes(&self) -> usize {
        self.memory
            .as_ref()
            .map_or(0, |pages| lock(&pages.written).0.iter().flatten().count() * pages.page_size)
    }

    /// Moves the bytes to disk. Each page goes to `free` in the end, even if the disk fails.
    pub(super) fn move_to_disk(&self, free: impl FnMut(MemoryBlock)) -> Result<()> {
        if self.file().is_some() {
            return Ok(());
        }
        let (pages, len) = std::mem::take(&mut *lock(&self.pages().written));
        let outcome = self.disk.create_unnamed(&self.folder).and_then(|file| {
            let file = self.file.get_or_init(|| file);
            for (page, position) in pages.iter().zip((0..).step_by(self.pages().page_size)) {
                let Some(page) = page else { continue };
                file.write_at(
                    &page[..len.saturating_sub(position).min(page.len() as u64) as usize],
                    position,
                )?;
            }
            Ok(())
        });
        pages.into_iter().flatten().for_each(free);
        outcome
    }

    /// Fills `buffer` from `position`.
    pub(super) fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        if let Some(file) = self.file() {
            return file.read_at(buffer, position);
        }
        self.pages()
            .visit(position, buffer.len(), |done, part| buffer[done..][..part.len()].copy_from_slice(part));
        Ok(())
    }

    /// Gives up the space of bytes that will not be read again.
    pub(super) fn discard(&self, position: u64, len: u64) {
        if let Some(file) = self.file() {
            return file.discard(position, len);
        }
        let size = self.pages().page_size as u64;
        for number in position.div_ceil(size)..(position + len) / size {
            // Dropping a page calls the budget, so that comes after the lock.
            let page = lock(&self.pages().written).0[number as usize].take();
            drop(page);
        }
    }

    /// Reports any write that the disk failed late.
    pub(super) fn close(self) -> Result<()> {
        self.file.into_inner().map_or(Ok(()), DiskFile::close)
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
        self.disk.cancel.check()?;
        if self.file().is_none() && !self.pages().grow(position + bytes.len() as u64)? {
            self.move_to_disk(drop)?;
        }
        if let Some(file) = self.file() {
            return file.write_at(bytes, position);
        }
        self.pages()
            .visit(position, bytes.len(), |done, part| part.copy_from_slice(&bytes[done..][..part.len()]));
        Ok(())
    }

    fn copy_from(&self, source: &DiskFile, from: u64, len: u64, position: u64) -> Result<u64> {
        self.file().map_or(Ok(0), |file| file.copy_from(source, from, len, position))
    }
}
