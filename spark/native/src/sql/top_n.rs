//! Top-N, as `TopNOperator.scala` describes it.

use serde::Deserialize;
use tungsten::Sorter;
use tungsten::sql::{KeyColumn, Limit, Operator, RowTopN};

use super::Context;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TopN {
    fields: usize,
    partition_by: Vec<KeyColumn>,
    order_by: Vec<KeyColumn>,
    limit: Limit,
}

impl TopN {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let Self { fields, partition_by, order_by, limit } = self;
        let settings = Sorter::builder().spill_after_records(spill.after_records);
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        Ok(Box::new(RowTopN::new(task, fields, &partition_by, &order_by, limit, &settings)?))
    }
}
