//! What external sorting asks of the records in memory.

use crate::error::Result;
use crate::memory::Reservation;
use crate::spill::Shortage;
use crate::store::{Frame, FrameBatch, Pair};

/// One run's pairs in memory: first filled, then sorted, then read from the front. It never calls the budget.
pub(crate) trait SortBuffer: Send + 'static {
    /// Whether it combines equal keys by itself.
    const FOLDS: bool = false;

    /// Takes pairs from the front of `pairs`, each whole or not at all, and pays for them out of `reserved`.
    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>>;

    /// How many frames were added.
    fn len(&self) -> usize;

    /// The size of the largest frame.
    fn largest(&self) -> usize;

    /// Ends the filling, and puts the frames in order.
    fn sort(&mut self) -> Result<()>;

    fn front(&self) -> Option<Frame<'_>>;

    fn pop(&mut self);

    /// Gives all memory back to `reserved`, and is ready for another run.
    fn reset(&mut self, reserved: &mut Reservation);

    /// Moves frames to `out` until it is full. Returns the size of the next one, if there is one.
    fn drain(&mut self, out: &mut FrameBatch) -> Option<usize> {
        self.drain_singly(out)
    }

    #[inline(always)]
    fn drain_singly(&mut self, out: &mut FrameBatch) -> Option<usize> {
        loop {
            let frame = self.front()?;
            if !out.try_push(frame) {
                return Some(frame.size());
            }
            self.pop();
        }
    }
}
