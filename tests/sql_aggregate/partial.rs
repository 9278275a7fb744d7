//! When a partial aggregator holds groups, emits them, or passes rows through.

use tungsten::TaskMemory;
use tungsten::sql::{DataType, Function, Input, PartialAggregator, RowAggregator};

use crate::rows::{encode, flush, number, split, task, write};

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
