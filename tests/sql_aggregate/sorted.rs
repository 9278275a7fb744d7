//! Functions over texts of any length against a plain model: in memory, spilling, and in two steps as round a shuffle.

use std::collections::{BTreeMap, BTreeSet};

use tungsten::Error;
use tungsten::sql::DataType::{self, Array, Bytes, Long, Struct};
use tungsten::sql::{
    Function, Input, Operator, Overflow, RowAggregator, RowAggregatorBuilder, RowBatch, Rows, Step, Total,
};
use tungsten::testing::Rng;

use crate::rows::{Value, batch, encode, number, task};

/// Texts share their start, and a few are too long for a record, for a small row, or for a key's head.
fn text(rng: &mut Rng, kinds: usize) -> Value {
    let kind = rng.below(kinds);
    match if kind % 37 == 5 { [5000, 17_000, 40_000][kind % 3] } else { kind % 30 } {
        1 => Value::Null,
        len => Value::Bytes([vec![b'x'; len], kind.to_string().into_bytes()].concat()),
    }
}

/// A list's or a set's buffer. An array of texts is laid out as its count and then a row, whose offsets are 8 higher.
fn collected(values: &[Value]) -> Value {
    let mut fields = encode(&vec![Bytes; values.len()], values).split_off(4);
    let slots = fields[values.len().div_ceil(64) * 8..].as_chunks_mut().0.iter_mut().zip(values);
    for (slot, _) in slots.filter(|(_, value)| **value != Value::Null) {
        *slot = (u64::from_le_bytes(*slot) + (8 << 32)).to_le_bytes();
    }
    let array = [&(values.len() as u64).to_le_bytes()[..], &fields].concat();
    Value::Bytes(encode(&[Bytes], &[Value::Bytes(array)]).split_off(4))
}

/// Each value once: a null, then the texts that fit a small row in the order of their bytes, and then the others.
fn distinct<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    let ranked = values.map(|value| match value {
        Value::Bytes(text) => (1 + u8::from(text.len() > 16 << 10), value),
        _ => (0, value),
    });
    BTreeSet::from_iter(ranked).into_iter().map(|(_, value)| value.clone()).collect()
}

/// The buffers of `functions` for rows of a key, a text, a number and a short text.
fn buffers(rows: &[&Vec<Value>]) -> Vec<Value> {
    let texts: Vec<_> = rows.iter().map(|row| row[1].clone()).collect();
    let present: Vec<_> = texts.iter().filter(|text| **text != Value::Null).cloned().collect();
    let or_null = |value: Option<&Value>| value.cloned().unwrap_or(Value::Null);
    let by_number = rows.iter().max_by_key(|row| &row[2]).unwrap();
    vec![
        texts[0].clone(),
        number(1),
        or_null(present.last()),
        number(!present.is_empty()),
        or_null(present.iter().min()),
        number(rows.len() as u64),
        by_number[1].clone(),
        by_number[2].clone(),
        collected(&texts),
        collected(&distinct(rows.iter().map(|row| &row[3]))),
    ]
}

/// Each function, its column in the input, and the types of its buffer.
fn functions() -> Vec<(Function, usize, Vec<DataType>)> {
    let collection = Struct(vec![Array(Box::new(Bytes))]);
    vec![
        (Function::First { ignore_nulls: false }, 1, vec![Bytes, DataType::Byte]),
        (Function::Last { ignore_nulls: true }, 1, vec![Bytes, DataType::Byte]),
        (Function::Min, 1, vec![Bytes]),
        (Function::Count, 2, vec![Long]),
        (Function::MaxBy, 1, vec![Bytes, Long]),
        (Function::CollectList { ignore_nulls: false }, 1, vec![collection.clone()]),
        (Function::CollectSet { ignore_nulls: true }, 3, vec![collection]),
    ]
}

/// Returns the output and the number of spills.
fn run(builder: &RowAggregatorBuilder, budget: usize, few: usize, input: &[u8]) -> (Vec<u8>, u64) {
    let task = task(budget);
    let mut aggregator = builder.build_sorted(&task, few).unwrap();
    let output = aggregator.collect(&[input]).unwrap();
    assert_eq!(task.used(), 0);
    (output, aggregator.metrics().spill.spills)
}

