//! The key sort against a stable `sort`.

use std::cell::Cell;
use std::os::unix::fs::FileExt;

use tungsten::testing::{Operation, ScriptedBudget, ScriptedDisk};
use tungsten::{Error, KeyBuilder, KeyOrder, KeyReader, Sorter, Tuning};

use crate::support::*;

fn sorted(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs
}

#[test]
fn any_keys_in_any_budget_come_out_as_from_a_stable_sort() {
    let (in_memory, spilled, merged_twice) = (Cell::new(0), Cell::new(0), Cell::new(0));
    for_seeds(200, |rng| {
        let (count, distinct) = (rng.below(6000), rng.pick(&[1, 40, 5000]));
        let (pairs, temp) = (awkward_pairs(rng, count, distinct), tempfile::tempdir().unwrap());
        let (partitions, comparator) = (rng.pick(&[1, 1, 5, 70_000]), rng.below(4) == 0);
        let mut settings = Sorter::builder()
            .temp_dir(&temp)
            .merge_width(rng.pick(&[2, 5, 1000]))
            .background_spills(rng.below(2) == 0);
        if comparator {
            settings = settings.order(KeyOrder::by(by_falling_length));
        }
        if partitions > 1 {
            settings = settings.by_partition();
        }
        let tuning = rng.pick(&[small_pages(), Tuning::detect()]);
        let budget = settings.minimum_budget(&tuning) + rng.pick(&[0, 1, 30_000, 200_000, 4 * MIB]);
        let memory = pool(budget, tuning);

        let mut rows: Vec<_> =
            borrowed(&pairs).map(|(key, value)| (rng.below(partitions) as u32, key, value)).collect();
        if rng.below(4) == 0 {
            let in_order = rng.pick(&[count, count / 2, count.saturating_sub(1)]);
            rows[..in_order].sort_by_key(|row| (row.0, row.1));
        }
        let mut sorter = settings.build(&memory.task()).unwrap();
        rows.chunks(rng.pick(&[1, 300]))
            .try_for_each(|batch| match partitions {
                1 => sorter.write_batch(batch.iter().map(|row| (row.1, row.2))),
                _ => sorter.write_partitioned(batch.iter().copied()),
            })
            .unwrap();
        let mut records = sorter.finish().unwrap();
        rows.sort_by(|a, b| {
            a.0.cmp(&b.0).then(if comparator { by_falling_length(a.1, b.1) } else { a.1.cmp(b.1) })
        });
        for (partition, key, value) in rows {
            assert_eq!(records.next_pair().unwrap(), Some((key, value)));
            assert_eq!(records.partition(), partition);
        }
        assert_eq!(records.next_pair().unwrap(), None);
        let metrics = records.metrics();
        drop(records);
        assert_eq!((memory.used(), files(temp.path()), metrics.records), (0, 0, count as u64));
        [&in_memory, &spilled, &merged_twice]
            [usize::from(metrics.spills > 0) + usize::from(metrics.extra_merges > 0)]
        .update(|n| n + 1);
    });
    assert!(in_memory.get() > 10 && spilled.get() > 10 && merged_twice.get() > 10);
}

#[test]
fn a_budget_below_the_minimum_names_it() {
    let minimum = Sorter::builder().minimum_budget(&Tuning::detect());
    for budget in [0, 1, minimum - 1] {
        let refusal = Sorter::new(&pool(budget, Tuning::detect()).task()).unwrap_err();
        assert!(matches!(refusal, Error::BudgetTooSmall { minimum: named, .. } if named == minimum));
    }
}

#[test]
fn seven_hundred_runs_merge_at_a_width_that_follows_the_budget() {
    let pairs = numbered(70_000, |at| at % 97);
    let extra_merges = [MIB / 4, 16 * MIB, 256 * MIB].map(|budget| {
        let temp = tempfile::tempdir().unwrap();
        let settings = Sorter::builder().spill_after_records(100).temp_dir(&temp);
        let mut sorter = settings.build(&pool(budget, Tuning::detect()).task()).unwrap();
        sorter.write_batch(borrowed(&pairs)).unwrap();
        let mut records = sorter.finish().unwrap();
        assert_eq!((records.metrics().spills, files(temp.path())), (700, 1));
        assert!(drain(&mut records) == sorted(pairs.clone()));
        records.metrics().extra_merges
    });
    assert!(
        extra_merges[0] > extra_merges[1] && extra_merges[1] > 0 && extra_merges[2] == 0,
        "{extra_merges:?}"
    );
}

