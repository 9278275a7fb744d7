//! Map outputs in chunks of the manager's memory.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::catalog::Catalog;
use super::chunk_store::{CHUNK, ChunkStore};
use super::{PendingOutput, Sink, SinkContext, remove_folder};
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::storage::output::{Block, BlockSource};

/// The memory charged for a chunk's number, in a list that doubles as it grows.
const NUMBER_COST: usize = 2 * size_of::<u64>();

pub(super) struct InMemory {
    folder: PathBuf,
    memory: TaskMemory,
    chunks: Arc<ChunkStore>,
    catalog: Catalog<Chain>,
}

/// The chunks of one attempt. They are freed with it.
struct Chain {
    chunks: Arc<ChunkStore>,
    numbers: Vec<u64>,
    charge: Reservation,
}

impl InMemory {
    pub(super) fn new(context: SinkContext) -> Self {
        let (catalog, SinkContext { folder, disk, memory, .. }) = (Catalog::new(&context), context);
        let chunks = Arc::new(ChunkStore::new(disk, folder.clone()));
        // The handle that `register` returns is not used, so that this sink's own requests can spill its chunks too.
        memory.register(Arc::<ChunkStore>::downgrade(&chunks));
        Self { folder, memory, chunks, catalog }
    }

    fn seal(&self, chunk: MemoryBlock, chain: &mut Chain) -> Result<()> {
        chain.numbers.push(self.chunks.add(chunk));
        chain.charge.merge(self.memory.reserve(NUMBER_COST, "the shuffle manager's list of chunks")?);
        Ok(())
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.numbers.iter().for_each(|&number| self.chunks.remove(number));
    }
}

impl Sink for InMemory {
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool> {
        let mut chain =
            Chain { chunks: self.chunks.clone(), numbers: vec![], charge: self.memory.reserve(0, "")? };
        let (mut open, mut end) = (None, 0);
        let listing = self.catalog.list(data, |_, mut bytes| {
            while !bytes.is_empty() {
                let mut chunk =
                    open.take().map_or_else(|| self.memory.allocate(CHUNK, "a map output in memory"), Ok)?;
                let room = &mut chunk[(end % CHUNK as u64) as usize..];
                let len = room.len().min(bytes.len());
                room[..len].copy_from_slice(&bytes[..len]);
                (bytes, end) = (&bytes[len..], end + len as u64);
                if len == room.len() {
                    self.seal(chunk, &mut chain)?;
                } else {
                    open = Some(chunk);
                }
            }
            Ok(end)
        })?;
        open.map_or(Ok(()), |last| self.seal(last, &mut chain))?;
        Ok(self.catalog.enter(map, listing, chain))
    }

    /// The chunks and their file are freed later, when the last reader drops the sink.
    fn delete(&self) -> Result<()> {
        remove_folder(&self.folder)
    }
}

impl BlockSource for InMemory {
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()> {
        self.catalog.locate(map, partitions, visit)
    }

    fn read(&self, map: usize, _: u32, position: u64, buffer: &mut [u8]) -> Result<()> {
        let numbers = &self.catalog.place(map)?.numbers[(position / CHUNK as u64) as usize..];
        let offset = (position % CHUNK as u64) as usize;
        let (first, rest) = buffer.split_at_mut(buffer.len().min(CHUNK - offset));
        self.chunks.read(numbers[0], offset, first)?;
        rest.chunks_mut(CHUNK)
            .zip(&numbers[1..])
            .try_for_each(|(part, &number)| self.chunks.read(number, 0, part))
    }
}

impl Drop for InMemory {
    fn drop(&mut self) {
        let _ = self.delete();
    }
}
