//! A consumer's state behind a lock, so that any thread of the task can spill it.
//!
//! The budget may call back, so it is never called under that lock: the state says what it needs, its
//! owner asks for that, and memory that a spill frees is dropped once the lock is released.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Consumer, TaskMemory};
use crate::sync::{AtomicUsize, Mutex, MutexGuard, lock};
use crate::{Error, Result};

/// Records in memory that can move to disk without asking for any.
pub(crate) trait Spill: Send + 'static {
    /// What a spill gives up.
    type Freed;

    /// The bytes that a spill would free.
    fn spillable(&self) -> usize;

    fn spill(&mut self) -> Result<Self::Freed>;
}

pub(crate) struct Shared<S> {
    phase: Mutex<Phase<S>>,
    /// A copy of the state's figure, to be read without waiting for a spill in progress.
    spillable: AtomicUsize,
}

enum Phase<S> {
    Open(Box<S>),
    /// A step or the owner has the state. If one finds this, that one has panicked.
    Withdrawn,
    Failed(String),
}

impl<S: Spill> Shared<S> {
    /// Enters `state` among the task's consumers. Returns it, and the handle for its own requests.
    pub(crate) fn register(state: S, task: &TaskMemory) -> (Arc<Self>, TaskMemory) {
        let phase = Mutex::new(Phase::Open(Box::new(state)));
        let shared = Arc::new(Self { phase, spillable: AtomicUsize::new(0) });
        let task = task.register(Arc::<Self>::downgrade(&shared));
        (shared, task)
    }

    /// Runs `step` under the lock. It must neither ask for memory nor drop any: it returns what it frees.
    pub(crate) fn with<T>(&self, step: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
        self.if_open(step)?.ok_or_else(|| self.refusal())
    }

    /// Runs `step`, which may call the budget, with the state out of other consumers' reach.
    pub(crate) fn apart<T>(&self, step: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
        let mut state = self.close()?;
        let outcome = step(&mut state);
        self.put_back(self.lock(), state, outcome)
    }

    /// Takes the state for good.
    pub(crate) fn close(&self) -> Result<Box<S>> {
        let state = self.withdraw(&mut self.lock(), Phase::Withdrawn);
        state.ok_or_else(|| self.refusal())
    }

    /// Gives up the memory and the files. The first failure is the one remembered.
    pub(crate) fn fail(&self, error: &Error) {
        let state = self.withdraw(&mut self.lock(), Phase::Failed(error.to_string()));
        drop(state);
    }

    fn if_open<T>(&self, step: impl FnOnce(&mut S) -> Result<T>) -> Result<Option<T>> {
        // Declared first, so that a panic in a caller's comparator frees it after the lock.
        let mut state;
        let mut phase = self.lock();
        state = match mem::replace(&mut *phase, Phase::Withdrawn) {
            Phase::Open(state) => state,
            other => {
                *phase = other;
                return Ok(None);
            }
        };
        let outcome = step(&mut state);
        self.put_back(phase, state, outcome).map(Some)
    }

    /// A state that failed half way is never seen again, and is dropped unlocked.
    fn put_back<T>(
        &self,
        mut phase: MutexGuard<'_, Phase<S>>,
        state: Box<S>,
        outcome: Result<T>,
    ) -> Result<T> {
        self.spillable.store(if outcome.is_ok() { state.spillable() } else { 0 }, Ordering::Relaxed);
        match &outcome {
            Ok(_) => *phase = Phase::Open(state),
            Err(error) => *phase = Phase::Failed(error.to_string()),
        }
        drop(phase);
        outcome
    }

    fn withdraw(&self, phase: &mut Phase<S>, next: Phase<S>) -> Option<Box<S>> {
        self.spillable.store(0, Ordering::Relaxed);
        match mem::replace(phase, next) {
            Phase::Open(state) => Some(state),
            earlier => {
                *phase = earlier;
                None
            }
        }
    }

    fn refusal(&self) -> Error {
        Error::already_failed(match &*self.lock() {
            Phase::Failed(cause) => cause,
            Phase::Open(_) | Phase::Withdrawn => "",
        })
    }

    fn lock(&self) -> MutexGuard<'_, Phase<S>> {
        lock(&self.phase)
    }
}

impl<S: Spill> Consumer for Shared<S> {
    fn spillable(&self) -> usize {
        self.spillable.load(Ordering::Relaxed)
    }

    fn spill(&self) -> Result<usize> {
        let spilled = self.if_open(|state| {
            let before = state.spillable();
            let freed = (before > 0).then(|| state.spill()).transpose()?;
            Ok((before - state.spillable(), freed))
        })?;
        Ok(spilled.map_or(0, |(bytes, _)| bytes))
    }
}
