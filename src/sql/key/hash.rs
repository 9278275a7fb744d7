//! Spark SQL's Murmur3 hash of a row's key, bit for bit.

use super::RowKey;
use crate::error::Result;
use crate::shuffle::SqlHash;
use crate::sql::row::{Bytes, Value};

/// The bits that Java gives every NaN.
const FLOAT_NAN: i32 = 0x7FC0_0000;
const DOUBLE_NAN: i64 = 0x7FF8 << 48;

#[inline(always)]
pub(crate) fn hash_key(key: &RowKey, row: impl Bytes) -> Result<SqlHash> {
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

/// What [`SqlHash::bytes`] gives for these bytes in one slice.
#[inline(always)]
pub(crate) fn hash_bytes(mut hash: SqlHash, bytes: impl Bytes) -> SqlHash {
    bytes.for_each_piece(|piece| hash = hash.mix_bytes(piece));
    hash.finish(bytes.len() as u32)
}

fn add<B: Bytes>(hash: SqlHash, value: Value<'_, B>) -> Result<SqlHash> {
    Ok(match value {
        Value::Null => hash,
        Value::Int(value) => hash.int(value),
        Value::Long(value) => hash.long(value),
        Value::Float(value) if value.is_nan() => hash.int(FLOAT_NAN),
        Value::Double(value) if value.is_nan() => hash.long(DOUBLE_NAN),
        // Adding zero turns −0.0 into 0.0.
        Value::Float(value) => hash.int((value + 0.0).to_bits() as i32),
        Value::Double(value) => hash.long((value + 0.0).to_bits() as i64),
        Value::LargeDecimal(bytes) | Value::Bytes(bytes) => hash_bytes(hash, bytes),
        Value::Struct(row, fields) => fields
            .iter()
            .enumerate()
            .try_fold(hash, |hash, (index, field)| add(hash, row.value(index, field)?))?,
        Value::Array(array, element) => {
            (0..array.len()).try_fold(hash, |hash, index| add(hash, array.value(index, element)?))?
        }
    })
}
