//! One task's memory: asking its budget, and having its consumers spill for each other.

use std::cmp::Reverse;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use super::allocation::Allocation;
use super::page::PageNumbers;
use super::{Budget, MemoryBlock, MemoryManager, Page, Reservation};
use crate::cancel::CancelToken;
use crate::error::{Error, Result};
use crate::hardware::Tuning;
use crate::sync::{Mutex, lock};

/// A holder of a task's memory that can give some back, as a shuffle writer can.
pub trait Consumer: Send + Sync {
    /// The bytes that [`spill`](Self::spill) would free now.
    fn spillable(&self) -> usize;

    /// Frees what it can without asking for memory, and returns how many bytes that was.
    fn spill(&self) -> Result<usize>;
}

/// What all handles to a task share.
pub(super) struct Task {
    pub(super) manager: MemoryManager,
    pub(super) page_numbers: PageNumbers,
    budget: Arc<dyn Budget>,
    /// Whether `budget` is the manager's own pool.
    pooled: bool,
    cancel: CancelToken,
    encrypts_spills: bool,
    consumers: Mutex<Vec<Weak<dyn Consumer>>>,
    used: AtomicUsize,
}

impl Task {
    pub(super) fn release(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
        self.budget.release(bytes);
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

    /// The live consumers that have something to spill, largest first.
    fn spillable_consumers(&self) -> Vec<Arc<dyn Consumer>> {
        let registered = lock(&self.consumers).clone();
        let mut live: Vec<_> =
            registered.iter().filter_map(Weak::upgrade).filter(|c| c.spillable() > 0).collect();
        live.sort_by_cached_key(|consumer| Reverse(consumer.spillable()));
        live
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
    owner: usize,
}

impl TaskMemory {
    /// Enters a consumer in the task, and returns the handle for its own requests.
    ///
    /// When the budget runs short, the task's largest consumer spills. If that is the one asking, its
    /// request is refused instead.
    pub fn register(&self, consumer: Weak<dyn Consumer>) -> Self {
        let mut consumers = lock(&self.task.consumers);
        consumers.retain(|known| known.strong_count() > 0);
        consumers.push(consumer.clone());
        Self { task: self.task.clone(), owner: consumer.as_ptr().addr() }
    }

    /// Reserves bytes that the work cannot do without. A refusal names their `purpose`.
    pub fn reserve(&self, bytes: usize, purpose: &'static str) -> Result<Reservation> {
        // Waiting in the pool comes last: this task's own consumers cannot spill while it waits.
        if !self.task.spillable_consumers().is_empty()
            && let Some(reservation) = self.try_reserve(bytes)?
        {
            return Ok(reservation);
        }
        let reservation = self.obtain(bytes, true)?;
        let reservation = reservation.ok_or(Error::BudgetTooSmall { purpose, minimum: bytes })?;
        self.task.manager.pool.make_room();
        Ok(reservation)
    }

    /// Reserves the `minimum` for the share that the task expects, or if that is refused, for a share of 0.
    /// Returns the share whose minimum was granted.
    pub(crate) fn reserve_minimum(
        &self,
        purpose: &'static str,
        minimum: impl Fn(usize) -> usize,
    ) -> Result<(usize, Reservation)> {
        let reserve = |share| Ok((share, self.reserve(minimum(share), purpose)?));
        match reserve(self.expected_share()) {
            Err(Error::BudgetTooSmall { minimum: refused, .. }) if refused > minimum(0) => reserve(0),
            reserved => reserved,
        }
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

    /// Has the task's consumers spill, largest first, until `bytes` are free. Returns what they freed.
    pub fn spill(&self, bytes: usize) -> Result<usize> {
        let mut freed = 0;
        for consumer in self.task.spillable_consumers() {
            if freed < bytes {
                freed += consumer.spill()?;
            }
        }
        Ok(freed)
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

    pub(crate) fn tuning(&self) -> &Tuning {
        self.task.manager.tuning()
    }

    /// Like `try_reserve`, but leaves idle blocks alone: the caller is about to reuse one.
    pub(crate) fn try_acquire(&self, bytes: usize) -> Result<Option<Reservation>> {
        self.obtain(bytes, false)
    }

    /// Asks until `bytes` are granted, or neither the budget nor a spill yields any more.
    fn obtain(&self, bytes: usize, essential: bool) -> Result<Option<Reservation>> {
        let (mut reservation, budget) = (Reservation { memory: self.clone(), bytes: 0 }, &self.task.budget);
        while let missing @ 1.. = bytes.saturating_sub(reservation.bytes) {
            let granted = if essential { budget.admit(missing) } else { budget.acquire(missing) };
            reservation.bytes += granted;
            self.task.used.fetch_add(granted, Ordering::Relaxed);
            self.task.cancel.check()?;
            if granted == 0 && !self.spill_another_consumer(essential)? {
                return Ok(None);
            }
        }
        Ok(Some(reservation))
    }

    /// Spills the largest consumer but the owner. Smaller ones than the owner spill only for essential memory.
    fn spill_another_consumer(&self, essential: bool) -> Result<bool> {
        let used = self.used();
        for consumer in self.task.spillable_consumers() {
            match Arc::as_ptr(&consumer).addr() == self.owner {
                true if essential => {}
                true => break,
                // A consumer that claims to free memory and does not would keep the caller asking for ever.
                false if consumer.spill()? > 0 && self.used() < used => return Ok(true),
                false => {}
            }
        }
        Ok(false)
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
    cancel: CancelToken,
    encrypts_spills: bool,
}

impl TaskBuilder {
    pub(super) fn new(manager: MemoryManager) -> Self {
        Self { manager, budget: None, cancel: CancelToken::new(), encrypts_spills: false }
    }

    /// Charges the task to `budget`. The manager's pool then pays only for the blocks it keeps idle.
    pub fn charge_to(mut self, budget: Arc<dyn Budget>) -> Self {
        self.budget = Some(budget);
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

    /// Creates the task. It has no part in the pool's fair shares until it asks for memory.
    pub fn build(self) -> TaskMemory {
        let Self { manager, budget, cancel, encrypts_spills } = self;
        let task = Task {
            pooled: budget.is_none(),
            budget: budget
                .unwrap_or_else(|| Arc::new(manager.pool.join(manager.expected_share, cancel.clone()))),
            manager,
            cancel,
            encrypts_spills,
            page_numbers: PageNumbers::new(),
            consumers: Mutex::default(),
            used: AtomicUsize::new(0),
        };
        TaskMemory { task: Arc::new(task), owner: 0 }
    }
}
