//! The budget of a task that has Spark's off-heap memory beside the native pool.
//!
//! Spark's own writer keeps its fixed buffers outside the task's memory. If ours were inside, an operator that needs
//! all of that memory would fail beside us and pass without us. So what cannot be spilled is charged to the pool, and
//! what can is charged to Spark. Bytes are not tied to the account that granted them, and Spark is repaid first.

use std::sync::{Mutex, MutexGuard};

use tungsten::internal::with_overdraft;
use tungsten::{Budget, MemoryManager, Reservation, TaskMemory};

use super::off_heap::OffHeapAccount;
use crate::exception::Result;
use crate::lock::lock;

/// The least and the most that a task may overdraw. Between them, its expected share of the pool decides. A writer's
/// minimum fits that.
const OVERDRAFT: [usize; 2] = [2 << 20, 16 << 20];

pub(super) struct SparkBudget {
    pool: MemoryManager,
    /// The task as a member of the pool.
    member: TaskMemory,
    off_heap: OffHeapAccount,
    /// It is never locked across a call to Spark, which may call back.
    held: Mutex<Held>,
}

struct Held {
    of_pool: Reservation,
    of_spark: usize,
    /// Fixed buffers that Spark wanted back while the pool was full. Neither is charged for them.
    overdrawn: usize,
}

impl SparkBudget {
    pub(super) fn new(pool: &MemoryManager, member: TaskMemory, off_heap: OffHeapAccount) -> Result<Self> {
        let held = Mutex::new(Held { of_pool: member.reserve(0, "a task")?, of_spark: 0, overdrawn: 0 });
        Ok(Self { pool: pool.clone(), member, off_heap, held })
    }

    /// Moves all that is charged to Spark over to the pool, or if the pool is full, to the overdraft if that has room.
    /// It is called after a spill, so those bytes are what could not be spilled.
    pub(super) fn move_to_pool(&self) {
        let mut held = self.held();
        let overdraft = self.member.expected_share().clamp(OVERDRAFT[0], OVERDRAFT[1]);
        match self.free_in_pool(held.of_spark) {
            Some(reservation) => held.of_pool.merge(reservation),
            None if held.overdrawn + held.of_spark <= overdraft => held.overdrawn += held.of_spark,
            None => return,
        }
        let moved = std::mem::take(&mut held.of_spark);
        drop(held);
        self.off_heap.release(moved);
    }

    /// Reserves only bytes that are free now, and so does not wait for other tasks.
    fn free_in_pool(&self, bytes: usize) -> Option<Reservation> {
        let free = self.pool.budget() - self.pool.used();
        if bytes <= free { self.member.try_reserve(bytes).ok()? } else { None }
    }

    /// The member must not overdraw, since the task does that itself when its budget refuses.
    fn wait_for_pool(&self, bytes: usize) -> Option<Reservation> {
        with_overdraft(false, || self.member.reserve(bytes, "a task")).ok()
    }

    /// Keeps what the pool granted, and returns how many bytes that was.
    fn keep(&self, granted: Option<Reservation>) -> usize {
        granted.map_or(0, |reservation| {
            let bytes = reservation.bytes();
            self.held().of_pool.merge(reservation);
            bytes
        })
    }

    fn ask_spark(&self, bytes: usize) -> usize {
        let granted = self.off_heap.acquire(bytes);
        self.held().of_spark += granted;
        granted
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        lock(&self.held)
    }
}

// An error of the pool counts as a refusal here. If it was a cancellation, the task's own token then reports it.
impl Budget for SparkBudget {
    fn acquire(&self, bytes: usize) -> usize {
        if !self.off_heap.is_yielding() {
            return self.ask_spark(bytes);
        }
        // A task that yields Spark's memory to another grows in the pool instead, but only to half of its share, since
        // other tasks need the pool for their minimums.
        let fits = self.member.used() + bytes <= self.member.expected_share() / 2;
        self.keep(fits.then(|| self.free_in_pool(bytes)).flatten())
    }

    /// A writer's minimum is under a third of the share that it is sized for, and should fit a slot's part of the pool.
    /// The other bound keeps pages large enough that a task's page table covers its share.
    fn share_for_minimums(&self) -> usize {
        let of_pool = self.member.expected_share().saturating_mul(3);
        of_pool.max(self.off_heap.expected_share / 32)
    }

    /// If the pool is full, Spark is asked before the task waits. `move_to_pool` moves that charge to the pool later.
    fn admit(&self, bytes: usize) -> usize {
        if let Some(reservation) = self.free_in_pool(bytes) {
            return self.keep(Some(reservation));
        }
        match self.ask_spark(bytes) {
            0 => self.keep(self.wait_for_pool(bytes)),
            granted => granted,
        }
    }

    fn release(&self, bytes: usize) {
        let mut held = self.held();
        let to_spark = bytes.min(held.of_spark);
        held.of_spark -= to_spark;
        let to_overdraft = (bytes - to_spark).min(held.overdrawn);
        held.overdrawn -= to_overdraft;
        let to_pool = held.of_pool.split(bytes - to_spark - to_overdraft);
        drop((held, to_pool));
        self.off_heap.release(to_spark);
    }

    fn expected_share(&self) -> usize {
        self.off_heap.expected_share
    }
}
