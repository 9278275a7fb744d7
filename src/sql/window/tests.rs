//! The window and top-N against plain definitions, on seeded rows with ties, nulls, hot keys and large values.

use std::ops::Range;

use crate::error::Error;
use crate::memory::MemoryManager;
use crate::sort::Sorter;
use crate::sql::row::RowWriter;
use crate::sql::*;
use crate::testing::Rng;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Model {
    Null,
    Long(i64),
    Double(f64),
    Bytes(Vec<u8>),
    /// A large decimal, which takes its room even as a null.
    Decimal(Option<i128>),
}

const KEY: usize = 0;
const ORDER: usize = 1;
/// The order key less 2.
const EARLIER: usize = 2;
const LONG: usize = 3;
const DOUBLE: usize = 4;
const TEXT: usize = 5;
const SCHEMA: [DataType; 6] =
    [DataType::Bytes, DataType::Long, DataType::Long, DataType::Long, DataType::Double, DataType::Bytes];

fn some_rows(rng: &mut Rng, count: usize, has_large: bool) -> Vec<Vec<Model>> {
    let (keys, orders, scale) = (rng.pick(&[1, 3, 200]), rng.pick(&[2, 30, 9999]), rng.pick(&[1, 1 << 56]));
    let (divisor, key_len) = (rng.pick(&[1.0, 7.0]), if has_large { 40_000 } else { 3 });
    let row = |_| {
        let (key, order) = (rng.below(keys) * rng.below(2), rng.below(orders) as i64);
        let text_len =
            if has_large && rng.below(9) == 0 { rng.pick(&[16_250, 20_000, 50_000]) } else { rng.below(20) };
        let mut row = vec![
            Model::Bytes([vec![b'k'; if key % 50 < 2 { key_len } else { 1 }], vec![key as u8]].concat()),
            Model::Long(order),
            Model::Long(order - 2),
            Model::Long((rng.below(200) as i64 - 100) * scale),
            Model::Double(rng.below(1000) as f64 / divisor),
            Model::Bytes(rng.bytes(text_len)),
        ];
        match rng.below(12) {
            0 => row[ORDER..=EARLIER].fill(Model::Null),
            column @ LONG..=TEXT => row[column] = Model::Null,
            _ => {}
        }
        row
    };
    (0..count).map(row).collect()
}

fn sorted(mut rows: Vec<Vec<Model>>) -> Vec<Vec<Model>> {
    rows.sort_by(|a, b| a[..=ORDER].partial_cmp(&b[..=ORDER]).unwrap());
    rows
}

fn batch<'a>(rows: impl IntoIterator<Item = &'a Vec<Model>>) -> Vec<u8> {
    let mut batch = vec![];
    for row in rows {
        let room = |value: &Model| match value {
            Model::Bytes(bytes) => bytes.len().next_multiple_of(8),
            Model::Decimal(_) => 16,
            _ => 0,
        };
        let mut bytes = vec![0; RowWriter::fixed_size(row.len()) + row.iter().map(room).sum::<usize>()];
        let mut writer = RowWriter::new(&mut bytes, row.len());
        row.iter().for_each(|value| match value {
            Model::Null => writer.null(),
            Model::Long(long) => writer.slot(*long as u64),
            Model::Double(double) => writer.slot(double.to_bits()),
            Model::Bytes(bytes) => writer.bytes(bytes),
            Model::Decimal(unscaled) => writer.large_decimal(*unscaled),
        });
        batch.extend((bytes.len() as u32).to_be_bytes().into_iter().chain(bytes));
    }
    batch
}

