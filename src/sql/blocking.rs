//! The phases of a blocking operator: one that takes all of its one input before it gives a row.

use super::operator::{Metrics, Operator, Step, unasked};
use super::row::{RowBatch, Rows};
use crate::error::Result;
use crate::spill::SpillMetrics;

/// Such an operator until its input ends.
pub(super) trait Filling: Send {
    type Reading: Reading;

    /// Takes all of `rows`. `count` counts all that have been taken.
    fn write(&mut self, rows: &mut Rows<'_>, count: &mut u64) -> Result<()>;

    fn finish(self) -> Result<Self::Reading>;
}

/// Such an operator once its input has ended.
pub(super) trait Reading: Send {
    /// Adds the next rows to `out`, which stays empty only at the end.
    fn fill(&mut self, out: &mut RowBatch) -> Result<()>;

    fn metrics(&self) -> SpillMetrics;
}

/// Runs a `Filling` and then its `Reading` as an operator, and frees all memory and files after the last row.
pub(super) struct Blocking<F: Filling> {
    phase: Phase<F>,
    metrics: Metrics,
}

enum Phase<F: Filling> {
    Filling(Box<F>),
    Reading(Box<F::Reading>),
    Done,
}

impl<F: Filling> Blocking<F> {
    pub(super) fn new(filling: F) -> Self {
        Self { phase: Phase::Filling(Box::new(filling)), metrics: Metrics::default() }
    }
}

impl<F: Filling> Operator for Blocking<F> {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        let Phase::Filling(filling) = &mut self.phase else { return Err(unasked()) };
        filling.write(rows, &mut self.metrics.rows_in)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        let Phase::Filling(filling) = std::mem::replace(&mut self.phase, Phase::Done) else {
            return Err(unasked());
        };
        filling.finish().map(|reading| self.phase = Phase::Reading(Box::new(reading)))
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        match &mut self.phase {
            Phase::Filling(_) => return Ok(Step::NeedsInput(0)),
            Phase::Reading(reading) => reading.fill(out)?,
            Phase::Done => {}
        }
        self.metrics.rows_out += out.count();
        if out.is_empty() {
            (self.metrics, self.phase) = (self.metrics(), Phase::Done);
            return Ok(Step::Done);
        }
        Ok(Step::Rows)
    }

    fn metrics(&self) -> Metrics {
        match &self.phase {
            Phase::Reading(reading) => Metrics { spill: reading.metrics(), ..self.metrics },
            Phase::Filling(_) | Phase::Done => self.metrics,
        }
    }
}

/// Implements `Operator` and `Debug` for a public type whose one field is a [`Blocking`].
macro_rules! blocking_operator {
    ($name:ident) => {
        impl $crate::sql::operator::Operator for $name {
            fn push(
                &mut self,
                port: usize,
                rows: &mut $crate::sql::row::Rows<'_>,
            ) -> $crate::error::Result<()> {
                self.0.push(port, rows)
            }

            fn end(&mut self, port: usize) -> $crate::error::Result<()> {
                self.0.end(port)
            }

            fn poll(
                &mut self,
                out: &mut $crate::sql::row::RowBatch,
            ) -> $crate::error::Result<$crate::sql::operator::Step> {
                self.0.poll(out)
            }

            fn metrics(&self) -> $crate::sql::operator::Metrics {
                self.0.metrics()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let metrics = $crate::sql::operator::Operator::metrics(self);
                f.debug_struct(stringify!($name)).field("metrics", &metrics).finish_non_exhaustive()
            }
        }
    };
}
pub(super) use blocking_operator;
