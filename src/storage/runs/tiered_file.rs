//! Where runs go when they leave their task's memory: into pages that the host lends, or else to disk.
//!
//! The bytes are divided into pages of the lender's size. Each is in a lent page, or at its own position in an
//! unnamed file, which so has holes. Bytes move from lent pages to the file, and never back. Those that were left
//! uncompressed because the host had room go to [`Evicted`] instead.
//!
//! Any thread may ask for a page back, also while it holds the host's locks. So the lender is never called under
//! the lock here, other than for a copy.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::SpillTally;
use super::evicted::{self, Evicted};
use crate::error::Result;
use crate::memory::{Borrower, LentPage, TaskMemory};
use crate::storage::file::{Disk, DiskFile, Target};
use crate::sync::{Mutex, lock};

pub(super) struct TieredFile {
    disk: Disk,
    folder: PathBuf,
    /// Created by the first byte that goes to disk.
    file: OnceLock<DiskFile>,
    task: TaskMemory,
    /// Without a lender, the whole file is one page that was refused.
    page_size: u64,
    state: Mutex<State>,
    /// The counts of the file's owner.
    tally: Arc<SpillTally>,
}

#[derive(Default)]
struct State {
    lent: BTreeMap<u64, Box<dyn LentPage>>,
    /// The end of the bytes that have been written.
    len: u64,
    /// Whether a writer has left it to this file to compress some bytes.
    has_plain_bytes: bool,
    evicted: Option<Evicted>,
}

impl TieredFile {
    pub(super) fn new(disk: &Disk, folder: &Path, task: &TaskMemory, tally: &Arc<SpillTally>) -> Arc<Self> {
        let file = Arc::new(Self {
            disk: disk.clone(),
            folder: folder.into(),
            file: OnceLock::new(),
            page_size: task.lent_page_size().map_or(u64::MAX, |size| size as u64),
            task: task.clone(),
            state: Mutex::default(),
            tally: tally.clone(),
        });
        task.register_borrower(Arc::<Self>::downgrade(&file));
        file
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file, if all of `range` is on disk.
    pub(super) fn file_holding(&self, range: Range<u64>) -> Option<&DiskFile> {
        let numbers = range.start / self.page_size..range.end.div_ceil(self.page_size);
        let state = lock(&self.state);
        let is_on_disk = state.lent.range(numbers).next().is_none() && state.evicted.is_none();
        self.file.get().filter(|_| is_on_disk)
    }

    /// Whether the host has so much room that the next bytes need not be compressed. A caller that asks must never
    /// overwrite what it has written.
    pub(super) fn takes_plain_bytes(&self) -> bool {
        let has_room = self.task.has_lent_room_to_spare();
        lock(&self.state).has_plain_bytes |= has_room;
        has_room
    }

    /// Fills `buffer` from `position`.
    pub(super) fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        self.disk.cancel.check()?;
        parts(position, buffer.len(), self.page_size)
            .try_for_each(|(at, part)| self.read_part(&mut buffer[part], at))
    }

    /// Reads bytes that lie in one page.
    fn read_part(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        let (state, offset) = (lock(&self.state), position % self.page_size);
        let file = || self.file.get().expect("bytes that are not lent are on disk");
        if let Some(page) = state.lent.get(&(position / self.page_size)) {
            page.read(offset as usize, buffer);
            return Ok(());
        }
        let Some(evicted) = &state.evicted else {
            drop(state);
            return file().read_at(buffer, position);
        };
        parts(offset, buffer.len(), evicted::BLOCK as u64).try_for_each(|(_, part)| {
            let (at, buffer) = (position + part.start as u64, &mut buffer[part]);
            if evicted.read_at(buffer, at)? { Ok(()) } else { file().read_at(buffer, at) }
        })
    }

    /// Gives back the lent pages that lie wholly in `range`, which will not be read again.
    pub(super) fn discard_lent(&self, range: Range<u64>) {
        let first = range.start.div_ceil(self.page_size);
        let numbers = first..(range.end / self.page_size).max(first);
        let take =
            |lent: &mut BTreeMap<_, _>| lent.remove(&lent.range(numbers.clone()).next().map(|it| *it.0)?);
        while let Some(page) = { take(&mut lock(&self.state).lent) } {
            self.give_back(page);
        }
    }

    /// Gives up the space of bytes that will not be read again.
    pub(super) fn discard(&self, range: Range<u64>) {
        self.discard_lent(range.clone());
        if let Some(file) = self.file.get() {
            file.discard(range.start, range.end - range.start);
        }
    }

