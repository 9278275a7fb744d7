//! The least or greatest value of a frame, by a monotonic queue.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::allowance::Allowance;
use super::cell::{Cell, Wide};
use crate::error::Result;

pub(super) struct Extreme {
    /// How a value compares with one that it beats. Of equal values the earlier wins, as in Spark.
    wins_if: Ordering,
    /// The values that no later one beats, with their rows' indexes. The first is the result.
    queue: VecDeque<(u64, Cell)>,
    queued_bytes: usize,
    /// Whether values were left off the back of the queue for lack of room. None of those beats the last that is there.
    is_cut_short: bool,
    /// There is none if no row ever leaves the frame. The queue then needs only its first value.
    allowance: Option<Allowance>,
}

impl Extreme {
    pub(super) fn new(wins_if: Ordering, allowance: Option<Allowance>) -> Self {
        Self { wins_if, queue: VecDeque::new(), queued_bytes: 0, is_cut_short: false, allowance }
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
        (self.queued_bytes, self.is_cut_short) = (0, false);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, index: u64, value: Cell) -> Result<()> {
        if value.is_null() {
            return Ok(());
        }
        while let Some((_, last)) = self.queue.back()
            && value.compare(last)? == self.wins_if
        {
            (self.queued_bytes, self.is_cut_short) = (self.queued_bytes - cost(last), false);
            self.queue.pop_back();
        }
        let bytes = self.queued_bytes + cost(&value);
        let mut has_room = || self.allowance.as_mut().map_or(Ok(false), |allowance| allowance.covers(bytes));
        if !self.is_cut_short && (self.queue.is_empty() || has_room()?) {
            self.queue.push_back((index, value));
            self.queued_bytes = bytes;
        } else {
            self.is_cut_short = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn remove(&mut self, index: u64) {
        if let Some((first, value)) = self.queue.front()
            && *first == index
        {
            self.queued_bytes -= cost(value);
            self.queue.pop_front();
        }
    }

    /// `None` if the result is among the values that were left off, so the frame's rows must be added again.
    #[inline]
    pub(super) fn result(&self) -> Option<Cell> {
        self.queue.front().map(|(_, value)| value.clone()).or((!self.is_cut_short).then_some(Cell::Null))
    }
}

#[inline(always)]
fn cost(value: &Cell) -> usize {
    size_of::<(u64, Cell)>() + value.as_wide().map_or(0, |_| Wide::COST + value.len())
}