fn some_function(rng: &mut Rng) -> WindowFunction {
    use WindowFunction::*;
    let bounds = [
        Bound::Unbounded,
        Bound::Peers,
        Bound::Value(EARLIER),
        Bound::Rows(0),
        Bound::Rows(-3),
        Bound::Rows(9),
    ];
    let frame = Frame::between(rng.pick(&bounds), rng.pick(&bounds));
    let (column, ignore_nulls) = (rng.pick(&[LONG, DOUBLE, TEXT]), rng.below(2) == 0);
    let of = |function, column| Aggregate { function, input: Input::Values(column), frame };
    match rng.below(14) {
        0 | 1 => [RowNumber, Rank, DenseRank, PercentRank, CumeDist, Ntile(4)][rng.below(6)].clone(),
        2 | 3 => {
            let otherwise = if rng.below(2) == 0 { Otherwise::Null } else { Otherwise::Column(column) };
            Offset { column, rows: rng.pick(&[-12, -2, -1, 1, 3]), ignore_nulls, otherwise }
        }
        4 => Nth { column, n: 3, ignore_nulls, frame },
        5 if ignore_nulls => of(Function::Count, column),
        5 => Aggregate { function: Function::Count, input: Input::Rows, frame },
        6 | 7 => of(Function::Sum(Total::Long(rng.pick(&[Overflow::Wrap, Overflow::Null]))), LONG),
        8 => of(Function::Sum(Total::Double), DOUBLE),
        9 => of(Function::Average(Total::Double), DOUBLE),
        10 => of(Function::Min, rng.pick(&[column, ORDER])),
        11 => of(Function::Max, column),
        12 => of(Function::First { ignore_nulls }, column),
        _ => of(Function::Last { ignore_nulls }, column),
    }
}

fn rows_of(frame: Frame, rows: &[Vec<Model>], index: usize) -> Range<usize> {
    let place = |bound, is_upper: bool| {
        let by = |column: usize| {
            rows.partition_point(|row| {
                row[ORDER] < rows[index][column] || is_upper && row[ORDER] == rows[index][column]
            })
        };
        match bound {
            Bound::Unbounded => usize::from(is_upper) * rows.len(),
            Bound::Rows(by) => {
                (index + usize::from(is_upper)).saturating_add_signed(by as isize).min(rows.len())
            }
            Bound::Peers => by(ORDER),
            Bound::Value(column) => by(column),
        }
    };
    let end = place(frame.upper, true);
    place(frame.lower, false).min(end)..end
}

/// A function's result for one row of a partition, from its definition.
fn expected(function: &WindowFunction, rows: &[Vec<Model>], index: usize) -> Model {
    use WindowFunction::*;
    let values = |range: Range<usize>, column: usize, ignore_nulls: bool| {
        rows[range]
            .iter()
            .map(move |row| &row[column])
            .filter(move |value| !ignore_nulls || **value != Model::Null)
    };
    let peers = rows_of(Frame::between(Bound::Peers, Bound::Peers), rows, index);
    let found = match *function {
        RowNumber => return Model::Long(index as i64 + 1),
        Rank => return Model::Long(peers.start as i64 + 1),
        DenseRank => return Model::Long(rows[..=index].chunk_by(|a, b| a[ORDER] == b[ORDER]).count() as i64),
        PercentRank => return Model::Double(peers.start as f64 / (rows.len() - 1).max(1) as f64),
        CumeDist => return Model::Double(peers.end as f64 / rows.len() as f64),
        Ntile(n) => {
            let mut buckets: Vec<_> = (0..rows.len() as i64).map(|dealt| dealt % i64::from(n) + 1).collect();
            buckets.sort();
            return Model::Long(buckets[index]);
        }
        Offset { column, rows: by, ignore_nulls, ref otherwise } => match by {
            1.. => values(index + 1..rows.len(), column, ignore_nulls).nth(by as usize - 1),
            _ => values(0..index, column, ignore_nulls).nth_back(-by as usize - 1),
        }
        .or((*otherwise != Otherwise::Null).then_some(&rows[index][column])),
        Nth { column, n, ignore_nulls, frame } => {
            values(rows_of(frame, rows, index), column, ignore_nulls).nth(n as usize - 1)
        }
        Aggregate { ref function, input: Input::Values(column), frame } => {
            let within = |ignore_nulls| values(rows_of(frame, rows, index), column, ignore_nulls);
            let sum = |wraps: bool| {
                let add = |total, value: &Model| match (total, value) {
                    (Model::Long(a), Model::Long(b)) if wraps => Model::Long(a.wrapping_add(*b)),
                    (Model::Long(a), Model::Long(b)) => a.checked_add(*b).map_or(Model::Null, Model::Long),
                    (Model::Double(a), Model::Double(b)) => Model::Double(a + b),
                    _ => Model::Null,
                };
                within(true).next().map_or(Model::Null, |first| within(true).skip(1).fold(first.clone(), add))
            };
            match *function {
                Function::Count => return Model::Long(within(true).count() as i64),
                Function::Sum(total) => return sum(total == Total::Long(Overflow::Wrap)),
                Function::Average(_) => match sum(false) {
                    Model::Double(total) => return Model::Double(total / within(true).count() as f64),
                    _ => None,
                },
                Function::Min => within(true).reduce(|a, b| if b < a { b } else { a }),
                Function::Max => within(true).reduce(|a, b| if b > a { b } else { a }),
                Function::First { ignore_nulls } => within(ignore_nulls).next(),
                Function::Last { ignore_nulls } => within(ignore_nulls).next_back(),
                #[allow(unreachable_patterns)]
                _ => unreachable!("no other function is drawn"),
            }
        }
        Aggregate { frame, .. } => return Model::Long(rows_of(frame, rows, index).len() as i64),
    };
    found.cloned().unwrap_or(Model::Null)
}

