//! How a task's share is divided among its consumers.

use tungsten::internal::with_overdraft;
use tungsten::sql::{DataType, Operator, PartialAggregator, RowAggregator, RowBatch, Rows, Step};
use tungsten::testing::{CountingLender, ScriptedBudget};
use tungsten::{Error, ShuffleWriter, Sorter, Tuning};

use crate::support::*;

#[test]
fn forty_sorts_leave_half_of_the_share_to_their_rows() {
    let task = pool(48 * MIB, Tuning::detect()).task_builder().compress_spills(true).build();
    let mut sorters: Vec<_> = (0..40).map(|_| Sorter::builder().build(&task).unwrap()).collect();
    assert!(task.used() < 24 * MIB, "{}", task.used());
    // The last one has the smallest buffers, and still grows by its need.
    let mut last = sorters.pop().unwrap();
    (0..20_000u32).for_each(|key| last.write(key.to_le_bytes(), [0; 1000]).unwrap());
    assert_eq!(last.finish().unwrap().metrics().spills, 0);
}

/// Adds eight rows for each of the keys, and returns how many bytes of groups were emitted meanwhile.
fn add(table: &mut PartialAggregator, keys: std::ops::Range<u64>) -> usize {
    let row = |key: u64| [&16u32.to_be_bytes()[..], &[0; 8], &key.to_le_bytes()].concat().repeat(8);
    let (rows, mut emitted) = (keys.flat_map(row).collect::<Vec<_>>(), 0);
    let mut rest = Rows::new(&rows);
    loop {
        let mut batch = RowBatch::default();
        match table.poll(&mut batch).unwrap() {
            Step::Rows => emitted += batch.rows().size(),
            Step::NeedsInput(port) if !rest.is_empty() => table.push(port, &mut rest).unwrap(),
            _ => return emitted,
        }
    }
}

#[test]
fn a_hash_table_takes_idle_memory_until_another_task_wants_it() {
    let memory = pool(16 * MIB, Tuning::detect());
    let others: Vec<_> = (0..7).map(|_| memory.task().reserve(4096, "a test").unwrap()).collect();
    let task = memory.task_builder().expected_tasks(8).build();
    let mut table = RowAggregator::builder([DataType::Long], [0]).build_partial(&task).unwrap();
    assert_eq!(add(&mut table, 0..150_000), 0);
    assert!(task.used() > 4 * MIB && !task.is_over_share());

    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| memory.task().reserve(14 * MIB, "a test").map(drop));
        while !task.is_over_share() {
            std::thread::yield_now();
        }
        assert!(add(&mut table, 0..1) > 0);
        waiter.join().unwrap().unwrap();
    });
    drop(others);
}

#[test]
fn a_full_hash_table_leaves_room_for_what_takes_its_rows() {
    let task = pool(8 * MIB, Tuning::detect()).task();
    let mut table = RowAggregator::builder([DataType::Long], [0]).build_partial(&task).unwrap();
    assert!(add(&mut table, 0..400_000) > 0);
    assert!((4 * MIB..7 * MIB).contains(&(table.metrics().spill.peak_memory_bytes as usize)));
}

#[test]
fn an_overdrawing_writer_runs_in_any_budget_and_repays_it() {
    for budget in [0, 100_000] {
        let (site, (account, task)) = (Site::new(framed(10)), scripted_task(budget, Tuning::detect()));
        let rows = rows(site.format, 5000, 300);
        assert!(matches!(ShuffleWriter::new(&task, site.format), Err(Error::BudgetTooSmall { .. })));
        let written = {
            let mut writer = with_overdraft(true, || site.settings().build(&task)).unwrap();
            write_all(&mut writer, &rows).unwrap();
            writer.commit(&site.output(0)).unwrap().metrics
        };
        site.assert_holds(0, &rows);
        assert!(
            written.peak_memory_bytes as usize <= site.settings().minimum_budget(&Tuning::detect()) + budget
        );
        assert_eq!((account.held(), task.used()), (0, 0));
    }
}

#[test]
fn an_overdraft_does_not_pay_for_merging_the_parts_of_groups() {
    let (account, lender) = (ScriptedBudget::new(8 * MIB), CountingLender::new(64 << 10, 64 * MIB));
    let memory = pool(8 * MIB, Tuning::detect());
    let task = memory.task_builder().charge_to(account.clone()).borrow_from(lender).build();
    let mut table = RowAggregator::builder([DataType::Long], [0]).build_partial(&task).unwrap();
    account.on_request(|_| 0);
    assert!(with_overdraft(true, || add(&mut table, 0..100_000)) > 0);
    assert_eq!(task.used(), account.held());
    assert!(matches!(task.reserve(1, "a test"), Err(Error::BudgetTooSmall { .. })));
}
