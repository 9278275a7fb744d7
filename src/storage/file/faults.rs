//! The kinds of file operation, and the seam at which a test fails them.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::error::Error;

/// A kind of call to the file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operation {
    Create,
    Open,
    Read,
    Write,
    Copy,
    Rename,
    Remove,
    Sync,
    Close,
}

impl Operation {
    pub(super) fn failure(self, path: &Path, cause: io::Error) -> Error {
        let action = match self {
            Self::Create => "create a file at",
            Self::Open => "open",
            Self::Read => "read",
            Self::Write | Self::Copy | Self::Close => "write",
            Self::Rename => "put in place",
            Self::Remove => "remove",
            Self::Sync => "sync",
        };
        Error::io(action, path, cause)
    }
}

/// A test's stand-in for a misbehaving disk.
pub trait Faults: Send + Sync {
    /// Called before an operation on `len` bytes of `file`. Fails it, or says how many bytes it may move.
    fn before(&self, operation: Operation, file: Option<&File>, len: usize) -> io::Result<usize>;
}