/// Returns the bytes that were spilled.
fn check_window(rows: &[Vec<Model>], functions: &[WindowFunction], budget: usize) -> u64 {
    let mut wanted = vec![];
    for partition in rows.chunk_by(|a, b| a[KEY] == b[KEY]) {
        for (index, row) in partition.iter().enumerate() {
            let results = functions.iter().map(|function| expected(function, partition, index));
            wanted.push(row.iter().cloned().chain(results).collect());
        }
    }
    let task = MemoryManager::new(budget).task();
    let settings = RowWindow::builder(SCHEMA, [KEY], [KeyColumn::new(ORDER, DataType::Long)]);
    let mut window =
        functions.iter().cloned().fold(settings, RowWindowBuilder::function).build(&task).unwrap();
    assert!(window.collect(&[&batch(rows)]).unwrap() == batch(&wanted), "{functions:?}");
    let spilled = window.metrics().spill.spilled_bytes;
    drop(window);
    assert_eq!(task.used(), 0);
    spilled
}

#[test]
fn every_function_agrees_with_its_definition() {
    let mut spilled = 0;
    for seed in 0..150 {
        let rng = &mut Rng::new(seed);
        let (count, functions) = (rng.pick(&[0, 1, 40, 150, 900]), rng.pick(&[1, 1, 2, 4]));
        let rows = sorted(some_rows(rng, count, count <= 150 && seed % 3 == 0));
        let functions: Vec<_> = (0..functions).map(|_| some_function(rng)).collect();
        spilled += check_window(&rows, &functions, 2 << 20);
    }
    assert!(spilled > 0);
}

#[test]
fn a_spilled_partition_with_frames_longer_than_their_queues_gives_the_same() {
    let row = |index: i64| {
        let numbers =
            [Model::Long(index), Model::Long(index - 2), Model::Long(0), Model::Double(index as f64 / 7.0)];
        [&[Model::Null], &numbers[..], &[Model::Bytes(vec![1; 600])]].concat()
    };
    let frame = Frame::between(Bound::Rows(-1100), Bound::Rows(1100));
    let of = |function, column| WindowFunction::Aggregate { function, input: Input::Values(column), frame };
    let functions =
        [of(Function::Min, ORDER), of(Function::Min, TEXT), of(Function::Sum(Total::Double), DOUBLE)];
    assert!(check_window(&(0..2500).map(row).collect::<Vec<_>>(), &functions, 1 << 20) > 0);
}

