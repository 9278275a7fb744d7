//! The locks and hand-overs that ship, compiled over loom's primitives and run in every interleaving.

mod chunks;
mod crew;
mod hand_over;
#[path = "../../src/sync/locks.rs"]
mod locks;
mod pool;

use tungsten::CancelToken;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicUsize};
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
    pub use loom::thread;

    pub(crate) use crate::locks::{lock, wait, wait_timeout};
}

mod cancel {
    /// Loom's waits never time out, so a lost wake-up is a deadlock here.
    pub const TICK: std::time::Duration = std::time::Duration::MAX;
}

use chunks::{memory, storage};

type Result<T> = tungsten::Result<T, Error>;

/// What the code under test needs of the crate's error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Error(String);

impl Error {
    fn already_failed(cause: &str) -> Self {
        Self(format!("already: {cause}"))
    }

    fn no_thread(cause: std::io::Error) -> Self {
        Self(cause.to_string())
    }
}

impl From<tungsten::Error> for Error {
    fn from(cause: tungsten::Error) -> Self {
        Self(cause.to_string())
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}
