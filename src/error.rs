//! Everything that can go wrong, each with its cause and its remedy.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a fallible call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the caller's input, the budget or the disk. Our own bugs panic instead.
///
/// Paths are printed quoted and escaped, so a message is safe to send to a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The budget would not grant memory that the work cannot do without.
    #[error("the memory budget cannot grant the minimum of {minimum} bytes for {purpose}; raise the budget")]
    #[non_exhaustive]
    BudgetTooSmall {
        /// What the memory was for.
        purpose: &'static str,
        /// The bytes that were needed.
        minimum: usize,
    },

    /// The budget granted memory that the system then refused.
    #[error(
        "the system refused to allocate {bytes} bytes; lower the memory budget to what the process may use"
    )]
    #[non_exhaustive]
    AllocationFailed {
        /// The size of the allocation.
        bytes: usize,
    },

    /// All 8,192 page numbers of a task are in use.
    #[error("the task's page table is full; close one of its consumers or use larger pages")]
    PageTableFull,

    /// A file system is out of space or quota.
    #[error("no space left for {path:?}; free some, or choose a folder on another disk")]
    #[non_exhaustive]
    DiskFull {
        /// The file, or the folder of an unnamed file.
        path: PathBuf,
    },

    /// Any other failure of a file operation.
    #[error("cannot {action} {path:?}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was being done.
        action: &'static str,
        /// The file, or the folder of an unnamed file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },

    /// A stored file is missing, cut or altered.
    #[error("{path:?} is damaged: {problem}; write this map output again")]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },

    /// A spill no longer holds what was written to it.
    #[error("spilled run {run} in {folder:?} is damaged: {problem}; check that disk and run the task again")]
    #[non_exhaustive]
    SpillDamaged {
        /// The folder of the unnamed spill file.
        folder: PathBuf,
        /// The run's number, counted from 0 in the order written.
        run: u64,
        /// What is wrong with it.
        problem: String,
    },

    /// A block from a caller's [`BlockSource`](crate::transport::BlockSource) is not what was stored.
    #[error("partition {partition} of map {map} is damaged: {problem}; write this map output again")]
    #[non_exhaustive]
    BlockDamaged {
        /// The map's number in its source.
        map: usize,
        /// The partition.
        partition: u32,
        /// What is wrong with it.
        problem: String,
    },

    /// A shuffle was read before all of its maps had committed.
    #[error("map {map} has no output; commit it before reading")]
    #[non_exhaustive]
    MapMissing {
        /// The first such map.
        map: usize,
    },

    /// The system would not start a thread.
    #[error("cannot start a thread: {cause}; raise the process's limits, or use fewer threads")]
    #[non_exhaustive]
    NoThread {
        /// What the system said.
        cause: io::Error,
    },

    /// A combiner, a sink or a block source failed. See [`Error::caller`].
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),

    /// An integer total left its range, in a function that was told to [fail](crate::sql::Overflow::Fail).
    #[error(
        "the total of aggregate function {function} overflows at {total} + {addend}; sum in a wider type"
    )]
    #[non_exhaustive]
    Overflow {
        /// The function's number in its aggregation, counted from 0.
        function: usize,
        /// The total so far.
        total: i64,
        /// What was to be added.
        addend: i64,
    },

    /// An argument is outside its documented range.
    #[error("{0}")]
    InvalidArgument(String),

    /// The task's [`CancelToken`](crate::CancelToken) was set.
    #[error("cancelled")]
    Cancelled,

    /// The writer or reader failed before. It goes no further, so that no row is silently missing.
    #[error("stopped by an earlier failure: {cause}")]
    #[non_exhaustive]
    AlreadyFailed {
        /// The earlier failure's message.
        cause: String,
    },
}

impl Error {
    /// Wraps a failure in code that the engine calls back, such as a [`Combiner`](crate::Combiner).
    pub fn caller(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Caller(cause.into())
    }

    pub(crate) fn no_thread(cause: io::Error) -> Self {
        Self::NoThread { cause }
    }

    pub(crate) fn io(action: &'static str, path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull { path },
            _ => Self::Io { action, path, cause },
        }
    }

    pub(crate) fn damaged(path: &Path, problem: impl Into<String>) -> Self {
        Self::Damaged { path: path.to_owned(), problem: problem.into() }
    }
}

/// Refuses a setting outside `range`, by name.
pub(crate) fn check_range<T>(name: &str, value: T, range: std::ops::RangeInclusive<T>) -> Result<T>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::InvalidArgument(format!(
        "{name} must be from {} to {}, not {value}",
        range.start(),
        range.end()
    )))
}
