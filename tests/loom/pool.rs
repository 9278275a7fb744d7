//! The memory pool.

use std::sync::Arc;

use loom::thread;
use tungsten::{Budget, CancelToken};

mod budget {
    pub use tungsten::Budget;
}

mod allocation {
    /// The pool needs nothing of an allocation but its length.
    pub struct Allocation(pub usize);

    impl Allocation {
        pub fn len(&self) -> usize {
            self.0
        }
    }
}

#[path = "../../src/memory/pool.rs"]
mod shipped;

use allocation::Allocation;
use shipped::{Pool, PoolBudget};

/// Runs `tasks` side by side on a pool of 100 bytes, which they must leave at zero.
fn model<const N: usize>(tasks: [fn(&Pool, &PoolBudget); N]) {
    crate::check(move || {
        let pool = Arc::new(Pool::new(100));
        let threads = tasks.map(|task| {
            let pool = pool.clone();
            thread::spawn(move || task(&pool, &pool.join(50, CancelToken::new())))
        });
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert!(pool.used() == 0 && pool.peak() <= 100 && pool.idle() <= 100);
    });
}

#[test]
fn minimums_that_do_not_fit_together_take_turns() {
    let task = |_: &Pool, budget: &PoolBudget| {
        assert_eq!(budget.admit(60), 60);
        budget.release(60);
    };
    model([task; 3]);
}

#[test]
fn a_task_under_half_its_share_is_never_refused() {
    let greedy = |_: &Pool, budget: &PoolBudget| budget.release(budget.acquire(95));
    let modest = |_: &Pool, budget: &PoolBudget| {
        assert_eq!(budget.acquire(20), 20);
        budget.release(20);
    };
    model([greedy, modest]);
}

#[test]
fn two_holders_that_wait_for_each_other_do_not_hang() {
    let task = |_: &Pool, budget: &PoolBudget| {
        let held = budget.admit(40);
        budget.release(held + budget.admit(40));
    };
    model([task; 2]);
}

#[test]
fn idle_blocks_give_way_to_granted_bytes() {
    let recycler = |pool: &Pool, budget: &PoolBudget| {
        assert_eq!(budget.admit(40), 40);
        pool.recycle(pool.reuse(40).unwrap_or(Allocation(40)), 40);
        budget.release(40);
    };
    let reserver = |pool: &Pool, budget: &PoolBudget| {
        assert_eq!(budget.admit(70), 70);
        pool.make_room();
        assert!(pool.idle() <= 30);
        budget.release(70);
    };
    model([recycler, reserver]);
}
