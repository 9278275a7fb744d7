//! Data, index and checksum files as a source of blocks, in a bounded number of descriptors.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Block, BlockSource, Format, Index, MapOutput};
use crate::error::{Error, Result};
use crate::storage::file::{Disk, DiskFile};

/// The data files of this many maps stay open. Each later map's is opened for one read at a time.
const KEPT_OPEN: usize = 16;

pub(crate) struct IndexedFiles<F> {
    disk: Disk,
    format: Format,
    /// Where each map's files are.
    output: F,
    open: Vec<OnceLock<DiskFile>>,
}

impl<F: Fn(usize) -> MapOutput> IndexedFiles<F> {
    pub(crate) fn new(disk: Disk, format: Format, output: F) -> Self {
        Self { disk, format, output, open: (0..KEPT_OPEN).map(|_| OnceLock::new()).collect() }
    }

    pub(crate) fn output(&self, map: usize) -> MapOutput {
        (self.output)(map)
    }

    /// Keeps no data file open between reads, for a source that outlives its readers.
    pub(crate) fn keeping_none_open(self) -> Self {
        Self { open: vec![], ..self }
    }
}

impl<F: Fn(usize) -> MapOutput + Send + Sync> BlockSource for IndexedFiles<F> {
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()> {
        let index = Index::open(&self.disk, &(self.output)(map), self.format)?;
        index.for_each(partitions, visit)?;
        if let Some(kept) = self.open.get(map) {
            kept.get_or_init(|| index.data);
        }
        Ok(())
    }

    fn read(&self, map: usize, _: u32, position: u64, buffer: &mut [u8]) -> Result<()> {
        match self.open.get(map).and_then(OnceLock::get) {
            Some(file) => file.read_at(buffer, position),
            None => self.disk.open(&(self.output)(map).data_path())?.read_at(buffer, position),
        }
    }

    /// Any of the three files may be the one at fault.
    fn damaged(&self, map: usize, partition: u32, problem: &str) -> Error {
        let output = (self.output)(map);
        let (index, checksums) = (output.index_path(), output.checksum_path(self.format.checksum()));
        Error::damaged(
            &output.data_path(),
            format!("in partition {partition}, as {index:?} and {checksums:?} describe it, {problem}"),
        )
    }
}
