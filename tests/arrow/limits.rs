//! What is refused, and input at the edge of what a batch or a budget holds.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, IntervalUnit, Schema};
use tungsten::arrow::{Aggregate, BatchAggregator, BatchShuffle, BatchSorter};
use tungsten::testing::Rng;
use tungsten::{Error, MapOutput, Result};

use crate::data::*;
use crate::shuffle::round_trip;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, words: &str) {
    assert!(
        matches!(&outcome, Err(Error::InvalidArgument(message)) if message.contains(words)),
        "{outcome:?}"
    );
}

fn sort(batches: &[RecordBatch], budget: usize) -> Result<Vec<RecordBatch>> {
    let mut sorter = BatchSorter::builder(batches[0].schema(), [(0, DIRECTIONS[0])]).build(&task(budget))?;
    batches.iter().try_for_each(|batch| sorter.write(batch))?;
    Ok(drain(&mut sorter.finish()?))
}

#[test]
fn other_types_are_refused_by_name_wherever_they_are_nested() {
    let (task, item) = (task(8 << 20), Arc::new(Field::new_list_field(DataType::Int8, true)));
    for refused in [DataType::Float16, DataType::Interval(IntervalUnit::DayTime), DataType::ListView(item)] {
        let odd = Field::new("odd", DataType::new_list(refused.clone(), true), true);
        let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int32, true), odd]));
        let words = format!("column \"odd\" holds the type {refused},");
        assert_refused(BatchShuffle::hash(schema.clone(), [0], 2), &words);
        assert_refused(BatchSorter::builder(schema.clone(), [(0, DIRECTIONS[0])]).build(&task), &words);
        assert_refused(BatchAggregator::builder(schema.clone(), [1]).build(&task), &words);
        let by_id =
            |aggregate| BatchAggregator::builder(schema.clone(), [0]).aggregate("it", aggregate).build(&task);
        assert_refused(by_id(Aggregate::Max(1)), &words);
        assert!(by_id(Aggregate::Count(1)).is_ok());
    }
}

#[test]
fn wrong_settings_are_refused() {
    let (table, task) = (table(&mut Rng::new(1), &[DataType::Utf8], 1), task(8 << 20));
    let (schema, by_text) = (table.schema(), [(0, DIRECTIONS[0])]);
    assert_refused(BatchShuffle::hash(schema.clone(), [2], 2), "has no column 2");
    assert_refused(BatchShuffle::hash(schema.clone(), [0], 0), "the number of partitions");
    assert_refused(
        BatchShuffle::range(schema.clone(), by_text, 2, &table.columns()[1..]),
        "UInt32 instead of Utf8",
    );
    assert_refused(
        BatchSorter::builder(schema.clone(), by_text).batch_rows(0).build(&task),
        "the rows of a batch",
    );
    assert_refused(
        BatchAggregator::builder(schema, []).aggregate("it", Aggregate::Sum(0)).build(&task),
        "which is Utf8",
    );
    assert!(matches!(sort(&[table], 10_000), Err(Error::BudgetTooSmall { .. })));
}

#[test]
fn after_a_batch_of_another_schema_nothing_is_given_or_committed() {
    let (folder, task) = (tempfile::tempdir().unwrap(), task(16 << 20));
    let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int32, false)]));
    let null: ArrayRef = Arc::new(Int32Array::from(vec![None]));
    let others = [
        (batch_of([null.clone()]), "\"id\" has a null"),
        (batch_of([null.clone(), null]), "2 columns instead of 1"),
        (table(&mut Rng::new(1), &[], 1), "\"id\" is UInt32 instead of Int32"),
    ];
    for (batch, words) in others {
        let mut sorter = BatchSorter::builder(schema.clone(), []).build(&task).unwrap();
        assert_refused(sorter.write(&batch), words);
        assert!(matches!(sorter.finish(), Err(Error::AlreadyFailed { .. })));
        let mut writer = BatchShuffle::hash(schema.clone(), [0], 2).unwrap().writer(&task).unwrap();
        assert_refused(writer.write(&batch), words);
        assert!(matches!(
            writer.commit(&MapOutput::new(folder.path(), 0, 0)),
            Err(Error::AlreadyFailed { .. })
        ));
    }
    assert_eq!((task.used(), folder.path().read_dir().unwrap().count()), (0, 0));
}

#[test]
fn a_decimal_never_loses_digits() {
    let decimals = |values: Vec<i128>, digits, nulls: Option<Vec<bool>>| {
        let array = Decimal128Array::new(values.into(), nulls.map(Into::into));
        batch_of([Arc::new(array.with_precision_and_scale(digits, 0).unwrap()) as ArrayRef])
    };
    assert_refused(
        sort(&[decimals(vec![1 << 64], 10, None)], 8 << 20),
        "Decimal128(10, 0) has a decimal with more",
    );
    assert!(sort(&[decimals(vec![1 << 64], 10, Some(vec![false]))], 8 << 20).is_ok());

    let large = decimals(vec![9 * 10_i128.pow(37); 2], 38, None);
    for (aggregate, rows) in [(Aggregate::Sum(0), 2), (Aggregate::Average(0), 1)] {
        let builder = BatchAggregator::builder(large.schema(), []).aggregate("total", aggregate);
        let mut aggregator = builder.build(&task(8 << 20)).unwrap();
        aggregator.write(&large.slice(0, rows)).unwrap();
        assert_refused(aggregator.finish().unwrap().next_batch(), "\"total\" has more digits");
    }
}

