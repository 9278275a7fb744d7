//! Spark's three files per map. Each index is read once and then kept, while the manager has room for it.

use std::ops::Range;
use std::sync::Arc;

use super::catalog::blocks_among;
use super::{PendingOutput, Sink, SinkContext, remove_folder};
use crate::error::{Error, Result};
use crate::memory::{Reservation, TaskMemory};
use crate::storage::output::{Block, BlockSource, IndexedFiles, MapOutput};
use crate::sync::{Mutex, lock};

/// All blocks of one map, and the memory that pays for the list.
type CachedIndex = Arc<(Vec<Block>, Reservation)>;

struct Indexed<F> {
    files: IndexedFiles<F>,
    partitions: u32,
    cached: Vec<Mutex<Option<CachedIndex>>>,
    memory: TaskMemory,
}

pub(super) fn open(SinkContext { folder, id, maps, format, disk, memory }: SinkContext) -> impl Sink {
    let output = move |map: usize| MapOutput::new(&folder, id, map as u64);
    Indexed {
        files: IndexedFiles::new(disk, format, output).keeping_none_open(),
        partitions: format.partitions(),
        cached: (0..maps).map(|_| Mutex::default()).collect(),
        memory,
    }
}

impl<F: Fn(usize) -> MapOutput + Send + Sync> Indexed<F> {
    /// All blocks of `map`, or `None` if there is no room to keep them.
    fn blocks(&self, map: usize) -> Result<Option<CachedIndex>> {
        let mut index = lock(&self.cached[map]).clone();
        let size = self.partitions as usize * size_of::<Block>();
        // Other layouts cannot do without the manager's memory, so indexes take at most half of it.
        if index.is_none()
            && self.memory.used() + size <= self.memory.expected_share() / 2
            && let Some(mut reserved) = self.memory.try_reserve(size)?
        {
            let mut blocks = Vec::with_capacity(self.partitions as usize);
            self.files.locate(map, 0..self.partitions, &mut |block| blocks.push(block))?;
            blocks.shrink_to_fit();
            let reserved = reserved.split(size_of_val(&blocks[..]));
            index = Some(Arc::new((blocks, reserved)));
            self.cache(map, index.clone());
        }
        Ok(index)
    }

    fn cache(&self, map: usize, index: Option<CachedIndex>) {
        // Dropping an index calls the budget, so that comes after the lock.
        let replaced = std::mem::replace(&mut *lock(&self.cached[map]), index);
        drop(replaced);
    }
}

impl<F: Fn(usize) -> MapOutput + Send + Sync> Sink for Indexed<F> {
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool> {
        // An attempt may replace a damaged output, whose index must then be forgotten.
        data.commit(&self.files.output(map)).inspect(|_| self.cache(map, None))
    }

    fn delete(&self) -> Result<()> {
        remove_folder(self.files.output(0).folder())
    }
}

impl<F: Fn(usize) -> MapOutput + Send + Sync> BlockSource for Indexed<F> {
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()> {
        let Some(index) = self.blocks(map)? else { return self.files.locate(map, partitions, visit) };
        blocks_among(&index.0, partitions).for_each(visit);
        Ok(())
    }

    fn read(&self, map: usize, partition: u32, position: u64, buffer: &mut [u8]) -> Result<()> {
        self.files.read(map, partition, position, buffer)
    }

    fn damaged(&self, map: usize, partition: u32, problem: &str) -> Error {
        self.files.damaged(map, partition, problem)
    }
}
