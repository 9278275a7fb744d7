//! A folder of results. They are written in a folder inside it, and moved up once all are whole.
//!
//! A listing names the files that we wrote: it is a shuffle's manifest, or a split's list. An old listing is
//! removed before its files, and a new one is moved up after its files, so a folder that has one is whole.
//! Whenever a run dies, each file of ours is named in the folder's listing, in the withdrawn one or in the
//! staged one, so the next run can remove it.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{list, parent, sync};
use crate::interrupt;
use crate::job::JobOptions;
use crate::manifest::{self, Manifest};

const STAGING: &str = ".tungsten-unfinished";
/// A subfolder of the staging folder, with an empty file for each file of the run that is being replaced.
const EARLIER: &str = ".earlier";
/// A subfolder of the staging folder, with the listing of the run that is being deleted.
const WITHDRAWN: &str = ".withdrawn";

/// Dropping it removes what is staged, and the folders that were made for it.
pub struct OutputFolder {
    path: PathBuf,
    /// The folders that were made for it, deepest first.
    created: Vec<PathBuf>,
    /// This lock keeps a second run out. The staging folder may be removed only while it is held.
    lock: Option<File>,
    sync: bool,
}

impl OutputFolder {
    /// Takes a folder that is new, is empty, holds an unfinished run, or may be overwritten.
    pub fn claim(path: &Path, inputs: &[PathBuf], options: &JobOptions) -> Result<Self> {
        interrupt::defer()?;
        let missing =
            path.ancestors().take_while(|folder| !folder.exists() && !folder.as_os_str().is_empty());
        let created = missing.map(Path::to_owned).collect();
        let mut folder = Self { path: path.to_owned(), created, lock: None, sync: options.sync };
        folder.prepare(inputs, options.overwrite).with_context(|| format!("cannot write to {path:?}"))?;
        Ok(folder)
    }

    /// Where to write the results.
    pub fn staging(&self) -> PathBuf {
        self.path.join(STAGING)
    }

    /// Puts the files that the staged listing names in place of any that we wrote before.
    pub fn commit(mut self) -> Result<()> {
        interrupt::token().check()?;
        self.publish().with_context(|| format!("cannot write to {:?}", self.path))
    }

