//! What the writer asks of a strategy.

use super::Record;
use super::supply::{Need, Supply};
use crate::Result;
use crate::memory::Page;
use crate::storage::{LENGTH_PREFIX, Partitioned, SegmentWriter};

/// One run's records in pages. Once sorted they are [`Partitioned`].
pub(super) trait Buffer: Partitioned + Send {
    /// Takes records from the front of `records`, each whole or not at all, until one lacks a page.
    fn append(&mut self, records: &mut &[Record<'_>], supply: &mut Supply) -> Result<(), Need>;

    /// Ends the appending, and returns how many partitions have bytes, or a little more.
    fn sort(&mut self, counters: &mut [u32]) -> u64;

    /// Gives up all pages, once every partition is written, and is ready for another run.
    fn reset(&mut self, pages: &mut Vec<Page>);
}

/// A record's big-endian length, for one that is known to be shorter than 4 GiB.
#[inline(always)]
pub(super) fn length_prefix(record: &[u8]) -> [u8; LENGTH_PREFIX] {
    (record.len() as u32).to_be_bytes()
}

/// A record that is too large for the budget: a run of its own, straight from the caller's memory.
pub(super) struct Unbuffered<'a> {
    pub(super) record: Option<Record<'a>>,
    pub(super) prefix_len: usize,
}

impl Partitioned for Unbuffered<'_> {
    fn partition(&self) -> Option<u32> {
        self.record.map(|(partition, _)| partition)
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let (_, record) = self.record.take().expect("a partition was announced");
        out.write(&length_prefix(record)[..self.prefix_len])?;
        out.write(record)
    }
}
