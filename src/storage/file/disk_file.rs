//! Positioned reads, writes and copies, which go on after a short one.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::cipher::SpillCipher;
use super::{Disk, Operation, Target};
use crate::error::{Error, Result};

/// The most bytes moved between two looks at the cancel token.
const STEP: usize = 16 << 20;

/// An open file that is read and written by position.
pub(crate) struct DiskFile {
    file: File,
    /// For an unnamed file, its folder.
    path: PathBuf,
    disk: Disk,
    cipher: Option<SpillCipher>,
}

impl DiskFile {
    pub(in crate::storage) fn new(file: File, path: &Path, disk: &Disk) -> Self {
        Self { file, path: path.to_owned(), disk: disk.clone(), cipher: None }
    }

    /// With a cipher, writes are encrypted and reads are decrypted.
    pub(super) fn with_cipher(self, cipher: Option<SpillCipher>) -> Self {
        Self { cipher, ..self }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn len(&self) -> Result<u64> {
        self.disk.perform(Operation::Read, &self.path, || Ok(self.file.metadata()?.len()))
    }

    /// Fills `buffer` from `position`. A file that ends sooner is damaged.
    pub(crate) fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        let wanted = buffer.len() as u64;
        let read = self.transfer(Operation::Read, wanted, |done, len| {
            self.file.read_at(&mut buffer[done as usize..][..len], position + done)
        })?;
        if read < wanted {
            return Err(Error::damaged(
                &self.path,
                format!("it is cut short before byte {}", position + wanted),
            ));
        }
        if let Some(cipher) = &self.cipher {
            cipher.decrypt(buffer, position);
        }
        Ok(())
    }

    fn write_stored(&self, bytes: &[u8], position: u64) -> Result<()> {
        let wanted = bytes.len() as u64;
        let written = self.transfer(Operation::Write, wanted, |done, len| {
            self.file.write_at(&bytes[done as usize..][..len], position + done)
        })?;
        if written < wanted {
            return Err(Operation::Write.failure(&self.path, ErrorKind::WriteZero.into()));
        }
        Ok(())
    }

    /// Gives the space of bytes that will not be read again back to the file system, where it can take it.
    pub(in crate::storage) fn discard(&self, position: u64, len: u64) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let _ =
                fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, position, len);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = (position, len);
    }

    pub(in crate::storage) fn sync(&self) -> Result<()> {
        self.disk.perform(Operation::Sync, &self.path, || self.file.sync_all())
    }

    /// Closes a file that was written. NFS and quotas may report a failed write only here, and dropping
    /// the file would ignore that.
    #[allow(unsafe_code)]
    pub(crate) fn close(self) -> Result<()> {
        self.disk.perform(Operation::Close, &self.path, || {
            // SAFETY: `into_raw_fd` gives up the descriptor, so it is open and nothing else closes it.
            let failed = unsafe { libc::close(self.file.into_raw_fd()) } != 0;
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        })
    }

    /// Waits for the file's advisory lock, and holds it until the file is closed.
    pub(in crate::storage) fn lock(&self) -> Result<()> {
        self.file.lock().map_err(|cause| Error::io("lock", &self.path, cause))
    }

    /// Repeats `call(bytes done, bytes to try)` until `len` bytes have moved or it moves none.
    fn transfer(
        &self,
        operation: Operation,
        len: u64,
        mut call: impl FnMut(u64, usize) -> io::Result<usize>,
    ) -> Result<u64> {
        let mut done = 0;
        while done < len {
            self.disk.cancel.check()?;
            let step = (len - done).min(STEP as u64) as usize;
            match self.disk.allowance(operation, Some(&self.file), step).and_then(|step| call(done, step)) {
                Ok(0) => break,
                Ok(moved) => done += moved as u64,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(operation.failure(&self.path, cause)),
            }
        }
        Ok(done)
    }
}

impl Target for DiskFile {
    fn write_at(&self, bytes: &[u8], position: u64) -> Result<()> {
        match &self.cipher {
            Some(cipher) => cipher.encrypt(bytes, position, |hidden, at| self.write_stored(hidden, at)),
            None => self.write_stored(bytes, position),
        }
    }

    /// An error only ends the copy early. The caller goes on with reads and writes, which report the true
    /// cause.
    fn copy_from(&self, source: &Self, from: u64, len: u64, position: u64) -> Result<u64> {
        // Encrypted bytes mean nothing in another file, or at another position.
        if self.cipher.is_some() || source.cipher.is_some() {
            return Ok(0);
        }
        let mut copied = 0;
        let outcome = self.transfer(Operation::Copy, len, |done, len| {
            let step = copy_range(&source.file, from + done, &self.file, position + done, len)?;
            copied = done + step as u64;
            Ok(step)
        });
        match outcome {
            Err(Error::Cancelled) => outcome,
            _ => Ok(copied),
        }
    }
}

#[cfg(target_os = "linux")]
fn copy_range(source: &File, mut from: u64, target: &File, mut to: u64, len: usize) -> io::Result<usize> {
    Ok(rustix::fs::copy_file_range(source, Some(&mut from), target, Some(&mut to), len)?)
}

#[cfg(not(target_os = "linux"))]
fn copy_range(_: &File, _: u64, _: &File, _: u64, _: usize) -> io::Result<usize> {
    Err(ErrorKind::Unsupported.into())
}
