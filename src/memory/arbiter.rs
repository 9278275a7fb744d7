//! How a task's share is divided among its consumers: writers, sorts, hash tables and stores of rows.
//!
//! No consumer has a fixed part. Each reserves a minimum when it opens, and then grows by its need. When the budget
//! refuses, the largest consumer spills, whichever of them asked. Two rules keep memory that cannot be spilled from
//! crowding out the rest: a new consumer's minimum shrinks as such memory grows, and a table that cannot spill leaves headroom.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::{Reservation, TaskMemory};
use crate::error::Result;
use crate::sync::lock;

/// A holder of a task's memory that can give some back, as a shuffle writer can.
pub trait Consumer: Send + Sync {
    /// The bytes that [`spill`](Self::spill) would free now.
    fn spillable(&self) -> usize;

    /// Frees what it can without asking for memory, and returns how many bytes that was.
    fn spill(&self) -> Result<usize>;
}

impl TaskMemory {
    /// Registers a consumer with the task, and returns the handle for its own requests.
    ///
    /// When the budget runs short, the task's largest consumer spills. If that is the one asking, its
    /// request is refused instead.
    pub fn register(&self, consumer: Weak<dyn Consumer>) -> Self {
        let mut consumers = lock(&self.task.consumers);
        consumers.retain(|known| known.strong_count() > 0);
        consumers.push(consumer.clone());
        Self { owner: consumer.as_ptr().addr(), ..self.clone() }
    }

    /// Has the task's consumers spill, largest first, until `bytes` are free. Returns what they freed.
    pub fn spill(&self, bytes: usize) -> Result<usize> {
        let mut freed = 0;
        for consumer in self.spillable_consumers() {
            if freed < bytes {
                freed += consumer.spill()?;
            }
        }
        Ok(freed)
    }

    /// Reserves the `minimum` for the share that a new consumer is given, or if that is refused, for a share of 0.
    /// Returns the share whose minimum was granted.
    pub(crate) fn reserve_minimum(
        &self,
        purpose: &'static str,
        minimum: impl Fn(usize) -> usize,
    ) -> Result<(usize, Reservation)> {
        self.reserve_for_share(self.share_for_new_consumer(), purpose, minimum)
    }

    /// Like [`reserve_minimum`](Self::reserve_minimum), for a consumer that chooses its own `share`.
    pub(crate) fn reserve_for_share(
        &self,
        mut share: usize,
        purpose: &'static str,
        minimum: impl Fn(usize) -> usize,
    ) -> Result<(usize, Reservation)> {
        if minimum(share) > minimum(0) {
            match self.wait_for(minimum(share))? {
                Some(reservation) => return Ok((share, reservation)),
                None => share = 0,
            }
        }
        Ok((share, self.reserve(minimum(share), purpose)?))
    }

    /// The share from which a consumer that opens now sizes its fixed buffers. It does not limit its growth.
    ///
    /// It is the task's whole share until an eighth of that cannot be spilled, and a small part of it from three eighths
    /// on. So dozens of operators leave most of the share to their rows.
    pub(crate) fn share_for_new_consumer(&self) -> usize {
        let spillable: usize = self.spillable_consumers().iter().map(|consumer| consumer.spillable()).sum();
        let (share, fixed) = (self.expected_share(), self.used().saturating_sub(spillable));
        let left = share.saturating_sub(fixed.saturating_sub(share / 8).saturating_mul(4)).max(share / 32);
        left.min(self.task.budget.share_for_minimums())
    }

    /// Grows a hash table that only its owner can empty, also into memory that other tasks leave idle.
    ///
    /// `headroom` more bytes must be free. The consumers that take the table's rows need those while it drains.
    pub(crate) fn try_grow_table(&self, bytes: usize, headroom: usize) -> Result<Option<Reservation>> {
        let wanted = bytes + headroom;
        let granted = match self.try_acquire(wanted)? {
            None if self.task.budget.widen_share(wanted) => self.try_acquire(wanted)?,
            granted => granted,
        };
        Ok(granted.map(|mut granted| granted.split(bytes)))
    }

    /// Asks until `bytes` are granted, or neither the budget nor a spill yields any more.
    pub(super) fn obtain(&self, bytes: usize, essential: bool) -> Result<Option<Reservation>> {
        let (mut reservation, budget) = (Reservation { memory: self.clone(), bytes: 0 }, &self.task.budget);
        while let missing @ 1.. = bytes.saturating_sub(reservation.bytes) {
            let granted = if essential { budget.admit(missing) } else { budget.acquire(missing) };
            reservation.bytes += granted;
            self.task.used.fetch_add(granted, Ordering::Relaxed);
            self.cancel_token().check()?;
            if granted == 0 && !self.spill_another_consumer(essential)? {
                return Ok(None);
            }
        }
        Ok(Some(reservation))
    }

    /// The live consumers that have something to spill, largest first.
    pub(super) fn spillable_consumers(&self) -> Vec<Arc<dyn Consumer>> {
        let registered = lock(&self.task.consumers).clone();
        let mut live: Vec<_> =
            registered.iter().filter_map(Weak::upgrade).filter(|c| c.spillable() > 0).collect();
        live.sort_by_cached_key(|consumer| Reverse(consumer.spillable()));
        live
    }

    /// Spills the largest consumer but the owner. Smaller ones than the owner spill only for essential memory.
    fn spill_another_consumer(&self, essential: bool) -> Result<bool> {
        let used = self.used();
        for consumer in self.spillable_consumers() {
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
