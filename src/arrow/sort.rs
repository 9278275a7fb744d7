//! Sorting batches.

use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::{SchemaRef, SortOptions};

use super::decode::BATCH_ROWS;
use super::encode::Form;
use super::layout::check_type;
use super::operator::{Batches, Filling, Intake};
use super::order::Order;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::Sorter;
use crate::sql::{RowKeyEncoder, RowOrder, RowSorter};
use crate::storage::runs::{SpillSettings, spill_setters};

/// Sorts any number of batches in what memory the task's budget grants, in the order of Arrow's `lexsort`. Rows with
/// equal keys stay in the order written. It is a [`RowSorter`] underneath.
pub struct BatchSorter {
    order: Order,
    sorter: Filling,
}

impl BatchSorter {
    /// A builder for a sort of batches of `schema`. Each key is a column's number, counted from 0, and its direction.
    pub fn builder(schema: SchemaRef, keys: impl Into<Vec<(usize, SortOptions)>>) -> BatchSorterBuilder {
        BatchSorterBuilder {
            schema,
            keys: keys.into(),
            batch_rows: BATCH_ROWS,
            spill: SpillSettings::default(),
        }
    }

    /// Copies a batch in.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.sorter.write(batch)
    }

    /// Ends the input, and returns it in order.
    pub fn finish(self) -> Result<Batches> {
        self.sorter.finish()
    }
}

impl fmt::Debug for BatchSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchSorter").field("order", &self.order).finish_non_exhaustive()
    }
}

/// The settings of a [`BatchSorter`].
#[derive(Clone, Debug)]
#[must_use]
pub struct BatchSorterBuilder {
    schema: SchemaRef,
    keys: Vec<(usize, SortOptions)>,
    batch_rows: usize,
    spill: SpillSettings,
}

impl BatchSorterBuilder {
    /// The most rows in a batch of the result. Default: 8,192.
    pub fn batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    spill_setters!();

    /// Checks the schema and the keys. It then reserves its minimum, and so may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<BatchSorter> {
        self.schema.fields().iter().try_for_each(|field| check_type(field))?;
        let order = Order::new(&self.schema, self.keys.clone())?;
        let by_key = RowOrder::Key(RowKeyEncoder::new(order.row_key()?));
        let rows = RowSorter::new(task, by_key, &Sorter::builder().spilling(&self.spill))?;
        let fields = Form::all_plain(self.schema.fields().len());
        let intake = Intake { schema: self.schema.clone(), keys: order.key_row(), fields };
        let sorter = Filling::new(task, intake, Box::new(rows), self.schema.clone(), None, self.batch_rows)?;
        Ok(BatchSorter { order, sorter })
    }
}
