//! Keys whose bytes compare as Spark SQL compares the rows that they come from.
//!
//! Every value starts with a tag, and no value's bytes are the start of another's. So values can follow one
//! another, and inverting a value's bytes reverses its order.
//!
//! | Value | Tag | Then |
//! |---|---|---|
//! | null | `01`, or `FF` to come last | |
//! | integer or decimal of `n` significant bytes | `80 + n`, or `7F - n` if negative | those bytes |
//! | float | `80` | its bits, arranged to rise with it |
//! | bytes | `80` | the bytes with `FF` after each zero, and two zeros |
//! | struct | `80` | its fields |
//! | array | `80` | its elements, and a zero |
//!
//! Integers drop their leading bytes because the sort holds only a key's first ten bytes beside its pointer.
//! Three typical integers fit there, and the sort then never has to visit the row.

use std::collections::HashSet;

use super::{KeyColumn, RowKey};
use crate::error::Result;
use crate::sort::rising_bits;
use crate::sql::row::{Bytes, Row, Value, unscaled};

const END_OF_ARRAY: u8 = 0x00;
const NULL_FIRST: u8 = 0x01;
const VALUE: u8 = 0x80;
const NULL_LAST: u8 = 0xFF;

/// Encodes the key of an `UnsafeRow`, so that comparing two keys' bytes compares the rows as Spark SQL does.
///
/// −0.0 equals 0.0, and every NaN is one value above infinity. Nulls inside a struct or an array are the
/// smallest values. The encoding may change between releases, so do not store it.
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, RowKey, RowKeyEncoder};
///
/// let by_weight = KeyColumn::new(0, DataType::Double).descending(true);
/// let encoder = RowKeyEncoder::new(RowKey::new(1, [by_weight])?);
/// let (mut tungsten, mut tin) = (vec![], vec![]);
/// encoder.encode([[0; 8], 19.25f64.to_le_bytes()].as_flattened(), &mut tungsten)?;
/// encoder.encode([[0; 8], 7.27f64.to_le_bytes()].as_flattened(), &mut tin)?;
/// assert!(tungsten < tin);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RowKeyEncoder {
    pub(crate) key: RowKey,
}

impl RowKeyEncoder {
    /// An encoder of `key`.
    pub fn new(mut key: RowKey) -> Self {
        // A column that comes again decides nothing. Leaving it out keeps a key within `room_for`.
        let mut seen = HashSet::new();
        key.columns.retain(|column| seen.insert(column.field));
        Self { key }
    }

    /// An encoder that gives the same bytes as `new(key)`, for rows whose fields are just the key's columns.
    pub(crate) fn of_keys_alone(key: RowKey) -> Self {
        let mut seen = HashSet::new();
        let fields = key.columns.len();
        let first_uses = key.columns.into_iter().enumerate().filter(|(_, column)| seen.insert(column.field));
        let columns = first_uses.map(|(field, column)| KeyColumn { field, ..column });
        Self { key: RowKey::new(fields, columns).expect("each column has a field") }
    }

    /// The spare capacity with which encoding a row of `row_len` bytes does not grow a vector.
    pub(crate) const fn room_for(row_len: usize) -> usize {
        2 * row_len + size_of::<u128>()
    }

    /// Appends the key of `row`, which has no length in front, to `out`.
    #[inline(always)]
    pub fn encode(&self, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.encode_to(row, out)
    }

    /// The same, for a row that may be read in pieces.
    #[inline(always)]
    pub(crate) fn encode_bytes(&self, row: impl Bytes, out: &mut Vec<u8>) -> Result<()> {
        self.encode_to(row, out)
    }

    #[inline(always)]
    pub(super) fn encode_to(&self, row: impl Bytes, out: &mut impl KeyOut) -> Result<()> {
        let row = self.key.view(row)?;
        for column in &self.key.columns {
            push_column(row, column, out)?;
        }
        Ok(())
    }
}

/// Where the bytes of a key go.
pub(super) trait KeyOut {
    fn put(&mut self, bytes: &[u8]);

