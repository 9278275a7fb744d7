//! The sort, as `SortOperator.scala` describes it.

use serde::Deserialize;
use tungsten::Sorter;
use tungsten::sql::{Operator, RowKeyEncoder, RowOrder, RowSorter};

use super::Context;
use super::key::Key;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Sort {
    /// Without a key, rows are sorted by content.
    key: Option<Key>,
    /// The limit that Spark's own tests give a sort.
    spill_after_records: u64,
}

impl Sort {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let order = match self.key {
            Some(key) => RowOrder::Key(RowKeyEncoder::new(key.build()?)),
            None => RowOrder::Content,
        };
        let settings =
            Sorter::builder().spill_after_records(spill.after_records.min(self.spill_after_records));
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        Ok(Box::new(RowSorter::new(task, order, &settings)?))
    }
}
