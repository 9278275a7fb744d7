//! Functions that round, take two columns or keep a sketch, against their definitions and in every aggregator.

use tungsten::TaskMemory;
use tungsten::sql::DataType::{self, *};
use tungsten::sql::{
    Function, Input, Operator, RowAggregator, RowAggregatorBuilder, Rows, SortedAggregator, Total,
};
use tungsten::testing::Rng;
use twox_hash::XxHash64;

use crate::random;
use crate::rows::{Value, aggregate, batch, double, encode, number, split, task};

/// Rows of a key and two values, in groups of one row to hundreds.
struct Table {
    schema: [DataType; 3],
    rows: Vec<Vec<Value>>,
}

impl Table {
    fn new([a, b]: [DataType; 2], value: impl Fn(&mut Rng, &DataType) -> Value) -> Self {
        let rng = &mut Rng::new(1);
        let row = |_| vec![number(rng.word() >> (56 + rng.below(8))), value(rng, &a), value(rng, &b)];
        let rows = (0..1500).map(row).collect();
        Self { schema: [Long, a, b], rows }
    }

    /// Each group's key and then its `buffer`, in the order of the groups' first rows.
    fn model(&self, buffer: impl Fn(&[&Vec<Value>]) -> Vec<Value>) -> Vec<Vec<Value>> {
        let mut groups: Vec<Vec<&Vec<Value>>> = vec![];
        for row in &self.rows {
            match groups.iter_mut().find(|group| group[0][0] == row[0]) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        groups.iter().map(|rows| [vec![rows[0][0].clone()], buffer(rows)].concat()).collect()
    }

    /// The groups from one step, and from merging the buffers of several parts.
    fn results(&self, function: Function, output: &[DataType]) -> [Vec<u8>; 2] {
        let first_step =
            RowAggregator::builder(self.schema.clone(), [0]).function(function, Input::Values(1));
        let is_fixed = !output.iter().any(|it| matches!(it, Bytes | Struct(_)));
        let parts: Vec<_> =
            self.rows.chunks(200).flat_map(|rows| sorted(&first_step, &batch(&self.schema, rows))).collect();
        [
            every_way(&first_step, is_fixed, &batch(&self.schema, &self.rows)),
            every_way(&last_step(function, output), is_fixed, &parts),
        ]
    }

    fn check(&self, function: Function, output: &[DataType], buffer: impl Fn(&[&Vec<Value>]) -> Vec<Value>) {
        let expected = batch(output, &self.model(buffer));
        assert!(self.results(function, output).iter().all(|it| *it == expected), "{function:?} {output:?}");
    }
}

fn last_step(function: Function, schema: &[DataType]) -> RowAggregatorBuilder {
    RowAggregator::builder(schema, [0]).function(function, Input::Buffers(1))
}

fn sorted(builder: &RowAggregatorBuilder, input: &[u8]) -> Vec<u8> {
    builder.build_sorted(&task(64 << 20), SortedAggregator::MAX_FEW).unwrap().collect(&[input]).unwrap()
}

/// Returns the output, which must be the same to the last bit from each aggregator, whether it spills or not.
fn every_way(builder: &RowAggregatorBuilder, is_fixed: bool, input: &[u8]) -> Vec<u8> {
    fn spilling(mut aggregator: impl Operator, task: &TaskMemory, input: &[u8]) -> Vec<u8> {
        let rows = split(input);
        for rows in rows.chunks(rows.len() / 5) {
            aggregator.push(0, &mut Rows::new(&rows.concat())).unwrap();
            task.spill(usize::MAX).unwrap();
        }
        let output = aggregator.collect(&[]).unwrap();
        assert!(aggregator.metrics().spill.spills > 0);
        output
    }
    let (output, task) = (sorted(builder, input), &task(16 << 20));
    let by_sorting =
        builder.clone().spill_after_records(20).build_sorted(task, SortedAggregator::MAX_FEW).unwrap();
    assert!(spilling(by_sorting, task, input) == output, "{builder:?}");
    if is_fixed {
        assert!(aggregate(builder, task, input).unwrap().0 == output, "{builder:?}");
        let by_hashing = builder.clone().spill_after_records(250).build(task).unwrap();
        assert!(spilling(by_hashing, task, input) == output, "{builder:?}");
    }
    output
}

/// A null counts as 0, as its slot does.
fn as_double(value: &Value) -> f64 {
    if let Value::Number(bits) = value { f64::from_bits(*bits as u64) } else { 0.0 }
}

/// A buffer of doubles, from the means and then the deviations from them.
fn in_two_passes(function: Function, rows: &[&Vec<Value>]) -> Vec<f64> {
    use Function::*;
    let last =
        if matches!(function, Covariance { .. } | Correlation { .. } | Regression { .. }) { 2 } else { 1 };
    let counted = || rows.iter().filter(|row| !row[1..=last].contains(&Value::Null));
    let values = |column: usize| counted().map(move |row| as_double(&row[column]));
    let n = counted().count() as f64;
    let [a, b] = [1, 2].map(|column| values(column).sum::<f64>() / n.max(1.0));
    let sum = |i, j| values(1).zip(values(2)).map(|(x, y)| (x - a).powi(i) * (y - b).powi(j)).sum::<f64>();
    match function {
        Moments { order, .. } => [n, a, sum(2, 0), sum(3, 0), sum(4, 0)][..=usize::from(order)].to_vec(),
        Covariance { .. } => vec![n, a, b, sum(1, 1)],
        Correlation { .. } => vec![n, a, b, sum(1, 1), sum(2, 0), sum(0, 2)],
        Regression { .. } => vec![n, b, a, sum(1, 1), n, b, sum(0, 2)],
        Product => vec![values(1).reduce(|x, y| x * y).unwrap_or(0.0)],
        _ => vec![values(1).sum()],
    }
}

#[test]
fn moments_and_floating_totals_agree_with_two_passes() {
    use Function::*;
    let table = Table::new([Double, Double], |rng, _| match rng.below(90) {
        70.. => Value::Null,
        steps => double((steps + 1) as f64 / 28.0),
    });
    let moments = [false, true].into_iter().flat_map(|skips_empty| {
        let of_pairs = [Covariance { skips_empty }, Correlation { skips_empty }, Regression { skips_empty }];
        let functions = (2..=4).map(move |order| Moments { order, skips_empty }).chain(of_pairs);
        functions.map(move |function| (function, skips_empty))
    });
    for (function, copies) in moments.chain([(Product, true), (Sum(Total::Double), true)]) {
        let expected = table.model(|rows| in_two_passes(function, rows).into_iter().map(double).collect());
        let output = [vec![Long], vec![Double; expected[0].len() - 1]].concat();
        let results = table.results(function, &output);
        for rows in results.iter().map(|result| split(result)) {
            assert_eq!(rows.len(), expected.len());
            for (row, expected) in rows.iter().zip(&expected) {
                // The length, the null bits and the key come first.
                let found: Vec<_> =
                    row[20..].as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)).collect();
                let wanted: Vec<_> = expected[1..].iter().map(as_double).collect();
                let is_near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-10 * (1.0 + b.abs());
                assert!(
                    found.len() == wanted.len() && found.iter().zip(&wanted).all(is_near),
                    "{function:?}: {found:?} for {wanted:?}"
                );
            }
        }
        // A group's first buffer is merged into one of no rows, which rounds some means unless it is skipped.
        let merged = sorted(&last_step(function, &output), &results[0]);
        assert_eq!(merged == results[0], copies, "{function:?}");
    }
}

