//! The hash aggregate, as `AggregateOperator.scala` describes it.

use serde::Deserialize;
use tungsten::sql::{DataType, Function, Input, Operator, RowAggregator};

use super::Context;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Aggregate {
    schema: Vec<DataType>,
    keys: Vec<usize>,
    calls: Vec<Call>,
    /// Whether a group may come out in parts, so that nothing need be spilled.
    splits: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    function: Function,
    input: Input,
}

impl Aggregate {
    pub(super) fn open(self, Context { task, spill }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let settings =
            RowAggregator::builder(self.schema, self.keys).spill_after_records(spill.after_records);
        let settings =
            self.calls.iter().fold(settings, |settings, call| settings.function(call.function, call.input));
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        Ok(if self.splits {
            Box::new(settings.build_partial(task)?)
        } else {
            Box::new(settings.build(task)?)
        })
    }
}
