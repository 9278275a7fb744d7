//! The memory for a function's queue of values. A queue only saves reading a frame again, so it may be refused.

use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};

const MINIMUM: usize = 4 << 10;

pub(super) struct Allowance {
    reserved: Reservation,
    limit: usize,
}

impl Allowance {
    pub(super) fn new(task: &TaskMemory, limit: usize) -> Result<Self> {
        Ok(Self { reserved: task.reserve(MINIMUM, "a frame's values")?, limit })
    }

    /// Whether the queue may hold so many bytes. It is charged twice those, since its capacity doubles.
    #[inline(always)]
    pub(super) fn covers(&mut self, bytes: usize) -> Result<bool> {
        if 2 * bytes <= self.reserved.bytes() { Ok(true) } else { self.grow(2 * bytes) }
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Result<bool> {
        let wanted = needed.next_power_of_two();
        if wanted > self.limit {
            return Ok(false);
        }
        let is_granted = self.reserved.try_grow(wanted - self.reserved.bytes())?;
        if !is_granted {
            self.limit = 0;
        }
        Ok(is_granted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_charged_twice_its_bytes_up_to_the_limit() {
        let task = crate::memory::MemoryManager::new(1 << 20).task();
        let mut allowance = Allowance::new(&task, 4 * MINIMUM).unwrap();
        for (bytes, is_covered, charged) in [
            (MINIMUM / 2, true, MINIMUM),
            (MINIMUM / 2 + 1, true, 2 * MINIMUM),
            (2 * MINIMUM, true, 4 * MINIMUM),
            (2 * MINIMUM + 1, false, 4 * MINIMUM),
        ] {
            assert_eq!((allowance.covers(bytes).unwrap(), task.used()), (is_covered, charged), "{bytes}");
        }
    }
}
