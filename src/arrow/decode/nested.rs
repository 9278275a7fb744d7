//! Building arrays that hold other arrays: structs, lists and dictionaries.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{
    ArrayRef, DictionaryArray, FixedSizeListArray, GenericListArray, OffsetSizeTrait, PrimitiveArray,
    StructArray, downcast_integer,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};
use foldhash::fast::RandomState;

use super::columns::{Built, Cell, Column, Values};
use super::sizes::DICTIONARY_ENTRY;
use crate::arrow::layout::{Head, checked_row_type};

pub(super) struct Structs {
    fields: Fields,
    columns: Vec<Column>,
}

impl Structs {
    pub(super) fn new(fields: &Fields) -> Self {
        Self {
            fields: fields.clone(),
            columns: fields.iter().map(|field| Column::new(field.data_type())).collect(),
        }
    }
}

impl Values for Structs {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        if cell.is_null {
            return self.columns.iter_mut().try_for_each(|column| column.push(Cell::NULL));
        }
        let head = Head::of_row(self.columns.len());
        let row = cell.bytes().filter(|row| row.len() >= head.size)?;
        self.columns
            .iter_mut()
            .enumerate()
            .try_for_each(|(field, column)| column.push(Cell::in_head(row, head, field)))
    }

    fn size_of_children(&self) -> usize {
        self.columns.iter().map(Column::size).sum()
    }

    fn finish(&mut self, _: &DataType, len: usize, nulls: Option<NullBuffer>) -> Built {
        let arrays = self.columns.iter_mut().map(Column::finish).collect::<Result<_, _>>()?;
        Ok(Arc::new(StructArray::try_new_with_length(self.fields.clone(), arrays, nulls, len)?))
    }
}

pub(super) struct Lists {
    item: FieldRef,
    elements: Column,
    /// Where among the elements each list ends.
    ends: Vec<usize>,
    slot_size: usize,
    fixed_len: Option<usize>,
}

impl Lists {
    pub(super) fn new(item: &FieldRef, fixed_len: Option<usize>) -> Self {
        let (elements, slot_size) =
            (Column::new(item.data_type()), checked_row_type(item.data_type()).element_size());
        Self { item: item.clone(), elements, ends: vec![], slot_size, fixed_len }
    }
}

impl Values for Lists {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        if cell.is_null {
            (0..self.fixed_len.unwrap_or(0)).try_for_each(|_| self.elements.push(Cell::NULL))?;
        } else {
            let array = cell.bytes()?;
            let len = u32::try_from(u64::from_le_bytes(*array.first_chunk()?)).ok()? as usize;
            let head = Head::of_array(len, self.slot_size);
            if array.len() < head.size || self.fixed_len.is_some_and(|fixed| fixed != len) {
                return None;
            }
            (0..len).try_for_each(|element| self.elements.push(Cell::in_head(array, head, element)))?;
        }
        self.ends.push(self.elements.len());
        Some(())
    }

    fn size_of_children(&self) -> usize {
        self.elements.size()
    }

    fn finish(&mut self, data_type: &DataType, len: usize, nulls: Option<NullBuffer>) -> Built {
        let (item, ends, elements) = (self.item.clone(), mem::take(&mut self.ends), self.elements.finish()?);
        match data_type {
            DataType::FixedSizeList(_, size) => {
                Ok(Arc::new(FixedSizeListArray::try_new_with_length(item, *size, elements, nulls, len)?))
            }
            DataType::LargeList(_) => list_array::<i64>(item, &ends, elements, nulls),
            _ => list_array::<i32>(item, &ends, elements, nulls),
        }
    }
}

fn list_array<O: OffsetSizeTrait>(
    item: FieldRef,
    ends: &[usize],
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Built {
    O::from_usize(elements.len()).ok_or(ArrowError::OffsetOverflowError(elements.len()))?;
    let offsets = OffsetBuffer::new([0].iter().chain(ends).map(|&end| O::usize_as(end)).collect());
    Ok(Arc::new(GenericListArray::try_new(item, offsets, elements, nulls)?))
}

/// Each batch gets a dictionary of its own distinct values.
pub(super) struct Dictionary {
    values: Column,
    /// Whether a value's bytes lie after the slots, and not in its own.
    is_variable: bool,
    key_by_bytes: HashMap<Box<[u8]>, usize, RandomState>,
    keys: Vec<usize>,
}

impl Dictionary {
    pub(super) fn new(values: &DataType) -> Self {
        let is_variable = checked_row_type(values).is_variable();
        Self { values: Column::new(values), is_variable, key_by_bytes: HashMap::default(), keys: vec![] }
    }

    fn key_of(&mut self, cell: Cell<'_>) -> Option<usize> {
        let slot = cell.slot.to_le_bytes();
        let bytes = if self.is_variable { cell.bytes()? } else { &slot };
        if let Some(&key) = self.key_by_bytes.get(bytes) {
            return Some(key);
        }
        let key = self.values.len();
        self.key_by_bytes.insert(bytes.into(), key);
        self.values.push(cell).map(|()| key)
    }
}

impl Values for Dictionary {
    fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        let key = if cell.is_null { 0 } else { self.key_of(cell)? };
        self.keys.push(key);
        Some(())
    }

    fn size_of_children(&self) -> usize {
        self.values.size() + self.values.len() * DICTIONARY_ENTRY
    }

    fn finish(&mut self, data_type: &DataType, _: usize, nulls: Option<NullBuffer>) -> Built {
        let DataType::Dictionary(key_type, _) = data_type else {
            unreachable!("it was made for a dictionary")
        };
        self.key_by_bytes.clear();
        let (keys, values) = (mem::take(&mut self.keys), self.values.finish()?);
        macro_rules! with_keys {
            ($key:ty) => {
                dictionary_array::<$key>(&keys, values, nulls)
            };
        }
        downcast_integer! {
            key_type.as_ref() => (with_keys),
            _ => unreachable!("the type was checked"),
        }
    }
}

fn dictionary_array<K: ArrowDictionaryKeyType>(
    keys: &[usize],
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Built {
    K::Native::from_usize(values.len().saturating_sub(1)).ok_or(ArrowError::DictionaryKeyOverflowError)?;
    let keys = PrimitiveArray::<K>::new(keys.iter().map(|&key| K::Native::usize_as(key)).collect(), nulls);
    Ok(Arc::new(DictionaryArray::try_new(keys, values)?))
}
