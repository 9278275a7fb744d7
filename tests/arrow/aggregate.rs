use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use tungsten::arrow::Aggregate::{self, *};
use tungsten::arrow::BatchAggregator;
use tungsten::testing::Rng;

use crate::data::*;

/// The result's rows in the order given, and the number of spills.
fn aggregate(
    table: &RecordBatch,
    keys: &[usize],
    aggregates: &[Aggregate],
    budget: usize,
) -> (Vec<RecordBatch>, u64) {
    let builder = BatchAggregator::builder(table.schema(), keys);
    let builder = aggregates.iter().fold(builder, |builder, &it| builder.aggregate(format!("{it:?}"), it));
    let mut aggregator = builder.build(&task(budget)).unwrap();
    slices(&mut Rng::new(0), table).iter().for_each(|slice| aggregator.write(slice).unwrap());
    let mut groups = aggregator.finish().unwrap();
    (drain(&mut groups), groups.metrics().spill.spills)
}

/// The numbers of each group's rows.
fn groups_by(table: &RecordBatch, key: usize) -> Vec<Vec<u32>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, row) in rows_of(&table.columns()[key..=key]).into_iter().zip(0..) {
        groups.entry(key).or_default().push(row);
    }
    groups.into_values().collect()
}

fn pick(array: &dyn Array, rows: impl Iterator<Item = Option<u32>>) -> ArrayRef {
    take(array, &rows.collect::<UInt32Array>(), None).unwrap()
}

/// Checks the result of grouping by column 0. `expected` has a column for each aggregate.
fn check(table: &RecordBatch, aggregates: &[Aggregate], expected: Vec<ArrayRef>, budget: usize) -> u64 {
    let keys = pick(table.column(0), groups_by(table, 0).iter().map(|group| Some(group[0])));
    let (expected, (found, spills)) =
        ([vec![keys], expected].concat(), aggregate(table, &[0], aggregates, budget));
    let context = format!("{aggregates:?} of {}", table.schema());
    assert!(
        found[0].columns().iter().map(Array::data_type).eq(expected.iter().map(Array::data_type)),
        "{context}"
    );
    let mut rows = all_rows(&found);
    rows.sort();
    assert!(rows == rows_of(&expected), "{context}");
    spills
}

/// Checks the aggregates that take any type, over column 1.
fn check_picks(table: &RecordBatch, with_lists: bool, budget: usize) -> u64 {
    let (groups, values) = (groups_by(table, 0), without_dictionary(table.column(1)));
    let mut ranks = vec![0; table.num_rows()];
    sorted_numbers(table, &[(1, DIRECTIONS[0])])
        .into_iter()
        .enumerate()
        .for_each(|(rank, row)| ranks[row as usize] = rank);
    let nulls = values.logical_nulls();
    let present = |group: &Vec<u32>| -> Vec<u32> {
        group
            .iter()
            .copied()
            .filter(|&row| nulls.as_ref().is_none_or(|it| it.is_valid(row as usize)))
            .collect()
    };
    let mut aggregates = vec![CountRows, Count(1), Min(1), Max(1), First(1), Last(1)];
    let mut expected: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_iter_values(groups.iter().map(|group| group.len() as i64))),
        Arc::new(Int64Array::from_iter_values(groups.iter().map(|group| present(group).len() as i64))),
        pick(
            &values,
            groups.iter().map(|group| present(group).into_iter().min_by_key(|&row| ranks[row as usize])),
        ),
        pick(
            &values,
            groups.iter().map(|group| present(group).into_iter().max_by_key(|&row| ranks[row as usize])),
        ),
        pick(&values, groups.iter().map(|group| group.first().copied())),
        pick(&values, groups.iter().map(|group| group.last().copied())),
    ];
    if with_lists {
        let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
        let elements = pick(&values, groups.iter().flatten().copied().map(Some));
        aggregates.push(List(1));
        expected.push(Arc::new(ListArray::new(
            item,
            OffsetBuffer::from_lengths(groups.iter().map(Vec::len)),
            elements,
            None,
        )));
    }
    check(table, &aggregates, expected, budget)
}

#[test]
fn every_type_is_a_key_and_a_value() {
    let (rng, types) = (&mut Rng::new(1), all_types());
    for (key, value) in types.iter().zip(types.iter().cycle().skip(17)) {
        let table = table(rng, &[key.clone(), value.clone()], 300);
        check_picks(&table, false, 16 << 20);
        check_picks(&table, true, 16 << 20);
    }
}

#[test]
fn both_aggregators_spill_and_give_the_same_batches_in_any_budget() {
    let rng = &mut Rng::new(2);
    for values in [DataType::Float64, DataType::Utf8View] {
        let mut columns = table(rng, &[values], 30_000).columns().to_vec();
        columns
            .insert(0, Arc::new(Int32Array::from_iter_values((0..30_000).map(|_| rng.below(20_000) as i32))));
        let table = batch_of(columns);
        assert!(check_picks(&table, false, 2 << 20) > 0);
        let rows =
            |budget| all_rows(&aggregate(&table, &[0], &[Max(1), Min(1), First(1), Average(2)], budget).0);
        assert!(rows(2 << 20) == rows(64 << 20));
    }
}

