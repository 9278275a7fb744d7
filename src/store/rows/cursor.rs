//! A place among a store's rows, and a copy of the chunk that it is in.

use std::ops::Range;

use super::chunks::{ChunkBuffer, ChunkRun};
use super::{LENGTH, RowStore};
use crate::error::Result;
use crate::spill::State;
use crate::storage::runs::SortedRunReader;
use crate::store::{FrameBatch, Place};

/// Reads a [`RowStore`] in the order written.
///
/// It borrows the store only during a call, so any number of cursors can pause while rows are appended or spilled.
pub(crate) struct RowCursor {
    store: u64,
    generation: u64,
    chunk: u64,
    /// The offset of the next row in its chunk.
    offset: usize,
    copy: FrameBatch,
    /// The number of the chunk in `copy`, and where it was found, from which the next one is quick to find.
    copied: Option<(u64, Origin)>,
}

enum Origin {
    /// `first` is the number of the arena's first chunk. A spill changes that, and `place` is then stale.
    Arena { first: u64, place: Place },
    /// `numbers` are the run's chunks. Merging the run with others changes those, and `reader` is then stale.
    Run { numbers: Range<u64>, reader: SortedRunReader },
}

enum Found {
    Copied(Origin),
    Spilled(ChunkRun),
}

impl RowCursor {
    pub(super) fn new(store: &RowStore) -> Result<Self> {
        Ok(Self {
            store: store.id,
            generation: store.generation,
            chunk: 0,
            offset: 0,
            copy: FrameBatch::allocate(store.tail.task())?,
            copied: None,
        })
    }

    /// The next rows, up to the end of a chunk. `None` at the end of the store. The cursor moves past only those
    /// that are taken, so a reader may stop at any row.
    #[inline]
    pub(crate) fn next_rows<'a>(&'a mut self, store: &'a RowStore) -> Result<Option<ChunkRows<'a>>> {
        assert_eq!(self.store, store.id, "a cursor reads the store that made it");
        if self.generation != store.generation {
            (self.generation, self.copied) = (store.generation, None);
            self.rewind();
        }
        if self.chunk < store.sealed && !(self.has_copy() && self.offset < self.copy.len()) {
            self.find_row(store)?;
        }
        let chunk = if self.chunk < store.sealed { self.copy.bytes() } else { store.tail.bytes() };
        let rest = &chunk[self.offset..];
        Ok((!rest.is_empty()).then_some(ChunkRows { rest, offset: &mut self.offset }))
    }

    /// Goes back to before the first row.
    #[inline]
    pub(crate) fn rewind(&mut self) {
        (self.chunk, self.offset) = (0, 0);
    }

    /// Goes to the place of another cursor of the same store.
    pub(crate) fn move_to(&mut self, other: &Self) {
        assert_eq!(self.store, other.store, "both cursors read one store");
        if self.generation != other.generation {
            (self.generation, self.copied) = (other.generation, None);
        }
        (self.chunk, self.offset) = (other.chunk, other.offset);
    }

    #[inline]
    fn has_copy(&self) -> bool {
        matches!(self.copied, Some((number, _)) if number == self.chunk)
    }

    /// Copies the chunk that has the next row, or stops at the start of the tail.
    #[cold]
    fn find_row(&mut self, store: &RowStore) -> Result<()> {
        while self.chunk < store.sealed {
            if !self.has_copy() {
                self.copy_chunk(store)?;
            }
            if self.offset < self.copy.len() {
                break;
            }
            (self.chunk, self.offset) = (self.chunk + 1, 0);
        }
        Ok(())
    }

    fn copy_chunk(&mut self, store: &RowStore) -> Result<()> {
        let earlier = self.copied.take().filter(|(number, _)| *number < self.chunk);
        store.chunks.yield_to_other_tasks()?;
        // The copy is made under the driver's lock, where it must not ask for memory.
        self.copy.clear();
        self.copy.make_room(store.longest_chunk)?;
        let origin = match store.chunks.with(|state| self.copy_from_arena(state, earlier.as_ref()))? {
            Found::Copied(origin) => origin,
            Found::Spilled(run) => self.copy_from_run(run, earlier)?,
        };
        self.copied = Some((self.chunk, origin));
        Ok(())
    }

    fn copy_from_arena(
        &mut self,
        state: &mut State<ChunkBuffer>,
        earlier: Option<&(u64, Origin)>,
    ) -> Result<Found> {
        let (arena, first) = (&state.buffer.arena, state.buffer.numbers.start);
        if self.chunk < first {
            return state.with_runs(|_, _, runs| Ok(Found::Spilled(runs.holding(self.chunk).clone())));
        }
        let (number, place) = match earlier {
            Some(&(number, Origin::Arena { first: known, place })) if known == first => (number, place),
            _ => (first, Place::default()),
        };
        let place = (number..self.chunk).fold(place, |place, _| arena.after(place));
        let chunk = arena.frame(place).value();
        self.copy.extend(chunk.len())?.copy_from_slice(chunk);
        Ok(Found::Copied(Origin::Arena { first, place }))
    }

    /// A run is read from its start, so the first read after a spill passes over the chunks before the cursor.
    fn copy_from_run(
        &mut self,
        ChunkRun { numbers, run }: ChunkRun,
        earlier: Option<(u64, Origin)>,
    ) -> Result<Origin> {
        let (next, mut reader) = match earlier {
            Some((number, Origin::Run { numbers: known, reader })) if known == numbers => {
                (number + 1, reader)
            }
            _ => (numbers.start, run.reader()),
        };
        for _ in next..=self.chunk {
            self.copy.load(run.buffer_size(), |buffer| reader.read(buffer))?;
        }
        Ok(Origin::Run { numbers, reader })
    }
}

/// Rows that lie together. Taking one moves the cursor past it.
pub(crate) struct ChunkRows<'a> {
    rest: &'a [u8],
    offset: &'a mut usize,
}

impl<'a> ChunkRows<'a> {
    /// The next row, without moving the cursor past it.
    #[inline(always)]
    pub(crate) fn peek(&self) -> Option<&'a [u8]> {
        let (&length, rest) = self.rest.split_first_chunk()?;
        Some(&rest[..u32::from_be_bytes(length) as usize])
    }
}

impl<'a> Iterator for ChunkRows<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let row = self.peek()?;
        self.rest = &self.rest[LENGTH + row.len()..];
        *self.offset += LENGTH + row.len();
        Some(row)
    }
}
