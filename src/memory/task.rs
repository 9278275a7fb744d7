//! One task's memory: its budget, its lender, and what it hands out.

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::allocation::Allocation;
use super::lender::Loans;
use super::page::PageNumbers;
use super::{Budget, Consumer, Lender, MemoryBlock, MemoryManager, Page, Reservation, overdraft};
use crate::cancel::CancelToken;
use crate::error::{Error, Result};
use crate::hardware::Tuning;
use crate::sync::{Mutex, lock};

/// What all handles to a task share.
pub(super) struct Task {
    pub(super) manager: MemoryManager,
    pub(super) page_numbers: PageNumbers,
    pub(super) budget: Arc<dyn Budget>,
    /// Whether `budget` is the manager's own pool.
    pooled: bool,
    cancel: CancelToken,
    encrypts_spills: bool,
    /// `None` unless the task compresses its spills. The codec's type is of a higher layer.
    spill_codec: Option<Mutex<Weak<dyn Any + Send + Sync>>>,
    pub(super) consumers: Mutex<Vec<Weak<dyn Consumer>>>,
    pub(super) used: AtomicUsize,
    /// The part of `used` that the budget did not grant.
    overdrawn: AtomicUsize,
    pub(super) loans: Option<Loans>,
    spilled_bytes: AtomicU64,
}

impl Task {
    pub(super) fn release(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
        let repay = |overdrawn: usize| (overdrawn > 0).then(|| overdrawn.saturating_sub(bytes));
        let overdrawn = self.overdrawn.fetch_update(Ordering::Relaxed, Ordering::Relaxed, repay).unwrap_or(0);
        if bytes > overdrawn {
            self.budget.release(bytes - overdrawn);
        }
    }

    /// Offers an allocation to the pool for reuse. The task is about to release `covered` bytes, so the pool
    /// may count those as free.
    pub(super) fn recycle(&self, mut allocation: Allocation, covered: usize) {
        if cfg!(debug_assertions) {
            // Poison, so that a test notices bytes that are read but were never written.
            allocation.bytes_mut().fill(0xDD);
        }
        self.manager.pool.recycle(allocation, if self.pooled { covered } else { 0 });
    }
}

/// The memory of one task. Clones are handles to the same task.
///
/// `reserve` and `allocate` are for memory that the work cannot do without: they wait their turn in
/// the pool, so one thread must not wait in one task for memory that it holds in another. The `try_`
/// methods are for growth: `None` tells the caller to spill.
#[derive(Clone)]
pub struct TaskMemory {
    pub(super) task: Arc<Task>,
    /// The address of the consumer that asks through this handle, or 0. Its own requests never spill it,
    /// since it may hold its lock while it asks.
    pub(super) owner: usize,
}

impl TaskMemory {
    /// Reserves bytes that the work cannot do without. A refusal names their `purpose`.
    pub fn reserve(&self, bytes: usize, purpose: &'static str) -> Result<Reservation> {
        match self.wait_for(bytes)? {
            Some(reservation) => Ok(reservation),
            None if overdraft::is_allowed() => Ok(self.overdraw(bytes)),
            None => Err(Error::BudgetTooSmall { purpose, minimum: bytes }),
        }
    }

    /// Like [`reserve`](Self::reserve), for a caller that can do with less if it is refused.
    pub(crate) fn wait_for(&self, bytes: usize) -> Result<Option<Reservation>> {
        // Waiting in the pool comes last: this task's own consumers cannot spill while it waits.
        if !self.spillable_consumers().is_empty()
            && let Some(reservation) = self.try_reserve(bytes)?
        {
            return Ok(Some(reservation));
        }
        Ok(self.obtain(bytes, true)?.inspect(|_| self.task.manager.pool.make_room()))
    }

    /// Reserves bytes if the budget has them.
    pub fn try_reserve(&self, bytes: usize) -> Result<Option<Reservation>> {
        let reservation = self.try_acquire(bytes)?;
        self.task.manager.pool.make_room();
        Ok(reservation)
    }

    /// Allocates a block that the work cannot do without. A refusal names its `purpose`.
    pub fn allocate(&self, bytes: usize, purpose: &'static str) -> Result<MemoryBlock> {
        MemoryBlock::new(bytes, &mut self.reserve(MemoryBlock::cost(bytes), purpose)?)
    }

    /// Allocates a block if the budget has room.
    pub fn try_allocate(&self, bytes: usize) -> Result<Option<MemoryBlock>> {
        self.try_acquire(MemoryBlock::cost(bytes))?
            .map(|mut reserved| MemoryBlock::new(bytes, &mut reserved))
            .transpose()
    }

    /// Allocates a page if the budget and the task's page table have room.
    pub fn try_allocate_page(&self, bytes: usize) -> Result<Option<Page>> {
        self.try_acquire(Page::cost(bytes))?.map_or(Ok(None), |mut reserved| Page::new(bytes, &mut reserved))
    }

    /// All bytes of runs that the task has written to disk, by work that failed too, and by merges of runs.
    pub fn spilled_bytes(&self) -> u64 {
        self.task.spilled_bytes.load(Ordering::Relaxed)
    }

    /// The bytes that the task holds now.
    pub fn used(&self) -> usize {
        self.task.used.load(Ordering::Relaxed)
    }

    /// Roughly how many bytes the task can expect to hold.
    pub fn expected_share(&self) -> usize {
        self.task.budget.expected_share()
    }

