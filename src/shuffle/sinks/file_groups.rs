//! A file per partition, in groups. An attempt has a group to itself while it writes.
//!
//! Where groups are reused, a failed attempt's bytes stay in the files. They are never listed, so never read.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::catalog::Catalog;
use super::{PendingOutput, Sink, SinkContext, remove_folder};
use crate::error::{Error, Result};
use crate::storage::file::{DiskFile, Target};
use crate::storage::output::{Block, BlockSource};
use crate::sync::{Mutex, MutexGuard, lock};

pub(super) struct FileGroups {
    context: SinkContext,
    reuses: bool,
    /// Each map's group.
    catalog: Catalog<usize>,
    idle: Mutex<Vec<usize>>,
    created: AtomicUsize,
}

impl FileGroups {
    pub(super) fn new(context: SinkContext, reuses: bool) -> Self {
        Self {
            catalog: Catalog::new(&context),
            context,
            reuses,
            idle: Mutex::default(),
            created: AtomicUsize::new(0),
        }
    }

    fn path(&self, group: usize, partition: u32) -> PathBuf {
        self.context.folder.join(format!("group_{group}_{partition}.data"))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<usize>> {
        lock(&self.idle)
    }
}

/// An attempt's hold on a group. On drop, a reusable group becomes idle. Any other loses its files, unless the attempt won.
struct Lease<'a> {
    sink: &'a FileGroups,
    group: usize,
    /// The partitions below this may have files to remove.
    unlisted: u32,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.sink.reuses {
            self.sink.idle().push(self.group);
        } else {
            // What cannot be removed now goes with the folder.
            (0..self.unlisted)
                .for_each(|partition| drop(std::fs::remove_file(self.sink.path(self.group, partition))));
        }
    }
}

impl Sink for FileGroups {
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool> {
        let group = self.idle().pop().unwrap_or_else(|| self.created.fetch_add(1, Ordering::Relaxed));
        let mut lease = Lease { sink: self, group, unlisted: 0 };
        let mut open: Option<(DiskFile, u64)> = None;
        let listing = self.catalog.list(data, |partition, bytes| {
            if partition >= lease.unlisted {
                lease.unlisted = partition + 1;
                open.take().map_or(Ok(()), |(file, _)| file.close())?;
                let file = self.context.disk.open_or_create(&self.path(group, partition))?;
                let len = file.len()?;
                open = Some((file, len));
            }
            let (file, end) = open.as_mut().expect("partitions rise");
            file.write_at(bytes, *end)?;
            *end += bytes.len() as u64;
            Ok(*end)
        })?;
        open.map_or(Ok(()), |(file, _)| file.close())?;
        let first = self.catalog.enter(map, listing, group);
        if first {
            lease.unlisted = 0;
        }
        Ok(first)
    }

    fn delete(&self) -> Result<()> {
        remove_folder(&self.context.folder)
    }
}

impl BlockSource for FileGroups {
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()> {
        self.catalog.locate(map, partitions, visit)
    }

    fn read(&self, map: usize, partition: u32, position: u64, buffer: &mut [u8]) -> Result<()> {
        self.context.disk.open(&self.path(*self.catalog.place(map)?, partition))?.read_at(buffer, position)
    }

    fn damaged(&self, map: usize, partition: u32, problem: &str) -> Error {
        let named = |&group| Error::damaged(&self.path(group, partition), format!("in map {map}, {problem}"));
        self.catalog.place(map).map_or_else(|missing| missing, named)
    }
}

impl Drop for FileGroups {
    fn drop(&mut self) {
        let _ = self.delete();
    }
}