/// A whole number as a value of this type.
fn typed(number: Option<i128>, data_type: &DataType) -> Model {
    match (number, data_type) {
        (_, DataType::LargeDecimal) => Model::Decimal(number),
        (None, _) => Model::Null,
        (Some(number), DataType::Int) => Model::Long((number as u32).into()),
        (Some(number), DataType::Float) => Model::Long((number as f32).to_bits().into()),
        (Some(number), DataType::Double) => Model::Double(number as f64),
        (Some(number), _) => Model::Long(number as i64),
    }
}

/// The sum or the average of `values`, added one by one.
fn total_of(values: &[i128], total: Total, is_average: bool) -> Model {
    let count = values.len() as i128;
    let within = |min: i128, max: i128| {
        let add = |sum: i128, value: &i128| sum.checked_add(*value).filter(|sum| (min..=max).contains(sum));
        values.iter().try_fold(0, add).filter(|_| count > 0)
    };
    match total {
        Total::Int(Overflow::Wrap) => typed(within(i128::MIN, i128::MAX), &DataType::Int),
        Total::Int(_) => typed(within(i32::MIN.into(), i32::MAX.into()), &DataType::Int),
        Total::Long(_) => typed(within(i64::MIN.into(), i64::MAX.into()), &DataType::Long),
        Total::Double if count == 0 => Model::Null,
        Total::Double => {
            let sum = values.iter().fold(0.0, |sum, &value| sum + value as f64);
            Model::Double(if is_average { sum / count as f64 } else { sum })
        }
        Total::Decimal { precision } => {
            let (max, digits) = (10_i128.pow(precision.into()) - 1, precision - 6 * u8::from(is_average));
            // The fifth digit after the point decides the rounding.
            let average = |sum: i128| (sum * 100_000 / count + 5 * sum.signum()) / 10;
            let result = within(-max, max).map(|sum| if is_average { average(sum) } else { sum });
            let data_type = if digits > 18 { DataType::LargeDecimal } else { DataType::Long };
            typed(result.filter(|it| it.abs() < 10_i128.pow(digits.into())), &data_type)
        }
    }
}

/// Most values are small, so that frames go back and forth between totals that are exact and ones that round or overflow.
#[test]
fn totals_and_maxima_of_every_type_agree_with_their_definitions() {
    use DataType::{Bytes, Double, Float, Int, LargeDecimal, Long};
    use Function::{Average, Max, Sum};
    let decimal = |precision| Total::Decimal { precision };
    let rng = &mut Rng::new(1);
    for (data_type, limit, functions) in [
        (Int, 1 << 31, vec![Sum(Total::Int(Overflow::Wrap)), Sum(Total::Int(Overflow::Null)), Max]),
        (Int, 1 << 31, vec![Sum(Total::Long(Overflow::Fail)), Average(Total::Double)]),
        (Long, 1 << 63, vec![Sum(Total::Long(Overflow::Null)), Sum(Total::Double), Average(Total::Double)]),
        (Float, 1 << 24, vec![Sum(Total::Double), Max]),
        (Double, 1 << 54, vec![Sum(Total::Double), Average(Total::Double), Max]),
        (
            Long,
            10_i128.pow(18),
            vec![Sum(decimal(18)), Sum(decimal(19)), Average(decimal(24)), Average(decimal(25))],
        ),
        (LargeDecimal, 10_i128.pow(22), vec![Sum(decimal(32)), Average(decimal(32)), Max]),
        (LargeDecimal, 10_i128.pow(38), vec![Sum(decimal(38)), Max]),
    ] {
        let number = |_| {
            let below = rng.pick(&[1, 9, 999, 999, limit / 1000, limit, limit]);
            (below > 1).then(|| (i128::from(rng.word()) << 64 | i128::from(rng.word())) % below)
        };
        let numbers: Vec<_> = (0..200).map(number).collect();
        let padding = |index: usize| Model::Bytes(vec![7; if index % 40 == 9 { 20_000 } else { 0 }]);
        let rows: Vec<_> = numbers
            .iter()
            .enumerate()
            .map(|(index, &it)| vec![typed(it, &data_type), padding(index)])
            .collect();
        let bounds =
            [(-2, 0), (1, 3), (-31, 0)].map(|(lower, upper)| (Bound::Rows(lower), Bound::Rows(upper)));
        for (lower, upper) in bounds.into_iter().chain([(Bound::Unbounded, Bound::Rows(0))]) {
            let (frame, mut wanted) = (Frame::between(lower, upper), rows.clone());
            let mut window = RowWindow::builder([data_type.clone(), Bytes], [], []);
            for &function in &functions {
                window =
                    window.function(WindowFunction::Aggregate { function, input: Input::Values(0), frame });
                for (index, row) in wanted.iter_mut().enumerate() {
                    let values: Vec<_> =
                        numbers[rows_of(frame, &rows, index)].iter().flatten().copied().collect();
                    row.push(match function {
                        Sum(total) => total_of(&values, total, false),
                        Average(total) => total_of(&values, total, true),
                        _ => typed(values.into_iter().max(), &data_type),
                    });
                }
            }
            let mut window = window.build(&MemoryManager::new(8 << 20).task()).unwrap();
            assert!(
                window.collect(&[&batch(&rows)]).unwrap() == batch(&wanted),
                "{functions:?} in {frame:?}"
            );
        }
    }
}

