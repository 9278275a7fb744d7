//! The values of keys that are too long for the hash table. Each is stored once, so equal keys get equal positions,
//! and the table holds the position in their place.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::spill::SpillMetrics;
use crate::sql::row::Bytes;
use crate::storage::runs::SpillSettings;
use crate::store::{Blob, BlobStore, PIECE, ReadAt};

/// The memory of an entry in the index at its peak, which is while the map doubles.
const ENTRY_COST: usize = 96;

pub(crate) struct LongKeys {
    store: BlobStore,
    /// Each key's place, by its checksum and by how many other keys had that checksum before it.
    index: HashMap<(u32, u32), Range<usize>>,
    reserved: Reservation,
}

impl LongKeys {
    pub(crate) fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let reserved = task.reserve(0, "long keys")?;
        Ok(Self { store: BlobStore::new(task, spill)?, index: HashMap::new(), reserved })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The position of `values`, joined. They are stored unless they have been before.
    pub(crate) fn position_of<B: Bytes>(&mut self, values: &[B]) -> Result<usize> {
        let mut crc = crc32fast::Hasher::new();
        values.iter().for_each(|value| value.for_each_piece(|piece| crc.update(piece)));
        let mut id = (crc.finalize(), 0);
        while let Some(known) = self.index.get(&id) {
            if holds(&self.store.blob(known.clone()), values)? {
                return Ok(known.start);
            }
            id.1 += 1;
        }
        self.reserved.charge_for_list(ENTRY_COST)?;
        let stored = self.append(values)?;
        Ok(self.index.entry(id).or_insert(stored).start)
    }

    /// Stores `values`, joined, without a place in the index.
    pub(crate) fn append<B: Bytes>(&mut self, values: &[B]) -> Result<Range<usize>> {
        let start = self.store.position();
        try_for_each_piece(values, |piece| self.store.append(piece)).map(|()| start..self.store.position())
    }

    pub(crate) fn store(&mut self) -> &mut BlobStore {
        &mut self.store
    }

    pub(crate) fn blob(&self, range: Range<usize>) -> Blob {
        self.store.blob(range)
    }

    pub(crate) fn metrics(&self) -> SpillMetrics {
        self.store.metrics()
    }
}

/// Whether `blob` is `values`, joined.
fn holds<B: Bytes>(blob: &Blob, values: &[B]) -> Result<bool> {
    let mut is_equal = blob.size() == values.iter().map(|value| value.len()).sum::<usize>();
    let (mut stored, mut position) = ([0; PIECE], 0);
    try_for_each_piece(values, |piece| {
        if is_equal {
            blob.read_at(&mut stored[..piece.len()], position)?;
            (is_equal, position) = (stored[..piece.len()] == *piece, position + piece.len());
        }
        Ok(())
    })?;
    Ok(is_equal)
}

/// Passes `values` to `take` in pieces of at most [`PIECE`] bytes, until that fails.
fn try_for_each_piece<B: Bytes>(values: &[B], mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    for value in values {
        value.for_each_piece(|piece| {
            if outcome.is_ok() {
                outcome = piece.chunks(PIECE).try_for_each(&mut take);
            }
        });
    }
    outcome
}
