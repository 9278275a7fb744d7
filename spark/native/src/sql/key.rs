//! The key of a sort, a cutoff, an exchange or one side of a join, as `KeySpec.scala` describes it.

use serde::Deserialize;
use tungsten::sql::{KeyColumn, RowKey};

use crate::exception::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Key {
    fields: usize,
    columns: Vec<KeyColumn>,
    in_key_rows: bool,
}

impl Key {
    pub(super) fn build(self) -> Result<RowKey> {
        let key = RowKey::new(self.fields, self.columns)?;
        Ok(if self.in_key_rows { key.in_key_rows() } else { key })
    }
}
