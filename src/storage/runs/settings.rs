//! What every builder of something that spills can set.

use std::path::PathBuf;
use std::sync::Arc;

use super::SpillFiles;
use crate::error::{Result, check_range};
use crate::memory::TaskMemory;
use crate::storage::file::{Disk, Faults};

#[derive(Clone)]
pub(crate) struct SpillSettings {
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) merge_width: usize,
    pub(crate) max_run_records: u64,
    pub(crate) background: bool,
    pub(crate) faults: Option<Arc<dyn Faults>>,
}

impl SpillSettings {
    pub(crate) fn check(&self) -> Result<()> {
        check_range("the merge width", self.merge_width, 2..=usize::MAX)?;
        check_range("the records before a spill", self.max_run_records, 1..=u64::MAX).map(drop)
    }

    pub(crate) fn disk(&self, task: &TaskMemory) -> Disk {
        Disk {
            cancel: task.cancel_token().clone(),
            faults: self.faults.clone(),
            encrypts_unnamed: task.encrypts_spills(),
        }
    }

    pub(crate) fn files(&self, task: &TaskMemory) -> SpillFiles {
        let folders = if self.folders.is_empty() { vec![std::env::temp_dir()] } else { self.folders.clone() };
        SpillFiles::new(task, self.disk(task), folders)
    }
}

impl Default for SpillSettings {
    fn default() -> Self {
        Self {
            folders: vec![],
            merge_width: usize::MAX,
            max_run_records: u64::MAX,
            background: false,
            faults: None,
        }
    }
}

impl std::fmt::Debug for SpillSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SpillSettings").field("folders", &self.folders).finish_non_exhaustive()
    }
}

/// The setters of a builder that keeps its [`SpillSettings`] in the field `spill`.
macro_rules! spill_setters {
    () => {
        /// Adds a folder for spills, which go to the folders in turn. Default: [`std::env::temp_dir`].
        pub fn temp_dir(mut self, folder: impl AsRef<std::path::Path>) -> Self {
            self.spill.folders.push(folder.as_ref().into());
            self
        }

        /// Merges at most this many spills at once, and at least 2. Default: as many as the budget allows.
        pub fn merge_width(mut self, runs: usize) -> Self {
            self.spill.merge_width = runs;
            self
        }

        /// Spills before taking a record when this many have come since the last spill.
        pub fn spill_after_records(mut self, records: u64) -> Self {
            self.spill.max_run_records = records;
            self
        }

        /// Once memory has run out, sorts and spills half of it on another thread while the caller fills
        /// the other half. Default: off.
        pub fn background_spills(mut self, background: bool) -> Self {
            self.spill.background = background;
            self
        }

        $crate::storage::runs::faults_setter!();
    };
}
pub(crate) use spill_setters;

/// The setter by which a test gives such a builder a misbehaving disk.
macro_rules! faults_setter {
    () => {
        #[cfg(feature = "unstable-testing")]
        #[doc(hidden)]
        pub fn faults(mut self, faults: std::sync::Arc<dyn $crate::storage::file::Faults>) -> Self {
            self.spill.faults = Some(faults);
            self
        }
    };
}
pub(crate) use faults_setter;
