//! Seeded tables with many ties and edge values, and a form of their rows that can be compared.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_buffer::{Buffer, MutableBuffer, NullBuffer, OffsetBuffer, i256};
use arrow_data::ArrayData;
use arrow_ord::sort::{SortColumn, lexsort_to_indices};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field, SortOptions, TimeUnit};
use arrow_select::take::take;
use tungsten::arrow::Batches;
use tungsten::testing::Rng;
use tungsten::{MemoryManager, TaskMemory};

pub const DIRECTIONS: [SortOptions; 4] = [
    SortOptions { descending: false, nulls_first: true },
    SortOptions { descending: false, nulls_first: false },
    SortOptions { descending: true, nulls_first: true },
    SortOptions { descending: true, nulls_first: false },
];

pub fn task(budget: usize) -> TaskMemory {
    MemoryManager::builder().budget(budget).expected_tasks(1).build().task()
}

pub fn dictionary(keys: DataType, values: DataType) -> DataType {
    DataType::Dictionary(Box::new(keys), Box::new(values))
}

pub fn all_types() -> Vec<DataType> {
    use DataType::*;
    let record = |types: &[DataType]| {
        Struct(
            types.iter().enumerate().map(|(at, it)| Field::new(at.to_string(), it.clone(), true)).collect(),
        )
    };
    let list = |item| DataType::new_list(item, true);
    let integers = [Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let fractions =
        [Float32, Float64, Decimal32(9, 2), Decimal64(18, 0), Decimal128(15, 2), Decimal128(28, 10)];
    let times =
        [Date32, Date64, Time32(TimeUnit::Second), Time64(TimeUnit::Nanosecond), Duration(TimeUnit::Second)];
    let strings = [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary(5)];
    let others = [
        Decimal256(76, 3),
        Timestamp(TimeUnit::Microsecond, Some("+02:00".into())),
        dictionary(Int8, Utf8),
        dictionary(UInt32, Float64),
        dictionary(Int16, UInt64),
        list(Int8),
        list(UInt8),
        list(Float32),
        list(Decimal128(38, 0)),
        list(list(Utf8View)),
        list(dictionary(UInt8, Utf8)),
        DataType::new_large_list(record(&[Boolean, Binary]), true),
        DataType::new_fixed_size_list(Decimal32(5, 1), 3, true),
        record(&[Int16, Utf8, Float64]),
        record(&[record(&[UInt64, Decimal128(20, 0)]), list(Int64)]),
        list(Null),
        list(Boolean),
        list(UInt16),
        list(dictionary(Int32, Float32)),
        record(&[Null, dictionary(Int8, Decimal128(30, 2)), Decimal256(40, 0)]),
        dictionary(Int64, Utf8View),
        dictionary(Int8, Boolean),
        dictionary(Int16, list(Float64)),
        dictionary(Int16, record(&[Float32, Utf8])),
        DataType::new_fixed_size_list(record(&[Float64, FixedSizeBinary(2)]), 2, true),
    ];
    [&integers[..], &fractions, &times, &strings, &others].concat()
}

/// A column of each type, and last the row's number. A third of the columns have no nulls.
pub fn table(rng: &mut Rng, types: &[DataType], rows: usize) -> RecordBatch {
    let columns = types.iter().map(|data_type| {
        let has_nulls = rng.below(3) > 0;
        array(rng, data_type, rows, has_nulls)
    });
    batch_of(columns.chain([Arc::new(UInt32Array::from_iter_values(0..rows as u32)) as ArrayRef]))
}

pub fn batch_of(columns: impl IntoIterator<Item = ArrayRef>) -> RecordBatch {
    let columns = columns.into_iter().enumerate().map(|(at, column)| (format!("c{at}"), column, true));
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

/// There are values under the nulls too, which must make no difference.
fn array(rng: &mut Rng, data_type: &DataType, len: usize, has_nulls: bool) -> ArrayRef {
    use DataType::*;
    let nulls: Option<NullBuffer> = has_nulls.then(|| (0..len).map(|_| rng.below(6) > 0).collect());
    let values: ArrayRef = match data_type {
        Null => return Arc::new(NullArray::new(len)),
        Boolean => Arc::new(BooleanArray::from_iter((0..len).map(|_| Some(rng.below(2) == 0)))),
        Utf8 => Arc::new(StringArray::from_iter_values(texts(rng, len))),
        LargeUtf8 => Arc::new(LargeStringArray::from_iter_values(texts(rng, len))),
        Utf8View => Arc::new(StringViewArray::from_iter_values(texts(rng, len))),
        Binary => Arc::new(BinaryArray::from_iter_values(texts(rng, len))),
        LargeBinary => Arc::new(LargeBinaryArray::from_iter_values(texts(rng, len))),
        BinaryView => Arc::new(BinaryViewArray::from_iter_values(texts(rng, len))),
        FixedSizeBinary(size) => {
            let bytes = Buffer::from_iter((0..len * *size as usize).map(|_| rng.pick(&[0u8, 255])));
            Arc::new(FixedSizeBinaryArray::new(*size, bytes, None))
        }
        Dictionary(keys, values) => {
            let width = keys.primitive_width().unwrap();
            let keys = (0..len).flat_map(|_| rng.below(40).to_le_bytes().into_iter().take(width)).collect();
            let values = array(rng, values, 40, has_nulls).to_data();
            make_array(of_bytes(data_type, len, keys).add_child_data(values).build().unwrap())
        }
        List(item) | LargeList(item) => {
            let lens: Vec<_> =
                (0..len).map(|_| if rng.below(200) == 0 { 70 } else { rng.below(4) }).collect();
            let elements = array(rng, item.data_type(), lens.iter().sum(), true);
            match data_type {
                List(_) => {
                    Arc::new(ListArray::new(item.clone(), OffsetBuffer::from_lengths(lens), elements, None))
                }
                _ => Arc::new(LargeListArray::new(
                    item.clone(),
                    OffsetBuffer::from_lengths(lens),
                    elements,
                    None,
                )),
            }
        }
        FixedSizeList(item, size) => {
            let elements = array(rng, item.data_type(), len * *size as usize, true);
            Arc::new(FixedSizeListArray::new(item.clone(), *size, elements, None))
        }
        Struct(fields) => {
            let columns = fields.iter().map(|field| array(rng, field.data_type(), len, true)).collect();
            Arc::new(StructArray::new(fields.clone(), columns, None))
        }
        _ => {
            let width = data_type.primitive_width().unwrap();
            let bytes = (0..len).flat_map(|_| number(rng, data_type).to_le_bytes().into_iter().take(width));
            make_array(of_bytes(data_type, len, bytes.collect()).build().unwrap())
        }
    };
    make_array(values.to_data().into_builder().nulls(nulls).build().unwrap())
}

fn of_bytes(data_type: &DataType, len: usize, bytes: Vec<u8>) -> arrow_data::ArrayDataBuilder {
    let mut aligned = MutableBuffer::new(bytes.len());
    aligned.extend_from_slice(&bytes);
    ArrayData::builder(data_type.clone()).len(len).add_buffer(aligned.into())
}

/// A number whose low bytes are a value of the type.
fn number(rng: &mut Rng, data_type: &DataType) -> i256 {
    use DataType::*;
    let random = rng.word() as i64;
    let float = rng.pick(&[0.0, -0.0, 1.5, -1.5, f64::INFINITY, f64::NAN, -f64::NAN, random as f64 / 7.0]);
    // A NaN that signals keeps its bits only if no arithmetic or conversion touches it.
    let signals = rng.below(20) == 0;
    let highest = match *data_type {
        Float32 if signals => return i256::from(0x7F80_0001),
        Float64 if signals => return i256::from(0x7FF0_0000_0000_0001_i64),
        Float32 => return i256::from_i128((float as f32).to_bits().into()),
        Float64 => return i256::from_i128(float.to_bits().into()),
        Decimal32(digits, _) | Decimal64(digits, _) | Decimal128(digits, _) | Decimal256(digits, _) => {
            i256::from(10).wrapping_pow(digits.into()) - i256::ONE
        }
        _ => i256::from(i64::MAX >> (64 - 8 * data_type.primitive_width().unwrap())),
    };
    let lowest = if data_type.is_decimal() { -highest } else { -highest - i256::ONE };
    rng.pick(&[i256::ZERO, i256::ONE, i256::MINUS_ONE, highest, lowest, i256::from(random) % highest])
}

/// Texts of a typical length, which decides how they are copied, and a few that are much longer.
fn texts(rng: &mut Rng, count: usize) -> Vec<String> {
    let typical = rng.pick(&[3, 18, 50]);
    let text = |_| {
        let len = if rng.below(100) == 0 { rng.below(150) } else { rng.below(typical) };
        "a".repeat(len) + rng.pick(&["", "\0", "b", "é"])
    };
    (0..count).map(text).collect()
}

/// Slices of any length, empty ones too.
pub fn slices(rng: &mut Rng, table: &RecordBatch) -> Vec<RecordBatch> {
    let (mut slices, mut start) = (vec![], 0);
    while start < table.num_rows() {
        let len = rng.pick(&[0, 1, 7, 100, 1100]).min(table.num_rows() - start);
        slices.push(table.slice(start, len));
        start += len;
    }
    slices
}

pub fn without_dictionary(array: &ArrayRef) -> ArrayRef {
    array.as_any_dictionary_opt().map_or(array.clone(), |it| take(it.values(), it.keys(), None).unwrap())
}

/// Each row in Arrow's row format, in which rows are equal if their values are.
pub fn rows_of(columns: &[ArrayRef]) -> Vec<Vec<u8>> {
    // That format takes no dictionary of nested values.
    let columns: Vec<_> = columns.iter().map(without_dictionary).collect();
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    let rows = RowConverter::new(fields.collect()).unwrap().convert_columns(&columns).unwrap();
    rows.iter().map(|row| row.as_ref().to_vec()).collect()
}

pub fn all_rows(batches: &[RecordBatch]) -> Vec<Vec<u8>> {
    batches.iter().flat_map(|batch| rows_of(batch.columns())).collect()
}

/// The last column of a [`table`].
pub fn numbers(batch: &RecordBatch) -> &[u32] {
    batch.columns().last().unwrap().as_primitive::<types::UInt32Type>().values()
}

/// The numbers of a table's rows as `lexsort` orders them, with ties in the table's order.
pub fn sorted_numbers(table: &RecordBatch, keys: &[(usize, SortOptions)]) -> Vec<u32> {
    let keys = keys.iter().copied().chain([(table.num_columns() - 1, SortOptions::default())]);
    let columns =
        keys.map(|(at, options)| SortColumn { values: table.column(at).clone(), options: Some(options) });
    lexsort_to_indices(&columns.collect::<Vec<_>>(), None).unwrap().values().to_vec()
}

pub fn drain(batches: &mut Batches) -> Vec<RecordBatch> {
    let all: Vec<_> = std::iter::from_fn(|| batches.next_batch().unwrap()).collect();
    assert!(all.iter().all(|batch| batch.num_rows() > 0 && batch.schema() == batches.schema()));
    assert!(batches.next_batch().unwrap().is_none());
    all
}
