//! Finding the blocks of a range of partitions, in reading order, within bounded memory.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::hardware::Tuning;
use crate::memory::MemoryBlock;
use crate::storage::output::{Block, BlockSource};

/// A block's position, length and checksum. No block has length 0.
type Entry = [u64; 3];

/// A block, and the map that it is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Located {
    pub(super) map: usize,
    pub(super) block: Block,
}

pub(super) struct Segments {
    source: Arc<dyn BlockSource>,
    maps: Range<usize>,
    /// The blocks of the `loaded` partitions: a row per partition, a column per map.
    table: MemoryBlock,
    loaded: Range<u32>,
    end: u32,
    /// The table's next entry to be read, and the next to be asked for ahead of that.
    next: usize,
    next_ahead: usize,
}

impl Segments {
    /// Room for all the blocks, or for as many as a small part of the budget holds, but a row at least.
    pub(super) fn table_size(tuning: &Tuning, share: usize, maps: usize, partitions: usize) -> usize {
        let row = maps.saturating_mul(size_of::<Entry>());
        row.saturating_mul(partitions).min(tuning.merge_memory(share)).max(row)
    }

    pub(super) fn open(
        source: Arc<dyn BlockSource>,
        maps: Range<usize>,
        partitions: Range<u32>,
        table: MemoryBlock,
    ) -> Result<Self> {
        let Range { start, end } = partitions;
        let mut segments = Self { source, maps, table, loaded: start..start, end, next: 0, next_ahead: 0 };
        segments.load_next_partitions()?;
        Ok(segments)
    }

    pub(super) fn advance(&mut self) -> Result<Option<Located>> {
        loop {
            let found;
            (self.next, found) = self.find(self.next);
            if found.is_some() || self.loaded.end == self.end {
                return Ok(found);
            }
            self.load_next_partitions()?;
        }
    }

    /// The blocks that [`advance`](Self::advance) will give, as far as they are known.
    pub(super) fn look_ahead(&mut self) -> Option<Located> {
        let found;
        (self.next_ahead, found) = self.find(self.next_ahead);
        found
    }

    /// The first block from the entry `from` on, and the entry after it.
    fn find(&self, from: usize) -> (usize, Option<Located>) {
        let maps = self.maps.len();
        let entries: &[Entry] = cast_slice(&self.table[..self.loaded.len() * maps * size_of::<Entry>()]);
        let Some(at) = (from..entries.len()).find(|&at| entries[at][1] > 0) else {
            return (entries.len(), None);
        };
        let [position, len, checksum] = entries[at];
        let block = Block::new(self.loaded.start + (at / maps) as u32, position, len, checksum as u32);
        (at + 1, Some(Located { map: self.maps.start + at % maps, block }))
    }

    fn load_next_partitions(&mut self) -> Result<()> {
        let maps = self.maps.len();
        let capacity = self.table.len() / size_of::<Entry>();
        let rows =
            capacity.checked_div(maps).unwrap_or(usize::MAX).min((self.end - self.loaded.end) as usize);
        (self.loaded, self.next, self.next_ahead) = (self.loaded.end..self.loaded.end + rows as u32, 0, 0);
        let entries: &mut [Entry] = cast_slice_mut(&mut self.table[..rows * maps * size_of::<Entry>()]);
        entries.fill([0; 3]);
        for (column, map) in self.maps.clone().enumerate() {
            let mut misplaced = None;
            self.source.locate(map, self.loaded.clone(), &mut |Block { segment, position }| {
                let row =
                    self.loaded.contains(&segment.partition).then(|| segment.partition - self.loaded.start);
                match row.map(|row| &mut entries[row as usize * maps + column]) {
                    Some(entry @ [_, 0, _]) if position.checked_add(segment.len).is_some() => {
                        *entry = [position, segment.len, segment.checksum.into()];
                    }
                    _ => misplaced = Some(segment.partition),
                }
            })?;
            if let Some(partition) = misplaced {
                return Err(self.source.damaged(map, partition, "it is listed twice, or out of place"));
            }
        }
        Ok(())
    }
}
