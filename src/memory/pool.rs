//! A fixed number of bytes, shared fairly between tasks. Freed allocations are kept idle for reuse, as long as
//! they fit in the bytes that no task holds.
//!
//! N counts the tasks that hold memory or wait for it. A task may grow to 1/N of the pool, which is its share.
//! One that holds more, because N rose, is flagged and spills by itself: no thread spills another task.
//! A share can be widened into memory that no task holds, until any task finds too little free.
//!
//! `acquire` asks for growth, and a refusal tells the task to spill. `admit` asks for a minimum, which the task
//! cannot work without, so it is granted whatever the share, as soon as that much is free. Both grant all or
//! nothing.
//!
//! The pool cannot see a task that waits elsewhere, as for a host's lock that a waiter here holds. So a host can limit
//! the time that a task spends in waits that end in a refusal. Once that is spent, the task no longer waits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::allocation::Allocation;
use super::budget::Budget;
use crate::cancel::{CancelToken, TICK};
use crate::sync::{AtomicBool, Condvar, Mutex, MutexGuard, lock, wait_timeout};

/// After waiting this long, a task that could spill is refused. The task that it waits for may be on the
/// same thread, and would then never release anything.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Pool {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    capacity: usize,
    used: usize,
    peak: usize,
    /// Indexed by [`PoolBudget::slot`]. A slot is reused once its task is gone.
    members: Vec<Option<Member>>,
    /// Freed allocations that are kept for reuse, oldest first. They are not counted in `used`.
    idle: VecDeque<Allocation>,
    idle_bytes: usize,
}

struct Member {
    held: usize,
    /// What the task may hold beyond 1/N.
    widened: usize,
    /// Threads of this task that are inside a request.
    asking: usize,
    /// The minimum that the task is waiting for.
    awaited: Option<usize>,
    /// How much longer the task may wait in vain.
    wait_left: Duration,
    over_share: Arc<AtomicBool>,
}

