//! The loop that fills a buffer with records, asks the task's memory budget for more room, and has the buffer
//! written out as a run when the budget refuses.
//!
//! The budget may call back to ask for a spill, so every request is made outside the lock on the state.

use std::sync::Arc;

use super::buffer::Buffer;
use super::shared::Shared;
use super::state::{Progress, State};
use crate::error::Result;
use crate::memory::{Consumer, TaskMemory};

/// A buffer that is registered with its task, so that the task's other consumers can have it spilled.
///
/// After any error it has given up its memory and files, and every later call fails.
pub(crate) struct Driver<B: Buffer> {
    shared: Arc<Shared<B>>,
    /// The handle for this driver's requests. When memory is short, the task spills its largest consumer. If
    /// that is this driver, the request is refused instead, and the driver spills by itself.
    task: TaskMemory,
}

impl<B: Buffer> Driver<B> {
    pub(crate) fn new(state: State<B>, task: &TaskMemory) -> Self {
        let shared = Arc::new(Shared::new(state));
        Self { task: task.register(Arc::<Shared<B>>::downgrade(&shared)), shared }
    }

    /// Takes all of `records`. Returns how much they added to the buffer's [size](Buffer::size).
    pub(crate) fn write(&self, records: &[B::Record<'_>]) -> Result<u64> {
        self.fill(records).or_else(|error| self.shared.fail(error))
    }

    fn fill(&self, mut records: &[B::Record<'_>]) -> Result<u64> {
        self.yield_to_other_tasks()?;
        let (mut granted, mut added) = (None, 0);
        loop {
            match self.with(|state| state.insert(&mut records, &mut granted, &mut added))? {
                Progress::Done => return Ok(added),
                Progress::Freed(memory) => drop(memory),
                Progress::TooManyRuns => self.shared.unlocked(State::merge_runs)?,
                Progress::NeedsCompaction => self.shared.unlocked(State::compact)?,
                Progress::Needs(bytes) => {
                    granted = self.task.try_acquire(bytes)?;
                    if granted.is_none() && self.with(|state| state.handle_refusal(&mut records))?.is_none() {
                        // Nothing is left to spill and the record must be buffered, so this request may wait.
                        granted = Some(self.task.reserve(bytes, "a large record")?);
                    }
                }
            }
        }
    }

    /// Fails if the task is cancelled, and spills if it holds more than its share of the pool.
    pub(crate) fn yield_to_other_tasks(&self) -> Result<()> {
        self.task.cancel_token().check()?;
        if self.task.is_over_share() { self.shared.spill().map(drop) } else { Ok(()) }
    }

    /// Runs `step` under the lock. It must not call the budget, so it returns any memory that it frees.
    pub(crate) fn with<T>(&self, step: impl FnOnce(&mut State<B>) -> Result<T>) -> Result<T> {
        self.shared.with(step)
    }

    /// Ends the filling. From here on no other consumer can have the state spilled.
    pub(crate) fn into_state(self) -> Result<Box<State<B>>> {
        self.shared.take()
    }
}
