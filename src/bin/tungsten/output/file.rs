//! One stream of rows: to standard output, through to a pipe or device, or in place of a file.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::TempPath;

use super::{parent, sync};
use crate::interrupt;

const BUFFER_SIZE: usize = 128 << 10;

pub struct OutputFile {
    writer: BufWriter<File>,
    name: String,
    /// The file to replace, and the name that the new one has meanwhile, if it has one.
    replaces: Option<(PathBuf, Option<TempPath>)>,
    sync: bool,
    bytes: u64,
    /// The bar that follows the bytes, and how many it has been told of.
    progress: Option<(ProgressBar, u64)>,
}

impl OutputFile {
    /// `None` and `-` are standard output.
    pub fn create(path: Option<&Path>, sync: bool) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let name = path.map_or("standard output".into(), |path| format!("{path:?}"));
        let open = || match path {
            None => Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None)),
            Some(path) if is_stream(path) => Ok((OpenOptions::new().append(true).open(path)?, None)),
            Some(path) => {
                ensure!(
                    !path.is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
                    "it is a folder; name a file"
                );
                // The file that a link leads to is replaced, and the link stays.
                let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
                let (file, temporary) = create_beside(&target)?;
                if let Ok(earlier) = fs::metadata(&target) {
                    file.set_permissions(earlier.permissions())?;
                }
                Ok((file, Some((target, temporary))))
            }
        };
        let (file, replaces) = open().with_context(|| format!("cannot write {name}"))?;
        Ok(Self { replaces, ..Self::new(file, name, sync) })
    }

    /// A new file in a folder that is published as a whole.
    pub fn create_staged(path: &Path, sync: bool) -> Result<Self> {
        let name = format!("{path:?}");
        Ok(Self::new(File::create_new(path).map_err(|cause| failure(&name, cause))?, name, sync))
    }

    fn new(file: File, name: String, sync: bool) -> Self {
        Self {
            writer: BufWriter::with_capacity(BUFFER_SIZE, file),
            name,
            replaces: None,
            sync,
            bytes: 0,
            progress: None,
        }
    }

    /// Whether committing this would put it in the place of `path`, or in the folder `path`.
    pub fn would_change(&self, path: &Path) -> bool {
        let resolve = |path: &Path| {
            path.canonicalize()
                .ok()
                .or_else(|| Some(parent(path).canonicalize().ok()?.join(path.file_name()?)))
        };
        let target = self.replaces.as_ref().and_then(|(target, _)| resolve(target));
        target.zip(resolve(path)).is_some_and(|(target, path)| target.starts_with(path))
    }

    pub fn show_on(&mut self, progress: ProgressBar) {
        self.progress = Some((progress, self.bytes));
    }

    pub fn is_terminal(&self) -> bool {
        self.writer.get_ref().is_terminal()
    }

    /// Writes `text` and a line feed.
    #[inline]
    pub fn write_row(&mut self, text: &[u8]) -> Result<()> {
        self.write(text)?;
        self.write(b"\n")?;
        self.report_progress(BUFFER_SIZE as u64);
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        self.writer.write_all(bytes).map_err(|cause| failure(&self.name, cause))
    }

    /// Returns the bytes written.
    pub fn commit(mut self) -> Result<u64> {
        interrupt::token().check()?;
        self.report_progress(0);
        self.publish().map_err(|cause| failure(&self.name, cause))?;
        Ok(self.bytes)
    }

    #[inline]
    fn report_progress(&mut self, least: u64) {
        if let Some((progress, told)) = self.progress.as_mut().filter(|(_, told)| self.bytes - *told >= least)
        {
            progress.inc(self.bytes - std::mem::replace(told, self.bytes));
        }
    }

    fn publish(&mut self) -> io::Result<()> {
        self.writer.flush()?;
        let file = self.writer.get_ref();
        if self.sync && file.metadata()?.is_file() {
            file.sync_all()?;
        }
        let Some((target, temporary)) = self.replaces.take() else { return Ok(()) };
        let temporary = match temporary {
            Some(named) => named,
            None => {
                interrupt::defer()?;
                let link =
                    |path: &Path| Ok(linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?);
                temporary_names().make_in(parent(&target), link)?.into_temp_path()
            }
        };
        temporary.persist(&target)?;
        if self.sync { sync(parent(&target)) } else { Ok(()) }
    }
}

/// Whether `path` is a pipe, a device, or a descriptor that the shell has opened.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// A file with no name where the system has those, so that even a kill leaves nothing.
fn create_beside(target: &Path) -> io::Result<(File, Option<TempPath>)> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;
        let unnamed = OpenOptions::new().write(true).custom_flags(libc::O_TMPFILE).open(parent(target));
        if let Some(file) = unnamed.ok().filter(|file| descriptor_path(file).exists()) {
            return Ok((file, None));
        }
    }
    interrupt::defer()?;
    let named = temporary_names().permissions(Permissions::from_mode(0o666)).tempfile_in(parent(target));
    let (file, path) = named.map_err(|cause| io::Error::from(cause.kind()))?.into_parts();
    Ok((file, Some(path)))
}

fn temporary_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".tungsten-");
    builder
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

#[cold]
fn failure(name: &str, cause: io::Error) -> anyhow::Error {
    let full = matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    let remedy = if full { "; free some space, or choose another disk with -o" } else { "" };
    anyhow::Error::new(cause).context(format!("cannot write {name}{remedy}"))
}
