//! What a writer's buffer asks of each way of grouping records by partition.

use super::free_pages::FreePages;
use crate::error::Result;
use crate::memory::{Page, Reservation};
use crate::spill::Shortage;
use crate::storage::output::LENGTH_PREFIX;
use crate::storage::runs::Partitioned;

/// A partition and a record's bytes.
pub(super) type Record<'a> = (u32, &'a [u8]);

/// One run's records in pages. Once sorted, they are read as [`Partitioned`].
pub(super) trait Grouping: Partitioned + Send {
    /// Appends the leading records that fit the pages in use, and returns how many those were.
    fn append_in_place(&mut self, records: &[Record<'_>]) -> usize;

    /// Appends a record that needs more pages, whole or not at all.
    fn append_with_growth(
        &mut self,
        record: Record<'_>,
        free: &mut FreePages,
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>>;

    /// Ends the appending. Returns how many partitions have bytes, or slightly more.
    fn sort(&mut self, counters: &mut [u32]) -> u64;

    /// The bytes of the pages in use.
    fn page_bytes(&self) -> usize;

    /// Gives up all pages once every partition is written, and is ready for another run.
    fn take_pages(&mut self) -> Vec<Page>;
}

/// A record's big-endian length, for one that is known to be shorter than 4 GiB.
#[inline(always)]
pub(super) fn length_prefix(record: &[u8]) -> [u8; LENGTH_PREFIX] {
    (record.len() as u32).to_be_bytes()
}
