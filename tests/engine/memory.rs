//! A job that could spill never runs out of memory.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use tungsten::testing::{Operation, ScriptedBudget, ScriptedDisk};
use tungsten::{Allocator, CancelToken, Consumer, Error, MemoryBlock, MemoryManager, Strategy, Tuning};

use crate::support::*;

#[test]
fn spilling_and_merging_ask_for_no_memory() {
    let (site, (budget, task)) = (Site::new(framed(50)), scripted_task(MIB, small_pages()));
    let rows = rows(site.format, 40_000, 100);
    let mut writer = site.settings().merge_width(2).build(&task).unwrap();
    write_all(&mut writer, &rows).unwrap();
    budget.on_request(|_| 0);
    let requests = budget.requests();
    assert!(task.spill(usize::MAX).unwrap() > 0);
    let metrics = writer.commit(&site.output(0)).unwrap().metrics;
    assert_eq!((budget.requests(), budget.held()), (requests, 0));
    assert!(metrics.extra_merges > 0);
    site.assert_holds(0, &rows);
}

#[test]
fn a_task_that_filled_the_pool_shrinks_for_seven_more() {
    let (site, memory) =
        (Site::new(framed(50)), MemoryManager::builder().budget(8 * MIB).expected_tasks(8).build());
    let (rows, settings) = (rows(site.format, 30_000, 40), site.settings().strategy(Strategy::Pointers));
    let first = memory.task();
    let mut writer = settings.build(&first).unwrap();
    while first.used() < 7 * MIB + MIB / 2 {
        write_all(&mut writer, &rows[..100]).unwrap();
    }
    let admitted = AtomicUsize::new(0);
    let all_in = Barrier::new(8);
    thread::scope(|scope| {
        for map in 1..8 {
            let (site, settings, memory, rows, admitted, all_in) =
                (&site, &settings, &memory, &rows, &admitted, &all_in);
            scope.spawn(move || {
                let mut writer = settings.build(&memory.task()).unwrap();
                admitted.fetch_add(1, SeqCst);
                all_in.wait();
                write_all(&mut writer, rows).unwrap();
                writer.commit(&site.output(map)).unwrap();
                site.assert_holds(map, rows);
            });
        }
        while admitted.load(SeqCst) < 7 {
            write_all(&mut writer, &rows[..1]).unwrap();
            thread::yield_now();
        }
        write_all(&mut writer, &rows[..1]).unwrap();
        let held = first.used();
        all_in.wait();
        assert!(held <= MIB, "the first task still holds {held}");
    });
    assert!(writer.commit(&site.output(0)).unwrap().metrics.spills > 0);
    assert_eq!(memory.used(), 0);
    assert!(memory.peak() <= 8 * MIB);
}

#[test]
fn sixteen_writers_take_turns_in_room_for_four() {
    let site = Site::new(framed(20));
    let minimum = site.settings().minimum_budget(&Tuning::detect());
    let memory = MemoryManager::builder().budget(4 * minimum).expected_tasks(16).build();
    let rows = rows(site.format, 40_000, 100);
    thread::scope(|scope| {
        for map in 0..16 {
            let (site, memory, rows) = (&site, &memory, &rows);
            scope.spawn(move || {
                let mut writer = site.settings().build(&memory.task()).unwrap();
                write_all(&mut writer, rows).unwrap();
                assert!(writer.commit(&site.output(map)).unwrap().metrics.spills > 0);
                site.assert_holds(map, rows);
            });
        }
    });
    assert!(memory.used() == 0 && memory.peak() <= 4 * minimum);
}

#[test]
fn a_writer_and_its_callers_block_are_granted_together() {
    let (settings, (budget, task)) =
        (Site::new(framed(20)).settings(), scripted_task(8 * MIB, small_pages()));
    let (writer, block) = settings.build_with_block(&task, MIB).unwrap();
    assert_eq!((budget.requests(), block.len()), (1, MIB));
    drop(writer);
    assert_eq!(task.used(), MIB);
    assert!(matches!(settings.build_with_block(&task, usize::MAX), Err(Error::BudgetTooSmall { .. })));
}