#[test]
fn long_keys_and_values_are_grouped_among_short_ones() {
    let rng = &mut Rng::new(6);
    let mut texts = || -> ArrayRef {
        let text = |_| {
            let text =
                "a".repeat(rng.pick(&[0, 0, 9, 9, 16_350, 32_740, 200_000])) + rng.pick(&["", "b", "c"]);
            (rng.below(8) > 0).then_some(text)
        };
        Arc::new(StringViewArray::from_iter((0..60).map(text)))
    };
    let floats: ArrayRef = Arc::new(Float32Array::from_iter_values((0..60).map(|at| (at % 2) as f32 * -0.0)));
    let fields =
        [("float", DataType::Float32), ("text", DataType::Utf8View)].map(|it| Field::new(it.0, it.1, true));
    let nested: ArrayRef = Arc::new(StructArray::new(fields.to_vec().into(), vec![floats, texts()], None));
    let numbers: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..60));
    for columns in [[texts(), nested.clone()], [nested, texts()]] {
        check_picks(&batch_of(columns.into_iter().chain([numbers.clone()])), true, 2 << 20);
    }
}

/// The total and the count of each group's values, in the order written.
fn totals<T: ArrowPrimitiveType, S: Default>(
    table: &RecordBatch,
    add: impl Fn(S, T::Native) -> S,
) -> Vec<Option<(S, usize)>> {
    let values = without_dictionary(table.column(1));
    let total = |group: Vec<u32>| {
        let values = pick(&values, group.into_iter().map(Some));
        let count = values.len() - values.null_count();
        (count > 0).then(|| (values.as_primitive::<T>().iter().flatten().fold(S::default(), &add), count))
    };
    groups_by(table, 0).into_iter().map(total).collect()
}

fn means(totals: Vec<Option<(f64, usize)>>) -> ArrayRef {
    Arc::new(Float64Array::from_iter(totals.iter().map(|it| it.map(|(total, count)| total / count as f64))))
}

fn check_integers<T: ArrowPrimitiveType<Native: Into<i128>>>(data_type: DataType) {
    let table = table(&mut Rng::new(3), &[DataType::Utf8, data_type], 300);
    let sums = totals::<T, i128>(&table, |total, value| total + value.into()).into_iter();
    let sums: ArrayRef = match T::DATA_TYPE.is_signed_integer() {
        true => Arc::new(Int64Array::from_iter(sums.map(|sum| Some(sum?.0 as i64)))),
        false => Arc::new(UInt64Array::from_iter(sums.map(|sum| Some(sum?.0 as u64)))),
    };
    let means = means(totals::<T, f64>(&table, |total, value| total + value.into() as f64));
    check(&table, &[Sum(1), Average(1)], vec![sums, means], 8 << 20);
}

fn check_decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(data_type: DataType, digits: u8, scale: i8) {
    let table = table(&mut Rng::new(4), &[DataType::Utf8, data_type], 300);
    let totals = totals::<T, i128>(&table, |total, value| total + value.into());
    let decimals = |value: fn((i128, usize)) -> i128, digits, scale| -> ArrayRef {
        let values = Decimal128Array::from_iter(totals.iter().map(|total| total.map(value)));
        Arc::new(values.with_precision_and_scale(digits, scale).unwrap())
    };
    let sums = decimals(|(total, _)| total, digits + 10, scale);
    let means = decimals(|(total, count)| total * 10_000 / count as i128, digits + 4, scale + 4);
    check(&table, &[Sum(1), Average(1)], vec![sums, means], 8 << 20);
}

#[test]
fn numbers_of_every_kind_add_up() {
    check_integers::<Int8Type>(DataType::Int8);
    check_integers::<Int32Type>(DataType::Int32);
    check_integers::<Int64Type>(DataType::Int64);
    check_integers::<UInt8Type>(DataType::UInt8);
    check_integers::<UInt16Type>(DataType::UInt16);
    check_integers::<UInt32Type>(DataType::UInt32);
    check_integers::<UInt64Type>(DataType::UInt64);
    check_integers::<UInt64Type>(dictionary(DataType::Int8, DataType::UInt64));
    check_decimals::<Decimal32Type>(DataType::Decimal32(6, 2), 6, 2);
    check_decimals::<Decimal64Type>(DataType::Decimal64(18, -1), 18, -1);
    check_decimals::<Decimal128Type>(DataType::Decimal128(15, 2), 15, 2);
    check_decimals::<Decimal128Type>(DataType::Decimal128(28, 10), 28, 10);

    let floats = Float32Array::from(vec![Some(0.1), None, Some(1e30), Some(-1e30), None]);
    let table = batch_of([Arc::new(Int8Array::from(vec![1, 1, 2, 2, 3])) as ArrayRef, Arc::new(floats)]);
    let sums: ArrayRef = Arc::new(Float64Array::from(vec![Some(0.1f32.into()), Some(0.0), None]));
    check(&table, &[Sum(1), Average(1)], vec![sums.clone(), sums], 8 << 20);
}

#[test]
fn without_keys_there_is_one_group_even_of_no_rows() {
    let table = table(&mut Rng::new(5), &[], 2000);
    let of = |table, keys: &[usize], aggregates: &[Aggregate]| {
        all_rows(&aggregate(table, keys, aggregates, 8 << 20).0)
    };
    let row = |count: i64, sum: Option<u64>| {
        rows_of(&[Arc::new(Int64Array::from(vec![count])), Arc::new(UInt64Array::from(vec![sum]))])
    };
    let no_rows = table.slice(0, 0);
    assert_eq!(of(&table, &[], &[CountRows, Sum(0)]), row(2000, Some(1999 * 1000)));
    assert_eq!(of(&table, &[], &[CountRows]), rows_of(&[Arc::new(Int64Array::from(vec![2000]))]));
    assert_eq!(of(&no_rows, &[], &[CountRows, Sum(0)]), row(0, None));
    assert!(of(&no_rows, &[0], &[CountRows]).is_empty());
}
