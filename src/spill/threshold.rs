//! When a run goes to the background thread.

/// How large a run may grow before it is spilled in the background: about half of what memory holds, so
/// that the other half can be filled meanwhile. Sizes are in the buffer's own unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct SpillThreshold {
    limit: u64,
    /// The size of the run that is being spilled.
    spilling: u64,
}

impl SpillThreshold {
    /// The first run has no limit, so input that fits in memory is never spilled.
    pub(super) fn new() -> Self {
        Self { limit: u64::MAX, spilling: 0 }
    }

    pub(super) fn is_reached(self, size: u64) -> bool {
        size >= self.limit
    }

    /// Notes that the budget refused more when the run being filled had this size.
    pub(super) fn refused(&mut self, size: u64) {
        self.limit = (self.spilling + size).div_ceil(2).max(1);
    }

    /// The limit rises a little with each run until the next refusal, so that runs follow a share that grows.
    pub(super) fn spill_began(&mut self, size: u64) {
        (self.spilling, self.limit) = (size, self.limit.saturating_add(self.limit / 16 + 1));
    }

    pub(super) fn spill_ended(&mut self) {
        self.spilling = 0;
    }
}
