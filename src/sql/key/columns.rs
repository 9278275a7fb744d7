//! Which columns of a row are its key, and whether a key row holds them.

use crate::error::{Error, Result};
use crate::sql::row::{Bytes, DataType, Row};

/// One column of a key. It sorts ascending with nulls first unless told otherwise.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all = "camelCase"))]
#[must_use]
pub struct KeyColumn {
    pub(crate) field: usize,
    pub(crate) data_type: DataType,
    pub(crate) descending: bool,
    pub(crate) nulls_last: bool,
}

impl KeyColumn {
    /// The field with this number, counted from 0.
    pub fn new(field: usize, data_type: DataType) -> Self {
        Self { field, data_type, descending: false, nulls_last: false }
    }

    /// Reverses the order of the values. Nulls stay where they are.
    pub fn descending(self, descending: bool) -> Self {
        Self { descending, ..self }
    }

    /// Puts nulls after all values, in either direction.
    pub fn nulls_last(self, nulls_last: bool) -> Self {
        Self { nulls_last, ..self }
    }
}

/// The key by which rows are sorted or partitioned.
#[derive(Clone, Debug)]
#[must_use]
pub struct RowKey {
    /// How many fields the row that holds the key has.
    fields: usize,
    pub(crate) columns: Vec<KeyColumn>,
    in_key_rows: bool,
}

impl RowKey {
    /// A key of these columns, in rows that have this many fields.
    pub fn new(fields: usize, columns: impl IntoIterator<Item = KeyColumn>) -> Result<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        if let Some(KeyColumn { field, .. }) = columns.iter().find(|column| column.field >= fields) {
            return Err(Error::InvalidArgument(format!("a row of {fields} fields has no field {field}")));
        }
        Ok(Self { fields, columns, in_key_rows: false })
    }

    /// Says that in a batch every row comes after a key row, and that the fields and columns describe that one.
    ///
    /// This is for keys that the caller computes from expressions. Key rows are dropped on the way in.
    pub fn in_key_rows(self) -> Self {
        Self { in_key_rows: true, ..self }
    }

    #[inline(always)]
    pub(crate) fn has_key_rows(&self) -> bool {
        self.in_key_rows
    }

    /// Whether any of the key's columns is null in the row that holds it.
    #[inline(always)]
    pub(crate) fn has_null(&self, row: impl Bytes) -> Result<bool> {
        self.view(row).map(|row| self.columns.iter().any(|column| row.is_null(column.field)))
    }

    #[inline(always)]
    pub(super) fn view<B: Bytes>(&self, row: B) -> Result<Row<B>> {
        Row::new(row, self.fields)
    }
}
