//! Where map outputs live. One reader serves every place.

mod catalog;
mod chunk_store;
mod file_groups;
mod in_memory;
mod indexed;

use std::path::PathBuf;
use std::sync::Arc;

use super::{ShuffleWriter, WriteMetrics};
use crate::memory::TaskMemory;
use crate::storage::{BlockSource, Disk, Format, MapOutput, Piece, Source};
use crate::{Error, Result};

/// Keeps the map outputs of one shuffle, and serves their blocks. A remote shuffle service can be one.
pub trait Sink: BlockSource {
    /// Keeps an attempt's output whole or not at all. Attempts at one map may come at once, and the first
    /// to end wins: returns whether this one did. No byte of another attempt is ever served.
    fn store(&self, map: usize, data: MapData<'_>) -> Result<bool>;

    /// Removes every output.
    fn delete(&self) -> Result<()>;
}

/// The output of one attempt at a map, not yet written anywhere.
pub struct MapData<'a> {
    pub(super) writer: ShuffleWriter,
    pub(super) sorted: Option<&'a mut dyn Source>,
    pub(super) metrics: &'a mut Option<WriteMetrics>,
}

impl MapData<'_> {
    /// Merges and compresses the output, and passes it to `visit` piece by piece.
    pub fn drain(self, visit: impl FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        *self.metrics = Some(self.writer.drain(self.sorted, visit)?);
        Ok(())
    }

    /// Returns whether no earlier attempt's files were there.
    fn commit(self, output: &MapOutput) -> Result<bool> {
        let status = self.writer.commit_with(self.sorted, output)?;
        *self.metrics = Some(status.metrics);
        Ok(!status.superseded)
    }
}

impl std::fmt::Debug for MapData<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MapData").finish_non_exhaustive()
    }
}

/// The places that a [`ShuffleManager`](super::ShuffleManager) has for map outputs. M counts maps, and R
/// partitions. Only the first is a stored format: the others go when their shuffle is dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Spark's data, index and checksum files: 3 × M.
    #[default]
    Indexed,
    /// In the manager's memory, and in one unnamed file once that is full.
    InMemory,
    /// A file per map and non-empty partition, as in Spark's hash shuffle: M × R.
    FilePerBlock,
    /// Maps append to the files of earlier ones: R for each map that commits at the same time.
    Consolidated,
}

/// What every layout is made from.
pub(super) struct Site {
    /// The shuffle's own folder.
    pub(super) folder: PathBuf,
    pub(super) id: u32,
    pub(super) maps: usize,
    pub(super) format: Format,
    pub(super) disk: Disk,
    /// The manager's memory.
    pub(super) memory: TaskMemory,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[Self::Indexed, Self::InMemory, Self::FilePerBlock, Self::Consolidated];

    pub(super) fn open(self, site: Site) -> Result<Arc<dyn Sink>> {
        // A folder that is there already would pass off another job's outputs as earlier attempts.
        std::fs::create_dir(&site.folder)
            .map_err(|cause| Error::io("create the folder", &site.folder, cause))?;
        Ok(match self {
            Self::Indexed => Arc::new(indexed::open(site)),
            Self::InMemory => Arc::new(in_memory::InMemory::new(site)),
            Self::FilePerBlock => Arc::new(file_groups::FileGroups::new(site, false)),
            Self::Consolidated => Arc::new(file_groups::FileGroups::new(site, true)),
        })
    }
}

fn remove_folder(folder: &std::path::Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", folder, cause)),
        _ => Ok(()),
    }
}