    /// Puts the first `len` of these bytes.
    fn put_first<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        self.put(&bytes[..len]);
    }

    /// Inverts every byte that `put` puts.
    fn inverted(&mut self, put: impl FnOnce(&mut Self) -> Result<()>) -> Result<()>;
}

impl KeyOut for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    /// Stores all bytes and then gives back what was not needed, so that no branch depends on the length.
    #[inline(always)]
    fn put_first<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        self.extend_from_slice(&bytes);
        self.truncate(self.len() - (N - len));
    }

    #[inline(always)]
    fn inverted(&mut self, put: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.len();
        put(self).map(|()| self[start..].iter_mut().for_each(|byte| *byte = !*byte))
    }
}

#[inline(always)]
fn push_column<B: Bytes>(row: Row<B>, column: &KeyColumn, out: &mut impl KeyOut) -> Result<()> {
    // The complement of an integer reverses its order, which saves a pass over the commonest keys.
    let complement = -i64::from(column.descending);
    match row.value(column.field, &column.data_type)? {
        Value::Null => out.put(&[if column.nulls_last { NULL_LAST } else { NULL_FIRST }]),
        Value::Int(value) => push_integer(i64::from(value) ^ complement, out),
        Value::Long(value) => push_integer(value ^ complement, out),
        value if column.descending => out.inverted(|out| push_value(value, out))?,
        value => push_value(value, out)?,
    }
    Ok(())
}

/// Appends a value in ascending order.
fn push_value<B: Bytes>(value: Value<'_, B>, out: &mut impl KeyOut) -> Result<()> {
    match value {
        Value::Null => out.put(&[NULL_FIRST]),
        Value::Int(value) => push_integer(value.into(), out),
        Value::Long(value) => push_integer(value, out),
        Value::LargeDecimal(bytes) => {
            let value = unscaled(bytes);
            let len = (value ^ value >> 127).checked_ilog2().map_or(0, |bit| bit as usize / 8 + 1);
            out.put(&[integer_tag(len, value < 0)]);
            out.put(&value.to_be_bytes()[size_of::<i128>() - len..]);
        }
        // A float widens exactly, and the last three bytes of the result tell no two floats apart.
        Value::Float(value) => push_float(&rising_bits(value.into()).to_be_bytes()[..5], out),
        Value::Double(value) => push_float(&rising_bits(value).to_be_bytes(), out),
        Value::Bytes(bytes) => {
            out.put(&[VALUE]);
            bytes.for_each_piece(|piece| push_escaped(piece, out));
            out.put(&[0, 0]);
        }
        Value::Struct(row, fields) => {
            out.put(&[VALUE]);
            for (index, field) in fields.iter().enumerate() {
                push_value(row.value(index, field)?, out)?;
            }
        }
        Value::Array(array, element) => {
            out.put(&[VALUE]);
            for index in 0..array.len() {
                push_value(array.value(index, element)?, out)?;
            }
            out.put(&[END_OF_ARRAY]);
        }
    }
    Ok(())
}

#[inline(always)]
fn push_escaped(piece: &[u8], out: &mut impl KeyOut) {
    if !piece.contains(&0) {
        return out.put(piece);
    }
    piece.iter().for_each(|&byte| out.put_first([byte, 0xFF], 1 + usize::from(byte == 0)));
}

#[inline(always)]
fn push_float(bits: &[u8], out: &mut impl KeyOut) {
    out.put(&[VALUE]);
    out.put(bits);
}

#[inline(always)]
fn push_integer(value: i64, out: &mut impl KeyOut) {
    let unused = (value ^ value >> 63).leading_zeros() / 8;
    let mut bytes = [integer_tag(8 - unused as usize, value < 0); 9];
    bytes[1..].copy_from_slice(&value.wrapping_shl(8 * unused).to_be_bytes());
    out.put_first(bytes, 9 - unused as usize);
}

#[inline(always)]
fn integer_tag(len: usize, negative: bool) -> u8 {
    (VALUE + len as u8) ^ 0u8.wrapping_sub(negative.into())
}
