//! Which of Arrow's types are taken, and how their values lie in a row.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef, Schema};

use crate::error::{Error, Result};
use crate::sql::DataType as RowType;
use crate::storage::output::LENGTH_PREFIX;

/// The size of the big-endian length before each row.
pub(super) const PREFIX: usize = LENGTH_PREFIX;
/// The most digits of a decimal that a row holds in a slot.
const SLOT_DIGITS: u8 = 18;

/// The layout of a column's values. A dictionary has that of its values. `Err` holds the type that has none.
pub(super) fn row_type(data_type: &DataType) -> Result<RowType, &DataType> {
    use DataType::*;
    Ok(match data_type {
        Null => RowType::Null,
        Boolean | Int8 => RowType::Byte,
        // A row's integers are signed, so an unsigned one takes the next width.
        Int16 | UInt8 => RowType::Short,
        Int32 | UInt16 | Date32 | Time32(_) => RowType::Int,
        Int64 | UInt32 | UInt64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) => RowType::Long,
        Float32 => RowType::Float,
        Float64 => RowType::Double,
        Decimal32(..) | Decimal64(..) | Decimal128(..=SLOT_DIGITS, _) => RowType::Long,
        Decimal128(..) => RowType::LargeDecimal,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => RowType::Bytes,
        FixedSizeBinary(0..) | Decimal256(..) => RowType::Bytes,
        Dictionary(keys, values) if keys.is_dictionary_key_type() => row_type(values)?,
        List(item) | LargeList(item) | FixedSizeList(item, 0..) => {
            RowType::Array(Box::new(row_type(item.data_type())?))
        }
        Struct(fields) => {
            RowType::Struct(fields.iter().map(|field| row_type(field.data_type())).collect::<Result<_, _>>()?)
        }
        other => return Err(other),
    })
}

/// The layout of a type that [`check_type`] has passed, or that was derived from one.
pub(super) fn checked_row_type(data_type: &DataType) -> RowType {
    row_type(data_type).expect("the type was checked")
}

/// Refuses a column whose type has no layout, by name.
pub(super) fn check_type(field: &Field) -> Result<()> {
    row_type(field.data_type()).map(drop).map_err(|refused| {
        Error::InvalidArgument(format!(
            "column {:?} holds the type {refused}, which is not supported; cast it to another, or leave it out",
            field.name()
        ))
    })
}

pub(super) fn field(schema: &Schema, column: usize) -> Result<&FieldRef> {
    schema.fields().get(column).ok_or_else(|| {
        let columns = schema.fields().len();
        Error::InvalidArgument(format!(
            "a schema of {columns} columns has no column {column}; count them from 0"
        ))
    })
}

/// Refuses `columns` unless they are what `fields` describe.
pub(super) fn check_columns(fields: &[FieldRef], columns: &[ArrayRef]) -> Result<()> {
    let refuse = |problem| Err(Error::InvalidArgument(format!("{problem}; pass what the schema describes")));
    if columns.len() != fields.len() {
        return refuse(format!("there are {} columns instead of {}", columns.len(), fields.len()));
    }
    for (field, column) in fields.iter().zip(columns) {
        let (name, wanted, found) = (field.name(), field.data_type(), column.data_type());
        if !found.equals_datatype(wanted) {
            return refuse(format!("column {name:?} is {found} instead of {wanted}"));
        } else if column.len() != columns[0].len() {
            return refuse(format!(
                "column {name:?} has {} rows instead of {}",
                column.len(),
                columns[0].len()
            ));
        } else if !field.is_nullable() && *wanted != DataType::Null && column.logical_null_count() > 0 {
            return refuse(format!("column {name:?} has a null, and is not nullable"));
        }
    }
    Ok(())
}

/// The bit that a slot has inverted. No wider integer holds a `UInt64`, and this keeps its order as a signed one.
pub(super) fn inverted_bit(data_type: &DataType) -> u64 {
    u64::from(*data_type == DataType::UInt64) << 63
}

/// Turns a `Decimal256`'s big-endian bytes into bytes that are in its order, and back.
pub(super) fn invert_sign(mut bytes: [u8; 32]) -> [u8; 32] {
    bytes[0] ^= 0x80;
    bytes
}

/// Where among their elements the lists of an array start.
pub(super) enum Bounds {
    Offsets(OffsetBuffer<i32>),
    LargeOffsets(OffsetBuffer<i64>),
    Every(usize),
}

impl Bounds {
    /// Where a list starts, and so where the one before it ends.
    pub(super) fn at(&self, list: usize) -> usize {
        match self {
            Self::Offsets(offsets) => (offsets[list] - offsets[0]) as usize,
            Self::LargeOffsets(offsets) => (offsets[list] - offsets[0]) as usize,
            Self::Every(len) => list * len,
        }
    }
}

/// The elements of any kind of list, without those that a slice has left out.
pub(super) fn list_parts(lists: &dyn Array) -> (ArrayRef, Bounds) {
    let (elements, first, bounds) = if let Some(lists) = lists.as_list_opt::<i32>() {
        (lists.values(), lists.offsets()[0] as usize, Bounds::Offsets(lists.offsets().clone()))
    } else if let Some(lists) = lists.as_list_opt::<i64>() {
        (lists.values(), lists.offsets()[0] as usize, Bounds::LargeOffsets(lists.offsets().clone()))
    } else {
        let lists = lists.as_fixed_size_list();
        (lists.values(), 0, Bounds::Every(lists.value_length() as usize))
    };
    (elements.slice(first, bounds.at(lists.len())), bounds)
}

/// The null bits and slots of a row or an array, which its variable-length values follow.
#[derive(Clone, Copy)]
pub(super) struct Head {
    null_bits_at: usize,
    slots_at: usize,
    pub(super) slot_size: usize,
    pub(super) size: usize,
}

impl Head {
    pub(super) fn of_row(fields: usize) -> Self {
        Self::new(0, fields, 8)
    }

    /// An array starts with the number of its elements.
    pub(super) fn of_array(elements: usize, slot_size: usize) -> Self {
        Self::new(8, elements, slot_size)
    }

    fn new(null_bits_at: usize, slots: usize, slot_size: usize) -> Self {
        let slots_at = null_bits_at + slots.div_ceil(64) * 8;
        Self { null_bits_at, slots_at, slot_size, size: slots_at + (slots * slot_size).next_multiple_of(8) }
    }

    /// Where the null bits end.
    pub(super) fn slots_at(self) -> usize {
        self.slots_at
    }

    pub(super) fn slot(self, index: usize) -> Slot {
        Slot {
            at: self.slots_at + index * self.slot_size,
            null_byte: self.null_bits_at + index / 8,
            null_bit: 1 << (index % 8),
        }
    }
}

/// The positions of a slot and its null bit, from the start of their row or array.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) at: usize,
    pub(super) null_byte: usize,
    pub(super) null_bit: u8,
}