#[test]
fn a_wait_for_memory_can_be_cancelled() {
    let (memory, token) = (MemoryManager::new(MIB), CancelToken::new());
    let holder = memory.task();
    let _all = holder.reserve(MIB, "everything").unwrap();
    let waiter = memory.task_builder().cancel_token(token.clone()).build();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| waiter.reserve(1, "anything"));
        while !holder.is_over_share() {
            thread::yield_now();
        }
        token.cancel();
        assert!(matches!(waiting.join().unwrap(), Err(Error::Cancelled)));
    });
}

#[test]
fn a_task_with_a_wait_limit_is_refused_and_then_waits_no_more() {
    let memory = MemoryManager::new(MIB);
    let all = memory.task().reserve(MIB, "everything").unwrap();
    let waiter = memory.task_builder().wait_limit(Duration::from_millis(50)).build();
    // These would take hours if each of them waited.
    for _ in 0..100_000 {
        assert!(matches!(waiter.reserve(1, "anything"), Err(Error::BudgetTooSmall { .. })));
        assert!(waiter.try_reserve(1).unwrap().is_none());
    }
    drop(all);
    assert_eq!(waiter.reserve(MIB, "everything").unwrap().bytes(), MIB);
}

/// Runs `ask` on a nearly full pool, while another task keeps taking and releasing a byte. The pool is emptied
/// after a minute, so a request that would wait for ever is granted instead.
fn while_woken<T: Send>(memory: &MemoryManager, ask: impl FnOnce() -> T + Send) -> T {
    let (most, busy) = (memory.task().reserve(MIB - 1024, "most").unwrap(), memory.task());
    thread::scope(|scope| {
        let (asking, start) = (scope.spawn(ask), Instant::now());
        while !asking.is_finished() && start.elapsed() < Duration::from_secs(60) {
            drop(busy.reserve(1, "a byte").unwrap());
        }
        drop(most);
        asking.join().unwrap()
    })
}

#[test]
fn a_wait_limit_ends_a_wait_that_other_tasks_keep_waking() {
    let memory = MemoryManager::new(MIB);
    let waiter = memory.task_builder().wait_limit(Duration::from_millis(500)).build();
    let result = while_woken(&memory, || waiter.reserve(MIB / 8, "a minimum").map(drop));
    assert!(matches!(result, Err(Error::BudgetTooSmall { .. })));
}

#[test]
fn growth_is_refused_although_other_tasks_keep_waking_its_wait() {
    let memory = MemoryManager::new(MIB);
    assert!(while_woken(&memory, || memory.task().try_reserve(MIB / 8).unwrap().is_none()));
}

#[test]
fn an_allocation_that_the_system_refuses_is_a_typed_error() {
    for allocator in [Allocator::OnHeap, Allocator::OffHeap] {
        let memory = MemoryManager::builder().budget(1 << 61).allocator(allocator).build();
        assert!(matches!(memory.task().try_allocate_page(1 << 60), Err(Error::AllocationFailed { .. })));
        assert_eq!(memory.used(), 0);
    }
}

