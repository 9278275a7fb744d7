//! Spark SQL's Murmur3 hash of a row's key, bit for bit.

use super::RowKey;
use super::row::Value;
use crate::error::Result;
use crate::shuffle::SqlHash;

/// The bits that Java gives every NaN.
const FLOAT_NAN: i32 = 0x7FC0_0000;
const DOUBLE_NAN: i64 = 0x7FF8 << 48;

#[inline(always)]
pub(super) fn hash_key(key: &RowKey, row: &[u8]) -> Result<SqlHash> {
    let row = key.view(row)?;
    key.columns.iter().try_fold(SqlHash::new(), |hash, column| {
        Ok(match row.value(column.field, &column.data_type)? {
            // The commonest keys are hashed in line. `add` calls itself, so it cannot be.
            Value::Int(value) => hash.int(value),
            Value::Long(value) => hash.long(value),
            value => add(hash, value)?,
        })
    })
}

fn add(hash: SqlHash, value: Value<'_>) -> Result<SqlHash> {
    Ok(match value {
        Value::Null => hash,
        Value::Int(value) => hash.int(value),
        Value::Long(value) => hash.long(value),
        Value::Float(value) if value.is_nan() => hash.int(FLOAT_NAN),
        Value::Double(value) if value.is_nan() => hash.long(DOUBLE_NAN),
        // Adding zero turns −0.0 into 0.0.
        Value::Float(value) => hash.int((value + 0.0).to_bits() as i32),
        Value::Double(value) => hash.long((value + 0.0).to_bits() as i64),
        Value::LargeDecimal(bytes) | Value::Bytes(bytes) => hash.bytes(bytes),
        Value::Struct(row, fields) => fields
            .iter()
            .enumerate()
            .try_fold(hash, |hash, (index, field)| add(hash, row.value(index, field)?))?,
        Value::Array(array, element) => {
            (0..array.len()).try_fold(hash, |hash, index| add(hash, array.value(index, element)?))?
        }
    })
}
