use arrow_array::RecordBatch;
use arrow_schema::{DataType, SortOptions};
use tungsten::arrow::BatchSorter;
use tungsten::testing::Rng;

use crate::data::*;

/// Sorts in `budget`, checks the result against `lexsort`, and returns the number of spills.
fn check(rng: &mut Rng, table: &RecordBatch, keys: &[(usize, SortOptions)], budget: usize) -> u64 {
    let (task, batch_rows) = (task(budget), rng.pick(&[50, 8192]));
    let mut sorter = BatchSorter::builder(table.schema(), keys).batch_rows(batch_rows).build(&task).unwrap();
    slices(rng, table).iter().for_each(|slice| sorter.write(slice).unwrap());
    let mut sorted = sorter.finish().unwrap();
    let batches = drain(&mut sorted);
    assert_eq!(task.used(), 0);
    assert!(batches.iter().all(|batch| batch.num_rows() <= batch_rows));

    let (order, rows) = (sorted_numbers(table, keys), rows_of(table.columns()));
    let context = format!("{keys:?} of {}", table.schema());
    assert!(batches.iter().flat_map(numbers).eq(&order), "the order by {context}");
    assert!(
        all_rows(&batches).iter().eq(order.iter().map(|&row| &rows[row as usize])),
        "the rows by {context}"
    );
    sorted.metrics().spill.spills
}

#[test]
fn every_type_sorts_as_in_arrow_in_every_direction() {
    let rng = &mut Rng::new(1);
    for data_type in all_types() {
        for direction in DIRECTIONS {
            let table = table(rng, std::slice::from_ref(&data_type), 300);
            assert_eq!(check(rng, &table, &[(0, direction)], 8 << 20), 0);
        }
    }
}

#[test]
fn a_table_of_more_than_64_columns_spills_and_sorts_by_several_keys() {
    for seed in 0..3 {
        let (rng, types) = (&mut Rng::new(seed), [all_types(), all_types()].concat());
        let table = table(rng, &types, 1200);
        let keys: Vec<_> = (0..3).map(|_| (rng.below(types.len()), rng.pick(&DIRECTIONS))).collect();
        assert!(check(rng, &table, &keys, 1 << 20) > 0);
    }
}

#[test]
fn narrow_rows_spill_and_sort_by_a_key_that_comes_twice() {
    let rng = &mut Rng::new(2);
    let table = table(rng, &[DataType::Int16, DataType::Utf8], 20_000);
    assert!(check(rng, &table, &[(0, DIRECTIONS[3]), (1, DIRECTIONS[1]), (0, DIRECTIONS[0])], 1 << 20) > 0);
}
