//! The primitives of our locks and hand-overs. `tests/loom` compiles the same code over loom's instead.

mod locks;

pub(crate) use std::sync::atomic::{AtomicBool, AtomicUsize};
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use std::thread;

pub(crate) use locks::{lock, wait, wait_timeout};