#[test]
fn extreme_floats_keep_one_order_across_spills_in_both_directions() {
    let rising = [f64::NEG_INFINITY, f64::MIN, -1.0, 0.0, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
    for descending in [false, true] {
        let mut sorter =
            Sorter::builder().spill_after_records(2).build(&pool(MIB, small_pages()).task()).unwrap();
        for value in [1.0, f64::NAN, -0.0, f64::MIN, f64::INFINITY, -1.0, f64::NEG_INFINITY, f64::MAX] {
            let mut key = KeyBuilder::new();
            sorter
                .write(if descending { key.descending() } else { &mut key }.f64(value).as_bytes(), b"")
                .unwrap();
        }
        let mut records = sorter.finish().unwrap();
        let decode = |pair: Pair| {
            let mut key = KeyReader::new(&pair.0);
            if descending { key.descending() } else { &mut key }.f64().unwrap()
        };
        let mut values: Vec<_> = drain(&mut records).into_iter().map(decode).collect();
        if descending {
            values.reverse();
        }
        assert_eq!((format!("{values:?}"), records.metrics().spills), (format!("{rising:?}"), 4));
    }
}

#[test]
fn keys_that_are_prefixes_of_each_other_need_no_deep_stack() {
    let pairs: Vec<_> = (0..3000).rev().map(|len| (vec![7; 10 * len], vec![])).collect();
    let mut sorter = Sorter::new(&pool(128 * MIB, Tuning::detect()).task()).unwrap();
    sorter.write_batch(borrowed(&pairs)).unwrap();
    let sort =
        std::thread::Builder::new().stack_size(256 << 10).spawn(|| drain(&mut sorter.finish().unwrap()));
    assert!(sort.unwrap().join().unwrap() == sorted(pairs));
}

#[test]
fn large_pairs_are_sorted_and_one_beyond_the_budget_is_refused() {
    let (memory, mut rng) = (pool(2 * MIB, small_pages()), Rng::new(1));
    let pairs: Vec<_> =
        (0..60).map(|at| (rng.bytes(at), rng.bytes([0, 4087, 4088, 4089, 400_000][at % 5]))).collect();
    let mut sorter = Sorter::new(&memory.task()).unwrap();
    sorter.write_batch(borrowed(&pairs)).unwrap();
    let mut records = sorter.finish().unwrap();
    assert!(drain(&mut records) == sorted(pairs) && records.metrics().extra_merges > 0);
    drop(records);

    let mut sorter = Sorter::new(&memory.task()).unwrap();
    assert!(matches!(sorter.write(b"", vec![0; 2 * MIB]), Err(Error::BudgetTooSmall { .. })));
    assert!(matches!(sorter.finish(), Err(Error::AlreadyFailed { .. })));
    assert_eq!(memory.used(), 0);
}

#[test]
fn a_result_in_memory_gives_way_while_it_is_read() {
    let (task, pairs) = (pool(8 * MIB, Tuning::detect()).task(), numbered(80_000, |at| at * 7919 % 1000));
    let mut sorter = Sorter::new(&task).unwrap();
    sorter.write_batch(borrowed(&pairs)).unwrap();
    let mut records = sorter.finish().unwrap();
    assert!(records.next_pair().unwrap().is_some() && records.metrics().spills == 0);
    let _block = task.allocate(6 * MIB, "another operator").unwrap();
    assert!(records.metrics().spills == 1 && drain(&mut records) == sorted(pairs)[1..]);
}

#[test]
fn a_spill_from_inside_every_request_loses_nothing() {
    for background in [false, true] {
        let (budget, pairs) = (ScriptedBudget::new(MIB), numbered(5000, |at| at * 31 % 500));
        let task = pool(MIB, small_pages()).task_builder().charge_to(budget.clone()).build();
        let mut sorter = Sorter::builder()
            .background_spills(background)
            .spill_after_records(60)
            .merge_width(3)
            .build(&task)
            .unwrap();
        budget.on_request(move |bytes| task.spill(usize::MAX).map(|_| bytes.div_ceil(2)).unwrap());
        sorter.write_batch(borrowed(&pairs)).unwrap();
        assert!(drain(&mut sorter.finish().unwrap()) == sorted(pairs));
        budget.on_request(|bytes| bytes);
        assert_eq!(budget.held(), 0);
    }
}

#[test]
fn background_spills_run_on_another_thread() {
    let (pairs, (wrote, writers)) = (numbered(200_000, |at| at * 7919 % 1000), std::sync::mpsc::channel());
    let disk = ScriptedDisk::new(move |operation, _: Option<&_>, len| {
        let _ = (operation == Operation::Write).then(|| wrote.send(std::thread::current().id()));
        Ok(len)
    });
    let mut sorter = Sorter::builder()
        .background_spills(true)
        .faults(disk)
        .build(&pool(MIB, Tuning::detect()).task())
        .unwrap();
    sorter.write_batch(borrowed(&pairs)).unwrap();
    assert!(drain(&mut sorter.finish().unwrap()) == sorted(pairs));
    let (own, others): (Vec<_>, Vec<_>) =
        writers.try_iter().partition(|id| *id == std::thread::current().id());
    assert!(others.len() > 3 * own.len());
}

#[test]
fn a_damaged_run_is_an_error_that_names_its_folder() {
    let damages: [fn(&std::fs::File); 4] = [
        |file| file.set_len(0).unwrap(),
        |file| file.set_len(5000).unwrap(),
        |file| file.write_all_at(b"x", 3).unwrap(),
        |file| file.write_all_at(b"x", 9000).unwrap(),
    ];
    for damage in damages {
        let (temp, mut pending) = (tempfile::tempdir().unwrap(), Some(damage));
        let disk = ScriptedDisk::new(move |operation, file: Option<&_>, len| {
            pending
                .take_if(|_| operation == Operation::Read)
                .into_iter()
                .for_each(|damage| damage(file.unwrap()));
            Ok(len)
        });
        let settings = Sorter::builder().temp_dir(&temp).faults(disk).spill_after_records(1000);
        let mut sorter = settings.build(&pool(MIB, small_pages()).task()).unwrap();
        sorter.write_batch(borrowed(&numbered(3000, |at| at))).unwrap();
        let error = sorter.finish().and_then(|mut records| {
            while records.next_pair()?.is_some() {}
            Ok(())
        });
        assert!(matches!(error, Err(Error::SpillDamaged { folder, .. }) if folder == temp.path()));
    }
}

#[test]
fn parts_from_several_threads_merge_in_order() {
    let (memory, pairs, settings) =
        (pool(16 * MIB, Tuning::detect()), numbered(90_000, |at| at * 31 % 500), Sorter::builder());
    let part = |pairs: &[Pair]| {
        let mut sorter = settings.build(&memory.task()).unwrap();
        sorter.write_batch(borrowed(pairs)).unwrap();
        sorter.finish().unwrap().read_ahead().unwrap()
    };
    let mut records = settings.merge(&memory.task(), pairs.chunks(30_000).map(part).collect()).unwrap();
    assert!(drain(&mut records) == sorted(pairs.clone()) && records.metrics().records == 90_000);
    drop((records, part(&pairs[..30_000])));
    assert_eq!(memory.used(), 0);
}

#[test]
fn one_group_may_be_larger_than_memory() {
    let mut sorter = Sorter::new(&pool(MIB / 2, Tuning::detect()).task()).unwrap();
    sorter
        .write_batch(borrowed(&numbered(200_000, |at| {
            u64::from(at % 1000 > 0) + u64::from(at % 1000 == 999)
        })))
        .unwrap();
    let mut groups = sorter.finish().unwrap().groups().unwrap();
    assert_eq!(groups.next_key().unwrap(), Some(&0u64.to_be_bytes()[..]));
    assert_eq!(groups.next_key().unwrap(), Some(&1u64.to_be_bytes()[..]));
    for at in (0..200_000u64).filter(|at| (1..999).contains(&(at % 1000))) {
        assert_eq!(groups.next_value().unwrap(), Some(&at.to_le_bytes()[..]));
    }
    assert!(groups.next_value().unwrap().is_none() && groups.metrics().spills > 10);
    assert_eq!(groups.next_key().unwrap(), Some(&2u64.to_be_bytes()[..]));
    assert_eq!(groups.next_key().unwrap(), None);
}
