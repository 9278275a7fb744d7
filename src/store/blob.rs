//! Byte strings of any length, which are written once and then read by position.
//!
//! No blob has to fit in memory, or in one page. A store is one stream of bytes, whose start is in spilled runs and
//! whose end is in memory blocks. A blob is a range of that stream.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::spill::{Buffer, Driver, Limits, Shortage, SpillMetrics, State};
use crate::storage::runs::{SeekableRun, SpillFiles, SpillSettings};

/// How many bytes are moved or compared at a time. It is a whole number of words.
pub(crate) const PIECE: usize = 16 << 10;

/// Bytes that are read by position, and so need not lie in memory in one piece.
pub trait ReadAt {
    /// How many bytes there are.
    fn size(&self) -> usize;

    /// Fills `buffer` from `position`. The caller keeps within the [size](Self::size).
    fn read_at(&self, buffer: &mut [u8], position: usize) -> Result<()>;
}

impl ReadAt for &[u8] {
    fn size(&self) -> usize {
        self.len()
    }

    fn read_at(&self, buffer: &mut [u8], position: usize) -> Result<()> {
        buffer.copy_from_slice(&self[position..][..buffer.len()]);
        Ok(())
    }
}

/// Passes a range of `source` to `take` in order. Every piece but the last has [`PIECE`] bytes.
pub(crate) fn read_in_pieces(
    source: &dyn ReadAt,
    range: Range<usize>,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = [0; PIECE];
    range.clone().step_by(PIECE).try_for_each(|position| {
        let piece = &mut buffer[..PIECE.min(range.end - position)];
        source.read_at(piece, position)?;
        take(piece)
    })
}

/// Compares two byte strings as slices compare.
pub(crate) fn compare(a: &dyn ReadAt, b: &dyn ReadAt) -> Result<Ordering> {
    let (mut of_a, mut of_b, shared) = ([0; PIECE], [0; PIECE], a.size().min(b.size()));
    for position in (0..shared).step_by(PIECE) {
        let len = PIECE.min(shared - position);
        a.read_at(&mut of_a[..len], position)?;
        b.read_at(&mut of_b[..len], position)?;
        if of_a[..len] != of_b[..len] {
            return Ok(of_a[..len].cmp(&of_b[..len]));
        }
    }
    Ok(a.size().cmp(&b.size()))
}

/// Takes no memory until it is written to. Its memory and files go when it and all its blobs are dropped.
pub(crate) struct BlobStore {
    driver: Arc<Driver<Tail>>,
    len: usize,
}

/// A range of a [`BlobStore`], which it keeps open.
#[derive(Clone)]
pub(crate) struct Blob {
    driver: Arc<Driver<Tail>>,
    range: Range<usize>,
}

/// Gives the blobs of a [`BlobStore`], which it keeps open, while the store's owner goes on writing.
pub(crate) struct BlobReader(Arc<Driver<Tail>>);

impl BlobStore {
    pub(crate) fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let page_size = task.tuning().page_size(task.expected_share());
        let tail = Tail { page_size, pages: vec![], len: 0 };
        let runs = Spilled { files: spill.files(task), runs: vec![], len: 0 };
        let limits = Limits { run_records: u64::MAX, runs: usize::MAX };
        let state = State::new(tail, None, runs, limits, task.reserve(0, "large rows")?);
        Ok(Self { driver: Arc::new(Driver::new(state, task)), len: 0 })
    }

    /// The position of the next byte that is appended.
    pub(crate) fn position(&self) -> usize {
        self.len
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.len == 0 && !bytes.is_empty() {
            // Most stores stay empty, so the codec is asked for only now, and outside the driver's lock.
            let files = self.swap_files(SpillFiles::take)?.compressed(None)?;
            self.swap_files(|plain| std::mem::replace(plain, files))?;
        }
        self.len += bytes.len();
        bytes.chunks(PIECE).try_for_each(|piece| self.driver.write(&[piece]).map(drop))
    }

    fn swap_files(&self, swap: impl FnOnce(&mut SpillFiles) -> SpillFiles) -> Result<SpillFiles> {
        self.driver.with(|state| state.with_runs(|_, _, spilled| Ok(swap(&mut spilled.files))))
    }

    /// Appends a range of `source`, and returns it as a blob.
    pub(crate) fn copy(&mut self, source: &dyn ReadAt, range: Range<usize>) -> Result<Blob> {
        let start = self.len;
        read_in_pieces(source, range, |piece| self.append(piece))?;
        Ok(self.blob(start..self.len))
    }

    pub(crate) fn blob(&self, range: Range<usize>) -> Blob {
        assert!(range.end <= self.len, "a blob has been written");
        Blob { driver: self.driver.clone(), range }
    }

    pub(crate) fn reader(&self) -> BlobReader {
        BlobReader(self.driver.clone())
    }

    /// The figures of its memory and spills. After a failure they are zeros.
    pub(crate) fn metrics(&self) -> SpillMetrics {
        let figures = self.driver.with(|state| {
            let peak_memory_bytes = state.peak_spillable() as u64;
            state.with_runs(|_, _, spilled| {
                let (spills, spilled_bytes) =
                    (spilled.runs.len() as u64, spilled.runs.iter().map(|(_, run)| run.stored_len()).sum());
                let figures =
                    SpillMetrics { spills, spilled_bytes, peak_memory_bytes, ..SpillMetrics::default() };
                Ok(figures.with_tiers(spilled.files.tally()))
            })
        });
        figures.unwrap_or_default()
    }
}

