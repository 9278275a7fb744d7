//! Whether a thread may hold memory that its budget has refused.
//!
//! Some work cannot be left to the host: an SQL operator that has taken rows, or a writer of a format that the host does
//! not know. Such work reads large rows in pieces, so what it cannot do without is a few buffers.

use std::cell::Cell;

thread_local! {
    static IS_ALLOWED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `step`. If `allowed`, a refused [`reserve`](super::TaskMemory::reserve) on this thread succeeds beyond the budget.
#[doc(hidden)]
pub fn with_overdraft<T>(allowed: bool, step: impl FnOnce() -> T) -> T {
    /// Puts the outer setting back, after a panic too.
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALLOWED.set(self.0);
        }
    }

    let _restore = Restore(IS_ALLOWED.replace(allowed));
    step()
}

pub(super) fn is_allowed() -> bool {
    IS_ALLOWED.get()
}
