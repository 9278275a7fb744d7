//! Keys that put rows in the order of Arrow's kernels.
//!
//! The operators compare as Spark SQL does, which differs in two ways. Arrow orders floats by IEEE 754's total order,
//! and a null inside a list or a struct goes to the same end as a null key. So keys of those types are replaced by
//! others, which go in a key row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, LargeListArray, RecordBatch, StructArray, new_empty_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema, SortOptions};

use super::layout::{checked_row_type, field, list_parts};
use crate::error::Result;
use crate::sql::{KeyColumn, RowKey};

#[derive(Clone, Debug)]
pub(super) struct Order {
    keys: Vec<(usize, SortOptions)>,
    /// The type in which each key is compared.
    types: Vec<DataType>,
    /// The number of a row's fields, if it holds all keys in those types.
    plain_fields: Option<usize>,
}

impl Order {
    /// The types of `schema` must have been checked.
    pub(super) fn new(schema: &Schema, keys: Vec<(usize, SortOptions)>) -> Result<Self> {
        let (mut types, mut plain_fields) = (vec![], Some(schema.fields().len()));
        for &(column, options) in &keys {
            let given = field(schema, column)?.data_type();
            let compared = comparable_type(given, options);
            plain_fields = plain_fields.filter(|_| compared == *given);
            types.push(compared);
        }
        Ok(Self { keys, types, plain_fields })
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        self.keys.iter().map(|&(column, _)| column)
    }

    /// The key of a batch's rows, each after its [key row](Self::key_row) if it has one.
    pub(super) fn row_key(&self) -> Result<RowKey> {
        match self.plain_fields {
            Some(fields) => self.key_at(fields, self.columns()),
            None => self.key_of_keys_alone().map(RowKey::in_key_rows),
        }
    }

    /// The key of rows that hold just what [`comparable_keys`](Self::comparable_keys) gives.
    pub(super) fn key_of_keys_alone(&self) -> Result<RowKey> {
        self.key_at(self.keys.len(), 0..)
    }

    fn key_at(&self, fields: usize, places: impl Iterator<Item = usize>) -> Result<RowKey> {
        let columns =
            self.keys.iter().zip(&self.types).zip(places).map(|(((_, options), data_type), place)| {
                KeyColumn::new(place, checked_row_type(data_type))
                    .descending(options.descending)
                    .nulls_last(!options.nulls_first)
            });
        RowKey::new(fields, columns)
    }

    /// The columns of the key rows of `batch`. There are none if its rows are compared as they are.
    pub(super) fn key_row(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        match self.plain_fields {
            Some(_) => vec![],
            None => self.comparable_keys(self.columns().map(|column| batch.column(column))),
        }
    }

    /// `arrays` has one for each key.
    pub(super) fn comparable_keys<'a>(&self, arrays: impl Iterator<Item = &'a ArrayRef>) -> Vec<ArrayRef> {
        arrays.zip(&self.keys).map(|(array, &(_, options))| comparable(array, options)).collect()
    }
}

pub(super) fn comparable_type(data_type: &DataType, options: SortOptions) -> DataType {
    comparable(&new_empty_array(data_type), options).data_type().clone()
}

/// Values that the operators order as Arrow orders those of `array`.
pub(super) fn comparable(array: &ArrayRef, options: SortOptions) -> ArrayRef {
    match array.data_type() {
        DataType::Float32 => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Int32Type>(|value| {
            let bits = value.to_bits() as i32;
            if bits < 0 { bits ^ i32::MAX } else { bits }
        })),
        DataType::Float64 => Arc::new(array.as_primitive::<Float64Type>().unary::<_, Int64Type>(|value| {
            let bits = value.to_bits() as i64;
            if bits < 0 { bits ^ i64::MAX } else { bits }
        })),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            dictionary.with_values(comparable(dictionary.values(), options))
        }
        DataType::Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|child| comparable_child(child, options));
            struct_of(fields.collect(), array.nulls().cloned(), array.len())
        }
        DataType::List(_) | DataType::LargeList(_) | DataType::FixedSizeList(..) => {
            let (elements, bounds) = list_parts(array);
            let elements = comparable_child(&elements, options);
            let item = Arc::new(Field::new_list_field(elements.data_type().clone(), true));
            let offsets = OffsetBuffer::new(bounds.into_iter().map(|bound| bound as i64).collect());
            Arc::new(LargeListArray::new(item, offsets, elements, array.nulls().cloned()))
        }
        _ => array.clone(),
    }
}

/// To the operators a nested null is the least value. Where it must be the greatest, a flag goes before each value.
fn comparable_child(child: &ArrayRef, options: SortOptions) -> ArrayRef {
    let values = comparable(child, options);
    if options.nulls_first != options.descending {
        return values;
    }
    let is_null =
        child.logical_nulls().map_or_else(|| BooleanBuffer::new_unset(child.len()), |it| !it.inner());
    struct_of(vec![Arc::new(BooleanArray::new(is_null, None)), values], None, child.len())
}

fn struct_of(columns: Vec<ArrayRef>, nulls: Option<NullBuffer>, len: usize) -> ArrayRef {
    let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    Arc::new(
        StructArray::try_new_with_length(fields, columns, nulls, len).expect("the fields fit the columns"),
    )
}
