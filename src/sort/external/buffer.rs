//! What external sorting asks of the records in memory.

use crate::Result;
use crate::memory::Reservation;
use crate::sort::{Frame, Frames, Pair};

/// Why a buffer cannot take the next pair.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lack {
    /// The funds are this many bytes short.
    Funds(usize),
    /// No memory would help.
    Room,
}

impl Lack {
    pub(crate) fn of(cost: usize, funds: &Reservation) -> Option<Self> {
        (cost > funds.bytes()).then(|| Self::Funds(cost - funds.bytes()))
    }
}

/// One run in memory: first filled, then sorted, then read from the front. It never calls the budget.
pub(crate) trait Buffer: Send + 'static {
    /// Whether it combines equal keys by itself.
    const FOLDS: bool = false;

    /// Takes pairs from the front of `pairs`, each whole or not at all, and pays for them out of `funds`.
    fn insert(&mut self, pairs: &mut &[Pair<'_>], funds: &mut Reservation) -> Result<Option<Lack>>;

    /// How many frames were added.
    fn len(&self) -> usize;

    /// The size of the largest.
    fn largest(&self) -> usize;

    /// Ends the filling.
    fn sort(&mut self) -> Result<()>;

    fn front(&self) -> Option<Frame<'_>>;

    fn pop(&mut self);

    /// Gives all memory back to `funds`, and is ready for another run.
    fn reset(&mut self, funds: &mut Reservation);

    /// Moves frames to `out` until it is full. Returns the size of the next one, if there is one.
    fn drain(&mut self, out: &mut Frames) -> Option<usize> {
        self.drain_singly(out)
    }

    #[inline(always)]
    fn drain_singly(&mut self, out: &mut Frames) -> Option<usize> {
        loop {
            let frame = self.front()?;
            if !out.try_push(frame) {
                return Some(frame.size());
            }
            self.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Lack;

    #[test]
    fn only_what_the_funds_lack_is_asked_for() {
        let funds = crate::MemoryManager::new(100).task().reserve(100, "a test").unwrap();
        assert!(matches!([100, 101].map(|cost| Lack::of(cost, &funds)), [None, Some(Lack::Funds(1))]));
    }
}
