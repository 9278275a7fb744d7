//! The sinks that a manager has of its own.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Sink, file_groups, in_memory, indexed};
use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::storage::file::Disk;
use crate::storage::output::Format;

/// The places that a [`ShuffleManager`](crate::ShuffleManager) has for map outputs. M counts maps, and R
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
pub(crate) struct SinkContext {
    /// The shuffle's own folder.
    pub(crate) folder: PathBuf,
    pub(crate) id: u32,
    pub(crate) maps: usize,
    pub(crate) format: Format,
    pub(crate) disk: Disk,
    /// The manager's memory.
    pub(crate) memory: TaskMemory,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[Self::Indexed, Self::InMemory, Self::FilePerBlock, Self::Consolidated];

    pub(crate) fn open(self, context: SinkContext) -> Result<Arc<dyn Sink>> {
        // A folder that is there already would pass off another job's outputs as earlier attempts.
        std::fs::create_dir(&context.folder).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::AlreadyExists => Error::InvalidArgument(format!(
                "{:?} is another job's shuffle; remove it, or give this manager a folder of its own",
                context.folder
            )),
            _ => Error::io("create the folder", &context.folder, cause),
        })?;
        Ok(match self {
            Self::Indexed => Arc::new(indexed::open(context)),
            Self::InMemory => Arc::new(in_memory::InMemory::new(context)),
            Self::FilePerBlock => Arc::new(file_groups::FileGroups::new(context, false)),
            Self::Consolidated => Arc::new(file_groups::FileGroups::new(context, true)),
        })
    }
}

pub(super) fn remove_folder(folder: &std::path::Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", folder, cause)),
        _ => Ok(()),
    }
}
