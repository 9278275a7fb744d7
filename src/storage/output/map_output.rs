//! The names of a map task's files.

use std::path::{Path, PathBuf};

use crate::codec::Checksum;

/// Where one map task's output lives: a data, an index and a checksum file, named as Spark names them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapOutput {
    folder: PathBuf,
    shuffle_id: u32,
    map_id: u64,
}

impl MapOutput {
    /// The files `shuffle_<shuffle_id>_<map_id>_0.*` in `folder`.
    pub fn new(folder: impl AsRef<Path>, shuffle_id: u32, map_id: u64) -> Self {
        Self { folder: folder.as_ref().into(), shuffle_id, map_id }
    }

    /// The partitions' stored bytes, back to back.
    pub fn data_path(&self) -> PathBuf {
        self.path("data")
    }

    /// Where each partition starts in the data file.
    pub fn index_path(&self) -> PathBuf {
        self.path("index")
    }

    /// Each partition's checksum.
    pub fn checksum_path(&self, algorithm: Checksum) -> PathBuf {
        self.path(&format!("checksum.{}", algorithm.name()))
    }

    /// The memory that this value takes.
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + self.folder.capacity()
    }

    pub(crate) fn folder(&self) -> &Path {
        if self.folder.as_os_str().is_empty() { Path::new(".") } else { &self.folder }
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("shuffle_{}_{}_0.{extension}", self.shuffle_id, self.map_id))
    }
}
