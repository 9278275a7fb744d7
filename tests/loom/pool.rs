//! The memory pool. Loom's waits never time out, so a lost wake-up is a deadlock here.

use tungsten::{Allocator, MemoryManager, TaskMemory};

const UNIT: usize = 4096;

/// Runs `tasks` side by side on a pool of 100 units, which they must leave at zero.
fn model<const N: usize>(tasks: [fn(&MemoryManager, &TaskMemory); N]) {
    crate::check(2, move || {
        let pool = MemoryManager::builder().budget(100 * UNIT).allocator(Allocator::OnHeap).build();
        let threads = tasks.map(|work| {
            let (pool, task) = (pool.clone(), pool.task());
            crate::spawn(move || work(&pool, &task))
        });
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert!(pool.used() == 0 && pool.peak() <= 100 * UNIT && pool.idle() <= 100 * UNIT);
    });
}

#[test]
fn minimums_that_do_not_fit_together_take_turns() {
    model([|_: &_, task: &TaskMemory| drop(task.reserve(60 * UNIT, "a minimum").unwrap()); 3]);
}

#[test]
fn a_task_under_half_its_share_is_never_refused() {
    let greedy = |_: &_, task: &TaskMemory| drop(task.try_reserve(95 * UNIT).unwrap());
    let modest = |_: &_, task: &TaskMemory| assert!(task.try_reserve(20 * UNIT).unwrap().is_some());
    model([greedy, modest]);
}

#[test]
fn two_holders_that_wait_for_each_other_do_not_hang() {
    let grow =
        |_: &_, task: &TaskMemory| _ = task.reserve(40 * UNIT, "a half").unwrap().grow(40 * UNIT, "more");
    model([grow; 2]);
}

#[test]
fn idle_blocks_give_way_to_granted_bytes() {
    let recycler = |_: &_, task: &TaskMemory| drop(task.allocate(40 * UNIT, "a block").unwrap());
    let reserver = |pool: &MemoryManager, task: &TaskMemory| {
        let _most = task.reserve(70 * UNIT, "most of the pool").unwrap();
        assert!(pool.idle() <= 30 * UNIT);
    };
    model([recycler, reserver]);
}
