//! Locking that outlasts a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning. After a panic the task has failed, and only closes what it had open, which must still work.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
