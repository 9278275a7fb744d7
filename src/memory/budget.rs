//! Who decides how much memory a task may hold.

/// One task's account with a memory pool.
///
/// A [`MemoryManager`](super::MemoryManager) has a fair pool of its own. Implement this to put another
/// engine's accounting in its place, and pass it to [`TaskBuilder::charge_to`](super::TaskBuilder::charge_to).
///
/// No lock is held while these methods run, so they may call back into
/// [`TaskMemory::spill`](super::TaskMemory::spill), from this thread or another.
pub trait Budget: Send + Sync {
    /// Grants up to `bytes` that the task could do without, and returns how many. Less means "spill".
    fn acquire(&self, bytes: usize) -> usize;

    /// Takes back bytes that were granted.
    fn release(&self, bytes: usize);

    /// Roughly how many bytes the task can expect to hold. Pages and buffers are sized from it.
    fn expected_share(&self) -> usize;

    /// The largest share that fixed buffers are sized for, where [`admit`](Self::admit) has less to give than `acquire`.
    #[doc(hidden)]
    fn share_for_minimums(&self) -> usize {
        usize::MAX
    }

    /// Grants up to `bytes` that the task cannot do without. It may wait for other tasks to finish.
    fn admit(&self, bytes: usize) -> usize {
        self.acquire(bytes)
    }

    /// Raises the task's share by `bytes` that other tasks leave idle, if there are any. A hash table asks for it.
    #[doc(hidden)]
    fn widen_share(&self, _bytes: usize) -> bool {
        false
    }

    /// Whether the task should give back what it can. Asked at every batch, so it must be cheap.
    fn is_over_share(&self) -> bool {
        false
    }
}
