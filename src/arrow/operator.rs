//! Running an operator that takes all its rows before it gives any, on batches.

use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::decode::Decoder;
use super::encode::{Encoder, Source};
use super::layout::check_columns;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::FailureLatch;
use crate::sql::{Metrics, Operator, RowBatch, Rows, Step};

/// Makes a result of the rows that an operator gives.
pub(super) trait Results: Send {
    fn schema(&self) -> &SchemaRef;

    fn of(&self, rows: &RecordBatch) -> Result<RecordBatch>;

    /// The result if the operator had no input.
    fn of_no_rows(&self) -> Option<RecordBatch>;
}

/// The batches that an operator takes, and what its key rows and its rows hold of them.
pub(super) struct Intake {
    pub(super) schema: SchemaRef,
    pub(super) keys: Vec<Source>,
    pub(super) fields: Vec<Source>,
}

/// An operator that is taking its input.
pub(super) struct Filling {
    intake: Intake,
    encoder: Encoder,
    output: Batches,
}

impl Filling {
    /// The operator gives rows of the schema `rows`. They are the result, unless `results` makes another of them.
    pub(super) fn new(
        task: &TaskMemory,
        intake: Intake,
        operator: Box<dyn Operator>,
        rows: SchemaRef,
        results: Option<Box<dyn Results>>,
        batch_rows: usize,
    ) -> Result<Self> {
        let schema = results.as_ref().map_or(&rows, |results| results.schema()).clone();
        let decoder = Some(Decoder::new(task, rows, batch_rows)?);
        let (rows, failure) = (RowBatch::default(), FailureLatch::default());
        let output = Batches { schema, operator, rows, is_done: false, decoder, results, failure };
        Ok(Self { intake, encoder: Encoder::new(task)?, output })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let Intake { schema, keys, fields } = &self.intake;
        let Batches { operator, rows: none, failure, .. } = &mut self.output;
        let push = |chunk: &[u8]| {
            let mut rows = Rows::new(chunk);
            while !rows.is_empty() {
                assert_eq!(
                    operator.poll(none)?,
                    Step::NeedsInput(0),
                    "no row comes out before the last goes in"
                );
                operator.push(0, &mut rows)?;
            }
            Ok(())
        };
        failure.run(|| {
            check_columns(schema.fields(), batch.columns())?;
            self.encoder.encode(batch.columns(), keys, fields, batch.num_rows(), push)
        })
    }

    pub(super) fn finish(self) -> Result<Batches> {
        let Self { encoder, mut output, .. } = self;
        drop(encoder);
        output.failure.run(|| output.operator.end(0))?;
        Ok(output)
    }
}

/// The result of a [`BatchSorter`](super::BatchSorter) or a [`BatchAggregator`](super::BatchAggregator).
pub struct Batches {
    schema: SchemaRef,
    operator: Box<dyn Operator>,
    rows: RowBatch,
    is_done: bool,
    /// `None` after the last batch, which gives the decoder's memory back.
    decoder: Option<Decoder>,
    results: Option<Box<dyn Results>>,
    failure: FailureLatch,
}

impl Batches {
    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The next batch, which is never empty. The task is no longer charged for it.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Self { operator, rows, is_done, decoder: open, results, failure, .. } = self;
        failure.run(|| {
            let Some(decoder) = open else { return Ok(None) };
            let batch = loop {
                match decoder.pop() {
                    None if !rows.is_empty() => rows.consume(|rows| decoder.write_rows(rows))?,
                    None if !*is_done => {
                        rows.clear();
                        match operator.poll(rows)? {
                            Step::Rows => {}
                            Step::NeedsInput(_) => unreachable!("the input has ended"),
                            Step::Done => *is_done = decoder.flush().map(|()| true)?,
                        }
                    }
                    batch => break batch,
                }
            };
            if batch.is_none() {
                *open = None;
            }
            match (batch, results) {
                (Some(buffers), Some(results)) => results.of(&buffers).map(Some),
                (None, Some(results)) if operator.metrics().rows_in == 0 => Ok(results.of_no_rows()),
                (batch, _) => Ok(batch),
            }
        })
    }

    /// The rows, memory and spills so far.
    pub fn metrics(&self) -> Metrics {
        self.operator.metrics()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("schema", &self.schema).finish_non_exhaustive()
    }
}
