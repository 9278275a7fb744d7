//! The join, as `JoinSpec.scala` describes it.

use serde::Deserialize;
use tungsten::JoinKind;
use tungsten::sql::{DataType, JoinColumn, JoinStrategy, Operator, RowJoin};

use super::Context;
use super::key::Key;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Join {
    kind: JoinKind,
    left: Side,
    right: Side,
    strategy: JoinStrategy,
    columns: Vec<JoinColumn>,
    has_condition: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Side {
    schema: Vec<DataType>,
    key: Key,
}

impl Join {
    pub(super) fn open(self, Context { task, spill, condition }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let [left, right] =
            [self.left, self.right].map(|side| side.key.build().map(|key| (side.schema, key)));
        let settings =
            RowJoin::builder(self.kind, left?, right?).strategy(self.strategy).columns(self.columns);
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        let condition = self.has_condition.then(condition).transpose()?;
        Ok(Box::new(settings.spill_after_records(spill.after_records).build_with(condition, task)?))
    }
}
