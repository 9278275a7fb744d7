//! Grouping and aggregating batches.

mod function;
mod results;

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};

use super::decode::BATCH_ROWS;
use super::layout::{check_columns, check_type, checked_row_type, field};
use super::operator::{Batches, Filling, Results};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sql::{DataType as RowType, Input, Operator, RowAggregator};
use crate::storage::runs::{SpillSettings, spill_setters};
pub use function::Aggregate;
use function::{Argument, Plan};
use results::Groups;

/// Groups any number of batches by some of their columns, in what memory the task's budget grants.
///
/// The result has the keys and then each aggregate. Values are added in the order written, and neither the groups nor
/// their order depend on the budget. Nulls are a group, and float keys are equal if their bits are. With no keys there
/// is one group, even of no rows. It is a [`RowAggregator`] or a [`SortedAggregator`](crate::sql::SortedAggregator)
/// underneath.
pub struct BatchAggregator {
    input: SchemaRef,
    /// The fields of the aggregator's rows: the keys, and then what the functions take.
    arguments: Vec<Argument>,
    aggregator: Filling,
}

impl BatchAggregator {
    /// Starts on an aggregation of batches of `schema`, grouped by the columns `keys`, which count from 0.
    pub fn builder(schema: SchemaRef, keys: impl Into<Vec<usize>>) -> BatchAggregatorBuilder {
        let spill = SpillSettings::default();
        BatchAggregatorBuilder {
            schema,
            keys: keys.into(),
            aggregates: vec![],
            batch_rows: BATCH_ROWS,
            spill,
        }
    }

    /// Adds a batch's rows to their groups.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.aggregator.write(batch.num_rows(), || {
            check_columns(self.input.fields(), batch.columns())?;
            Ok((vec![], self.arguments.iter().map(|argument| argument.of(batch)).collect()))
        })
    }

    /// Ends the input, and returns the groups.
    pub fn finish(self) -> Result<Batches> {
        self.aggregator.finish()
    }
}

impl fmt::Debug for BatchAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchAggregator").field("arguments", &self.arguments).finish_non_exhaustive()
    }
}

/// The settings of a [`BatchAggregator`].
#[derive(Clone, Debug)]
#[must_use]
pub struct BatchAggregatorBuilder {
    schema: SchemaRef,
    keys: Vec<usize>,
    aggregates: Vec<(String, Aggregate)>,
    batch_rows: usize,
    spill: SpillSettings,
}

impl BatchAggregatorBuilder {
    /// Adds a column of this name to the result. With none, the result is the distinct keys.
    pub fn aggregate(mut self, name: impl Into<String>, aggregate: Aggregate) -> Self {
        self.aggregates.push((name.into(), aggregate));
        self
    }

    /// The most rows in a batch of the result. Default: 8,192.
    pub fn batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    spill_setters!();

    /// The schema of the result, as a planner needs it before any task runs.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.plan().map(|(keys, plans)| Groups::new(keys, plans).schema().clone())
    }

    /// Checks the columns that are used. It then reserves its minimum, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<BatchAggregator> {
        let (keys, plans) = self.plan()?;
        let of_functions = plans.iter().flat_map(|plan| plan.arguments.iter().copied());
        let arguments: Vec<_> =
            self.keys.iter().map(|&key| Argument::Plain(key)).chain(of_functions).collect();

        let operator = self.operator(task, &arguments, &plans)?;
        let buffers = plans.iter().flat_map(|plan| &plan.buffer);
        let buffers = buffers.map(|data_type| Arc::new(Field::new("", data_type.clone(), true)));
        let rows = Arc::new(Schema::new(keys.iter().cloned().chain(buffers).collect::<Vec<FieldRef>>()));
        let results = Box::new(Groups::new(keys, plans));
        let aggregator = Filling::new(task, operator, rows, Some(results), self.batch_rows)?;
        Ok(BatchAggregator { input: self.schema.clone(), arguments, aggregator })
    }

    /// The fields of the keys, and a plan for each aggregate.
    fn plan(&self) -> Result<(Vec<FieldRef>, Vec<Plan>)> {
        let keys: Vec<_> =
            self.keys.iter().map(|&key| field(&self.schema, key).cloned()).collect::<Result<_>>()?;
        keys.iter().try_for_each(|key| check_type(key))?;
        let plan = |(name, aggregate): &(String, Aggregate)| aggregate.plan(name, &self.schema);
        Ok((keys, self.aggregates.iter().map(plan).collect::<Result<_>>()?))
    }

    fn operator(
        &self,
        task: &TaskMemory,
        arguments: &[Argument],
        plans: &[Plan],
    ) -> Result<Box<dyn Operator>> {
        let (no_rows, keys) = (RecordBatch::new_empty(self.schema.clone()), self.keys.len());
        let mut types: Vec<_> =
            arguments.iter().map(|it| checked_row_type(it.of(&no_rows).data_type())).collect();
        types[..keys].iter_mut().for_each(floats_as_bits);
        let mut builder = RowAggregator::builder(types, Vec::from_iter(0..keys)).spilling(&self.spill);
        let mut next = keys;
        for plan in plans {
            let input = if plan.arguments.is_empty() { Input::Rows } else { Input::Values(next) };
            (builder, next) = (builder.function(plan.function, input), next + plan.arguments.len());
        }
        let is_fixed = plans.iter().flat_map(|plan| &plan.buffer).all(|it| checked_row_type(it).is_number());
        Ok(if is_fixed { Box::new(builder.build(task)?) } else { Box::new(builder.build_sorted(task, 0)?) })
    }
}

/// Has the aggregators take a key's floats for integers. They would otherwise expect them to be normalised.
fn floats_as_bits(row_type: &mut RowType) {
    match row_type {
        RowType::Float => *row_type = RowType::Int,
        RowType::Double => *row_type = RowType::Long,
        RowType::Struct(fields) => fields.iter_mut().for_each(floats_as_bits),
        RowType::Array(element) => floats_as_bits(element),
        _ => {}
    }
}