#[test]
fn a_window_is_charged_for_the_two_long_keys_that_it_compares() {
    let [by_text, by_long] = [KEY, LONG].map(|key| {
        let task = MemoryManager::new(8 << 20).task();
        let _window =
            RowWindow::builder(SCHEMA, [key], []).function(WindowFunction::RowNumber).build(&task).unwrap();
        task.used()
    });
    assert!(by_text > by_long + (60 << 10), "{by_text} and {by_long} bytes");
}

#[test]
fn results_may_need_another_word_of_null_bits() {
    let rng = &mut Rng::new(7);
    let functions: Vec<_> = (0..70).map(|_| some_function(rng)).collect();
    check_window(&sorted(some_rows(rng, 60, false)), &functions, 64 << 20);
}

#[test]
fn an_overflow_comes_after_the_rows_before_it() {
    let rows = [1, i64::MAX].map(|long| vec![Model::Long(long)]);
    let function = Function::Sum(Total::Long(Overflow::Fail));
    let frame = Frame::between(Bound::Unbounded, Bound::Rows(0));
    let mut window = RowWindow::builder([DataType::Long], [], [])
        .function(WindowFunction::Aggregate { function, input: Input::Values(0), frame })
        .build(&MemoryManager::new(1 << 20).task())
        .unwrap();
    window.push(0, &mut Rows::new(&batch(&rows))).unwrap();
    assert_eq!(window.poll(&mut RowBatch::default()).unwrap(), Step::Rows);
    let failure = window.poll(&mut RowBatch::default());
    assert!(matches!(failure, Err(Error::Overflow { function: 0, total: 1, addend: i64::MAX })));
}

