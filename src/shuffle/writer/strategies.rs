//! A buffer of each strategy. One of them holds the run.

use super::buffer::Buffer;
use super::chunks::ChunkBuffer;
use super::plan::Plan;
use super::pointers::PointerBuffer;
use crate::Result;
use crate::memory::{MemoryBlock, Reservation};
use crate::shuffle::Strategy;
use crate::storage::Format;

pub(super) struct Buffers {
    pointers: PointerBuffer,
    chunks: Option<ChunkBuffer>,
}

impl Buffers {
    pub(super) fn new(plan: &Plan, format: Format, funds: &mut Reservation) -> Result<Self> {
        let lists = plan.chunk_lists_size.map(|size| MemoryBlock::new(size, funds)).transpose()?;
        let chunks = lists.map(|lists| ChunkBuffer::new(format, plan.page_size, lists));
        Ok(Self { pointers: PointerBuffer::new(format, plan.page_size), chunks })
    }

    /// Readies chunks of this size for the next run, if there is one. Returns the run's strategy.
    pub(super) fn prepare(&mut self, chunk_size: Option<usize>) -> Strategy {
        let Some((size, chunks)) = chunk_size.zip(self.chunks.as_mut()) else { return Strategy::Pointers };
        chunks.set_chunk_size(size);
        Strategy::Chunks
    }

    pub(super) fn of(&mut self, strategy: Strategy) -> &mut dyn Buffer {
        match (strategy, &mut self.chunks) {
            (Strategy::Chunks, Some(chunks)) => chunks,
            _ => &mut self.pointers,
        }
    }
}
