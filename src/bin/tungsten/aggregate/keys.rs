//! The key columns of an aggregation. One with `:nocase` or `:date` is printed as its group's first row spells it.

use anyhow::Result;

use super::measures::Measure;
use crate::notation::Notations;
use crate::table::{Column, Table};

pub struct GroupKey {
    /// The column as the user named it.
    pub name: String,
    pub column: Column,
    /// Whether no suffix says how its values are compared.
    pub is_open: bool,
    /// The index of the measure that holds its first spelling, if the key is stored folded or as an instant.
    pub spelling: Option<usize>,
}

impl GroupKey {
    /// Appends to the `measures` if the key needs one.
    pub fn resolve(
        wanted: &str,
        table: &Table<'_>,
        notations: &mut Notations,
        measures: &mut Vec<Measure>,
    ) -> Result<Self> {
        let column = notations.key(table, wanted)?;
        let spelling = column.canonical.is_some().then(|| {
            measures.push(Measure::spelling_of(&column));
            measures.len() - 1
        });
        let is_open = spelling.is_none() && table.schema.strip_suffix(wanted, ":text").is_none();
        Ok(Self { name: wanted.into(), column, is_open, spelling })
    }
}
