//! The root of all memory: a pool, an allocator and the sizes to use.

use std::fmt;
use std::sync::Arc;

use super::allocation::{Allocation, Allocator};
use super::pool::Pool;
use super::{TaskBuilder, TaskMemory};
use crate::error::{Error, Result};
use crate::hardware::{Hardware, Tuning};

/// A pool of memory that tasks share fairly. Clones share the pool.
///
/// Freed blocks are kept for reuse, inside the same budget: [`used`](Self::used) and
/// [`idle`](Self::idle) bytes together never occupy more than the [`budget`](Self::budget).
///
/// ```
/// let memory = tungsten::MemoryManager::new(1 << 20);
/// let block = memory.task().allocate(4096, "an example")?;
/// assert_eq!(memory.used(), 4096);
/// drop(block);
/// assert_eq!((memory.used(), memory.idle()), (0, 4096));
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone)]
pub struct MemoryManager {
    pub(super) pool: Arc<Pool>,
    pub(super) expected_share: usize,
    budget: usize,
    allocator: Allocator,
    tuning: Tuning,
}

impl MemoryManager {
    /// A pool of `budget` bytes, with every other setting at its default.
    pub fn new(budget: usize) -> Self {
        Self::builder().budget(budget).build()
    }

    /// A builder for a manager with other settings.
    pub fn builder() -> MemoryManagerBuilder {
        MemoryManagerBuilder { budget: None, tasks: None, allocator: Allocator::default(), tuning: None }
    }

    /// The memory of a new task, drawn from this pool.
    ///
    /// Use one task per thread. Tasks wait for each other's memory, so a thread with two can wait for itself.
    pub fn task(&self) -> TaskMemory {
        self.task_builder().build()
    }

    /// A builder for a task that can be cancelled, or that has a budget of the caller's.
    pub fn task_builder(&self) -> TaskBuilder {
        TaskBuilder::new(self.clone())
    }

    /// The pool's size in bytes.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The bytes that tasks hold from this pool now.
    pub fn used(&self) -> usize {
        self.pool.used()
    }

    /// The most bytes that tasks have held from this pool at once.
    pub fn peak(&self) -> usize {
        self.pool.peak()
    }

    /// The bytes of freed blocks that are kept for reuse.
    pub fn idle(&self) -> usize {
        self.pool.idle()
    }

    /// The sizes that this manager's tasks work with.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// `len` bytes that a task has been granted: recycled if possible, else new.
    pub(super) fn allocation(&self, len: usize) -> Result<Allocation> {
        self.pool
            .reuse(len)
            .or_else(|| Allocation::new(self.allocator, len, self.tuning.huge_pages()))
            .ok_or(Error::AllocationFailed { bytes: len })
    }
}

impl fmt::Debug for MemoryManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("MemoryManager");
        fields.field("budget", &self.budget).field("used", &self.used()).finish_non_exhaustive()
    }
}

/// The settings of a [`MemoryManager`].
#[derive(Clone, Debug)]
#[must_use]
pub struct MemoryManagerBuilder {
    budget: Option<usize>,
    tasks: Option<usize>,
    allocator: Allocator,
    tuning: Option<Tuning>,
}

impl MemoryManagerBuilder {
    /// The pool's size in bytes. Default: [`Tuning::default_budget`].
    pub fn budget(mut self, bytes: usize) -> Self {
        self.budget = Some(bytes);
        self
    }

    /// How many tasks usually run at once. It sizes their pages and limits nothing. Default: one per CPU.
    pub fn expected_tasks(mut self, tasks: usize) -> Self {
        self.tasks = Some(tasks);
        self
    }

    /// Where blocks come from. Default: [`Allocator::OffHeap`].
    pub fn allocator(mut self, allocator: Allocator) -> Self {
        self.allocator = allocator;
        self
    }

    /// Page, digit and block sizes. Default: [`Tuning::detect`].
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.tuning = Some(tuning);
        self
    }

    /// Creates the pool. Nothing is allocated until a task asks.
    pub fn build(self) -> MemoryManager {
        let tuning = self.tuning.unwrap_or_else(Tuning::detect);
        let budget = self.budget.unwrap_or(tuning.default_budget());
        let expected_share = budget / self.tasks.unwrap_or(Hardware::detect().cpus).max(1);
        MemoryManager {
            pool: Arc::new(Pool::new(budget)),
            expected_share,
            budget,
            allocator: self.allocator,
            tuning,
        }
    }
}
