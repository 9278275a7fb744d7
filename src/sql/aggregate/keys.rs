//! A row's grouping columns as one short key. Two keys are equal if the columns' bytes are.
//!
//! ```text
//! a null bit per column | per column: the value at its own width, or a 4-byte length | variable-length values
//! ```

use super::row_writer::{LARGE_DECIMAL_ROOM, RowWriter};
use crate::error::{Error, Result};
use crate::memory::copy_short;
use crate::sql::DataType;
use crate::sql::row::{Row, malformed, unscaled};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Byte,
    Short,
    Int,
    Long,
    LargeDecimal,
    Variable,
}

#[derive(Clone, Copy)]
struct Column {
    /// Its number in the input.
    input: usize,
    layout: Layout,
    /// Where in the key its value or its length is.
    at: usize,
}

pub(super) struct Keys {
    columns: Vec<Column>,
    /// The columns whose values follow the fixed part.
    variable: Vec<Column>,
    fixed_len: usize,
}

impl Keys {
    pub(super) fn new(inputs: &[usize], schema: &[DataType]) -> Result<Self> {
        let (mut columns, mut fixed_len) = (vec![], inputs.len().div_ceil(8));
        for &input in inputs {
            let (layout, width) = match schema.get(input) {
                Some(DataType::Null | DataType::Byte) => (Layout::Byte, 1),
                Some(DataType::Short) => (Layout::Short, 2),
                Some(DataType::Int | DataType::Float) => (Layout::Int, 4),
                Some(DataType::Long | DataType::Double) => (Layout::Long, 8),
                Some(DataType::LargeDecimal) => (Layout::LargeDecimal, 16),
                Some(_) => (Layout::Variable, 4),
                None => {
                    let columns = schema.len();
                    return Err(Error::InvalidArgument(format!(
                        "the key column {input} is not among the schema's {columns}; count them from 0"
                    )));
                }
            };
            columns.push(Column { input, layout, at: fixed_len });
            fixed_len += width;
        }
        let variable = columns.iter().copied().filter(|column| column.layout == Layout::Variable).collect();
        Ok(Self { columns, variable, fixed_len })
    }

    pub(super) fn fields(&self) -> usize {
        self.columns.len()
    }

    /// The bytes that the large decimals among the keys take after an output row's slots.
    pub(super) fn decimal_room(&self) -> usize {
        self.columns.iter().filter(|column| column.layout == Layout::LargeDecimal).count()
            * LARGE_DECIMAL_ROOM
    }

    #[inline(always)]
    pub(super) fn packed_len(&self, row: Row<'_>) -> Result<usize> {
        let mut len = self.fixed_len;
        for column in self.variable.iter().filter(|column| !row.is_null(column.input)) {
            len += row.variable(column.input)?.len();
        }
        Ok(len)
    }

    /// Fills `key`, which has the row's [`packed_len`](Self::packed_len).
    #[inline(always)]
    pub(super) fn pack(&self, row: Row<'_>, key: &mut [u8]) -> Result<()> {
        let (mut end, mut null_bits) = (self.fixed_len, 0);
        for (index, &Column { input, layout, at }) in self.columns.iter().enumerate() {
            let is_null = row.is_null(input);
            null_bits = if index % 8 == 0 { 0 } else { null_bits } | u8::from(is_null) << (index % 8);
            key[index / 8] = null_bits;
            let slot = if is_null { 0 } else { u64::from_le_bytes(row.slot(input)) };
            match layout {
                Layout::Byte => key[at] = slot as u8,
                Layout::Short => put(key, at, (slot as u16).to_le_bytes()),
                Layout::Int => put(key, at, (slot as u32).to_le_bytes()),
                Layout::Long => put(key, at, slot.to_le_bytes()),
                Layout::LargeDecimal => match if is_null { &[] } else { row.variable(input)? } {
                    bytes if bytes.len() <= 16 => put(key, at, unscaled(bytes).to_le_bytes()),
                    _ => return Err(malformed()),
                },
                Layout::Variable => {
                    let value = if is_null { &[] } else { row.variable(input)? };
                    put(key, at, (value.len() as u32).to_le_bytes());
                    copy_short(&mut key[end..end + value.len()], value);
                    end += value.len();
                }
            }
        }
        Ok(())
    }

    /// The bytes that the variable-length values of `key` take in an output row.
    #[inline(always)]
    pub(super) fn variable_room(&self, key: &[u8]) -> usize {
        let len = |column: &Column| u32::from_le_bytes(get(key, column.at)) as usize;
        self.variable.iter().map(|column| len(column).next_multiple_of(8)).sum()
    }

    #[inline(always)]
    pub(super) fn unpack(&self, key: &[u8], out: &mut RowWriter<'_>) {
        let mut end = self.fixed_len;
        for (index, &Column { layout, at, .. }) in self.columns.iter().enumerate() {
            let is_null = key[index / 8] >> (index % 8) & 1 == 1;
            match layout {
                Layout::LargeDecimal => {
                    out.large_decimal((!is_null).then(|| i128::from_le_bytes(get(key, at))))
                }
                _ if is_null => out.null(),
                Layout::Byte => out.slot(key[at].into()),
                Layout::Short => out.slot(u16::from_le_bytes(get(key, at)).into()),
                Layout::Int => out.slot(u32::from_le_bytes(get(key, at)).into()),
                Layout::Long => out.slot(u64::from_le_bytes(get(key, at))),
                Layout::Variable => {
                    let len = u32::from_le_bytes(get(key, at)) as usize;
                    out.bytes(&key[end..end + len]);
                    end += len;
                }
            }
        }
    }
}

#[inline(always)]
fn put<const N: usize>(key: &mut [u8], at: usize, bytes: [u8; N]) {
    key[at..at + N].copy_from_slice(&bytes);
}

#[inline(always)]
fn get<const N: usize>(key: &[u8], at: usize) -> [u8; N] {
    key[at..at + N].try_into().expect("the range has N bytes")
}
