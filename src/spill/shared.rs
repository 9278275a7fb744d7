//! A driver's state behind a lock, so that any thread of the task can spill it.
//!
//! The budget may call back to ask for a spill, so nothing calls the budget under this lock. Dropping
//! memory calls it too, so a step returns what it frees, and that is dropped once the lock is released.

use std::sync::atomic::Ordering;

use super::buffer::Buffer;
use super::latch::FailureLatch;
use super::state::State;
use crate::error::{Error, Result};
use crate::memory::Consumer;
use crate::sync::{AtomicUsize, Mutex, lock};

pub(super) struct Shared<B: Buffer> {
    /// The state is absent after a failure, and while its owner has taken it out.
    slot: Mutex<(Option<Box<State<B>>>, FailureLatch)>,
    /// A copy of `State::spillable`, which can be read without waiting for a spill in progress.
    spillable: AtomicUsize,
}

impl<B: Buffer> Shared<B> {
    pub(super) fn new(state: State<B>) -> Self {
        Self {
            slot: Mutex::new((Some(Box::new(state)), FailureLatch::default())),
            spillable: AtomicUsize::new(0),
        }
    }

    /// Runs `step` on the slot, under the lock. If it fails or panics, the state is dropped after the lock.
    fn locked<T>(&self, step: impl FnOnce(&mut Option<Box<State<B>>>) -> Result<T>) -> Result<T> {
        // `state` is declared before the guard so that it is dropped after the lock is released.
        let mut state;
        let (slot, latch) = &mut *lock(&self.slot);
        state = slot.take();
        let outcome = latch.run(|| step(&mut state));
        if outcome.is_ok() {
            *slot = state.take();
        }
        self.spillable.store(slot.as_ref().map_or(0, |state| state.spillable()), Ordering::Relaxed);
        outcome
    }

    /// Runs `step` under the lock, for the state's owner.
    pub(super) fn with<T>(&self, step: impl FnOnce(&mut State<B>) -> Result<T>) -> Result<T> {
        self.locked(|state| step(state.as_mut().ok_or_else(lost)?))
    }

    /// Takes the state out of other consumers' reach.
    pub(super) fn take(&self) -> Result<Box<State<B>>> {
        self.locked(|state| state.take().ok_or_else(lost))
    }

    /// Runs `step`, which may call the budget, with the state taken out meanwhile.
    pub(super) fn unlocked(&self, step: impl FnOnce(&mut State<B>) -> Result<()>) -> Result<()> {
        let mut state = self.take()?;
        step(&mut state)?;
        self.locked(|slot| Ok(slot.replace(state))).map(drop)
    }

    /// Drops the state and makes every later call fail. Returns `error`, even if a failure was already
    /// recorded.
    pub(super) fn fail<T>(&self, error: Error) -> Result<T> {
        let mut error = Some(error);
        let outcome = self.locked(|_| Err(error.take().expect("the step runs once")));
        error.map_or(outcome, Err)
    }
}

/// An owner finds the slot empty, with no failure noted, only if it panicked while the state was out.
fn lost() -> Error {
    Error::AlreadyFailed { cause: "a panic".into() }
}

impl<B: Buffer> Consumer for Shared<B> {
    fn spillable(&self) -> usize {
        self.spillable.load(Ordering::Relaxed)
    }

    fn spill(&self) -> Result<usize> {
        match self
            .locked(|state| state.as_mut().filter(|it| it.spillable() > 0).map(|it| it.spill()).transpose())
        {
            Ok(freed) => Ok(freed.map_or(0, |freed| freed.bytes())),
            // The failure is reported to the state's owner. Another consumer that asks for a spill just gets no memory.
            Err(Error::AlreadyFailed { .. }) => Ok(0),
            Err(error) => Err(error),
        }
    }
}