    /// Whether other tasks need memory that this one holds. A consumer should then spill.
    pub fn is_over_share(&self) -> bool {
        self.task.budget.is_over_share()
    }

    /// The token that stops this task.
    pub fn cancel_token(&self) -> &CancelToken {
        &self.task.cancel
    }

    pub(crate) fn encrypts_spills(&self) -> bool {
        self.task.encrypts_spills
    }

    /// The codec that the task's holders of runs share, which `make` makes if none of them has one now.
    pub(crate) fn spill_codec<T: Any + Send + Sync>(
        &self,
        make: impl FnOnce() -> Result<Option<T>>,
    ) -> Result<Option<Arc<T>>> {
        let Some(slot) = &self.task.spill_codec else { return Ok(None) };
        let shared = lock(slot).upgrade();
        if let Some(shared) = shared {
            return Ok(shared.downcast().ok());
        }
        Ok(make()?.map(Arc::new).inspect(|made| *lock(slot) = Arc::<T>::downgrade(made)))
    }

    /// Bytes beyond the budget, for work that has no other way to run. They are the first that are repaid.
    fn overdraw(&self, bytes: usize) -> Reservation {
        self.task.used.fetch_add(bytes, Ordering::Relaxed);
        self.task.overdrawn.fetch_add(bytes, Ordering::Relaxed);
        Reservation { memory: self.clone(), bytes }
    }

    pub(crate) fn count_spilled(&self, bytes: u64) {
        self.task.spilled_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn tuning(&self) -> &Tuning {
        self.task.manager.tuning()
    }

    /// Like `try_reserve`, but leaves idle blocks alone: the caller is about to reuse one.
    pub(crate) fn try_acquire(&self, bytes: usize) -> Result<Option<Reservation>> {
        self.obtain(bytes, false)
    }
}

impl fmt::Debug for TaskMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskMemory").field("used", &self.used()).finish_non_exhaustive()
    }
}

/// The settings of a [`TaskMemory`].
#[must_use]
pub struct TaskBuilder {
    manager: MemoryManager,
    budget: Option<Arc<dyn Budget>>,
    lender: Option<Arc<dyn Lender>>,
    expected_share: usize,
    wait_limit: Duration,
    cancel: CancelToken,
    encrypts_spills: bool,
    compresses_spills: bool,
}

impl TaskBuilder {
    pub(super) fn new(manager: MemoryManager) -> Self {
        let expected_share = manager.expected_share;
        Self {
            manager,
            expected_share,
            budget: None,
            lender: None,
            wait_limit: Duration::MAX,
            cancel: CancelToken::new(),
            encrypts_spills: false,
            compresses_spills: false,
        }
    }

    /// Charges the task to `budget`. The manager's pool then pays only for the blocks it keeps idle.
    pub fn charge_to(mut self, budget: Arc<dyn Budget>) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Has runs that leave the task's memory go to pages of `lender`, and to disk only when it has none.
    pub fn borrow_from(mut self, lender: Arc<dyn Lender>) -> Self {
        self.lender = Some(lender);
        self
    }

    /// How many tasks share the pool now, this one included. It sizes this task's pages in place of the manager's
    /// [`expected_tasks`](super::MemoryManagerBuilder::expected_tasks), and limits nothing.
    pub fn expected_tasks(mut self, tasks: usize) -> Self {
        self.expected_share = self.manager.budget() / tasks.max(1);
        self
    }

    /// Limits the total time that the task waits for the pool and is then refused. After that, it is refused at once
    /// whenever the pool is full. Set it if the tasks that hold the pool may be waiting for this one. Default: no limit.
    pub fn wait_limit(mut self, limit: Duration) -> Self {
        self.wait_limit = limit;
        self
    }

    /// Stops the task when `token` is cancelled.
    pub fn cancel_token(mut self, token: CancelToken) -> Self {
        self.cancel = token;
        self
    }

    /// Encrypts the spills of the task's writers, sorters and aggregators with AES-256. Each file has a random
    /// key that never leaves memory. Map outputs are not spills. Default: off.
    pub fn encrypt_spills(mut self, encrypt: bool) -> Self {
        self.encrypts_spills = encrypt;
        self
    }

    /// Compresses the runs of the task's sorters and aggregators where that saves an eighth, and rows by column. They
    /// share a codec of up to 0.8 MiB, and go without it if the budget refuses that. Default: off.
    pub fn compress_spills(mut self, compress: bool) -> Self {
        self.compresses_spills = compress;
        self
    }

    /// Creates the task. It has no part in the pool's fair shares until it asks for memory.
    pub fn build(self) -> TaskMemory {
        let Self {
            manager,
            budget,
            lender,
            expected_share,
            wait_limit,
            cancel,
            encrypts_spills,
            compresses_spills,
        } = self;
        let task = Task {
            pooled: budget.is_none(),
            budget: budget
                .unwrap_or_else(|| Arc::new(manager.pool.join(expected_share, wait_limit, cancel.clone()))),
            manager,
            cancel,
            encrypts_spills,
            spill_codec: compresses_spills.then(|| Mutex::new(Weak::<()>::new() as _)),
            page_numbers: PageNumbers::new(),
            consumers: Mutex::default(),
            used: AtomicUsize::new(0),
            overdrawn: AtomicUsize::new(0),
            loans: lender.map(Loans::new),
            spilled_bytes: AtomicU64::new(0),
        };
        TaskMemory { task: Arc::new(task), owner: 0 }
    }
}
