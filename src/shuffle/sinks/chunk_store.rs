//! Numbered chunks in memory, which move to one unnamed file under pressure.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::memory::{Consumer, MemoryBlock};
use crate::storage::file::{Disk, DiskFile, Target};
use crate::sync::{Mutex, MutexGuard, lock};

pub(super) const CHUNK: usize = 64 << 10;

/// A chunk that is not resident is in the file, at its number times its size.
pub(super) struct ChunkStore {
    resident: Mutex<BTreeMap<u64, Arc<MemoryBlock>>>,
    numbered: AtomicU64,
    file: OnceLock<DiskFile>,
    disk: Disk,
    folder: PathBuf,
}

impl ChunkStore {
    pub(super) fn new(disk: Disk, folder: PathBuf) -> Self {
        Self { resident: Mutex::default(), numbered: AtomicU64::new(0), file: OnceLock::new(), disk, folder }
    }

    /// Takes a full chunk, and returns its number.
    pub(super) fn add(&self, chunk: MemoryBlock) -> u64 {
        let number = self.numbered.fetch_add(1, Ordering::Relaxed);
        self.resident().insert(number, Arc::new(chunk));
        number
    }

    pub(super) fn remove(&self, number: u64) {
        // Freeing it calls the budget, so that comes after the lock.
        let chunk = self.resident().remove(&number);
        drop(chunk);
    }

    fn resident(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<MemoryBlock>>> {
        lock(&self.resident)
    }

    pub(super) fn read(&self, number: u64, offset: usize, buffer: &mut [u8]) -> Result<()> {
        let chunk = self.resident().get(&number).cloned();
        match chunk {
            Some(chunk) => buffer.copy_from_slice(&chunk[offset..][..buffer.len()]),
            None => self
                .file
                .get()
                .expect("the chunk was spilled")
                .read_at(buffer, number * CHUNK as u64 + offset as u64)?,
        }
        Ok(())
    }
}

impl Consumer for ChunkStore {
    fn spillable(&self) -> usize {
        self.resident().len() * CHUNK
    }

    /// Moves the older half. A chunk leaves memory only once it is in the file, so a full disk loses none.
    fn spill(&self) -> Result<usize> {
        if self.file.get().is_none() {
            // If two threads race here, one file is dropped unused.
            let _ = self.file.set(self.disk.create_unnamed(&self.folder)?);
        }
        let (file, count) = (self.file.get().expect("it was just set"), self.resident().len().div_ceil(2));
        for _ in 0..count {
            let oldest = self.resident().first_key_value().map(|(number, chunk)| (*number, chunk.clone()));
            let Some((number, chunk)) = oldest else { break };
            file.write_at(&chunk, number * CHUNK as u64)?;
            self.resident().remove(&number);
        }
        Ok(count * CHUNK)
    }
}
