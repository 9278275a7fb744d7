//! Creating, opening and removing files, so that errors name their file and tests can inject them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use tempfile::TempPath;

use super::cipher::SpillCipher;
use super::{DiskFile, Faults, Operation};
use crate::cancel::CancelToken;
use crate::error::{Error, Result};

/// The file system, as one task sees it.
#[derive(Clone)]
pub(crate) struct Disk {
    pub(crate) cancel: CancelToken,
    pub(crate) faults: Option<Arc<dyn Faults>>,
    /// Whether files without a name, which only this process reads again, are encrypted.
    pub(crate) encrypts_unnamed: bool,
}

impl Disk {
    /// Runs one operation on `path`, unless the task is cancelled or a test fails it.
    pub(in crate::storage) fn perform<T>(
        &self,
        operation: Operation,
        path: &Path,
        call: impl FnOnce() -> io::Result<T>,
    ) -> Result<T> {
        self.cancel.check()?;
        self.allowance(operation, None, 0)
            .and_then(|_| call())
            .map_err(|cause| operation.failure(path, cause))
    }

    /// Creates a file with no name, which the system reclaims however the process ends.
    pub(crate) fn create_unnamed(&self, folder: &Path) -> Result<DiskFile> {
        self.perform(Operation::Create, folder, || {
            let cipher = self.encrypts_unnamed.then(SpillCipher::new).transpose()?;
            Ok(DiskFile::new(tempfile::tempfile_in(folder)?, folder, self).with_cipher(cipher))
        })
    }

    /// Creates a file or empties the one that is there, and removes it again unless `fill` succeeds.
    pub(crate) fn create_whole<T>(
        &self,
        path: &Path,
        sync: bool,
        fill: impl FnOnce(&DiskFile) -> Result<T>,
    ) -> Result<T> {
        let mut unfinished = removal(path)?;
        let file = DiskFile::new(self.perform(Operation::Create, path, || File::create(path))?, path, self);
        let outcome = fill(&file)?;
        if sync {
            file.sync()?;
        }
        file.close()?;
        unfinished.disable_cleanup(true);
        Ok(outcome)
    }

    /// Opens a stored file. A missing one gives `Error::Damaged`.
    pub(crate) fn open(&self, path: &Path) -> Result<DiskFile> {
        match self.perform(Operation::Open, path, || File::open(path)) {
            Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                Err(Error::damaged(path, "it is missing"))
            }
            opened => Ok(DiskFile::new(opened?, path, self)),
        }
    }

    /// Opens a file for writing, and creates it if it is not there.
    pub(crate) fn open_or_create(&self, path: &Path) -> Result<DiskFile> {
        let open = || File::options().write(true).create(true).truncate(false).open(path);
        Ok(DiskFile::new(self.perform(Operation::Create, path, open)?, path, self))
    }

    pub(in crate::storage) fn remove_if_present(&self, path: &Path) -> Result<()> {
        self.perform(Operation::Remove, path, || match fs::remove_file(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }

    pub(super) fn allowance(
        &self,
        operation: Operation,
        file: Option<&File>,
        len: usize,
    ) -> io::Result<usize> {
        self.faults.as_ref().map_or(Ok(len), |faults| faults.before(operation, file, len))
    }
}

/// Removes the file at `path` when it is dropped, unless that is called off.
pub(in crate::storage) fn removal(path: &Path) -> Result<TempPath> {
    TempPath::try_from_path(path).map_err(|cause| Error::io("find", path, cause))
}