#[test]
fn each_register_of_a_sketch_holds_the_highest_rank_of_its_hashes() {
    for (data_type, index_bits) in [(Long, 4), (Bytes, 7), (Long, 10)] {
        let (bits, table) = (usize::from(index_bits), Table::new([data_type, Long], random::value));
        let output = vec![Long; 2 + (1 << bits) / 10];
        table.check(Function::ApproxCountDistinct { index_bits }, &output, |rows| {
            let mut registers = vec![0_u64; 1 << bits];
            for row in rows {
                let hash = match &row[1] {
                    Value::Null => continue,
                    Value::Number(long) => XxHash64::oneshot(42, &(*long as i64).to_le_bytes()),
                    Value::Bytes(bytes) => XxHash64::oneshot(42, bytes),
                };
                let digits = format!("{hash:064b}");
                let register = &mut registers[usize::from_str_radix(&digits[..bits], 2).unwrap()];
                *register = (digits[bits..].find('1').unwrap() as u64 + 1).max(*register);
            }
            let word = |ten: &[u64]| ten.iter().zip(0..).map(|(rank, at)| rank * 64_u64.pow(at)).sum::<u64>();
            registers.chunks(10).map(word).map(number).collect()
        });
    }
}

#[test]
fn the_later_of_the_best_rows_is_picked_by_an_ordering_of_any_type_and_size() {
    let text = |rng: &mut Rng| {
        let len = if rng.below(100) == 0 { rng.pick(&[5000, 70_000]) } else { rng.below(3) };
        Value::Bytes([vec![b'x'; len], vec![rng.pick(b"az")]].concat())
    };
    let value = |rng: &mut Rng, data_type: &DataType| match data_type {
        Struct(fields) if rng.below(5) > 0 => Value::Bytes(encode(fields, &[text(rng)]).split_off(4)),
        Struct(_) => Value::Null,
        _ => random::value(rng, data_type),
    };
    // A struct's text comes after its null bits and its slot.
    let rank = |row: &&&Vec<Value>| match &row[2] {
        Value::Bytes(fields) => Value::Bytes(fields[16..].into()),
        other => other.clone(),
    };
    let buffer = |row: Option<&&Vec<Value>>| row.map_or(vec![Value::Null; 2], |row| row[1..].to_vec());
    for types in [
        [Long, Byte],
        [LargeDecimal, LargeDecimal],
        [Bytes, Short],
        [Bytes, LargeDecimal],
        [Int, Struct(vec![Bytes])],
    ] {
        let (table, counts) = (Table::new(types, value), |row: &&&Vec<Value>| row[2] != Value::Null);
        table.check(Function::MinBy, &table.schema, |rows| {
            buffer(rows.iter().filter(counts).rev().min_by_key(rank))
        });
        table.check(Function::MaxBy, &table.schema, |rows| {
            buffer(rows.iter().filter(counts).max_by_key(rank))
        });
    }
}

#[test]
fn a_pivot_keeps_each_columns_latest_value() {
    let table = Table::new([Int, LargeDecimal], random::value);
    table.check(Function::Pivot { columns: 2 }, &table.schema, |rows| {
        let latest = |column: usize| rows.iter().map(|row| &row[column]).rfind(|it| **it != Value::Null);
        [1, 2].map(|column| latest(column).cloned().unwrap_or(Value::Null)).to_vec()
    });
}