#[test]
fn top_n_gives_the_sorted_rows_within_the_limit() {
    for seed in 0..120 {
        let rng = &mut Rng::new(seed);
        let (count, n) = (rng.pick(&[0, 100, 100, 4000]), rng.pick(&[1, 2, 5, 60]));
        let rows = some_rows(rng, count, count == 100 && seed % 2 == 0);
        let limit = rng.pick(&[Limit::RowNumber(n), Limit::Rank(n), Limit::DenseRank(n)]);
        let (in_order, mut wanted) = (sorted(rows.clone()), vec![]);
        for partition in in_order.chunk_by(|a, b| a[KEY] == b[KEY]) {
            let (peers, n) = (partition.chunk_by(|a, b| a[ORDER] == b[ORDER]), n as usize);
            let kept = match limit {
                Limit::RowNumber(_) => n,
                Limit::Rank(_) => {
                    peers.fold(0, |kept, peers| if kept < n { kept + peers.len() } else { kept })
                }
                Limit::DenseRank(_) => peers.take(n).map(<[_]>::len).sum(),
            };
            wanted.extend(partition.iter().take(kept));
        }
        let task = MemoryManager::new(rng.pick(&[2 << 20, 64 << 20])).task();
        let (key, order) = ([KeyColumn::new(KEY, DataType::Bytes)], [KeyColumn::new(ORDER, DataType::Long)]);
        let mut top = RowTopN::new(&task, SCHEMA.len(), &key, &order, limit, &Sorter::builder()).unwrap();
        let input = batch(&rows);
        assert!(top.collect(&[&input]).unwrap() == batch(wanted), "seed {seed}");
        assert_eq!(top.metrics().rows_in, count as u64);
    }
}

/// Among so many keys, some that the table holds together have the same 32-bit hash. Repeats keep the table in use.
#[test]
fn top_n_tells_partitions_apart_whose_hashes_are_equal() {
    let rows = |times: usize| {
        let mut rows = vec![];
        for key in (0..400_000_u64).flat_map(|key| std::iter::repeat_n(key, times)) {
            rows.extend_from_slice(&[0, 0, 0, 16, 0, 0, 0, 0, 0, 0, 0, 0]);
            rows.extend_from_slice(&key.to_le_bytes());
        }
        rows
    };
    let task = MemoryManager::builder().budget(256 << 20).expected_tasks(1).build().task();
    let key = [KeyColumn::new(0, DataType::Long)];
    let mut top = RowTopN::new(&task, 1, &key, &key, Limit::RowNumber(1), &Sorter::builder()).unwrap();
    assert!(top.collect(&[&rows(2)]).unwrap() == rows(1));
    assert!(top.metrics().spill.records < 401_000, "the table drops the repeats");
}

#[test]
fn a_cutoff_drops_only_rows_that_enough_earlier_ones_beat_or_tie_with() {
    for seed in 0..60 {
        let rng = &mut Rng::new(seed);
        let (count, n, by) =
            (rng.pick(&[0, 100, 1000]), rng.pick(&[1, 2, 20]), rng.pick(&[KEY, ORDER, TEXT]));
        let mut rows = some_rows(rng, count, count == 100);
        if by == TEXT {
            // These keys differ around the end of the prefix.
            let text = |rng: &mut Rng| [vec![b't'; 26 + rng.below(7)], vec![rng.below(3) as u8]].concat();
            rows.iter_mut().for_each(|row| row[TEXT] = Model::Bytes(text(rng)));
        }
        // The number tells rows apart that tie.
        rows.iter_mut().zip(0..).for_each(|(row, number)| row[LONG] = Model::Long(number));
        let key = RowKey::new(SCHEMA.len(), [KeyColumn::new(by, SCHEMA[by].clone())]).unwrap();
        let task = MemoryManager::new(1 << 20).task();
        let mut cutoff = RowCutoff::new(&task, RowKeyEncoder::new(key), n as u32).unwrap();
        let passed = cutoff.collect(&[&batch(&rows)]).unwrap();
        let mut rest = &passed[..];
        for (index, row) in rows.iter().enumerate() {
            match rest.strip_prefix(&batch([row])[..]) {
                Some(after) => rest = after,
                None => {
                    assert!(rows[..index].iter().filter(|it| it[by] <= row[by]).count() >= n, "seed {seed}")
                }
            }
        }
        assert!(rest.is_empty() && cutoff.metrics().rows_in == count as u64);
        assert!(count < 1000 || by == TEXT || cutoff.metrics().rows_out < 250, "seed {seed}");
    }
}