#[test]
fn a_batch_ends_before_its_dictionary_runs_out_of_keys() {
    let words = |batch: usize| (0..100).map(move |word| format!("{word:02} {batch}"));
    let batch = |batch| {
        let words: Vec<_> = words(batch).collect();
        batch_of([
            Arc::new(DictionaryArray::<Int8Type>::from_iter(words.iter().map(String::as_str))) as ArrayRef
        ])
    };
    let batches: Vec<_> = (0..9).map(batch).collect();
    let (sorted, mut expected) = (sort(&batches, 8 << 20).unwrap(), all_rows(&batches));
    expected.sort();
    assert!(sorted.len() == 8 && all_rows(&sorted) == expected);
}

#[test]
fn rows_may_be_larger_than_the_budget() {
    let texts = ["c".repeat(3 << 20), "a".into(), "c".repeat(40_000), "b".repeat(20_000), "d".into()];
    let batches = [batch_of([Arc::new(StringViewArray::from_iter_values(&texts)) as ArrayRef])];
    let mut expected = all_rows(&batches);
    let (partitions, _) =
        round_trip(&BatchShuffle::hash(batches[0].schema(), [0], 1).unwrap(), &[&batches], 2 << 20);
    assert!(all_rows(&partitions[0]) == expected);
    expected.sort();
    assert!(all_rows(&sort(&batches, 2 << 20).unwrap()) == expected);
}

#[test]
fn a_batch_stays_within_a_part_of_the_budget() {
    let texts: ArrayRef = Arc::new(StringArray::from_iter_values((0..2000).map(|row| format!("{row:1000}"))));
    let nulls = new_null_array(&DataType::FixedSizeBinary(1000), 2000);
    let item = Arc::new(Field::new_list_field(nulls.data_type().clone(), true));
    let lists = Arc::new(ListArray::new(item, OffsetBuffer::from_lengths([1; 2000]), nulls.clone(), None));
    for column in [texts, nulls, lists] {
        let sorted = sort(&[batch_of([column])], 4 << 20).unwrap();
        assert_eq!(sorted.iter().map(RecordBatch::num_rows).sum::<usize>(), 2000);
        assert!(sorted.iter().all(|batch| batch.get_array_memory_size() < (4 << 20) / 16));
    }
}

#[test]
fn values_of_no_width_and_nulls_above_required_fields_come_back() {
    use DataType::*;
    let required = |data_type| Arc::new(Field::new("it", data_type, false));
    let inner = Struct([required(dictionary(Int8, Utf8)), required(List(required(Int8)))].into());
    for data_type in [
        FixedSizeBinary(0),
        FixedSizeList(required(Int32), 0),
        Struct(Default::default()),
        dictionary(Int8, Null),
        dictionary(Int8, dictionary(Int8, Utf8)),
        FixedSizeList(required(Struct([required(inner)].into())), 2),
    ] {
        let batches = [batch_of([new_null_array(&data_type, 3)])];
        let same = |found: &[RecordBatch], rows| {
            let column = found[0].column(0);
            assert_eq!(
                (column.data_type(), column.len(), column.logical_null_count()),
                (&data_type, rows, rows)
            );
        };
        same(&sort(&batches, 8 << 20).unwrap(), 3);
        same(
            &round_trip(&BatchShuffle::hash(batches[0].schema(), [0], 1).unwrap(), &[&batches], 8 << 20).0[0],
            3,
        );
        let mut distinct = BatchAggregator::builder(batches[0].schema(), [0]).build(&task(8 << 20)).unwrap();
        distinct.write(&batches[0]).unwrap();
        same(&drain(&mut distinct.finish().unwrap()), 1);
    }
}

#[test]
fn a_null_key_of_a_dictionary_may_be_out_of_range() {
    let keys = Int8Array::new(vec![-7, 0, 100].into(), Some(vec![false, true, false].into()));
    let batches =
        [batch_of(
            [Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from(vec!["a"])))) as ArrayRef],
        )];
    let expected = DictionaryArray::<Int8Type>::from_iter([None, None, Some("a")]);
    assert_eq!(sort(&batches, 8 << 20).unwrap(), [batch_of([Arc::new(expected) as ArrayRef])]);
}

#[test]
fn batches_of_no_columns_keep_their_rows() {
    let table = table(&mut Rng::new(1), &[], 20_000).project(&[]).unwrap();
    let (partitions, _) =
        round_trip(&BatchShuffle::hash(table.schema(), [], 1).unwrap(), &[&[table]], 8 << 20);
    assert_eq!(partitions[0].iter().map(RecordBatch::num_rows).sum::<usize>(), 20_000);
}

#[test]
fn reading_with_another_schema_gives_valid_arrays_or_an_error() {
    let (folder, task, rng) = (tempfile::tempdir().unwrap(), task(8 << 20), &mut Rng::new(1));
    let (types, mut refusals) = (all_types(), 0);
    let schemas: Vec<_> = types.iter().map(|it| table(rng, std::slice::from_ref(it), 1).schema()).collect();
    for (map, written) in types.iter().enumerate().step_by(3) {
        let (table, output) =
            (table(rng, std::slice::from_ref(written), 30), MapOutput::new(folder.path(), 0, map as _));
        let mut writer = BatchShuffle::hash(table.schema(), [], 1).unwrap().writer(&task).unwrap();
        writer.write(&table).unwrap();
        writer.commit(&output).unwrap();
        for schema in &schemas {
            let shuffle = BatchShuffle::hash(schema.clone(), [], 1).unwrap();
            match shuffle.reader(&task, [output.clone()], 0..1).unwrap().next_batch() {
                Ok(batch) => batch.unwrap().1.column(0).to_data().validate_full().unwrap(),
                refusal => {
                    assert_refused(refusal, "do not fit the schema");
                    refusals += 1;
                }
            }
        }
    }
    assert!(refusals > 100);
}
