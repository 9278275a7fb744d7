//! Handing a spill to a background thread, and waiting for it.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::sync::{Mutex, MutexGuard, lock, thread, thread_named};

/// A value that one background thread at a time may work on.
///
/// The thread never drops the value, so it never calls the budget, even if it fails or panics.
pub(super) struct BackgroundSpill<T> {
    value: Arc<Mutex<T>>,
    thread: Option<thread::JoinHandle<Result<()>>>,
}

impl<T: Send + 'static> BackgroundSpill<T> {
    pub(super) fn new(value: T) -> Self {
        Self { value: Arc::new(Mutex::new(value)), thread: None }
    }

    /// Whether work was started and has not been waited for.
    pub(super) fn is_running(&self) -> bool {
        self.thread.is_some()
    }

    pub(super) fn start(&mut self, work: impl FnOnce(&mut T) -> Result<()> + Send + 'static) -> Result<()> {
        assert!(!self.is_running());
        let value = self.value.clone();
        let spawned = thread_named("tungsten-spill").spawn(move || work(&mut lock(&value)));
        self.thread = Some(spawned.map_err(Error::no_thread)?);
        Ok(())
    }

    /// Waits for any work to end, and lends the value. The work's error or panic becomes the caller's.
    pub(super) fn wait(&mut self) -> Result<MutexGuard<'_, T>> {
        if let Some(thread) = self.thread.take() {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(lock(&self.value))
    }
}

impl<T> Drop for BackgroundSpill<T> {
    fn drop(&mut self) {
        // The run is being abandoned, so the outcome of its spill no longer matters.
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}
