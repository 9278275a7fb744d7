//! Locks that ignore poison: releases run in destructors, and must go on working while a panic unwinds.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use crate::sync::{Condvar, Mutex, MutexGuard};

#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    signal.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Also returns how long the wait took. Under loom no time passes, since a model must run the same way each time.
pub(crate) fn wait_timeout<'a, T>(
    signal: &Condvar,
    guard: MutexGuard<'a, T>,
    time: Duration,
) -> (MutexGuard<'a, T>, Duration) {
    let start = Instant::now();
    let (guard, _) = signal.wait_timeout(guard, time).unwrap_or_else(PoisonError::into_inner);
    (guard, if cfg!(feature = "unstable-loom") { Duration::ZERO } else { start.elapsed() })
}