#[test]
fn every_way_of_aggregating_gives_the_models_rows_in_order() {
    let (schema, mut spills) = ([Bytes, Bytes, Long, Bytes], 0);
    let output_schema: Vec<_> =
        [Bytes].into_iter().chain(functions().into_iter().flat_map(|it| it.2)).collect();
    let (mut first_step, mut last_step, mut column) =
        (RowAggregator::builder(schema.clone(), [0]), RowAggregator::builder(output_schema.clone(), [0]), 1);
    for (function, input, buffer) in functions() {
        first_step = first_step.function(function, Input::Values(input));
        last_step = last_step.function(function, Input::Buffers(column));
        column += buffer.len();
    }
    for (seed, keys, few) in [(0, 3, 0), (1, 4, 128), (2, 90, 128), (3, 90, 0), (4, 900, 128), (5, 5, 2)] {
        let rng = &mut Rng::new(seed);
        let short = |rng: &mut Rng| Value::Bytes(rng.below(50).to_string().into_bytes());
        let rows: Vec<_> = (0..4000)
            .map(|_| vec![text(rng, keys), text(rng, 300), number(rng.below(9) as u8), short(rng)])
            .collect();
        let mut groups = BTreeMap::<_, (usize, Vec<_>)>::new();
        rows.iter()
            .enumerate()
            .for_each(|(number, row)| groups.entry(&row[0]).or_insert((number, vec![])).1.push(row));
        let mut groups: Vec<_> = groups.into_iter().collect();
        if groups.len() < few {
            groups.sort_by_key(|(_, (first, _))| *first);
        }
        let result =
            |(key, (_, rows)): &(&Value, (usize, Vec<_>))| [vec![(*key).clone()], buffers(rows)].concat();
        let (input, expected) =
            (batch(&schema, &rows), batch(&output_schema, &groups.iter().map(result).collect::<Vec<_>>()));

        assert!(run(&first_step, 1 << 30, few, &input) == (expected.clone(), 0), "seed {seed}");
        let (output, spilled) = run(&first_step.clone().spill_after_records(500), 1 << 20, few, &input);
        assert!(output == expected, "seed {seed}");
        spills += spilled;
        let parts: Vec<_> = rows
            .chunks(1500)
            .flat_map(|rows| run(&first_step, 2 << 20, few, &batch(&schema, rows)).0)
            .collect();
        assert!(run(&last_step, 2 << 20, few, &parts).0 == expected, "seed {seed}");
    }
    assert!(spills > 50, "{spills}");
}

#[test]
fn sets_of_any_size_have_each_element_once_in_one_order() {
    let rng = &mut Rng::new(7);
    let element = |rng: &mut Rng, key| match key {
        // Its length does not fit 16 bits.
        0 if rng.below(200) == 0 => Value::Bytes(vec![rng.pick(b"ab"); 70_000]),
        0 => text(rng, 300),
        _ => Value::Bytes(rng.below([9, 20_000, 40_000][key - 1]).to_string().into_bytes()),
    };
    let rows: Vec<_> = (0..120_000)
        .map(|row| if row % 100 == 0 { 0 } else { 1 + row % 3 })
        .map(|key| vec![number(key as u8), element(rng, key)])
        .collect();
    let sets: Vec<_> = (0..4)
        .map(|key| {
            vec![
                number(key),
                collected(&distinct(rows.iter().filter(|row| row[0] == number(key)).map(|row| &row[1]))),
            ]
        })
        .collect();
    let (input, expected) = (batch(&[Long, Bytes], &rows), batch(&[Long, Bytes], &sets));
    let function = Function::CollectSet { ignore_nulls: false };
    let first_step = RowAggregator::builder([Long, Bytes], [0]).function(function, Input::Values(1));
    assert!(run(&first_step, 64 << 20, 0, &input) == (expected.clone(), 0));
    let (output, spills) = run(&first_step, 1 << 20, 0, &input);
    // The input spills about six times, and the sorter of the large sets adds the rest.
    assert!(output == expected && spills > 8, "{spills} spills");
    let reversed: Vec<_> = rows.iter().rev().cloned().collect();
    assert!(run(&first_step, 64 << 20, 0, &batch(&[Long, Bytes], &reversed)).0 == expected);

    let last_step = RowAggregator::builder([Long, Struct(vec![Array(Box::new(Bytes))])], [0])
        .function(function, Input::Buffers(1));
    assert!(run(&last_step, 1 << 20, 0, &expected.repeat(2)).0 == expected);
}