    fn prepare(&mut self, inputs: &[PathBuf], overwrite: bool) -> Result<()> {
        ensure!(self.path.is_dir() || !self.path.exists(), "it is a file; name a folder");
        fs::create_dir_all(&self.path)?;
        let lock = File::open(&self.path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another tungsten is writing there; choose another folder")
            }
            locked => locked?,
        }
        self.lock = Some(lock);
        self.remove_unfinished()?;
        if let Some(listing) = listing_in(&self.path) {
            let (home, mut endangered) = (self.path.canonicalize()?, None);
            let inputs: HashSet<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
            for_each_listed(&self.path, |name| {
                endangered = endangered.take().or(inputs.get(&home.join(name)));
                Ok(())
            })
            .with_context(|| {
                format!("its {listing:?} does not tell which files we wrote; choose another folder")
            })?;
            if let Some(input) = endangered {
                bail!("replacing the run there would delete the input {input:?}; choose another folder");
            }
            ensure!(
                overwrite,
                "it holds a finished run; replace that with --overwrite, or choose another folder"
            );
        } else if let Some(entry) = fs::read_dir(&self.path)?.next().filter(|_| !overwrite) {
            bail!(
                "it holds {:?}, which we did not write; choose an empty folder, or write beside it with --overwrite",
                entry?.file_name()
            );
        }
        Ok(fs::create_dir(self.staging())?)
    }

    fn publish(&mut self) -> Result<()> {
        let staging = self.staging();
        // A split may have more files than memory has room for names, so a folder serves as the set.
        let earlier = staging.join(EARLIER);
        fs::create_dir(&earlier)?;
        for_each_listed(&self.path, |name| Ok(fs::write(earlier.join(name), "")?))?;
        for_each_listed(&staging, |name| {
            let target = self.path.join(name);
            let is_ours = || {
                earlier.join(name).exists() || listing_in(&self.path).is_some_and(|listing| name == listing)
            };
            ensure!(
                target.symlink_metadata().is_err() || is_ours(),
                "we did not write {target:?}; move it away"
            );
            Ok(())
        })?;
        self.sync_if_asked(&staging)?;
        if let Some(listing) = listing_in(&self.path) {
            let withdrawn = staging.join(WITHDRAWN);
            fs::create_dir(&withdrawn)?;
            self.sync_if_asked(&staging)?;
            fs::rename(self.path.join(listing), withdrawn.join(listing))?;
            self.sync_if_asked(&withdrawn)?;
            self.sync_if_asked(&self.path)?;
            self.remove_withdrawn()?;
        }
        let move_up = |name: &Path| Ok(fs::rename(staging.join(name), self.path.join(name))?);
        let listing = listing_in(&staging).expect("the listing is staged");
        for_each_listed(&staging, move_up)?;
        self.sync_if_asked(&self.path)?;
        move_up(listing)?;
        self.sync_if_asked(&self.path)?;
        std::mem::take(&mut self.created).iter().try_for_each(|folder| self.sync_if_asked(parent(folder)))
    }

    /// Removes the files that a withdrawn listing names, and then the listing.
    fn remove_withdrawn(&self) -> Result<()> {
        let withdrawn = self.staging().join(WITHDRAWN);
        let Some(listing) = listing_in(&withdrawn) else { return Ok(()) };
        for_each_listed(&withdrawn, |name| remove(&self.path.join(name)))?;
        self.sync_if_asked(&self.path)?;
        remove(&withdrawn.join(listing))?;
        self.sync_if_asked(&withdrawn)
    }

    /// Removes the staging folder, and the files that had been moved up from it without their listing.
    fn remove_unfinished(&self) -> Result<()> {
        self.remove_withdrawn()?;
        let staging = self.staging();
        if listing_in(&self.path).is_none() && for_each_listed(&staging, |_| Ok(())).is_ok() {
            for_each_listed(&staging, |name| {
                if staging.join(name).exists() { Ok(()) } else { remove(&self.path.join(name)) }
            })?;
        }
        listing_in(&staging).map_or(Ok(()), |listing| remove(&staging.join(listing)))?;
        Ok(unless_absent(fs::remove_dir_all(staging))?)
    }

    fn sync_if_asked(&self, path: &Path) -> Result<()> {
        if self.sync { Ok(sync(path)?) } else { Ok(()) }
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        // What cannot be removed now is an unfinished run, which the next one removes.
        if self.lock.is_some() {
            let _ = self.remove_unfinished();
        }
        let _ = self.created.iter().try_for_each(fs::remove_dir);
    }
}

/// The name of the listing that `folder` has, if any.
fn listing_in(folder: &Path) -> Option<&'static Path> {
    [list::FILE_NAME, manifest::FILE_NAME]
        .into_iter()
        .map(Path::new)
        .find(|name| folder.join(name).symlink_metadata().is_ok())
}

/// Tells `visit` the name of each file in the listing of `folder`.
fn for_each_listed(folder: &Path, mut visit: impl FnMut(&Path) -> Result<()>) -> Result<()> {
    match listing_in(folder) {
        None => Ok(()),
        Some(listing) if listing == Path::new(list::FILE_NAME) => list::for_each_name(folder, visit),
        Some(_) => Manifest::load(folder)?.files(Path::new(""))?.iter().try_for_each(|name| visit(name)),
    }
}

fn remove(file: &Path) -> Result<()> {
    unless_absent(fs::remove_file(file)).with_context(|| format!("cannot remove {file:?}"))
}

fn unless_absent(removal: std::io::Result<()>) -> std::io::Result<()> {
    removal.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
