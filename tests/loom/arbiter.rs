//! The arbiter: consumers of one task that make each other spill, and lent pages that another thread takes back.

use tungsten::testing::CountingLender;
use tungsten::{MemoryManager, Sorter, TaskBuilder, Tuning};

/// Each value is larger than a page, so that every write asks for memory.
const VALUE: usize = 9000;

fn task() -> TaskBuilder {
    let tuning = Tuning::detect().with_page_size(4096).unwrap();
    MemoryManager::builder().budget(1 << 20).expected_tasks(1).tuning(tuning).build().task_builder()
}

fn fill(mut sorter: Sorter) -> Sorter {
    (1..=3).for_each(|value| sorter.write("key", [value; VALUE]).unwrap());
    sorter
}

/// Checks the values that `fill` wrote, and returns the number of spills.
fn verify(sorter: Sorter) -> u64 {
    let mut pairs = sorter.finish().unwrap();
    (1..=3).for_each(|value| assert!(pairs.next_pair().unwrap().unwrap().1 == [value; VALUE]));
    assert!(pairs.next_pair().unwrap().is_none());
    pairs.metrics().spills
}

#[test]
fn two_consumers_that_run_short_together_spill_each_other_and_lose_nothing() {
    crate::check(1, || {
        let task = task().build();
        let [first, second] = [(); 2].map(|()| Sorter::builder().build(&task).unwrap());
        let rest = task.reserve((1 << 20) - task.used() - 3 * VALUE, "the rest").unwrap();
        let other = crate::spawn(move || fill(second));
        let sorters = [fill(first), other.join().unwrap()];
        drop(rest);
        assert!(sorters.map(verify).iter().sum::<u64>() > 0);
        assert_eq!(task.used(), 0);
    });
}

#[test]
fn lent_pages_may_be_taken_back_while_runs_are_written_and_merged() {
    crate::check(1, || {
        let lender = CountingLender::new(16 << 10, 1 << 20);
        let task = task().borrow_from(lender.clone()).build();
        let mut sorter = Sorter::builder().build(&task).unwrap();
        sorter.write("key", [1; VALUE]).unwrap();
        assert!(task.spill(usize::MAX).unwrap() > 0 && lender.lent() > 0);
        let host = task.clone();
        let other = crate::spawn(move || host.return_lent(usize::MAX).unwrap());
        (2..=3).for_each(|value| sorter.write("key", [value; VALUE]).unwrap());
        task.spill(usize::MAX).unwrap();
        assert_eq!(verify(sorter), 2);
        other.join().unwrap();
        assert_eq!((task.used(), lender.lent()), (0, 0));
    });
}
