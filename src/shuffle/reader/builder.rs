//! A reader's settings.

use std::ops::Range;
use std::sync::Arc;

use super::ShuffleReader;
use super::fetcher::Fetcher;
use super::segments::Segments;
use super::stream::Stream;
use crate::error::{Error, Result, check_range};
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::spill::FailureLatch;
use crate::storage::output::{BlockSource, Format};

/// The settings of a [`ShuffleReader`] on any [`BlockSource`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ReaderBuilder {
    format: Format,
    requests: usize,
    bytes: usize,
}

impl ReaderBuilder {
    pub(super) fn new(format: Format) -> Self {
        Self { format, requests: 4, bytes: 48 << 20 }
    }

    /// How many reads may be under way at once, each on a thread: up to 256. With 0 the reader's own
    /// thread reads, and nothing is fetched ahead. Default: 4.
    pub fn max_requests(mut self, requests: usize) -> Self {
        self.requests = requests;
        self
    }

    /// The most bytes fetched ahead. They are charged to the task, and are at most a quarter of its share.
    /// Default: 48 MiB.
    pub fn max_bytes_ahead(mut self, bytes: usize) -> Self {
        self.bytes = bytes;
        self
    }

    /// Checks that all `maps` of `source` are there, and returns a reader of `partitions`.
    pub fn open(
        &self,
        task: &TaskMemory,
        source: Arc<dyn BlockSource>,
        maps: Range<usize>,
        partitions: Range<u32>,
    ) -> Result<ShuffleReader> {
        let minimum = |share| self.minimum(task, share, maps.len(), partitions.len());
        let (share, reserved) = task.reserve_minimum("a shuffle reader", minimum)?;
        self.open_from(task, share, reserved, source, maps, partitions)
    }

    pub(crate) fn minimum(&self, task: &TaskMemory, share: usize, maps: usize, partitions: usize) -> usize {
        let table = Segments::table_size(task.tuning(), share, maps, partitions);
        MemoryBlock::cost(table).saturating_add(Stream::cost(task.tuning(), share, self.format))
    }

    /// Opens with `reserved`, which holds the minimum for `share` or more, and is kept.
    pub(crate) fn open_from(
        &self,
        task: &TaskMemory,
        share: usize,
        mut reserved: Reservation,
        source: Arc<dyn BlockSource>,
        maps: Range<usize>,
        partitions: Range<u32>,
    ) -> Result<ShuffleReader> {
        check_range("the number of requests", self.requests, 0..=256)?;
        if partitions.start > partitions.end || partitions.end > self.format.partitions() {
            let all = 0..self.format.partitions();
            return Err(Error::InvalidArgument(format!(
                "partitions {partitions:?} are not a range within {all:?}"
            )));
        }
        let table = Segments::table_size(task.tuning(), share, maps.len(), partitions.len());
        let segments =
            Segments::open(source.clone(), maps, partitions, MemoryBlock::new(table, &mut reserved)?)?;
        let fetcher = self.fetcher(task, &source)?;
        Ok(ShuffleReader {
            format: self.format,
            stream: Stream::new(task, share, self.format, source, segments, fetcher, reserved)?,
            failure: FailureLatch::default(),
        })
    }

    /// `None` if the budget has no room to fetch ahead.
    fn fetcher(&self, task: &TaskMemory, source: &Arc<dyn BlockSource>) -> Result<Option<Fetcher>> {
        let mut bytes = self.bytes.min(task.expected_share() / 4);
        while self.requests > 0 && bytes >= Fetcher::least_memory(self.requests) {
            // Twice the bytes must be free, so that some are left for large records and for the reader's
            // consumer.
            if let Some(reserved) = task.try_reserve(2 * bytes)?.map(|mut both| both.split(bytes)) {
                return Ok(Some(Fetcher::new(
                    source.clone(),
                    self.requests,
                    reserved,
                    task.cancel_token().clone(),
                )));
            }
            bytes /= 2;
        }
        Ok(None)
    }
}
