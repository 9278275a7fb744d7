//! The cutoff, as `CutoffOperator.scala` describes it.

use serde::Deserialize;
use tungsten::sql::{Operator, RowCutoff, RowKeyEncoder};

use super::Context;
use super::key::Key;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cutoff {
    key: Key,
    rows: u32,
}

impl Cutoff {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let cutoff = RowCutoff::new(task, RowKeyEncoder::new(self.key.build()?), self.rows)?;
        Ok(Box::new(spill.folders.iter().fold(cutoff, |cutoff, folder| cutoff.temp_dir(folder))))
    }
}