impl Pool {
    pub(super) fn new(capacity: usize) -> Self {
        let state =
            State { capacity, used: 0, peak: 0, members: vec![], idle: VecDeque::new(), idle_bytes: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Opens an account for a task.
    pub(super) fn join(
        self: &Arc<Self>,
        expected_share: usize,
        wait_limit: Duration,
        cancel: CancelToken,
    ) -> PoolBudget {
        let over_share = Arc::new(AtomicBool::new(false));
        let member = Member {
            held: 0,
            widened: 0,
            asking: 0,
            awaited: None,
            wait_left: wait_limit,
            over_share: over_share.clone(),
        };
        let members = &mut self.lock().members;
        let slot = members.iter().position(Option::is_none).unwrap_or_else(|| {
            members.push(None);
            members.len() - 1
        });
        members[slot] = Some(member);
        PoolBudget { pool: self.clone(), slot, expected_share, over_share, cancel }
    }

    /// An idle allocation of `len` bytes, which the caller was just granted. Frees others to make room.
    pub(super) fn reuse(&self, len: usize) -> Option<Allocation> {
        let mut state = self.lock();
        let found =
            state.idle.iter().rposition(|idle| idle.len() == len).and_then(|at| state.idle.remove(at));
        state.idle_bytes -= found.as_ref().map_or(0, Allocation::len);
        state.trim(0);
        found
    }

    /// Frees idle allocations until they and the granted bytes fit the pool.
    pub(super) fn make_room(&self) {
        self.lock().trim(0);
    }

    /// Keeps an allocation for reuse, if it fits once its owner has released `releasing` bytes here.
    pub(super) fn recycle(&self, allocation: Allocation, releasing: usize) {
        let mut state = self.lock();
        state.idle_bytes += allocation.len();
        state.idle.push_back(allocation);
        state.trim(releasing);
    }

    pub(super) fn used(&self) -> usize {
        self.lock().used
    }

    pub(super) fn peak(&self) -> usize {
        self.lock().peak
    }

    pub(super) fn idle(&self) -> usize {
        self.lock().idle_bytes
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl State {
    fn member(&mut self, slot: usize) -> &mut Member {
        self.members[slot].as_mut().expect("a slot lives as long as its budget")
    }

    fn active(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().flatten().filter(|member| member.held > 0 || member.asking > 0)
    }

    fn share(&self) -> usize {
        self.capacity / self.active().count().max(1)
    }

    fn free(&self) -> usize {
        self.capacity - self.used
    }

    fn grant(&mut self, slot: usize, bytes: usize) -> usize {
        self.member(slot).held += bytes;
        self.used += bytes;
        self.peak = self.peak.max(self.used);
        bytes
    }

    fn flag_those_over_share(&self) {
        let share = self.share();
        for member in self.members.iter().flatten() {
            member.over_share.store(member.held > share.saturating_add(member.widened), Ordering::Relaxed);
        }
    }

    /// Whether `bytes` are free. If they are not, every widened share goes back to 1/N.
    fn has_free(&mut self, bytes: usize) -> bool {
        let has_free = bytes <= self.free();
        if !has_free {
            self.members.iter_mut().flatten().for_each(|member| member.widened = 0);
        }
        has_free
    }

    /// Whether every task that holds memory is itself waiting for more than is free.
    fn is_deadlocked(&self) -> bool {
        let stuck = |member: &Member| member.awaited.is_some_and(|bytes| bytes > self.free());
        self.active().filter(|member| member.held > 0).all(stuck)
    }

    /// Frees the oldest idle allocations until the rest fit in the free bytes plus `releasing`.
    fn trim(&mut self, releasing: usize) {
        while self.idle_bytes > self.free().saturating_add(releasing) {
            self.idle_bytes -= self.idle.pop_front().expect("idle bytes are in idle allocations").len();
        }
    }
}

/// A task's account with the [`Pool`].
pub(super) struct PoolBudget {
    pool: Arc<Pool>,
    slot: usize,
    expected_share: usize,
    over_share: Arc<AtomicBool>,
    cancel: CancelToken,
}

impl PoolBudget {
    /// Counts the task as active, and waits until `decide` returns the bytes to grant. `decide` is told how
    /// long the request has waited.
    fn request(&self, mut decide: impl FnMut(&mut State, Duration) -> Option<usize>) -> usize {
        let mut state = self.pool.lock();
        state.member(self.slot).asking += 1;
        let mut waited = Duration::ZERO;
        let granted = loop {
            match decide(&mut state, waited) {
                Some(bytes) => break state.grant(self.slot, bytes),
                None if self.cancel.is_cancelled() => break 0,
                None if waited >= state.member(self.slot).wait_left => break 0,
                None => state.flag_those_over_share(),
            }
            let (woken, elapsed) = wait_timeout(&self.pool.changed, state, TICK);
            state = woken;
            waited += elapsed;
        };
        let member = state.member(self.slot);
        member.asking -= 1;
        member.awaited = None;
        if granted == 0 {
            member.wait_left = member.wait_left.saturating_sub(waited);
        }
        state.flag_those_over_share();
        granted
    }
}

impl Budget for PoolBudget {
    fn acquire(&self, bytes: usize) -> usize {
        self.request(|state, waited| {
            let share = state.share().saturating_add(state.member(self.slot).widened);
            let held = state.member(self.slot).held;
            if bytes > share.saturating_sub(held) {
                return Some(0);
            }
            if state.has_free(bytes) {
                return Some(bytes);
            }
            // The task is within its share, so another is over its own and has been told to spill. Only a
            // task with less than half of its share waits for that.
            (held >= share / 2 || waited >= PATIENCE).then_some(0)
        })
    }

    fn admit(&self, bytes: usize) -> usize {
        self.request(|state, _| {
            if state.has_free(bytes) {
                return Some(bytes);
            }
            state.member(self.slot).awaited = Some(bytes);
            let held = state.member(self.slot).held;
            // The task that would close a circle of waiters fails instead, which frees the others.
            (bytes > state.capacity - held || (held > 0 && state.is_deadlocked())).then_some(0)
        })
    }

    fn release(&self, bytes: usize) {
        let mut state = self.pool.lock();
        state.member(self.slot).held -= bytes;
        state.used -= bytes;
        state.flag_those_over_share();
        self.pool.changed.notify_all();
    }

    fn expected_share(&self) -> usize {
        self.expected_share
    }

    /// An eighth of the pool stays free, so that a task which starts does not wait for a table to drain.
    fn widen_share(&self, bytes: usize) -> bool {
        let mut state = self.pool.lock();
        let (is_idle, share) = (bytes.saturating_add(state.capacity / 8) <= state.free(), state.share());
        if is_idle {
            let member = state.member(self.slot);
            member.widened = (member.held + bytes).saturating_sub(share);
        }
        is_idle
    }

    fn is_over_share(&self) -> bool {
        self.over_share.load(Ordering::Relaxed)
    }
}

impl Drop for PoolBudget {
    fn drop(&mut self) {
        self.pool.lock().members[self.slot] = None;
    }
}
