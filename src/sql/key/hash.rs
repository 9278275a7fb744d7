//! Spark SQL's hashes of values, bit for bit: Murmur3 for partitions, and XxHash64 for sketches.

use std::hash::Hasher;

use twox_hash::XxHash64;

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

#[inline]
pub(crate) fn xxhash64(value: Value<'_, impl Bytes>) -> Result<u64> {
    add(XxSeed(42), value).map(|hash| hash.0)
}

/// A hash of several values, of which each one's hash seeds the next.
trait Chain: Sized {
    fn int(self, value: i32) -> Self;
    fn long(self, value: i64) -> Self;
    fn bytes(self, value: impl Bytes) -> Self;
}

impl Chain for SqlHash {
    fn int(self, value: i32) -> Self {
        self.int(value)
    }

    fn long(self, value: i64) -> Self {
        self.long(value)
    }

    fn bytes(self, value: impl Bytes) -> Self {
        hash_bytes(self, value)
    }
}

struct XxSeed(u64);

impl Chain for XxSeed {
    fn int(self, value: i32) -> Self {
        Self(XxHash64::oneshot(self.0, &value.to_le_bytes()))
    }

    fn long(self, value: i64) -> Self {
        Self(XxHash64::oneshot(self.0, &value.to_le_bytes()))
    }

    fn bytes(self, value: impl Bytes) -> Self {
        let mut hasher = XxHash64::with_seed(self.0);
        value.for_each_piece(|piece| hasher.write(piece));
        Self(hasher.finish())
    }
}

fn add<H: Chain, B: Bytes>(hash: H, value: Value<'_, B>) -> Result<H> {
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