#[test]
fn the_last_run_may_end_anywhere_in_the_budget() {
    let (rows, memory) = (vec![(3, vec![7; 96]); 30_000], pool(MIB, small_pages()));
    // After one spill, the buffer takes the whole budget and no run stays in memory.
    let spilled_once = |settings: tungsten::WriterBuilder| {
        let task = memory.task();
        let mut writer = settings.strategy(Strategy::Pointers).build(&task).unwrap();
        write_all(&mut writer, &rows[..200]).unwrap();
        assert!(task.spill(1).unwrap() > 0);
        writer
    };
    let (site, wrote) = (Site::new(framed(10)), Arc::new(AtomicBool::new(false)));
    let noticed = wrote.clone();
    let mut writer = spilled_once(site.settings().faults(ScriptedDisk::new(move |operation, _, len| {
        noticed.fetch_or(operation == Operation::Write, SeqCst);
        Ok(len)
    })));
    wrote.store(false, SeqCst);
    let full = (0..).find(|_| writer.write(3, &rows[0].1).is_ok() && wrote.load(SeqCst)).unwrap();
    drop(writer);
    for (last_run, spills) in [(full / 100, 2), (full / 2, 2), (full, 2), (full + 1, 3)] {
        let site = Site::new(site.format);
        let mut writer = spilled_once(site.settings());
        write_all(&mut writer, &rows[..full + last_run]).unwrap();
        assert_eq!(writer.commit(&site.output(0)).unwrap().metrics.spills, spills);
        site.assert_holds(0, &rows[..200 + full + last_run]);
    }
}

#[test]
fn a_budget_below_the_minimum_is_refused_by_naming_it() {
    let format = framed(200);
    let (rows, minimum) =
        (rows(format, 5000, 100), Site::new(format).settings().minimum_budget(&Tuning::detect()));
    for budget in [0, 1, minimum - 1, minimum, minimum + 1] {
        let (site, memory) = (Site::new(format), MemoryManager::new(budget));
        match site.write(&site.settings(), &memory.task(), &rows) {
            Ok(_) => site.assert_holds(0, &rows),
            Err(error) => assert!(
                budget < minimum && error.to_string().contains(&format!("minimum of {minimum} bytes"))
            ),
        }
        assert_eq!((memory.used(), site.files()), (0, if budget < minimum { 0 } else { 3 }));
    }
}

#[test]
fn partial_grants_are_given_back_exactly() {
    let (site, (budget, task)) = (Site::new(framed(50)), scripted_task(MIB + 777, small_pages()));
    budget.on_request(|bytes| bytes.div_ceil(2));
    let rows = rows(site.format, 30_000, 100);
    assert!(site.write(&site.settings(), &task, &rows).unwrap().metrics.spills > 0);
    assert_eq!((budget.held(), task.used()), (0, 0));
    site.assert_holds(0, &rows);
}

struct Upstream(Mutex<Option<MemoryBlock>>);

impl Consumer for Upstream {
    fn spillable(&self) -> usize {
        self.0.lock().unwrap().as_ref().map_or(0, |block| block.len())
    }

    fn spill(&self) -> tungsten::Result<usize> {
        let block = self.0.lock().unwrap().take();
        Ok(block.map_or(0, |block| block.len()))
    }
}

#[test]
fn consumers_of_one_task_spill_for_each_other() {
    let (site, task) = (Site::new(framed(5)), pool(4 * MIB, small_pages()).task());
    let upstream = Arc::new(Upstream(Mutex::new(Some(task.allocate(4 * MIB, "a sorter").unwrap()))));
    let upstream_task = task.register(Arc::<Upstream>::downgrade(&upstream));
    let mut writer = site.settings().build(&task).unwrap();
    assert_eq!(upstream.spillable(), 0);

    let rows = rows(site.format, 20_000, 200);
    write_all(&mut writer, &rows).unwrap();
    assert!(upstream_task.try_allocate(3 * MIB).unwrap().is_some());
    assert!(writer.commit(&site.output(0)).unwrap().metrics.spills > 0);
    site.assert_holds(0, &rows);
}

