//! Locks and threads. All concurrent code takes them from here, so that `make test-loom` can check the
//! code that ships, in every interleaving, by putting loom's in their place.

mod locks;
mod workers;

#[cfg(feature = "unstable-loom")]
use loom as primitives;
#[cfg(not(feature = "unstable-loom"))]
use std as primitives;

pub(crate) use locks::{lock, wait, wait_timeout};
pub(crate) use primitives::sync::atomic::{AtomicBool, AtomicUsize};
pub(crate) use primitives::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use primitives::thread;
pub use workers::OrderedWorkers;

/// A builder for a thread that runs the engine's own work.
pub(crate) fn thread_named(name: &str) -> thread::Builder {
    let builder = thread::Builder::new().name(name.into());
    // Loom's default stack does not hold the counters of a radix sort. It counts this size in words.
    if cfg!(feature = "unstable-loom") { builder.stack_size(1 << 16) } else { builder }
}
