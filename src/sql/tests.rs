//! The operators against a plain model of Spark's values, on seeded random schemas and awkward values.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::FileExt;

use twox_hash::XxHash64;

use super::key::{hash_key, xxhash64};
use super::row::Row;
use super::*;
use crate::error::Error;
use crate::memory::{MemoryManager, TaskMemory};
use crate::shuffle::SqlHash;
use crate::sort::Sorter;
use crate::testing::{Operation, Rng, ScriptedDisk};

#[derive(Clone, Debug)]
enum Model {
    Null,
    Integer(i128),
    Float(f64),
    Bytes(Vec<u8>),
    Nested(Vec<Model>),
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.word() as usize % choices.len()].clone()
}

fn some_type(rng: &mut Rng, depth: u32) -> DataType {
    use DataType::*;
    match rng.word() % 5 {
        0 if depth > 0 => Struct((0..rng.word() % 3).map(|_| some_type(rng, depth - 1)).collect()),
        1 if depth > 0 => Array(Box::new(some_type(rng, depth - 1))),
        _ => pick(rng, &[Null, Byte, Short, Int, Long, Float, Double, LargeDecimal, Bytes, Bytes]),
    }
}

fn some_value(rng: &mut Rng, data_type: &DataType) -> Model {
    let integer = |rng: &mut Rng, bits: u32| {
        let edge = 1i128 << (rng.word() as u32 % (bits - 1));
        let any = (i128::from(rng.word()) << 64 | i128::from(rng.word())) >> (128 - bits);
        let lowest = i128::MIN >> (128 - bits);
        Model::Integer(pick(rng, &[0, -1, edge, edge - 1, -edge, -edge - 1, any, lowest, !lowest]))
    };
    let floats = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0, -1.0, 5e-324, 1e-45];
    let floats =
        [&floats[..], &[1.0 + f64::EPSILON, 1.0 + f64::from(f32::EPSILON), f64::from_bits(rng.word())]];
    match data_type {
        _ if rng.word().is_multiple_of(6) => Model::Null,
        DataType::Null => Model::Null,
        DataType::Byte => integer(rng, 8),
        DataType::Short => integer(rng, 16),
        DataType::Int => integer(rng, 32),
        DataType::Long => integer(rng, 64),
        DataType::LargeDecimal => integer(rng, 128),
        DataType::Float => Model::Float((pick(rng, &floats.concat()) as f32).into()),
        DataType::Double => Model::Float(pick(rng, &floats.concat())),
        DataType::Bytes => {
            let mut shared = pick(rng, &[&b""[..], b"a long start that many share", &[0; 40]]).to_vec();
            // These make a row large, and a key as long as its head or longer.
            if rng.word().is_multiple_of(40) {
                shared = pick(
                    rng,
                    &[(b'a', 16_360), (0, 16_399), (b'a', 32_780), (b'a', 50_000)]
                        .map(|(byte, len)| vec![byte; len]),
                );
            }
            Model::Bytes(
                [shared, (0..rng.word() % 3).map(|_| pick(rng, &[0, 1, b'a', 0xFF])).collect()].concat(),
            )
        }
        DataType::Struct(fields) => {
            Model::Nested(fields.iter().map(|field| some_value(rng, field)).collect())
        }
        DataType::Array(element) => {
            Model::Nested((0..pick(rng, &[0, 1, 1, 2, 70])).map(|_| some_value(rng, element)).collect())
        }
    }
}

