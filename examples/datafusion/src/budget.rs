//! A Tungsten task whose memory comes from DataFusion's pool.

use std::sync::Arc;

use datafusion_execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use tungsten::{Budget, MemoryManager, TaskMemory};

/// The share that buffers are sized for in a pool with no limit.
const UNLIMITED_SHARE: usize = 1 << 30;

struct PoolBudget {
    reservation: MemoryReservation,
    share: usize,
}

impl Budget for PoolBudget {
    /// A refusal makes the task spill.
    fn acquire(&self, bytes: usize) -> usize {
        self.reservation.try_grow(bytes).map_or(0, |()| bytes)
    }

    fn release(&self, bytes: usize) {
        self.reservation.shrink(bytes);
    }

    fn expected_share(&self) -> usize {
        self.share
    }
}

/// A task for one of the `partitions` that run side by side in `pool`.
pub fn task_in(pool: &Arc<dyn MemoryPool>, partitions: usize) -> TaskMemory {
    let share = match pool.memory_limit() {
        MemoryLimit::Finite(limit) => limit / partitions,
        _ => UNLIMITED_SHARE,
    };
    let reservation = MemoryConsumer::new("Tungsten").with_can_spill(true).register(pool);
    // The manager's own budget pays only for freed pages that it keeps for reuse. With none, the pool sees every page.
    MemoryManager::new(0).task_builder().charge_to(Arc::new(PoolBudget { reservation, share })).build()
}
