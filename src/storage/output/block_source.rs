//! Where a reader gets its blocks: our files, or an engine's own transport.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::storage::runs::Segment;

/// One map's stored bytes of one partition, and where its source keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The partition, the length and the checksum.
    pub segment: Segment,
    /// What [`BlockSource::read`] is given to read the first byte.
    pub position: u64,
}

impl Block {
    /// The `len` bytes of `partition` that start at `position`, and sum to `checksum`.
    pub fn new(partition: u32, position: u64, len: u64, checksum: u32) -> Self {
        Self { segment: Segment { partition, len, checksum }, position }
    }
}

/// The outputs of a shuffle's maps, numbered from 0. The reader verifies what it is given.
///
/// Several threads call it at once. Return [`Error::caller`] to fail the read.
pub trait BlockSource: Send + Sync {
    /// Tells `visit` of each block that `map` has among `partitions`.
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()>;

    /// Fills `buffer` with bytes of one block, from `position` on.
    fn read(&self, map: usize, partition: u32, position: u64, buffer: &mut [u8]) -> Result<()>;

    /// The error for a block that fails verification. A source can name its file or host here.
    fn damaged(&self, map: usize, partition: u32, problem: &str) -> Error {
        Error::BlockDamaged { map, partition, problem: problem.into() }
    }
}