/// Spark's ascending order, in which a null is the smallest value.
fn compare(a: &Model, b: &Model) -> Ordering {
    match (a, b) {
        (Model::Integer(a), Model::Integer(b)) => a.cmp(b),
        (Model::Float(a), Model::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        (Model::Bytes(a), Model::Bytes(b)) => a.cmp(b),
        (Model::Nested(a), Model::Nested(b)) => a
            .iter()
            .zip(b)
            .map(|(a, b)| compare(a, b))
            .find(|order| order.is_ne())
            .unwrap_or(a.len().cmp(&b.len())),
        _ => matches!(b, Model::Null).cmp(&matches!(a, Model::Null)),
    }
}

fn compare_rows(a: &[Model], b: &[Model], columns: &[KeyColumn]) -> Ordering {
    let by_column = |column: &KeyColumn| {
        let (a, b) = (&a[column.field], &b[column.field]);
        let has_null = matches!(a, Model::Null) || matches!(b, Model::Null);
        let reversed = if has_null { column.nulls_last } else { column.descending };
        if reversed { compare(b, a) } else { compare(a, b) }
    };
    columns.iter().map(by_column).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn decimal_bytes(value: i128) -> Vec<u8> {
    value.to_be_bytes()[((value ^ value >> 127).leading_zeros() as usize - 1) / 8..].to_vec()
}

/// The byte strings that Spark hashes for a value, each with the hash of the one before as its seed.
fn hashed_parts(value: &Model, data_type: &DataType) -> Vec<Vec<u8>> {
    let normal = |float: f64| if float == 0.0 { 0.0 } else { float };
    vec![match (value, data_type) {
        (Model::Null, _) => return vec![],
        (Model::Integer(value), DataType::LargeDecimal) => decimal_bytes(*value),
        (Model::Integer(value), DataType::Long) => (*value as i64).to_le_bytes().into(),
        (Model::Integer(value), _) => (*value as i32).to_le_bytes().into(),
        (Model::Float(value), DataType::Float) if value.is_nan() => vec![0, 0, 0xC0, 0x7F],
        (Model::Float(value), DataType::Float) => (normal(*value) as f32).to_le_bytes().into(),
        (Model::Float(value), _) if value.is_nan() => vec![0, 0, 0, 0, 0, 0, 0xF8, 0x7F],
        (Model::Float(value), _) => normal(*value).to_le_bytes().into(),
        (Model::Bytes(value), _) => value.clone(),
        (Model::Nested(values), DataType::Array(element)) => {
            return values.iter().flat_map(|value| hashed_parts(value, element)).collect();
        }
        (Model::Nested(values), DataType::Struct(fields)) => {
            return values.iter().zip(fields).flat_map(|(value, field)| hashed_parts(value, field)).collect();
        }
        (Model::Nested(_), _) => unreachable!("only structs and arrays are nested"),
    }]
}

/// The bytes of a row, or of an array if `count` holds its first word.
fn lay_out(count: &[u8], slot_size: usize, values: &[Model], types: &[DataType]) -> Vec<u8> {
    let slots_at = count.len() + values.len().div_ceil(64) * 8;
    let mut bytes = count.to_vec();
    bytes.resize((slots_at + values.len() * slot_size).next_multiple_of(8), 0);
    for (index, (value, data_type)) in values.iter().zip(types.iter().cycle()).enumerate() {
        let mut append = |value: &[u8]| {
            let slot = (bytes.len() as u64) << 32 | value.len() as u64;
            bytes.extend(value);
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            slot
        };
        let slot = match (value, data_type) {
            (Model::Null, _) => {
                bytes[count.len() + index / 8] |= 1 << (index % 8);
                0
            }
            (Model::Integer(value), DataType::LargeDecimal) => append(&decimal_bytes(*value)),
            (Model::Integer(value), _) => *value as u64,
            (Model::Float(value), DataType::Float) => (*value as f32).to_bits().into(),
            (Model::Float(value), _) => value.to_bits(),
            (Model::Bytes(value), _) => append(value),
            (Model::Nested(values), DataType::Array(element)) => {
                let count = (values.len() as u64).to_le_bytes();
                append(&lay_out(&count, element.element_size(), values, std::slice::from_ref(element)))
            }
            (Model::Nested(values), DataType::Struct(fields)) => append(&lay_out(&[], 8, values, fields)),
            (Model::Nested(_), _) => unreachable!("only structs and arrays are nested"),
        };
        bytes[slots_at + index * slot_size..][..slot_size].copy_from_slice(&slot.to_le_bytes()[..slot_size]);
    }
    bytes
}

fn framed(values: &[Model], types: &[DataType]) -> Vec<u8> {
    let row = lay_out(&[], 8, values, types);
    [&(row.len() as u32).to_be_bytes()[..], &row].concat()
}

struct Table {
    types: Vec<DataType>,
    columns: Vec<KeyColumn>,
    rows: Vec<Vec<Model>>,
}

impl Table {
    fn random(rng: &mut Rng, rows: usize) -> Self {
        let types: Vec<_> = (0..1 + rng.word() % 4).map(|_| some_type(rng, 2)).collect();
        let column = |rng: &mut Rng| {
            let field = rng.word() as usize % types.len();
            let column = KeyColumn::new(field, types[field].clone());
            column.descending(pick(rng, &[false, true])).nulls_last(pick(rng, &[false, true]))
        };
        let columns = (0..1 + rng.word() % 3).map(|_| column(rng)).collect();
        let rows = (0..rows).map(|_| types.iter().map(|field| some_value(rng, field)).collect()).collect();
        Self { types, columns, rows }
    }

    fn key(&self) -> RowKey {
        RowKey::new(self.types.len(), self.columns.clone()).unwrap()
    }

    fn encoded(&self, row: &[Model]) -> Vec<u8> {
        let (row, mut key) = (lay_out(&[], 8, row, &self.types), vec![]);
        RowKeyEncoder::new(self.key()).encode(&row, &mut key).unwrap();
        assert!(key.len() <= 2 * row.len(), "the room that the sorter reserves holds the key");
        key
    }

    fn batch(&self) -> Vec<u8> {
        self.rows.iter().flat_map(|row| framed(row, &self.types)).collect()
    }
}

fn sorter(order: RowOrder, budget: usize, spill_after: u64) -> (RowSorter, TaskMemory) {
    let task = MemoryManager::builder().budget(budget).expected_tasks(1).build().task();
    (RowSorter::new(&task, order, &Sorter::builder().spill_after_records(spill_after)).unwrap(), task)
}

/// Returns the sorted batch and the number of spills.
fn sort(order: RowOrder, batch: &[u8], spill_after: u64) -> (Vec<u8>, u64) {
    let (mut sorter, task) = sorter(order, 512 << 20, spill_after);
    let sorted = sorter.collect(&[batch]).unwrap();
    assert_eq!(task.used(), 0);
    (sorted, sorter.metrics().spill.spills)
}

/// Each partition's bytes, from an exchange that is fed by `child` if there is one.
fn exchange(
    partitioner: RowPartitioner,
    child: Option<RowSorter>,
    rows: &[u8],
    bounds: &[u8],
) -> BTreeMap<u32, Vec<u8>> {
    let (sender, pieces) = std::sync::mpsc::channel();
    let write = move |rows: &[(u32, &[u8])]| {
        rows.iter().for_each(|&(partition, piece)| sender.send((partition, piece.to_vec())).unwrap());
        Ok(())
    };
    let mut pipeline =
        Pipeline::new(Box::new(Exchange::new(&MemoryManager::new(1 << 20).task(), partitioner, write)));
    child.into_iter().for_each(|child| assert_eq!(pipeline.connect(0, Box::new(child)).unwrap(), 1));
    assert!(pipeline.collect(&[rows, bounds, rows]).unwrap().is_empty());
    by_partition(pieces.try_iter())
}

fn by_partition(pieces: impl IntoIterator<Item = (u32, impl AsRef<[u8]>)>) -> BTreeMap<u32, Vec<u8>> {
    let mut partitions = BTreeMap::<_, Vec<u8>>::new();
    pieces
        .into_iter()
        .for_each(|(partition, piece)| partitions.entry(partition).or_default().extend(piece.as_ref()));
    partitions
}

/// Rows of a text and a number, whose texts have `len` bytes and differ only in their last. They are sorted by the text.
fn long_texts(len: usize, last_bytes: &[u8]) -> Table {
    let row = |(number, &last)| {
        vec![Model::Bytes([vec![b'x'; len - 1], vec![last]].concat()), Model::Integer(number)]
    };
    let (types, columns) = (vec![DataType::Bytes, DataType::Long], vec![KeyColumn::new(0, DataType::Bytes)]);
    Table { types, columns, rows: (0..).zip(last_bytes).map(row).collect() }
}

#[test]
fn keys_compare_as_their_rows_do() {
    for seed in 0..300 {
        let table = Table::random(&mut Rng::new(seed), 40);
        let keys: Vec<_> = table.rows.iter().map(|row| table.encoded(row)).collect();
        for (a, a_key) in table.rows.iter().zip(&keys) {
            for (b, b_key) in table.rows.iter().zip(&keys) {
                assert_eq!(a_key.cmp(b_key), compare_rows(a, b, &table.columns), "seed {seed}: {a:?} {b:?}");
            }
        }
    }
}

#[test]
fn values_have_sparks_two_hashes() {
    let hashes = |value: &Model, data_type: &DataType| {
        let row = lay_out(&[], 8, std::slice::from_ref(value), std::slice::from_ref(data_type));
        let key = RowKey::new(1, [KeyColumn::new(0, data_type.clone())]).unwrap();
        let xx = xxhash64(Row::new(&row[..], 1).unwrap().value(0, data_type).unwrap()).unwrap();
        (hash_key(&key, &row[..]).unwrap().value(), xx)
    };
    // Spark's `hash('Spark', array(123), 2)`, and its `xxhash64` of the same.
    let values =
        vec![Model::Bytes(b"Spark".into()), Model::Nested(vec![Model::Integer(123)]), Model::Integer(2)];
    let fields = vec![DataType::Bytes, DataType::Array(Box::new(DataType::Int)), DataType::Int];
    assert_eq!(
        hashes(&Model::Nested(values), &DataType::Struct(fields)),
        (-1_321_691_492, 5_602_566_077_635_097_486)
    );

    let rng = &mut Rng::new(1);
    for _ in 0..3000 {
        let data_type = some_type(rng, 2);
        let value = some_value(rng, &data_type);
        let parts = hashed_parts(&value, &data_type);
        let murmur = parts.iter().fold(SqlHash::new(), |hash, part| hash.bytes(part)).value();
        let xx = parts.iter().fold(42, |seed, part| XxHash64::oneshot(seed, part));
        assert_eq!(hashes(&value, &data_type), (murmur, xx), "{value:?} of {data_type:?}");
    }
}

#[test]
fn rows_sort_stably_in_memory_and_through_spills_wherever_their_keys_are() {
    for seed in 0..30 {
        let mut table = Table::random(&mut Rng::new(seed), 600);
        let plain = table.batch();
        let with_key_rows: Vec<_> =
            table.rows.iter().flat_map(|row| framed(row, &table.types).repeat(2)).collect();
        table.rows.sort_by(|a, b| compare_rows(a, b, &table.columns));
        for (key, batch) in [(table.key(), plain), (table.key().in_key_rows(), with_key_rows)] {
            for (spill_after, spills) in [(u64::MAX, false), (100, true)] {
                let sorted = sort(RowOrder::Key(RowKeyEncoder::new(key.clone())), &batch, spill_after);
                assert!(sorted.0 == table.batch(), "seed {seed}");
                assert_eq!(sorted.1 > 0, spills);
            }
        }
    }
}

#[test]
fn the_order_by_content_is_by_signed_hash_then_length_then_bytes() {
    let tables = [Table::random(&mut Rng::new(3), 2000), long_texts(40_000, &[7; 30])];
    let mut rows: Vec<_> =
        tables.iter().flat_map(|table| table.rows.iter().map(|row| framed(row, &table.types))).collect();
    rows.extend_from_within(2010..);
    let batch = rows.concat();
    rows.sort_by_key(|row| (SqlHash::new().bytes(&row[4..]).value(), row.len(), row.clone()));
    assert!(sort(RowOrder::Content, &batch, 500).0 == rows.concat());
}

#[test]
fn a_row_goes_to_the_first_range_whose_bound_is_not_below_it() {
    for seed in 0..100 {
        let table = Table::random(&mut Rng::new(seed), 100);
        let mut bounds = table.rows[..20].to_vec();
        bounds.sort_by(|a, b| compare_rows(a, b, &table.columns));
        let types: Vec<_> = table.columns.iter().map(|column| column.data_type.clone()).collect();
        let key_of = |row: &[Model]| table.columns.iter().map(|it| row[it.field].clone()).collect::<Vec<_>>();
        let keys: Vec<_> = bounds.iter().flat_map(|bound| framed(&key_of(bound), &types)).collect();
        let (batch, mut placed) = (table.batch(), vec![]);
        RowPartitioner::range(table.key(), &keys).unwrap().partition(&batch, &mut placed).unwrap();
        let below =
            |row| bounds.iter().filter(|bound| compare_rows(bound, row, &table.columns).is_lt()).count();
        let expected: Vec<_> = table.rows.iter().map(|row| below(row) as u32).collect();
        assert_eq!(placed.iter().map(|row| row.0).collect::<Vec<_>>(), expected, "seed {seed}");

        for (given, pushed) in [(&keys[..], &[][..]), (&[], &keys)] {
            let partitioner = RowPartitioner::range(table.key(), given).unwrap();
            assert!(
                exchange(partitioner, None, &batch, pushed) == by_partition(placed.clone()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn bounds_that_differ_only_far_into_their_keys_still_divide_the_rows() {
    let (table, bound) =
        (long_texts(70_000, &[5, 1, 4, 2, 3, 0]), |last| long_texts(70_000, &[last]).rows.remove(0));
    let bounds: Vec<_> =
        [1, 3, 4].iter().flat_map(|&last| framed(&bound(last)[..1], &[DataType::Bytes])).collect();
    let expected = by_partition(
        [3, 0, 2, 1, 1, 0].into_iter().zip(table.rows.iter().map(|row| framed(row, &table.types))),
    );
    for (given, pushed) in [(&bounds[..], &[][..]), (&[], &bounds)] {
        assert!(
            exchange(RowPartitioner::range(table.key(), given).unwrap(), None, &table.batch(), pushed)
                == expected
        );
    }
}

#[test]
fn rows_that_a_sort_gives_in_pieces_are_placed_as_whole_ones_are() {
    let mut large = 0;
    for seed in 0..60 {
        let table = Table::random(&mut Rng::new(seed), 200);
        let order = RowOrder::Key(RowKeyEncoder::new(table.key()));
        let (batch, sorted) = (table.batch(), sort(order.clone(), &table.batch(), u64::MAX).0);
        for mut partitioner in
            [RowPartitioner::hash(table.key(), 7).unwrap(), RowPartitioner::round_robin(7, 3).unwrap()]
        {
            let partitions =
                exchange(partitioner.clone(), Some(sorter(order.clone(), 1 << 20, 50).0), &batch, &[]);
            let mut placed = vec![];
            partitioner.partition(&sorted, &mut placed).unwrap();
            large += placed.iter().filter(|(_, row)| row.len() > RowBatch::CAPACITY).count();
            assert!(partitions == by_partition(placed), "seed {seed}");
        }
    }
    assert!(large > 100, "{large}");
}

#[test]
fn round_robin_wraps_as_a_java_int() {
    let (mut partitioner, mut placed) = (RowPartitioner::round_robin(7, i32::MAX - 2).unwrap(), vec![]);
    partitioner.partition(&[0; 4], &mut placed).unwrap();
    partitioner.partition(&[0; 8], &mut placed).unwrap();
    let expected = [i32::MAX - 1, i32::MAX, i32::MIN].map(|position| position.rem_euclid(7) as u32);
    assert_eq!(placed.iter().map(|row| row.0).collect::<Vec<_>>(), expected);
}

#[test]
fn damaged_rows_are_errors_and_never_panics() {
    let mut refused = 0;
    for seed in 0..2000 {
        let mut rng = Rng::new(seed);
        let table = Table::random(&mut rng, 2);
        let mut batch = table.batch();
        let at = rng.word() as usize % batch.len();
        batch[at] = pick(&mut rng, &[0, 1, 0x7F, 0xFF]);
        let by_range = RowPartitioner::range(table.key(), &[]).unwrap();
        for mut partitioner in [RowPartitioner::hash(table.key(), 3).unwrap(), by_range] {
            if let Err(error) = partitioner.partition(&batch, &mut vec![]) {
                assert!(matches!(error, Error::InvalidArgument(_)));
                refused += 1;
            }
        }
    }
    assert!(refused > 100);
}

#[test]
fn keys_far_larger_than_the_budget_sort_stably_and_cost_their_bytes() {
    for (len, budget, spills) in [(20_000, 16 << 20, false), (3 << 20, 1 << 20, true)] {
        let mut table = long_texts(len, &[3, 1, 2, 1, 0, 3, 1]);
        let (batch, (mut sorter, task)) =
            (table.batch(), sorter(RowOrder::Key(RowKeyEncoder::new(table.key())), budget, u64::MAX));
        table.rows.sort_by(|a, b| compare_rows(a, b, &table.columns));
        assert!(sorter.collect(&[&batch]).unwrap() == table.batch());
        // A row is stored once, and its key once more.
        let spilled = sorter.metrics().spill.spilled_bytes as usize;
        assert!(spilled <= 2 * batch.len() && (spilled > 0) == spills, "{spilled}");
        assert_eq!((sorter.metrics().rows_in, sorter.metrics().rows_out, task.used()), (7, 7, 0));
    }
}

#[test]
fn large_rows_are_compressed_if_the_task_says_so() {
    let mut table = long_texts(3 << 20, &[3, 1, 2, 1]);
    let (batch, order) = (table.batch(), RowOrder::Key(RowKeyEncoder::new(table.key())));
    let task = MemoryManager::new(2 << 20).task_builder().compress_spills(true).build();
    let mut sorter = RowSorter::new(&task, order, &Sorter::builder()).unwrap();
    table.rows.sort_by(|a, b| compare_rows(a, b, &table.columns));
    assert!(sorter.collect(&[&batch]).unwrap() == table.batch());
    assert!((1..batch.len() as u64 / 10).contains(&sorter.metrics().spill.spilled_bytes));
    assert_eq!(task.used(), 0);
}

#[test]
fn a_large_row_that_the_disk_damages_or_refuses_is_an_error() {
    let table = long_texts(2 << 20, &[2, 1]);
    for is_full in [false, true] {
        let disk = ScriptedDisk::new(move |operation, file: Option<&std::fs::File>, len| match operation {
            Operation::Write if is_full => Err(io::ErrorKind::StorageFull.into()),
            Operation::Read => file.unwrap().write_all_at(b"damage", 1000).map(|()| len),
            _ => Ok(len),
        });
        let (task, order) =
            (MemoryManager::new(1 << 20).task(), RowOrder::Key(RowKeyEncoder::new(table.key())));
        let outcome =
            RowSorter::new(&task, order, &Sorter::builder().faults(disk)).unwrap().collect(&[&table.batch()]);
        match outcome.map(|rows| rows.len()) {
            Err(Error::DiskFull { .. }) => assert!(is_full),
            Err(Error::SpillDamaged { .. }) => assert!(!is_full),
            other => panic!("{other:?}"),
        }
        assert_eq!(task.used(), 0);
    }
}

#[test]
fn input_that_was_not_asked_for_or_is_cut_short_is_refused() {
    let is_refused = |outcome: crate::error::Result<()>| matches!(outcome, Err(Error::InvalidArgument(_)));
    let new = || Box::new(sorter(RowOrder::Content, 1 << 20, u64::MAX).0);
    for cut in [&[0, 0][..], &[0, 0, 0, 8, 1], &[0, 1, 0, 0, 1]] {
        assert!(is_refused(new().push(0, &mut Rows::new(cut))));
    }
    let large = long_texts(40_000, &[1]).batch();
    for not_one_large_row in [&[0; 4][..], &large.repeat(2), &large[..large.len() - 1]] {
        assert!(is_refused(new().push(0, &mut Rows::in_pieces(&not_one_large_row))));
    }
    new().push(0, &mut Rows::in_pieces(&&large[..])).unwrap();
    let mut pipeline = Pipeline::new(new());
    pipeline.connect(0, new()).unwrap();
    assert!(is_refused(pipeline.end(0)) && is_refused(pipeline.end(Pipeline::port(2, 0))));
    pipeline.end(Pipeline::port(1, 0)).unwrap();
    assert!(is_refused(pipeline.push(Pipeline::port(1, 0), &mut Rows::new(&[0; 4]))));
}

#[test]
fn a_pipeline_names_the_operator_that_failed() {
    for failing in 0..3 {
        // A row of no bytes has no field to sort by.
        let by_field = || RowOrder::Key(RowKeyEncoder::new(long_texts(1, &[]).key()));
        let new = |number| {
            Box::new(
                sorter(if number == failing { by_field() } else { RowOrder::Content }, 1 << 20, u64::MAX).0,
            )
        };
        let mut pipeline = Pipeline::new(new(0));
        (1..3).for_each(|number| _ = pipeline.connect(Pipeline::port(number - 1, 0), new(number)).unwrap());
        assert!(matches!(pipeline.collect(&[&[0; 4][..]; 5]), Err(Error::InvalidArgument(_))));
        assert_eq!(pipeline.current_operator(), failing);
    }
}

#[test]
fn lists_of_long_keys_do_not_fail_a_task_that_has_no_memory_left() {
    let mut table = long_texts(40_000, &[3, 1, 2, 0]);
    // A sort frees its memory with its last row, so the ties must not come last.
    table.rows.extend(long_texts(8, b"z").rows);
    let (batch, (mut sorter, task)) =
        (table.batch(), sorter(RowOrder::Key(RowKeyEncoder::new(table.key())), 8 << 20, u64::MAX));
    let firsts = RowAggregator::builder(table.types.clone(), [0]).function(Function::Min, Input::Values(1));
    let mut firsts = firsts.build(&task).unwrap();
    sorter.push(0, &mut Rows::new(&batch)).and_then(|()| sorter.end(0)).unwrap();
    let mut rest = task.reserve(0, "the rest").unwrap();
    (0..23).rev().for_each(|bit| while rest.try_grow(1 << bit).unwrap() {});

    firsts.push(0, &mut Rows::new(&batch)).unwrap();
    table.rows.sort_by(|a, b| compare_rows(a, b, &table.columns));
    assert!(sorter.collect(&[]).unwrap() == table.batch());
    assert!(firsts.collect(&[]).unwrap() == batch);
}

#[test]
fn an_operators_input_lasts_until_its_own_child_is_done() {
    let new = || Box::new(sorter(RowOrder::Content, 1 << 20, u64::MAX).0);
    let (mut pipeline, pause) = (Pipeline::new(new()), std::time::Duration::from_millis(20));
    let child = pipeline.connect(0, new()).unwrap();
    pipeline.end(Pipeline::port(child, 0)).unwrap();
    std::thread::sleep(pause);
    pipeline.collect(&[]).unwrap();
    let times: Vec<_> = pipeline.metrics_by_operator().map(|metrics| metrics.input_time).collect();
    assert!(times[0] >= times[1] + pause && !times[1].is_zero(), "{times:?}");
}
