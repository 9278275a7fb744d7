//! Tables of the native objects that Java uses. Java holds their numbers and not pointers, so that using one after
//! it is closed is an exception and not a crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::exception::{Failure, Result};
use crate::lock::lock;

pub(crate) struct Handles<T>(Mutex<BTreeMap<i64, Arc<T>>>);

impl<T> Handles<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(crate) fn insert(&self, value: T) -> i64 {
        static NEXT: AtomicI64 = AtomicI64::new(1);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.lock().insert(handle, Arc::new(value));
        handle
    }

    pub(crate) fn get(&self, handle: i64) -> Result<Arc<T>> {
        self.lock().get(&handle).cloned().ok_or(Failure::NotOpen)
    }

    /// The value is dropped by the caller, outside the lock: dropping it may call the JVM.
    pub(crate) fn remove(&self, handle: i64) -> Option<Arc<T>> {
        self.lock().remove(&handle)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<i64, Arc<T>>> {
        lock(&self.0)
    }
}