#[test]
fn a_writer_a_sorter_and_an_aggregator_take_memory_from_each_other() {
    let (site, task) = (Site::new(framed(5)), pool(8 * MIB, small_pages()).task());
    let (mut writer, rows) = (site.settings().build(&task).unwrap(), rows(site.format, 20_000, 200));
    let mut sorter = tungsten::Sorter::new(&task).unwrap();
    let mut counts = tungsten::Aggregator::new(&task, tungsten::Count).unwrap();
    // Each fits the pool alone, and holds more than half of it when the next one asks.
    (0..70_000u32).try_for_each(|at| sorter.write((!at).to_be_bytes(), [0; 30])).unwrap();
    (0..70_000u32).try_for_each(|at| counts.write([at.to_be_bytes(); 10].as_flattened(), "")).unwrap();
    write_all(&mut writer, &rows).unwrap();
    let mut table = task.reserve(0, "an operator's table").unwrap();
    assert!(table.try_grow(5 * MIB).unwrap());
    drop(table);

    assert!(writer.commit(&site.output(0)).unwrap().metrics.spills > 0);
    site.assert_holds(0, &rows);
    for mut pairs in [sorter.finish().unwrap(), counts.finish().unwrap()] {
        assert!(pairs.metrics().spills > 0);
        assert_eq!(std::iter::from_fn(|| pairs.next_pair().unwrap().map(drop)).count(), 70_000);
    }
}

#[test]
fn essential_memory_is_taken_even_from_a_smaller_consumer() {
    let task = pool(4 * MIB, small_pages()).task();
    let hold = |bytes| Arc::new(Upstream(Mutex::new(Some(task.allocate(bytes, "a test").unwrap()))));
    let (large, small) = (hold(3 * MIB), hold(MIB));
    task.register(Arc::<Upstream>::downgrade(&small));
    let mut reservation = task.register(Arc::<Upstream>::downgrade(&large)).reserve(0, "a test").unwrap();
    assert!(!reservation.try_grow(MIB).unwrap());
    reservation.grow(MIB, "a test").unwrap();
    assert_eq!((large.spillable(), small.spillable(), reservation.bytes()), (3 * MIB, 0, MIB));
}

#[test]
fn the_largest_consumer_spills_first_and_alone() {
    for counts in [[2000, 9000], [9000, 2000]] {
        let (site, task) = (Site::new(framed(5)), pool(8 * MIB, small_pages()).task());
        let writers = counts.map(|count| {
            let mut writer = site.settings().build(&task).unwrap();
            write_all(&mut writer, &rows(site.format, count, 100)).unwrap();
            writer
        });
        task.spill(1).unwrap();
        let spills = writers.map(|writer| writer.commit(&site.output(0)).unwrap().metrics.spills);
        assert_eq!(spills, counts.map(|count| u64::from(count == 9000)));
    }
}

#[test]
fn idle_pages_are_reused_and_given_up_first() {
    let memory = MemoryManager::new(MIB);
    let task = memory.task();
    let address = task.allocate(MIB / 2, "a test").unwrap().as_ptr();
    let again = task.allocate(MIB / 2, "a test").unwrap();
    assert_eq!((again.as_ptr(), memory.idle()), (address, 0));
    drop(again);
    let _most = task.reserve(MIB / 2 + 1, "a test").unwrap();
    assert_eq!(memory.idle(), 0);

    // Under a budget of the caller's, the pool pays only for what it keeps.
    let foreign = memory.task_builder().charge_to(ScriptedBudget::new(8 * MIB)).build();
    drop([(); 4].map(|()| foreign.allocate(MIB / 4, "a test").unwrap()));
    assert_eq!(memory.idle(), MIB / 4);
}

#[test]
fn metrics_match_the_files_and_the_peak_is_the_largest_runs() {
    let (site, memory) = (Site::new(framed(8)), pool(64 * MIB, small_pages()));
    let (rows, task) = (rows(site.format, 20_000, 100), memory.task());
    let mut writer = site.settings().build(&task).unwrap();
    write_all(&mut writer, &rows).unwrap();
    let peak = task.used();
    task.spill(1).unwrap();
    write_all(&mut writer, &rows[..10]).unwrap();
    let status = writer.commit(&site.output(0)).unwrap();
    let metrics = status.metrics;
    assert_eq!((metrics.records, metrics.spills, metrics.peak_memory_bytes), (20_010, 1, peak as u64));
    assert_eq!(metrics.written_bytes, status.partition_lengths().unwrap().iter().sum::<u64>());
    assert!(metrics.spilled_bytes.abs_diff(metrics.written_bytes) < 2000);
}
