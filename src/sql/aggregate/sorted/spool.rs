//! Bytes that are appended and then read from the start. All but the last few kilobytes move to a blob store.

use crate::error::Result;
use crate::memory::TaskMemory;
use crate::storage::runs::SpillSettings;
use crate::store::{Blob, BlobStore, PIECE, ReadAt, read_in_pieces};

#[derive(Default)]
pub(super) struct Spool {
    /// The bytes that have left `end`. Their length is a multiple of `PIECE`.
    start: Option<BlobStore>,
    end: Vec<u8>,
}

/// What a spool needs to open its store.
pub(super) struct Spools {
    pub(super) task: TaskMemory,
    pub(super) spill: SpillSettings,
}

impl Spool {
    pub(super) fn len(&self) -> usize {
        self.start.as_ref().map_or(0, BlobStore::position) + self.end.len()
    }

    pub(super) fn is_stored(&self) -> bool {
        self.start.is_some()
    }

    /// The start of the bytes, if that is stored, and the rest.
    pub(super) fn parts(&self) -> (Option<Blob>, &[u8]) {
        (self.start.as_ref().map(|store| store.blob(0..store.position())), &self.end)
    }

    pub(super) fn clear(&mut self) {
        self.start = None;
        self.end.clear();
    }

    #[inline(always)]
    pub(super) fn put(&mut self, bytes: &[u8], spools: &Spools) -> Result<()> {
        // Most slots are one word, which needs no call to copy it.
        match <&[u8; 8]>::try_from(bytes) {
            Ok(word) => self.end.extend_from_slice(word),
            Err(_) => self.end.extend_from_slice(bytes),
        }
        if self.end.len() < PIECE { Ok(()) } else { self.store_pieces(spools) }
    }

    /// Adds zeros up to a whole number of words.
    #[inline(always)]
    pub(super) fn pad(&mut self) {
        let len = self.end.len().next_multiple_of(8);
        self.end.extend_from_slice(&[0; 8]);
        self.end.truncate(len);
    }

    #[cold]
    fn store_pieces(&mut self, Spools { task, spill }: &Spools) -> Result<()> {
        let store = match &mut self.start {
            Some(store) => store,
            none => none.insert(BlobStore::new(task, spill)?),
        };
        store.append(self.end.drain(..self.end.len() / PIECE * PIECE).as_slice())
    }

    /// Passes all bytes to `take`, which may change them, and empties the spool. Each piece but the last is whole words.
    pub(super) fn drain(&mut self, mut take: impl FnMut(&mut [u8]) -> Result<()>) -> Result<()> {
        if let (Some(start), _) = self.parts() {
            read_in_pieces(&start, 0..start.size(), |piece| take(&mut piece.to_vec()))?;
        }
        take(&mut self.end).map(|()| self.clear())
    }
}
