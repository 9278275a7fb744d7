use std::sync::Arc;

use arrow_array::*;
use arrow_schema::DataType;
use tungsten::arrow::BatchShuffle;
use tungsten::testing::Rng;
use tungsten::{Codec, MapOutput, SqlHash};

use crate::data::*;

/// Writes each of `maps`, and reads all back. Returns each partition's batches, and the number of spills.
pub fn round_trip(
    shuffle: &BatchShuffle,
    maps: &[&[RecordBatch]],
    budget: usize,
) -> (Vec<Vec<RecordBatch>>, u64) {
    let (folder, task, mut spills) = (tempfile::tempdir().unwrap(), task(budget), 0);
    let outputs: Vec<_> = (0..maps.len()).map(|map| MapOutput::new(folder.path(), 0, map as _)).collect();
    for (batches, output) in maps.iter().zip(&outputs) {
        let mut writer = shuffle.writer(&task).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        spills += writer.commit(output).unwrap().metrics.spills;
    }
    let mut partitions = vec![vec![]; shuffle.format().partitions() as usize];
    let mut reader = shuffle.reader(&task, outputs, 0..partitions.len() as u32).unwrap();
    while let Some((partition, batch)) = reader.next_batch().unwrap() {
        assert!(batch.num_rows() > 0 && partitions[partition as usize + 1..].iter().all(Vec::is_empty));
        partitions[partition as usize].push(batch);
    }
    drop(reader);
    assert_eq!(task.used(), 0);
    (partitions, spills)
}

/// Checks that every row comes back once, in the order written. Returns each row's partition, and the spills.
fn place(rng: &mut Rng, shuffle: &BatchShuffle, table: &RecordBatch, budget: usize) -> (Vec<usize>, u64) {
    let (slices, rows) = (slices(rng, table), rows_of(table.columns()));
    let (first, second) = slices.split_at(slices.len() / 3);
    let (partitions, spills) = round_trip(shuffle, &[first, &[], second], budget);
    let mut places = vec![None; rows.len()];
    for (partition, batches) in partitions.iter().enumerate() {
        let numbers: Vec<_> = batches.iter().flat_map(numbers).map(|&row| row as usize).collect();
        assert!(numbers.is_sorted() && all_rows(batches).iter().eq(numbers.iter().map(|&row| &rows[row])));
        assert!(numbers.iter().all(|&row| places[row].replace(partition).is_none()));
    }
    (places.into_iter().map(Option::unwrap).collect(), spills)
}

#[test]
fn equal_keys_of_every_type_meet_in_one_partition() {
    let rng = &mut Rng::new(1);
    for data_type in all_types() {
        let table = table(rng, std::slice::from_ref(&data_type), 300);
        let (places, _) = place(rng, &BatchShuffle::hash(table.schema(), [0], 7).unwrap(), &table, 8 << 20);
        let mut placed: Vec<_> = rows_of(&table.columns()[..1]).into_iter().zip(places).collect();
        placed.sort();
        assert!(
            placed.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1),
            "{data_type}"
        );
        // Spark's hash passes over nulls.
        let has_one_hash = data_type.is_null() || data_type == DataType::new_list(DataType::Null, true);
        assert!(has_one_hash || placed.iter().any(|row| row.1 != placed[0].1), "{data_type}");
    }
}

#[test]
fn ranges_of_every_type_are_in_arrows_order() {
    let rng = &mut Rng::new(2);
    for data_type in all_types() {
        let table = table(rng, std::slice::from_ref(&data_type), 300);
        let keys = [(0, rng.pick(&DIRECTIONS)), (1, DIRECTIONS[0])];
        let shuffle = BatchShuffle::range(table.schema(), keys, 5, table.columns()).unwrap();
        let (places, _) = place(rng, &shuffle, &table, 8 << 20);
        let in_order = sorted_numbers(&table, &keys).into_iter().map(|row| places[row as usize]);
        assert!(in_order.eq((0..300).map(|rank| rank / 60)), "{data_type} by {keys:?}");
    }
}

#[test]
fn ranges_take_their_keys_from_any_columns_in_any_order() {
    let rng = &mut Rng::new(6);
    let table = table(rng, &[DataType::Float64, DataType::Utf8View, DataType::Int16], 10_000);
    for [first, second] in [[2, 1], [1, 0]] {
        let keys = [(first, DIRECTIONS[3]), (second, DIRECTIONS[1]), (3, DIRECTIONS[0])];
        let sample = keys.map(|(column, _)| table.column(column).clone());
        let shuffle = BatchShuffle::range(table.schema(), keys, 4, &sample).unwrap();
        let (partitions, _) = round_trip(&shuffle, &[std::slice::from_ref(&table)], 8 << 20);
        for (batches, expected) in partitions.iter().zip(sorted_numbers(&table, &keys).chunks_mut(2500)) {
            expected.sort_unstable();
            assert!(batches.iter().flat_map(numbers).eq(&*expected));
        }
    }
}

#[test]
fn a_sample_may_be_the_bounds_or_shorter() {
    let rng = &mut Rng::new(3);
    let table = table(rng, &[], 8);
    let mut places = |sample: &[u32]| {
        let sample: [ArrayRef; 1] = [Arc::new(UInt32Array::from(sample.to_vec()))];
        let shuffle = BatchShuffle::range(table.schema(), [(0, DIRECTIONS[0])], 4, &sample).unwrap();
        place(rng, &shuffle, &table, 8 << 20).0
    };
    assert_eq!(places(&[5, 0, 2]), [0, 1, 1, 2, 2, 2, 3, 3]);
    assert_eq!(places(&[3]), [0, 0, 0, 0, 3, 3, 3, 3]);
    assert_eq!(places(&[]), [0; 8]);
}

#[test]
fn a_table_of_all_types_spills_in_every_codec() {
    let rng = &mut Rng::new(4);
    let table = table(rng, &all_types(), 3000);
    for codec in [Codec::Packed, Codec::Lz4, Codec::None] {
        let shuffle = BatchShuffle::hash(table.schema(), [5, 21], 11).unwrap().codec(codec).batch_rows(100);
        assert!(place(rng, &shuffle.spill_after_records(400), &table, 4 << 20).1 > 0);
    }
}

#[test]
fn the_hash_is_sparks_in_any_encoding() {
    let words = ["tungsten", "tin", "a word that no view holds in line"];
    let encodings: [ArrayRef; 3] = [
        Arc::new(StringArray::from(words.to_vec())),
        Arc::new(StringViewArray::from(words.to_vec())),
        Arc::new(Int16DictionaryArray::from_iter(words)),
    ];
    let expected = words.map(|word| SqlHash::new().bytes(word.as_bytes()).int(-74).partition(200) as usize);
    for words in encodings {
        let table = batch_of([
            words,
            Arc::new(Int8Array::from(vec![-74; 3])),
            Arc::new(UInt32Array::from(vec![0, 1, 2])),
        ]);
        let shuffle = BatchShuffle::hash(table.schema(), [0, 1], 200).unwrap();
        assert_eq!(place(&mut Rng::new(5), &shuffle, &table, 8 << 20).0, expected);
    }
}