    /// Reports any write that the disk failed late.
    pub(super) fn close(self: Arc<Self>) -> Result<()> {
        self.discard_lent(0..u64::MAX);
        // A thread in `return_lent` may hold a reference a moment longer. It finds no page, and soon drops it.
        let mut shared = self;
        loop {
            match Arc::try_unwrap(shared) {
                Ok(mut only) => return only.file.take().map_or(Ok(()), DiskFile::close),
                Err(still_shared) => shared = still_shared,
            }
            crate::sync::thread::yield_now();
        }
    }

    /// Writes bytes that lie in one page.
    fn write_part(&self, bytes: &[u8], position: u64) -> Result<()> {
        let number = position / self.page_size;
        let is_new = lock(&self.state).len <= number * self.page_size;
        let page = if is_new { self.task.borrow_page() } else { None };
        let state = &mut *lock(&self.state);
        if let Some(page) = page {
            self.tally.borrowed(self.page_size);
            state.lent.insert(number, page);
        }
        let end = position + bytes.len() as u64;
        if let Some(page) = state.lent.get_mut(&number) {
            page.write((position % self.page_size) as usize, bytes);
        } else {
            self.file(state)?.write_at(bytes, position)?;
            self.count_on_disk(end.saturating_sub(state.len.max(position)));
        }
        state.len = state.len.max(end);
        Ok(())
    }

    /// Writes a block of a lent page to disk, and returns its stored length. Only a complete block is compressed,
    /// since later writes extend an incomplete one at its position in the file.
    fn evict(&self, state: &mut State, block: &[u8], position: u64, is_complete: bool) -> Result<usize> {
        if state.has_plain_bytes && is_complete {
            let evicted = match &mut state.evicted {
                Some(evicted) => evicted,
                absent => absent.insert(Evicted::new(self.disk.create_unnamed(&self.folder)?)),
            };
            if let Some(stored) = evicted.add(block, position)? {
                return Ok(stored);
            }
        }
        self.file(state)?.write_at(block, position).map(|()| block.len())
    }

    /// The caller's lock on the state keeps two threads from each creating a file.
    fn file(&self, _locked: &State) -> Result<&DiskFile> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = self.disk.create_unnamed(&self.folder)?;
        Ok(self.file.get_or_init(|| file))
    }

    fn count_on_disk(&self, bytes: u64) {
        self.tally.wrote_to_disk(bytes);
        self.task.count_spilled(bytes);
    }

    fn give_back(&self, page: Box<dyn LentPage>) {
        self.tally.returned(self.page_size);
        drop(page);
    }
}

/// Divides `len` bytes at `position` at the multiples of `size`. Each part is its position, and its range among
/// those bytes.
fn parts(position: u64, len: usize, size: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (at, start) = (position + done as u64, done);
        done += (size - at % size).min((len - done) as u64) as usize;
        (start < len).then_some((at, start..done))
    })
}

impl Target for TieredFile {
    fn write_at(&self, bytes: &[u8], position: u64) -> Result<()> {
        self.disk.cancel.check()?;
        parts(position, bytes.len(), self.page_size)
            .try_for_each(|(at, part)| self.write_part(&bytes[part], at))
    }

    fn copy_from(&self, source: &DiskFile, from: u64, len: u64, position: u64) -> Result<u64> {
        if self.task.lent_page_size().is_some() {
            return Ok(0);
        }
        let state = &mut *lock(&self.state);
        let copied = self.file(state)?.copy_from(source, from, len, position)?;
        self.count_on_disk(copied);
        state.len = state.len.max(position + copied);
        Ok(copied)
    }
}

impl Borrower for TieredFile {
    /// If the disk fails, the page stays, so nothing is lost.
    fn return_page(&self) -> Result<bool> {
        let mut state = lock(&self.state);
        let Some(&number) = state.lent.keys().next() else { return Ok(false) };
        let start = number * self.page_size;
        // The buffer lies on the stack, so that no memory is asked for.
        let (len, mut buffer, mut stored) = (self.page_size.min(state.len - start), [0; evicted::BLOCK], 0);
        for (offset, part) in parts(0, len as usize, evicted::BLOCK as u64) {
            let is_complete = part.len() == evicted::BLOCK || len == self.page_size;
            let block = &mut buffer[..part.len()];
            state.lent[&number].read(part.start, block);
            stored += self.evict(&mut state, block, start + offset, is_complete)?;
        }
        self.count_on_disk(stored as u64);
        let page = state.lent.remove(&number).expect("the page was just read");
        drop(state);
        self.give_back(page);
        Ok(true)
    }
}

impl Drop for TieredFile {
    fn drop(&mut self) {
        self.discard_lent(0..u64::MAX);
    }
}
