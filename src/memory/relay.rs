//! Handing a spill to a background thread, and taking it back.

use std::sync::Arc;

use crate::sync::{Mutex, MutexGuard, lock, thread};
use crate::{Error, Result};

/// A value that is either at hand, or away with a thread that works on it.
///
/// The thread never drops the value, so it never calls the budget, even if it fails or panics.
pub(crate) struct Relay<T> {
    cargo: Arc<Mutex<T>>,
    thread: Option<thread::JoinHandle<Result<()>>>,
}

impl<T: Send + 'static> Relay<T> {
    pub(crate) fn new(cargo: T) -> Self {
        Self { cargo: Arc::new(Mutex::new(cargo)), thread: None }
    }

    pub(crate) fn is_away(&self) -> bool {
        self.thread.is_some()
    }

    /// Sends the value, which is at hand, away with `work`.
    pub(crate) fn start(&mut self, work: impl FnOnce(&mut T) -> Result<()> + Send + 'static) -> Result<()> {
        assert!(!self.is_away());
        let cargo = self.cargo.clone();
        let spawned =
            thread::Builder::new().name("tungsten-spill".into()).spawn(move || work(&mut lock(&cargo)));
        self.thread = Some(spawned.map_err(Error::no_thread)?);
        Ok(())
    }

    /// Waits until the value is at hand. The work's error or panic becomes the caller's.
    pub(crate) fn wait(&mut self) -> Result<MutexGuard<'_, T>> {
        if let Some(thread) = self.thread.take() {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(lock(&self.cargo))
    }
}

impl<T> Drop for Relay<T> {
    fn drop(&mut self) {
        // Nobody is left to hear how the work ended.
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}
