//! When a partial aggregator holds groups, emits them, or passes rows through.

use tungsten::sql::{DataType, Function, Input, Operator, PartialAggregator, RowAggregator};
use tungsten::testing::{CountingLender, Rng};
use tungsten::{MemoryManager, TaskMemory};

use crate::rows::{Value, aggregate, double, encode, flush, number, split, task, write};

fn counter(task: &TaskMemory) -> PartialAggregator {
    RowAggregator::builder([DataType::Long], [0])
        .function(Function::Count, Input::Rows)
        .build_partial(task)
        .unwrap()
}

fn keys(keys: impl Iterator<Item = i64>) -> Vec<u8> {
    keys.flat_map(|key| encode(&[DataType::Long], &[number(key)])).collect()
}

/// The number of rows, and the total of their counts.
fn tally(output: &[u8]) -> (usize, u64) {
    let rows = split(output);
    (rows.len(), rows.iter().map(|row| u64::from_le_bytes(*row.last_chunk().unwrap())).sum())
}

#[test]
fn distinct_keys_are_passed_through_and_the_table_is_freed() {
    let task = task(64 << 20);
    let mut partial = counter(&task);
    assert_eq!(tally(&write(&mut partial, &keys(0..200_000))), (200_000, 200_000));
    assert!(partial.passed_rows() > 130_000 && task.used() <= 128 << 10);
}

#[test]
fn keys_that_repeat_only_after_the_sample_are_aggregated_again() {
    let mut partial = counter(&task(64 << 20));
    let output = [write(&mut partial, &keys((0..800_000).map(|row| row % 80_000))), flush(&mut partial)];
    let (rows, counted) = tally(&output.concat());
    assert!(partial.passed_rows() > 0 && rows < 400_000, "{rows} rows");
    assert_eq!(counted, 800_000);
}

#[test]
fn it_leaves_a_fifth_of_the_share_and_goes_on_aggregating() {
    let task = task(1 << 20);
    let (mut partial, mut output) = (counter(&task), vec![]);
    let buffers = task.used();
    for chunk in keys((0..200_000).map(|row| row / 4)).chunks(20 * 1000) {
        output.extend(write(&mut partial, chunk));
        assert!(task.used() - buffers <= 820 << 10);
    }
    assert!(!output.is_empty());
    output.extend(flush(&mut partial));
    let (rows, counted) = tally(&output);
    assert!(rows < 52_000 && counted == 200_000, "{rows} rows");
}

#[test]
fn memory_that_the_task_asks_back_comes_with_the_next_batch() {
    let task = task(64 << 20);
    let mut partial = counter(&task);
    let buffers = task.used();
    assert!(write(&mut partial, &keys((0..2000).map(|row| row / 2))).is_empty());
    task.spill(usize::MAX).unwrap();
    assert_eq!(tally(&write(&mut partial, &keys(0..1))), (1001, 2001));
    assert_eq!(task.used(), buffers);
}

#[test]
fn long_keys_that_were_held_in_turn_do_not_add_up_in_the_peak() {
    let task = task(1 << 20);
    let mut partial = RowAggregator::builder([DataType::Bytes], [0]).build_partial(&task).unwrap();
    let mut given = 0;
    for key in 0..100 {
        given += split(&write(&mut partial, &encode(&[DataType::Bytes], &[Value::Bytes(vec![key; 30_000])])))
            .len();
        task.spill(usize::MAX).unwrap();
    }
    let peak = partial.metrics().spill.peak_memory_bytes;
    assert!(given == 100 && (1..1 << 20).contains(&peak), "{given} rows, {peak} bytes");
}

fn lent_task(budget: usize) -> TaskMemory {
    MemoryManager::new(budget).task_builder().borrow_from(CountingLender::new(64 << 10, usize::MAX)).build()
}

#[test]
fn with_lent_memory_keys_that_come_back_are_given_once_in_any_budget() {
    let rng = &mut Rng::new(1);
    let input = keys((0..300_000).map(|_| rng.below(60_000) as i64));
    let counts = RowAggregator::builder([DataType::Long], [0]).function(Function::Count, Input::Rows);
    let whole = aggregate(&counts, &task(64 << 20), &input).unwrap().0;
    for (budget, rows) in [(512 << 10, 300_000), (2 << 20, 300_000), (1 << 20, 100_000)] {
        let (task, input) = (lent_task(budget), &input[..rows * 20]);
        let expected = if rows < 300_000 { &aggregate(&counts, &task, input).unwrap().0 } else { &whole };
        let mut partial = counter(&task);
        assert!(partial.collect(&[input]).unwrap() == *expected, "{rows} rows in {budget} bytes");
        let metrics = partial.metrics().spill;
        assert!(metrics.spills > 0 && metrics.spilled_bytes == 0, "{metrics:?}");
    }
}

#[test]
fn moments_come_in_parts_although_their_keys_come_back() {
    let schema = [DataType::Long, DataType::Double];
    let input: Vec<_> =
        (0..200_000).flat_map(|row| encode(&schema, &[number(row / 2 % 20_000), double(0.5)])).collect();
    let moments = RowAggregator::builder(schema, [0])
        .function(Function::Moments { order: 2, skips_empty: true }, Input::Values(1));
    let output = moments.build_partial(&lent_task(512 << 10)).unwrap().collect(&[&input]).unwrap();
    let count = |part: &&[u8]| f64::from_le_bytes(*part[20..].first_chunk().unwrap());
    let parts = split(&output);
    assert!(parts.len() > 20_000 && parts.iter().map(count).sum::<f64>() == 200_000.0);
}

#[test]
fn parts_that_do_not_repeat_are_released_and_still_watched() {
    let mut partial = counter(&lent_task(2 << 20));
    assert!(write(&mut partial, &keys(0..1_000_000)).is_empty());
    let released = write(&mut partial, &keys(1_000_000..1_100_000));
    assert_eq!(tally(&released), (1_100_000, 1_100_000));

    let repeated = [write(&mut partial, &keys((0..2_000_000).map(|row| row % 100_000))), flush(&mut partial)];
    let (rows, counted) = tally(&repeated.concat());
    assert!(rows < 1_450_000 && counted == 2_000_000, "{rows} rows");
}
