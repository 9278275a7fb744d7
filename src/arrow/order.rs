//! Keys that put rows in the order of Arrow's kernels.
//!
//! Keys that the operators would order otherwise go in a key row, in their [comparable form](Form::Comparable).

use arrow_schema::{DataType, Schema, SortOptions};

use super::encode::{Form, Source};
use super::layout::{checked_row_type, field};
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
            let compared = Form::Comparable(options).type_of(given);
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

    /// The key of rows that hold just what [`keys_in`](Self::keys_in) gives.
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

    /// The fields of a batch's key rows. There are none if its rows are compared as they are.
    pub(super) fn key_row(&self) -> Vec<Source> {
        if self.plain_fields.is_some() { vec![] } else { self.keys_in(self.columns()) }
    }

    /// The keys in the form in which they are compared. `columns` has the number of each.
    pub(super) fn keys_in(&self, columns: impl Iterator<Item = usize>) -> Vec<Source> {
        columns.zip(&self.keys).map(|(column, &(_, options))| (column, Form::Comparable(options))).collect()
    }
}
