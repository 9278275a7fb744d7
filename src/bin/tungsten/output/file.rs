//! One stream of output: standard output, a pipe or device, or a file that replaces its target on commit.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::TempPath;

use super::workers::{Block, OrderedWorkers};
use super::{parent, sync};
use crate::interrupt;
use crate::table::Compression;

/// Each block is compressed alone, so with one size the compressed bytes do not depend on threads or memory.
const BLOCK_SIZE: usize = 256 << 10;

pub struct OutputFile {
    file: Arc<File>,
    buffer: Vec<u8>,
    /// The threads that compress or write full buffers, if this one does not.
    workers: Option<OrderedWorkers>,
    name: String,
    /// The file to replace, and the name that the new one has meanwhile, if it has one.
    replaces: Option<(PathBuf, Option<TempPath>)>,
    sync: bool,
    /// The bytes of text that have left the buffer, and the size of their compressed form if they have one.
    text_bytes: u64,
    compressed_bytes: Option<u64>,
    progress: Option<ProgressBar>,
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
            file: Arc::new(file),
            buffer: Vec::with_capacity(BLOCK_SIZE),
            workers: None,
            name,
            replaces: None,
            sync,
            text_bytes: 0,
            compressed_bytes: None,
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

    /// Compresses all that is written, on this many threads.
    pub fn compress(&mut self, compression: Compression, threads: usize) -> Result<()> {
        (self.workers, self.compressed_bytes) =
            (Some(OrderedWorkers::compressing(compression, threads)?), Some(0));
        Ok(())
    }

    /// Moves the writing to another thread, if the system will start one.
    pub fn write_in_background(&mut self) {
        self.workers = OrderedWorkers::writing(&self.file).ok();
    }

    pub fn show_on(&mut self, progress: ProgressBar) {
        self.progress = Some(progress);
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Writes `text` and a line feed.
    #[inline]
    pub fn write_row(&mut self, text: &[u8]) -> Result<()> {
        self.write(text)?;
        self.write(b"\n")
    }

    #[inline(always)]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() > BLOCK_SIZE {
            return self.write_across_blocks(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// Returns the size of the output.
    pub fn commit(mut self) -> Result<u64> {
        interrupt::token().check()?;
        let name = self.name.clone();
        self.drain().map_err(|cause| failure(&name, cause))?;
        let size = self.compressed_bytes.unwrap_or(self.text_bytes);
        self.publish().map_err(|cause| failure(&name, cause))?;
        Ok(size)
    }

    #[cold]
    fn write_across_blocks(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(fitting) = bytes.split_off(..BLOCK_SIZE - self.buffer.len()) {
            self.buffer.extend_from_slice(fitting);
            self.flush().map_err(|cause| failure(&self.name, cause))?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// Empties the buffer, into the file or to a worker.
    fn flush(&mut self) -> io::Result<()> {
        self.text_bytes += self.buffer.len() as u64;
        self.progress.iter().for_each(|progress| progress.inc(self.buffer.len() as u64));
        let is_full = self.workers.as_ref().is_some_and(OrderedWorkers::is_full);
        let mut block = if is_full { self.write_next_block()? } else { None }.unwrap_or_default();
        match &mut self.workers {
            None => (&*self.file).write_all(&self.buffer)?,
            Some(workers) => {
                std::mem::swap(&mut block.text, &mut self.buffer);
                workers.send(block);
            }
        }
        self.buffer.clear();
        self.buffer.reserve_exact(BLOCK_SIZE);
        Ok(())
    }

    /// Writes what the workers made of the oldest block, and returns it for reuse. `None` if they have none.
    fn write_next_block(&mut self) -> io::Result<Option<Block>> {
        let Some(block) = self.workers.as_mut().map_or(Ok(None), OrderedWorkers::receive)? else {
            return Ok(None);
        };
        (&*self.file).write_all(&block.compressed)?;
        self.compressed_bytes = self.compressed_bytes.map(|bytes| bytes + block.compressed.len() as u64);
        Ok(Some(block))
    }

    fn drain(&mut self) -> io::Result<()> {
        self.flush()?;
        while self.write_next_block()?.is_some() {}
        self.workers.take().into_iter().for_each(OrderedWorkers::join);
        Ok(())
    }

    fn publish(self) -> io::Result<()> {
        let file = Arc::into_inner(self.file).expect("the workers have ended");
        if self.sync && file.metadata()?.is_file() {
            file.sync_all()?;
        }
        // NFS and quotas may report a failed write only now. Dropping the file would ignore that.
        let close = |file: File| nix::unistd::close(file).map_err(io::Error::from);
        let Some((target, temporary)) = self.replaces else { return close(file) };
        let temporary = match temporary {
            Some(named) => named,
            None => {
                interrupt::defer()?;
                let link = |path: &Path| {
                    Ok(linkat(CWD, descriptor_path(&file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
                };
                temporary_names().make_in(parent(&target), link)?.into_temp_path()
            }
        };
        close(file)?;
        temporary.persist(&target)?;
        if self.sync { sync(parent(&target)) } else { Ok(()) }
    }
}

/// Whether `path` is a pipe, a device, or a descriptor that the shell has opened.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Creates a file in the folder of `target`. Where the system allows, it has no name, so even a kill leaves nothing.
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
