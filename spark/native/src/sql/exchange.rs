//! The exchange, as `ExchangeOperator.scala` describes it. It writes into a map task's writer.

use serde::Deserialize;
use tungsten::sql::{self, Operator, RowPartitioner};

use super::Context;
use super::key::Key;
use crate::exception::{Failure, Result};
use crate::write::WRITERS;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exchange {
    /// The handle of a `NativeWriter`.
    writer: i64,
    placement: Placement,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
enum Placement {
    Hash {
        key: Key,
        partitions: u32,
    },
    /// The bounds come as rows, through the exchange's second port.
    Range {
        key: Key,
    },
    RoundRobin {
        partitions: u32,
        position: i32,
    },
}

impl Exchange {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let partitioner = match self.placement {
            Placement::Hash { key, partitions } => RowPartitioner::hash(key.build()?, partitions),
            Placement::Range { key } => RowPartitioner::range(key.build()?, &[]),
            Placement::RoundRobin { partitions, position } => {
                RowPartitioner::round_robin(partitions, position)
            }
        }?;
        let writer = WRITERS.get(self.writer)?;
        let exchange = sql::Exchange::new(task, partitioner, move |rows: &[(u32, &[u8])]| {
            writer.write(rows.iter().copied()).map_err(Failure::into_engine_error)
        });
        Ok(Box::new(spill.folders.iter().fold(exchange, |exchange, folder| exchange.temp_dir(folder))))
    }
}
