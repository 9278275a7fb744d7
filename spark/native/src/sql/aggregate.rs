//! The aggregate, as `AggregateOperator.scala` describes it.

use serde::Deserialize;
use tungsten::sql::{DataType, Function, Input, Operator, RowAggregator, SortedAggregator};

use super::Context;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Aggregate {
    schema: Vec<DataType>,
    keys: Vec<usize>,
    calls: Vec<Call>,
    groups: Groups,
}

/// How the groups come out.
#[derive(Deserialize)]
enum Groups {
    /// Each once, in the order of their first rows.
    Whole,
    /// In parts, so that nothing need be spilled.
    InParts,
    /// Each once, in the order of their keys unless they are fewer than `few`.
    Sorted { few: usize },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    function: Function,
    input: Input,
}

impl Aggregate {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let settings =
            RowAggregator::builder(self.schema, self.keys).spill_after_records(spill.after_records);
        let settings =
            self.calls.iter().fold(settings, |settings, call| settings.function(call.function, call.input));
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        Ok(match self.groups {
            Groups::Whole => Box::new(settings.build(task)?),
            Groups::InParts => Box::new(settings.build_partial(task)?),
            Groups::Sorted { few } => {
                Box::new(settings.build_sorted(task, few.min(SortedAggregator::MAX_FEW))?)
            }
        })
    }
}
