//! Buffered appends to a file, in a buffer that the caller has already paid for.

use std::time::{Duration, Instant};

use super::{DiskFile, Target};
use crate::error::Result;
use crate::memory::copy_short;

/// A write that ends inside a page of the page cache makes the next one visit that page again.
const ALIGNMENT: u64 = 4096;

pub(in crate::storage) struct Appender<'a> {
    file: &'a dyn Target,
    buffer: &'a mut [u8],
    /// Where in the file the buffer's first byte belongs.
    start: u64,
    filled: usize,
    write_time: Duration,
}

impl<'a> Appender<'a> {
    pub(in crate::storage) fn new(file: &'a dyn Target, position: u64, buffer: &'a mut [u8]) -> Self {
        Self { file, buffer, start: position, filled: 0, write_time: Duration::ZERO }
    }

    /// The buffer size with which `room(len)` can always be had.
    pub(in crate::storage) fn buffer_for(len: usize) -> usize {
        len + ALIGNMENT as usize
    }

    /// Where the next byte goes.
    pub(in crate::storage) fn position(&self) -> u64 {
        self.start + self.filled as u64
    }

    /// The time spent in the system's writes and copies.
    pub(in crate::storage) fn write_time(&self) -> Duration {
        self.write_time
    }

    /// At least `len` bytes to write into. [`advance`](Self::advance) then appends some of them.
    #[inline]
    pub(in crate::storage) fn room(&mut self, len: usize) -> Result<&mut [u8]> {
        if self.buffer.len() - self.filled < len {
            self.write_out(self.filled.saturating_sub((self.position() % ALIGNMENT) as usize))?;
        }
        Ok(&mut self.buffer[self.filled..])
    }

    #[inline]
    pub(in crate::storage) fn advance(&mut self, len: usize) {
        self.filled += len;
    }

    /// Appends `bytes` if the buffer has room for them.
    #[inline(always)]
    pub(in crate::storage) fn try_append(&mut self, bytes: &[u8]) -> bool {
        let Some(room) = self.buffer.get_mut(self.filled..self.filled + bytes.len()) else { return false };
        copy_short(room, bytes);
        self.filled += bytes.len();
        true
    }

    pub(in crate::storage) fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !self.try_append(bytes) {
            let room = self.room(1)?;
            let len = room.len().min(bytes.len());
            room[..len].copy_from_slice(&bytes[..len]);
            self.advance(len);
            bytes = &bytes[len..];
        }
        Ok(())
    }

    /// The bytes from `position` on, which must all still be in the buffer.
    pub(in crate::storage) fn since(&self, position: u64) -> &[u8] {
        &self.buffer[(position - self.start) as usize..self.filled]
    }

    /// Replaces bytes that were appended before.
    pub(in crate::storage) fn patch(&mut self, position: u64, bytes: &[u8]) -> Result<()> {
        let (written, buffered) =
            bytes.split_at(self.start.saturating_sub(position).min(bytes.len() as u64) as usize);
        self.buffer[position.saturating_sub(self.start) as usize..][..buffered.len()]
            .copy_from_slice(buffered);
        self.file.write_at(written, position)
    }

    /// Appends up to `len` bytes of `source` by the kernel's copy, and returns how many.
    pub(in crate::storage) fn copy_from(&mut self, source: &DiskFile, from: u64, len: u64) -> Result<u64> {
        self.flush()?;
        let began = Instant::now();
        let copied = self.file.copy_from(source, from, len, self.start)?;
        self.write_time += began.elapsed();
        self.start += copied;
        Ok(copied)
    }

    pub(in crate::storage) fn flush(&mut self) -> Result<()> {
        self.write_out(self.filled)
    }

    fn write_out(&mut self, len: usize) -> Result<()> {
        let began = Instant::now();
        self.file.write_at(&self.buffer[..len], self.start)?;
        self.write_time += began.elapsed();
        self.buffer.copy_within(len..self.filled, 0);
        self.start += len as u64;
        self.filled -= len;
        Ok(())
    }
}
