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
