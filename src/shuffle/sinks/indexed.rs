//! Spark's three files per map.

use super::{PendingOutput, Sink, SinkContext, remove_folder};
use crate::Result;
use crate::storage::{IndexedFiles, MapOutput};

pub(super) fn open(SinkContext { folder, id, format, disk, .. }: SinkContext) -> impl Sink {
    IndexedFiles::new(disk, format, move |map: usize| MapOutput::new(&folder, id, map as u64))
        .keeping_none_open()
}

impl<F: Fn(usize) -> MapOutput + Send + Sync> Sink for IndexedFiles<F> {
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool> {
        data.commit(&(self.output)(map))
    }

    fn delete(&self) -> Result<()> {
        remove_folder((self.output)(0).folder())
    }
}
