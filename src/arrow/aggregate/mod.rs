//! Grouping and aggregating batches.

mod function;
mod results;

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};

use super::decode::BATCH_ROWS;
use super::encode::{Form, Source};
use super::layout::{check_type, checked_row_type, field};
use super::operator::{Batches, Filling, Intake, Results};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sql::{DataType as RowType, Input, Operator, RowAggregator};
use crate::storage::runs::{SpillSettings, spill_setters};
pub use function::Aggregate;
use function::Plan;
use results::Groups;

/// Groups any number of batches by some of their columns, in what memory the task's budget grants.
///
/// The result has the keys and then each aggregate. Values are added in the order written, and neither the groups nor
/// their order depend on the budget. Nulls are a group, and float keys are equal if their bits are. With no keys there
/// is one group, even of no rows. It is a [`RowAggregator`] or a [`SortedAggregator`](crate::sql::SortedAggregator)
/// underneath.
pub struct BatchAggregator {
    aggregator: Filling,
}

impl BatchAggregator {
    /// A builder for an aggregation of batches of `schema`, grouped by the columns `keys`, which count from 0.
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
        self.aggregator.write(batch)
    }

    /// Ends the input, and returns the groups.
    pub fn finish(self) -> Result<Batches> {
        self.aggregator.finish()
    }
}

impl fmt::Debug for BatchAggregator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchAggregator").finish_non_exhaustive()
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
        let fields: Vec<_> = self.keys.iter().map(|&key| (key, Form::Plain)).chain(of_functions).collect();

        let operator = self.operator(task, &fields, &plans)?;
        let buffers = plans.iter().flat_map(|plan| &plan.buffer);
        let buffers = buffers.map(|data_type| Arc::new(Field::new("", data_type.clone(), true)));
        let rows = Arc::new(Schema::new(keys.iter().cloned().chain(buffers).collect::<Vec<FieldRef>>()));
        let results = Box::new(Groups::new(keys, plans));
        let intake = Intake { schema: self.schema.clone(), keys: vec![], fields };
        let aggregator = Filling::new(task, intake, operator, rows, Some(results), self.batch_rows)?;
        Ok(BatchAggregator { aggregator })
    }

    /// The fields of the keys, and a plan for each aggregate.
    fn plan(&self) -> Result<(Vec<FieldRef>, Vec<Plan>)> {
        let keys: Vec<_> =
            self.keys.iter().map(|&key| field(&self.schema, key).cloned()).collect::<Result<_>>()?;
        keys.iter().try_for_each(|key| check_type(key))?;
        let plan = |(name, aggregate): &(String, Aggregate)| aggregate.plan(name, &self.schema);
        Ok((keys, self.aggregates.iter().map(plan).collect::<Result<_>>()?))
    }

    /// The `fields` of its rows are the keys, and then what the functions take.
    fn operator(&self, task: &TaskMemory, fields: &[Source], plans: &[Plan]) -> Result<Box<dyn Operator>> {
        let type_of = |&(column, form): &Source| form.type_of(self.schema.field(column).data_type());
        let mut types: Vec<_> = fields.iter().map(|field| checked_row_type(&type_of(field))).collect();
        let keys = self.keys.len();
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

/// Retypes a key's floats as integers of the same bits, since the aggregators expect float keys to be normalised.
fn floats_as_bits(row_type: &mut RowType) {
    match row_type {
        RowType::Float => *row_type = RowType::Int,
        RowType::Double => *row_type = RowType::Long,
        RowType::Struct(fields) => fields.iter_mut().for_each(floats_as_bits),
        RowType::Array(element) => floats_as_bits(element),
        _ => {}
    }
}
