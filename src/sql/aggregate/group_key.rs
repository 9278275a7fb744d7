//! A row's grouping columns as one short key. Two keys are equal if the columns' bytes are.
//!
//! ```text
//! a null bit per column | per column: the value at its own width, or a 4-byte length | variable-length values
//! ```
//!
//! A key whose variable-length values are too long for a small row ends in their position among the [`LongKeys`].

use crate::error::{Error, Result};
use crate::memory::copy_short;
use crate::sql::key::LongKeys;
use crate::sql::row::{
    Bytes, DataType, LARGE_DECIMAL_ROOM, MAX_SMALL_ROW, Part, Row, RowWriter, malformed, unscaled,
};

const POSITION: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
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
    width: Width,
    /// Where in the key its value or its length is.
    at: usize,
}

#[derive(Clone)]
pub(super) struct GroupKey {
    columns: Vec<Column>,
    /// The columns whose values follow the fixed part.
    variable: Vec<Column>,
    fixed_len: usize,
}

impl GroupKey {
    pub(super) fn new(inputs: &[usize], schema: &[DataType]) -> Result<Self> {
        let (mut columns, mut fixed_len) = (vec![], inputs.len().div_ceil(8));
        for &input in inputs {
            let (width, size) = match schema.get(input) {
                Some(DataType::Null | DataType::Byte) => (Width::Byte, 1),
                Some(DataType::Short) => (Width::Short, 2),
                Some(DataType::Int | DataType::Float) => (Width::Int, 4),
                Some(DataType::Long | DataType::Double) => (Width::Long, 8),
                Some(DataType::LargeDecimal) => (Width::LargeDecimal, 16),
                Some(_) => (Width::Variable, 4),
                None => {
                    let columns = schema.len();
                    return Err(Error::InvalidArgument(format!(
                        "the key column {input} is not among the schema's {columns}; count them from 0"
                    )));
                }
            };
            columns.push(Column { input, width, at: fixed_len });
            fixed_len += size;
        }
        let variable = columns.iter().copied().filter(|column| column.width == Width::Variable).collect();
        Ok(Self { columns, variable, fixed_len })
    }

    pub(super) fn fields(&self) -> usize {
        self.columns.len()
    }

    /// The most bytes that a key takes.
    pub(super) fn longest(&self) -> usize {
        self.fixed_len + if self.variable.is_empty() { 0 } else { MAX_SMALL_ROW }
    }

    /// The most bytes that a row can have without any risk of a long key.
    pub(super) fn safe_row_len(&self) -> usize {
        MAX_SMALL_ROW / self.variable.len().max(1)
    }

    /// The bytes that the large decimals among the keys take after an output row's slots.
    pub(super) fn decimal_room(&self) -> usize {
        self.columns.iter().filter(|column| column.width == Width::LargeDecimal).count() * LARGE_DECIMAL_ROOM
    }

    /// The length of the row's key, and whether it is a long one.
    #[inline(always)]
    pub(super) fn packed_len(&self, row: Row<impl Bytes>) -> Result<(usize, bool)> {
        let mut len = 0;
        for column in self.variable.iter().filter(|column| !row.is_null(column.input)) {
            len += row.variable(column.input)?.len();
        }
        Ok(if len > MAX_SMALL_ROW {
            (self.fixed_len + POSITION, true)
        } else {
            (self.fixed_len + len, false)
        })
    }

    /// Stores a long key's variable-length values in `long_keys`, and writes their position at the end of `key`.
    #[cold]
    pub(super) fn pack_long_values(
        &self,
        row: Row<impl Bytes>,
        key: &mut [u8],
        long_keys: &mut LongKeys,
    ) -> Result<()> {
        let present = self.variable.iter().filter(|column| !row.is_null(column.input));
        let values: Vec<_> = present.map(|column| row.variable(column.input)).collect::<Result<_>>()?;
        long_keys.position_of(&values).map(|position| put(key, self.fixed_len, position.to_le_bytes()))
    }

