//! What every operator on rows can do.

use std::time::Duration;

use super::row::{RowBatch, Rows};
use crate::error::Result;
use crate::spill::SpillMetrics;

/// What an operator has to say when it is polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The batch holds at least one row.
    Rows,
    /// The operator cannot go on until rows are pushed to this port, or the port is ended.
    NeedsInput(usize),
    /// All rows have been given.
    Done,
}

/// What an operator has done so far.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// The rows that it has taken.
    pub rows_in: u64,
    /// The rows that it has given.
    pub rows_out: u64,
    /// Its memory, sorting and spills.
    pub spill: SpillMetrics,
    /// The time from its joining a [`Pipeline`](super::Pipeline) to the last end of a port. Only a pipeline measures it.
    pub input_time: Duration,
}

/// Turns rows into rows, in what memory its task's budget grants. Its inputs are numbered from 0, and called ports.
///
/// The caller polls, and pushes to a port or ends it only when [`Step::NeedsInput`] has asked for that. After any
/// error the operator is of no more use.
pub trait Operator: Send {
    /// Takes rows from the front of `rows`, until they run out or it has some to give.
    fn push(&mut self, port: usize, rows: &mut Rows<'_>) -> Result<()>;

    /// Says that a port has no more rows.
    fn end(&mut self, port: usize) -> Result<()>;

    /// Adds the next rows to `out`, which is empty, or says why there are none.
    fn poll(&mut self, out: &mut RowBatch) -> Result<Step>;

    /// What it has done so far.
    fn metrics(&self) -> Metrics;

    /// Runs to the end on one batch for each port, and returns all the output as one batch.
    fn collect(&mut self, inputs: &[&[u8]]) -> Result<Vec<u8>> {
        let mut inputs: Vec<_> = inputs.iter().map(|batch| Rows::new(batch)).collect();
        let (mut batch, mut output) = (RowBatch::default(), vec![]);
        loop {
            batch.clear();
            match self.poll(&mut batch)? {
                Step::Rows => batch.rows().append_to(&mut output)?,
                Step::NeedsInput(port) => match inputs.get_mut(port).filter(|rows| !rows.is_empty()) {
                    Some(rows) => self.push(port, rows)?,
                    None => self.end(port)?,
                },
                Step::Done => return Ok(output),
            }
        }
    }
}

/// The error for a push or an end that the operator had not asked for.
#[cold]
pub(super) fn unasked() -> crate::error::Error {
    crate::error::Error::InvalidArgument(
        "the operator takes no input there; poll it to learn what it needs".into(),
    )
}