/// A group has two values for each column. They come in two rows, or each in a row of its own.
#[test]
fn a_group_of_many_long_values_need_not_fit() {
    for (columns, len, budget) in [(100, 4000, 8 << 20), (150, 2500, 1 << 20), (290, 4000, 2 << 20)] {
        let schema = [vec![Long], vec![Bytes; columns]].concat();
        let output_schema: Vec<_> =
            [Long, Long].into_iter().chain((0..columns).flat_map(|_| [Bytes, DataType::Byte])).collect();
        let counts = RowAggregator::builder(schema.clone(), [0]).function(Function::Count, Input::Rows);
        let picks = [Function::First { ignore_nulls: true }, Function::Last { ignore_nulls: true }];
        let builder = (0..columns)
            .fold(counts, |builder, column| builder.function(picks[column % 2], Input::Values(1 + column)));
        for rows_per_round in [1, columns] {
            let (mut input, mut expected) = (vec![], vec![]);
            for key in 0..(budget / (columns * len) + 2) as u8 {
                let value =
                    |column: usize, round| Value::Bytes([key, column as u8, round as u8, 0].repeat(len / 4));
                for (round, row) in (0..2).flat_map(|round| (0..rows_per_round).map(move |row| (round, row)))
                {
                    let values = (0..columns).map(|column| {
                        if column % rows_per_round == row { value(column, round) } else { Value::Null }
                    });
                    input.extend(encode(
                        &schema,
                        &[number(key)].into_iter().chain(values).collect::<Vec<_>>(),
                    ));
                }
                let buffers = (0..columns).flat_map(|column| [value(column, column % 2), number(1)]);
                let group = [number(key), number(2 * rows_per_round as u64)].into_iter().chain(buffers);
                expected.extend(encode(&output_schema, &group.collect::<Vec<_>>()));
            }
            let (output, spills) = run(&builder, budget, 0, &input);
            assert!(output == expected && spills > 0, "{columns} columns in {rows_per_round} rows");
        }
    }
}

/// The long keys come when the table is at each degree of fullness. Their zeros take twice the room in an ordered key.
#[test]
fn a_full_table_leaves_room_for_a_key_that_is_longer_than_any_before() {
    let maxima = RowAggregator::builder([Bytes, Bytes], [0]).function(Function::Max, Input::Values(1));
    let row = |key: Vec<u8>| encode(&[Bytes, Bytes], &[Value::Bytes(key), Value::Bytes(vec![7; 4000])]);
    for short_keys in (0..200_u32).step_by(8) {
        let long = (0..60).map(|last| [vec![0xFF], vec![0; 16_000], vec![last]].concat());
        let input: Vec<_> =
            (0..short_keys).map(|key| key.to_be_bytes().to_vec()).chain(long).flat_map(row).collect();
        let (output, spills) = run(&maxima, 1 << 20, 0, &input);
        assert!(output == input && spills > 0, "after {short_keys} short keys");
    }
}

#[test]
fn rows_that_do_not_fit_the_schema_are_refused() {
    let row = encode(&[Long, Bytes], &[number(1), Value::Bytes(vec![7; 9])]);
    let without_value = [&24_u32.to_be_bytes(), &row[4..28]].concat();
    for function in [Function::Max, Function::CollectList { ignore_nulls: true }] {
        let builder = RowAggregator::builder([Long, Bytes], [0]).function(function, Input::Values(1));
        for input in [without_value.clone(), [&row[..], &without_value].concat(), vec![0; 4]] {
            let outcome = builder.build_sorted(&task(1 << 20), 0).unwrap().collect(&[&input]);
            assert!(matches!(outcome, Err(Error::InvalidArgument(_))), "{outcome:?}");
        }
    }
}

#[test]
fn an_overflow_waits_until_its_group_is_reached() {
    let rows = |pairs: &[(i64, i64)]| {
        batch(
            &[Long, Long],
            &pairs.iter().map(|&(key, it)| vec![number(key), number(it)]).collect::<Vec<_>>(),
        )
    };
    let sums = RowAggregator::builder([Long, Long], [0])
        .function(Function::Sum(Total::Long(Overflow::Fail)), Input::Values(1));
    let (mut sums, mut out, mut output) =
        (sums.build_sorted(&task(1 << 20), 0).unwrap(), RowBatch::default(), vec![]);
    sums.push(0, &mut Rows::new(&rows(&[(3, i64::MIN), (3, -7), (2, i64::MAX), (2, 1), (1, 5), (2, 9)])))
        .unwrap();
    sums.end(0).unwrap();
    assert_eq!(sums.poll(&mut out).unwrap(), Step::Rows);
    out.rows().append_to(&mut output).unwrap();
    assert_eq!(output, rows(&[(1, 5)]));
    assert!(matches!(
        sums.poll(&mut RowBatch::default()),
        Err(Error::Overflow { function: 0, total: i64::MAX, addend: 1, .. })
    ));
}