impl Blob {
    /// Where it lies in its store.
    pub(crate) fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// A range of this blob, counted from its start.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        assert!(range.end <= self.size(), "a part lies inside its blob");
        Self {
            driver: self.driver.clone(),
            range: self.range.start + range.start..self.range.start + range.end,
        }
    }

    /// Compares two blobs as slices compare.
    pub(crate) fn compare(&self, other: &Self) -> Result<Ordering> {
        compare(self, other)
    }
}

impl BlobReader {
    /// A range that has been written.
    pub(crate) fn blob(&self, range: Range<usize>) -> Blob {
        Blob { driver: self.0.clone(), range }
    }
}

impl ReadAt for Blob {
    fn size(&self) -> usize {
        self.range.len()
    }

    fn read_at(&self, mut buffer: &mut [u8], position: usize) -> Result<()> {
        assert!(position + buffer.len() <= self.size(), "a read lies inside its blob");
        let mut position = self.range.start + position;
        self.driver.yield_to_other_tasks()?;
        self.driver.with(|state| {
            state.with_runs(|tail, _, spilled| {
                while !buffer.is_empty() {
                    let len = match position.checked_sub(spilled.len) {
                        Some(offset) => tail.read_some(buffer, offset),
                        None => spilled.read_some(buffer, position)?,
                    };
                    (buffer, position) = (&mut std::mem::take(&mut buffer)[len..], position + len);
                }
                Ok(())
            })
        })
    }
}

/// The end of the stream, in memory.
struct Tail {
    page_size: usize,
    pages: Vec<MemoryBlock>,
    len: usize,
}

/// The start of the stream. Each run is listed with its position in that.
struct Spilled {
    files: SpillFiles,
    runs: Vec<(usize, SeekableRun)>,
    len: usize,
}

impl Tail {
    /// Fills `buffer` up to the end of the page that holds `offset`. Returns the bytes read.
    fn read_some(&self, buffer: &mut [u8], offset: usize) -> usize {
        let rest = &self.pages[offset / self.page_size][offset % self.page_size..self.page_size];
        let len = rest.len().min(buffer.len());
        buffer[..len].copy_from_slice(&rest[..len]);
        len
    }
}

impl Spilled {
    fn write<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let run = SeekableRun::write(&mut self.files, parts)?;
        let start = self.len;
        self.len += run.len();
        self.runs.push((start, run));
        Ok(())
    }

    /// Fills the start of `buffer` from the run that holds `position`. Returns the bytes read.
    fn read_some(&self, buffer: &mut [u8], position: usize) -> Result<usize> {
        let (start, run) = &self.runs[self.runs.partition_point(|&(start, _)| start <= position) - 1];
        run.read_some(buffer, position - start)
    }
}

impl Buffer for Tail {
    type Record<'a> = &'a [u8];
    type Runs = Spilled;

    fn insert(&mut self, pieces: &mut &[&[u8]], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        while let Some((&(mut piece), rest)) = pieces.split_first() {
            while self.pages.len() * self.page_size < self.len + piece.len() {
                if let Some(shortage) = Shortage::of(MemoryBlock::cost(self.page_size), reserved) {
                    return Ok(Some(shortage));
                }
                self.pages.push(MemoryBlock::new(self.page_size, reserved)?);
            }
            while !piece.is_empty() {
                let room =
                    &mut self.pages[self.len / self.page_size][self.len % self.page_size..self.page_size];
                let part;
                (part, piece) = piece.split_at(room.len().min(piece.len()));
                room[..part.len()].copy_from_slice(part);
                self.len += part.len();
            }
            *pieces = rest;
        }
        Ok(None)
    }

    fn size(&self) -> u64 {
        self.len as u64
    }

    fn write_run(&mut self, spilled: &mut Spilled) -> Result<()> {
        let starts = (0..self.len).step_by(self.page_size);
        spilled
            .write(self.pages.iter().zip(starts).map(|(page, at)| &page[..self.page_size.min(self.len - at)]))
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        self.len = 0;
        self.pages.drain(..).for_each(|page| page.free_into(reserved));
    }

    fn write_oversize(piece: &[u8], spilled: &mut Spilled) -> Result<bool> {
        spilled.write([piece].into_iter()).map(|()| true)
    }
}