    /// Fills `key`, which has the row's [`packed_len`](Self::packed_len). A long key's end is left to `pack_long_values`.
    #[inline(always)]
    pub(super) fn pack(&self, row: Row<impl Bytes>, key: &mut [u8], is_long: bool) -> Result<()> {
        let (mut end, mut null_bits) = (self.fixed_len, 0);
        for (index, &Column { input, width, at }) in self.columns.iter().enumerate() {
            let is_null = row.is_null(input);
            null_bits = if index % 8 == 0 { 0 } else { null_bits } | u8::from(is_null) << (index % 8);
            key[index / 8] = null_bits;
            let slot = if is_null { 0 } else { u64::from_le_bytes(row.slot(input)) };
            match width {
                Width::Byte => key[at] = slot as u8,
                Width::Short => put(key, at, (slot as u16).to_le_bytes()),
                Width::Int => put(key, at, (slot as u32).to_le_bytes()),
                Width::Long => put(key, at, slot.to_le_bytes()),
                Width::LargeDecimal if is_null => put(key, at, [0; 16]),
                Width::LargeDecimal => match row.variable(input)? {
                    bytes if bytes.len() <= 16 => put(key, at, unscaled(bytes).to_le_bytes()),
                    _ => return Err(malformed()),
                },
                Width::Variable => {
                    put(key, at, (slot as u32).to_le_bytes());
                    if !is_null && !is_long {
                        row.variable(input)?.for_each_piece(|piece| {
                            copy_short(&mut key[end..end + piece.len()], piece);
                            end += piece.len();
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// The bytes of the variable-length values of `key`, and those that they take in an output row.
    #[inline(always)]
    pub(super) fn variable_sizes(&self, key: &[u8]) -> (usize, usize) {
        let lens = self.variable.iter().map(|column| u32::from_le_bytes(get(key, column.at)) as usize);
        lens.fold((0, 0), |(sum, padded), len| (sum + len, padded + len.next_multiple_of(8)))
    }

    /// Writes the columns of a key that is not long.
    #[inline(always)]
    pub(super) fn unpack(&self, key: &[u8], out: &mut RowWriter<'_>) {
        let mut values = &key[self.fixed_len..];
        self.unpack_with(key, out, |len, out| {
            out.bytes(values.split_off(..len).expect("the key holds its values"))
        });
    }

    /// Writes the columns of a long key, and leaves a gap for each of its values.
    #[cold]
    pub(super) fn unpack_long(
        &self,
        key: &[u8],
        out: &mut RowWriter<'_>,
        long_keys: &LongKeys,
        gaps: &mut Vec<(usize, Part)>,
    ) {
        let mut position = usize::from_le_bytes(get(key, self.fixed_len));
        self.unpack_with(key, out, |len, out| {
            gaps.push((out.leave_out(len), Part::Blob(long_keys.blob(position..position + len))));
            position += len;
        });
    }

    /// `write_value` is told the length of each variable-length value that is not null.
    #[inline(always)]
    fn unpack_with(
        &self,
        key: &[u8],
        out: &mut RowWriter<'_>,
        mut write_value: impl FnMut(usize, &mut RowWriter<'_>),
    ) {
        for (index, &Column { width, at, .. }) in self.columns.iter().enumerate() {
            let is_null = key[index / 8] >> (index % 8) & 1 == 1;
            match width {
                Width::LargeDecimal => {
                    out.large_decimal((!is_null).then(|| i128::from_le_bytes(get(key, at))))
                }
                _ if is_null => out.null(),
                Width::Byte => out.slot(key[at].into()),
                Width::Short => out.slot(u16::from_le_bytes(get(key, at)).into()),
                Width::Int => out.slot(u32::from_le_bytes(get(key, at)).into()),
                Width::Long => out.slot(u64::from_le_bytes(get(key, at))),
                Width::Variable => write_value(u32::from_le_bytes(get(key, at)) as usize, out),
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
