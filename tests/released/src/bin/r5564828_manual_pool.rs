use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::{Budget, MemoryManager, Sorter};

struct EnginePool {
    free: AtomicUsize,
}

impl Budget for EnginePool {
    /// Granting less than was asked means "spill".
    fn acquire(&self, bytes: usize) -> usize {
        self.free.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(bytes)).map_or(0, |_| bytes)
    }

    fn release(&self, bytes: usize) {
        self.free.fetch_add(bytes, SeqCst);
    }

    fn expected_share(&self) -> usize {
        8 << 20
    }
}

fn main() -> tungsten::Result<()> {
    let pool = Arc::new(EnginePool { free: AtomicUsize::new(8 << 20) });
    // The manager's own budget now pays only for freed pages that it keeps for reuse.
    let task = MemoryManager::new(4 << 20).task_builder().charge_to(pool.clone()).build();
    let mut sorter = Sorter::new(&task)?;
    sorter.write("key", vec![0; 1 << 20])?;

    // This is how the engine takes memory back.
    assert!(task.spill(usize::MAX)? > 0);
    drop(sorter);
    assert_eq!(pool.free.load(SeqCst), 8 << 20);
    Ok(())
}
