//! Values as batches of `UnsafeRow`s, written plainly, and running an aggregation over them.

use tungsten::sql::{DataType, Operator, PartialAggregator, RowAggregatorBuilder, RowBatch, Rows, Step};
use tungsten::{MemoryManager, Result, SpillMetrics, TaskMemory};

/// A float is its bits, so that values compare as Spark's keys do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Null,
    Number(i128),
    Bytes(Vec<u8>),
}

pub fn number(value: impl Into<i128>) -> Value {
    Value::Number(value.into())
}

pub fn double(value: f64) -> Value {
    number(value.to_bits())
}

/// One row, after its length.
pub fn encode(schema: &[DataType], values: &[Value]) -> Vec<u8> {
    assert_eq!(schema.len(), values.len());
    let slots_at = values.len().div_ceil(64) * 8;
    let mut row = vec![0; slots_at + 8 * values.len()];
    for (field, (data_type, value)) in schema.iter().zip(values).enumerate() {
        row[field / 8] |= u8::from(*value == Value::Null) << (field % 8);
        let mut append = |bytes: &[u8], room: usize| {
            let offset = row.len();
            row.extend(bytes);
            row.resize(offset + room, 0);
            (offset as u64) << 32 | bytes.len() as u64
        };
        let slot = match (data_type, value) {
            (DataType::LargeDecimal, Value::Null) => append(&[], 16),
            (DataType::LargeDecimal, &Value::Number(unscaled)) => {
                let fits = |len: &usize| matches!(unscaled >> (8 * len - 1), 0 | -1);
                append(&unscaled.to_be_bytes()[16 - (1..=16).find(fits).unwrap()..], 16)
            }
            (_, Value::Null) => 0,
            (_, Value::Bytes(bytes)) => append(bytes, bytes.len().next_multiple_of(8)),
            (DataType::Byte, &Value::Number(number)) => (number as u8).into(),
            (DataType::Short, &Value::Number(number)) => (number as u16).into(),
            (DataType::Int | DataType::Float, &Value::Number(number)) => (number as u32).into(),
            (_, &Value::Number(number)) => number as u64,
        };
        row[slots_at + 8 * field..][..8].copy_from_slice(&slot.to_le_bytes());
    }
    [&(row.len() as u32).to_be_bytes()[..], &row].concat()
}

pub fn batch(schema: &[DataType], rows: &[Vec<Value>]) -> Vec<u8> {
    rows.iter().flat_map(|row| encode(schema, row)).collect()
}

/// The rows of a batch, each with its length.
pub fn split(mut batch: &[u8]) -> Vec<&[u8]> {
    let mut rows = vec![];
    while let Some(&len) = batch.first_chunk() {
        rows.push(batch.split_off(..4 + u32::from_be_bytes(len) as usize).unwrap());
    }
    rows
}

pub fn task(budget: usize) -> TaskMemory {
    MemoryManager::new(budget).task()
}

pub fn aggregate(
    builder: &RowAggregatorBuilder,
    task: &TaskMemory,
    input: &[u8],
) -> Result<(Vec<u8>, SpillMetrics)> {
    let mut aggregator = builder.build(task)?;
    Ok((aggregator.collect(&[input])?, aggregator.metrics().spill))
}

/// Pushes all of `input`, and returns what was given meanwhile.
pub fn write(partial: &mut PartialAggregator, input: &[u8]) -> Vec<u8> {
    let (mut rows, mut output) = (Rows::new(input), vec![]);
    loop {
        let mut batch = RowBatch::default();
        match partial.poll(&mut batch).unwrap() {
            Step::Rows => batch.rows().append_to(&mut output).unwrap(),
            Step::NeedsInput(port) if !rows.is_empty() => partial.push(port, &mut rows).unwrap(),
            _ => return output,
        }
    }
}

pub fn flush(partial: &mut PartialAggregator) -> Vec<u8> {
    partial.collect(&[]).unwrap()
}
