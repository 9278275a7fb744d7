//! Which blocks each map has, for the layouts that keep no index on disk.

use std::ops::Range;
use std::sync::OnceLock;

use super::{PendingOutput, SinkContext};
use crate::error::{Error, Result};
use crate::memory::{Reservation, TaskMemory};
use crate::storage::output::{Block, Piece};

/// An attempt's blocks, in the order of their partitions.
pub(super) struct Listing {
    blocks: Vec<Block>,
    charge: Reservation,
}

/// For each map, the listing of the attempt that won, and what else it takes to find its bytes.
pub(super) struct Catalog<T> {
    maps: Vec<OnceLock<(Listing, T)>>,
    memory: TaskMemory,
}

impl<T> Catalog<T> {
    pub(super) fn new(context: &SinkContext) -> Self {
        Self { maps: (0..context.maps).map(|_| OnceLock::new()).collect(), memory: context.memory.clone() }
    }

    /// Lists an attempt's blocks while `put` stores their bytes. `put` returns the position after the bytes that it stored.
    pub(super) fn list(
        &self,
        data: PendingOutput<'_>,
        mut put: impl FnMut(u32, &[u8]) -> Result<u64>,
    ) -> Result<Listing> {
        let reserve = |blocks: usize| {
            self.memory.reserve(blocks * size_of::<Block>(), "the shuffle manager's list of blocks")
        };
        let (mut listing, mut end) = (Listing { blocks: vec![], charge: reserve(0)? }, 0);
        data.drain(|piece| {
            match piece {
                Piece::Bytes(partition, bytes) => end = put(partition, bytes)?,
                Piece::End(segment) => {
                    if listing.blocks.len() == listing.blocks.capacity() {
                        let more = listing.blocks.len() / 8 + 16;
                        listing.charge.merge(reserve(more)?);
                        listing.blocks.reserve_exact(more);
                    }
                    listing.blocks.push(Block { segment, position: end - segment.len });
                }
            }
            Ok(())
        })?;
        Ok(listing)
    }

    /// Enters an attempt, and returns whether it was the first.
    pub(super) fn enter(&self, map: usize, listing: Listing, place: T) -> bool {
        self.maps[map].set((listing, place)).is_ok()
    }

    pub(super) fn place(&self, map: usize) -> Result<&T> {
        Ok(&self.entry(map)?.1)
    }

    pub(super) fn locate(
        &self,
        map: usize,
        partitions: Range<u32>,
        visit: &mut dyn FnMut(Block),
    ) -> Result<()> {
        blocks_among(&self.entry(map)?.0.blocks, partitions).for_each(visit);
        Ok(())
    }

    fn entry(&self, map: usize) -> Result<&(Listing, T)> {
        self.maps.get(map).and_then(OnceLock::get).ok_or(Error::MapMissing { map })
    }
}

/// Those of `blocks`, which are in partition order, that lie among `partitions`.
pub(super) fn blocks_among(blocks: &[Block], partitions: Range<u32>) -> impl Iterator<Item = Block> {
    let first_of = |partition| blocks.partition_point(|block| block.segment.partition < partition);
    blocks[first_of(partitions.start)..first_of(partitions.end)].iter().copied()
}
