//! Random schemas and functions: in memory, spilling, and in two steps as round a shuffle.

use std::collections::HashMap;

use tungsten::sql::DataType::{self, *};
use tungsten::sql::{Function, Input, Operator, Overflow, RowAggregator, SortedAggregator, Total};
use tungsten::testing::Rng;

use crate::model;
use crate::rows::{Value, aggregate, batch, double, flush, number, task, write};

const NUMBERS: [DataType; 7] = [Byte, Short, Int, Long, Float, Double, LargeDecimal];

/// Floats are whole numbers and decimals have 30 digits at most, so that no total depends on the order.
pub fn value(rng: &mut Rng, data_type: &DataType) -> Value {
    let word = rng.word() as i64 >> rng.below(64);
    match data_type {
        _ if rng.below(5) == 0 => Value::Null,
        Byte => number(word as i8),
        Short => number(word as i16),
        Int => number(word as i32),
        Long => number(word),
        Float => number(f32::from(word as i16).to_bits()),
        Double => double(f64::from(word as i32)),
        LargeDecimal => number(i128::from(word) << rng.below(32)),
        _ => {
            let len = if rng.below(2000) == 0 { rng.pick(&[9000, 16_385, 70_000]) } else { rng.below(20) };
            Value::Bytes(rng.sparse_bytes(len))
        }
    }
}

fn function(rng: &mut Rng, input: &DataType) -> Function {
    let total = match input {
        Byte | Short | Int => {
            rng.pick(&[Total::Long(Overflow::Null), Total::Long(Overflow::Fail), Total::Double])
        }
        Long => rng.pick(&[Total::Long(Overflow::Wrap), Total::Decimal { precision: 28 }]),
        Float | Double => Total::Double,
        _ => Total::Decimal { precision: 38 },
    };
    let ignore_nulls = rng.below(2) == 0;
    use Function::*;
    if matches!(input, Byte | Short | Int | Long) && rng.below(4) == 0 {
        return rng.pick(&[BitAnd, BitOr, BitXor]);
    }
    rng.pick(&[Count, Sum(total), Average(total), Min, Max, First { ignore_nulls }, Last { ignore_nulls }])
}

#[test]
fn every_way_of_aggregating_gives_the_models_rows() {
    let (mut spilled, mut emitted_early) = (0, 0);
    for seed in 0..40 {
        let rng = &mut Rng::new(seed);
        let (keys, functions) = (rng.pick(&[1, 2, 3, 9]), rng.pick(&[0, 1, 3, 6, 50]));
        let is_text = |rng: &mut Rng, column| column < keys && rng.below(3) == 0;
        let schema: Vec<_> = (0..keys + functions)
            .map(
                |column| if is_text(rng, column) { Bytes } else { NUMBERS[rng.below(NUMBERS.len())].clone() },
            )
            .collect();
        let functions: Vec<_> = schema[keys..].iter().map(|input| function(rng, input)).collect();
        let values =
            |rng: &mut Rng, types: &[DataType]| types.iter().map(|t| value(rng, t)).collect::<Vec<_>>();
        let key_pool: Vec<_> = (0..rng.pick(&[3, 300, 3000])).map(|_| values(rng, &schema[..keys])).collect();
        let rows: Vec<_> = (0..3000)
            .map(|_| [key_pool[rng.below(key_pool.len())].clone(), values(rng, &schema[keys..])].concat())
            .collect();

        let key_columns: Vec<_> = (0..keys).collect();
        let mut first_step = RowAggregator::builder(schema.clone(), key_columns.clone());
        let (mut output_schema, mut buffer_starts) = (schema[..keys].to_vec(), vec![]);
        for (column, &function) in (keys..).zip(&functions) {
            first_step = first_step.function(function, Input::Values(column));
            buffer_starts.push(output_schema.len());
            output_schema.extend(model::buffer_types(function, &schema[column]));
        }
        let mut last_step = RowAggregator::builder(output_schema.clone(), key_columns);
        for (&function, column) in functions.iter().zip(buffer_starts) {
            last_step = last_step.function(function, Input::Buffers(column));
        }

        let (mut groups, mut arrival) = (HashMap::<_, Vec<_>>::new(), vec![]);
        for row in &rows {
            let group = groups.entry(&row[..keys]).or_default();
            arrival.extend(group.is_empty().then_some(&row[..keys]));
            group.push(row);
        }
        let result = |key: &&[Value]| {
            let buffers = (keys..).zip(&functions).flat_map(|(column, &function)| {
                let values: Vec<_> = groups[key].iter().map(|row| &row[column]).collect();
                model::buffer(function, &schema[column], &values)
            });
            key.iter().cloned().chain(buffers).collect()
        };
        let expected = batch(&output_schema, &arrival.iter().map(result).collect::<Vec<_>>());
        let input = batch(&schema, &rows);

        let (roomy, metrics) = aggregate(&first_step, &task(64 << 20), &input).unwrap();
        assert!(roomy == expected && metrics.spills == 0, "seed {seed}");

        let (output, metrics) =
            aggregate(&first_step.clone().spill_after_records(400), &task(2 << 20), &input).unwrap();
        assert!(output == expected, "seed {seed}");
        spilled += metrics.spills;

        if seed % 3 == 0 {
            let sorted = first_step.build_sorted(&task(2 << 20), SortedAggregator::MAX_FEW);
            assert!(sorted.unwrap().collect(&[&input]).unwrap() == expected, "seed {seed}");
        }

        let mut partial = first_step.build_partial(&task(256 << 10)).unwrap();
        let mut shuffled = write(&mut partial, &input);
        emitted_early += usize::from(!shuffled.is_empty());
        shuffled.extend(flush(&mut partial));
        let (output, _) = aggregate(&last_step, &task(2 << 20), &shuffled).unwrap();
        assert!(output == expected, "seed {seed}");
    }
    assert!(spilled > 200 && emitted_early > 5, "{spilled} spills, {emitted_early} early outputs");
}
