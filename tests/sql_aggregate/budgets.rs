//! A result is the same, byte for byte and in its order, wherever the aggregator spills.

use tungsten::MemoryManager;
use tungsten::sql::DataType::{self, Bytes, Double, Long};
use tungsten::sql::{
    Function, Input, Operator, Overflow, RowAggregator, RowAggregatorBuilder, RowBatch, Rows, Total,
};
use tungsten::testing::{CountingLender, Rng};

use crate::rows::{Value, aggregate, batch, double, flush, number, task, write};

/// Asserts the result in memory, and then under each way of spilling.
fn check(builder: &RowAggregatorBuilder, input: &[u8], expected: &[u8]) {
    let (roomy, metrics) = aggregate(builder, &task(64 << 20), input).unwrap();
    assert!(roomy == expected && metrics.spills == 0);
    let records = metrics.records;
    for (budget, builder, merges_early) in [
        (400 << 10, builder.clone(), false),
        (8 << 20, builder.clone().spill_after_records(997).background_spills(true), false),
        (8 << 20, builder.clone().spill_after_records(701).merge_width(3), true),
    ] {
        let task = task(budget);
        let (output, metrics) = aggregate(&builder, &task, input).unwrap();
        assert!(output == expected, "{builder:?}");
        assert!(metrics.spills > 2 && (metrics.extra_merges > 0 || !merges_early), "{metrics:?}");
        assert_eq!((metrics.records, task.used()), (records, 0));
    }
}

fn sum(total: Total, input: DataType) -> RowAggregatorBuilder {
    RowAggregator::builder([Long, input], [0]).function(Function::Sum(total), Input::Values(1))
}

fn rows<T: Copy>(pairs: &[(i64, T)], value: impl Fn(T) -> Value) -> Vec<Vec<Value>> {
    pairs.iter().map(|&(key, it)| vec![number(key), value(it)]).collect()
}

#[test]
fn floating_sums_keep_their_last_digits_and_groups_their_order() {
    let rng = &mut Rng::new(1);
    // A few keys are hot, so that they come in every run, many times over.
    let key = |rng: &mut Rng| if rng.below(4) == 0 { rng.below(3) } else { rng.below(9000) } as i64;
    let values: Vec<_> = (0..40_000).map(|_| (key(rng), 1.0 / (1 + rng.below(1000)) as f64)).collect();
    check(&sum(Total::Double, Double), &doubles(&values), &doubles(&totals(&values)));
}

/// The floating sum of each key, in the order of the keys' first values.
fn totals(values: &[(i64, f64)]) -> Vec<(i64, f64)> {
    let (mut totals, mut places) = (vec![], std::collections::HashMap::new());
    for &(key, value) in values {
        let place = *places.entry(key).or_insert(totals.len());
        totals.resize(totals.len().max(place + 1), (key, 0.0));
        totals[place].1 += value;
    }
    totals
}

fn doubles(pairs: &[(i64, f64)]) -> Vec<u8> {
    batch(&[Long, Double], &rows(pairs, double))
}

#[test]
fn many_runs_are_joined_and_a_partition_that_does_not_fit_is_divided_again() {
    let rng = &mut Rng::new(2);
    let values: Vec<_> = (1..400_000).map(|row| (rng.below(300_000) as i64, 1.0 / f64::from(row))).collect();
    let (output, metrics) =
        aggregate(&sum(Total::Double, Double), &task(192 << 10), &doubles(&values)).unwrap();
    assert!(output == doubles(&totals(&values)));
    assert!(metrics.spills > 64 * 64 && metrics.extra_merges > 64, "{metrics:?}");
}

#[test]
fn runs_stay_in_proportion_to_the_groups() {
    let (rng, lender) = (&mut Rng::new(3), CountingLender::new(16 << 10, usize::MAX));
    let values: Vec<_> = (1..1_200_000).map(|row| (rng.below(20_000) as i64, 1.0 / f64::from(row))).collect();
    let task = MemoryManager::new(512 << 10).task_builder().borrow_from(lender.clone()).build();
    let (output, metrics) = aggregate(&sum(Total::Double, Double), &task, &doubles(&values)).unwrap();
    assert!(output == doubles(&totals(&values)) && lender.lent() == 0);
    assert!(metrics.spills > 0 && metrics.peak_memory_bytes < 20 << 20, "{metrics:?}");
}

#[test]
fn a_table_that_is_spilled_while_it_is_read_keeps_its_order() {
    let (task, input) = (task(8 << 20), doubles(&(0..50_000).map(|key| (key, 0.5)).collect::<Vec<_>>()));
    let (mut sums, mut first, mut output) =
        (sum(Total::Double, Double).build(&task).unwrap(), RowBatch::default(), vec![]);
    sums.push(0, &mut Rows::new(&input)).unwrap();
    sums.end(0).unwrap();
    sums.poll(&mut first).unwrap();
    first.rows().append_to(&mut output).unwrap();
    assert!(task.spill(usize::MAX).unwrap() > 1 << 20);
    output.extend(sums.collect(&[]).unwrap());
    assert!(output == input && sums.metrics().spill.spills == 1);
}

#[test]
fn a_total_that_stays_in_range_does_not_overflow_in_parts() {
    const HUGE: i64 = 9_000_000_000_000_000_000;
    let others = |keys: std::ops::Range<i64>| keys.map(|key| (key, 1));
    let values: Vec<_> = [(-1, -HUGE)]
        .into_iter()
        .chain(others(0..20_000))
        .chain([(-1, HUGE), (-1, HUGE)])
        .chain(others(20_000..30_000))
        .collect();
    let totals: Vec<_> = [(-1, HUGE)].into_iter().chain(others(0..30_000)).collect();
    let encoded = |pairs| batch(&[Long, Long], &rows(pairs, number));
    check(&sum(Total::Long(Overflow::Fail), Long), &encoded(&values), &encoded(&totals));
}

#[test]
fn a_long_key_is_held_once_however_often_it_comes_and_need_not_fit() {
    for (len, budget, spills) in [(20_001, 8 << 20, false), (2 << 20, 1 << 20, true)] {
        let text = |last: i64| Value::Bytes([vec![b'x'; len - 1], vec![last as u8]].concat());
        let rows = |pairs: &[(i64, i64)]| {
            batch(
                &[Bytes, Long],
                &pairs.iter().map(|&(key, value)| vec![text(key), number(value)]).collect::<Vec<_>>(),
            )
        };
        let input = rows(&(0..12).map(|row| (2 - row % 3, row)).collect::<Vec<_>>());
        let sums = RowAggregator::builder([Bytes, Long], [0])
            .function(Function::Sum(Total::Long(Overflow::Wrap)), Input::Values(1));
        let (task, expected) = (task(budget), rows(&[(2, 18), (1, 22), (0, 26)]));
        let (output, metrics) = aggregate(&sums, &task, &input).unwrap();
        assert!(output == expected && task.used() == 0);
        assert!(
            metrics.spilled_bytes < 3 * len as u64 + 4096 && (metrics.spills > 0) == spills,
            "{metrics:?}"
        );

        let mut partial = sums.build_partial(&task).unwrap();
        let parts = [write(&mut partial, &input), flush(&mut partial)].concat();
        assert!(aggregate(&sums, &task, &parts).unwrap().0 == expected);
    }
}
