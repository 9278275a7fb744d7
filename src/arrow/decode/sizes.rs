//! What values take in a column beyond their bytes in a row. In a row a null takes only a slot, however wide its type.

use arrow_schema::DataType;

use crate::arrow::layout::checked_row_type;

/// About what a distinct value takes in a dictionary's hash table, beside its bytes.
pub(super) const DICTIONARY_ENTRY: usize = 80;

/// About the bytes that every value of a type takes in its own array, null or not.
pub(super) fn width(data_type: &DataType) -> usize {
    match data_type {
        DataType::Boolean => 1,
        DataType::FixedSizeBinary(size) => *size as usize,
        DataType::Utf8View | DataType::BinaryView => size_of::<u128>(),
        other => other.primitive_width().unwrap_or(size_of::<usize>()),
    }
}

/// The most bytes in a column of this type for each byte that its values take in rows.
pub(super) fn growth(data_type: &DataType) -> usize {
    growth_in_slots(data_type, size_of::<u64>())
}

fn growth_in_slots(data_type: &DataType, slot_size: usize) -> usize {
    let of_children = match data_type {
        DataType::Dictionary(_, values) => {
            growth_in_slots(values, slot_size).saturating_add(DICTIONARY_ENTRY / slot_size)
        }
        DataType::Struct(fields) => fields.iter().map(|field| growth(field.data_type())).max().unwrap_or(0),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            growth_in_slots(item.data_type(), checked_row_type(item.data_type()).element_size())
        }
        _ => 0,
    };
    size_of_null(data_type).div_ceil(slot_size).max(of_children)
}

fn size_of_null(data_type: &DataType) -> usize {
    width(data_type).saturating_add(match data_type {
        DataType::FixedSizeList(item, len) => size_of_null(item.data_type()).saturating_mul(*len as usize),
        DataType::Struct(fields) => {
            fields.iter().map(|field| size_of_null(field.data_type())).fold(0, usize::saturating_add)
        }
        _ => 0,
    })
}
