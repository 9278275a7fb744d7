//! Operators on Spark SQL's rows, for any engine that keeps its rows as `UnsafeRow`s.
//!
//! Rows come and go in batches. A batch is a byte slice of whole rows, each after its 4-byte big-endian
//! length, which is how Spark SQL frames them in a shuffle.

mod aggregate;
mod batch;
mod columns;
mod hash;
mod order;
mod partition;
mod row;
mod sorter;
#[cfg(test)]
mod tests;

pub use aggregate::{
    AggregatedRows, Function, Input, Overflow, PartialAggregator, RowAggregator, RowAggregatorBuilder, Total,
};
pub use columns::{KeyColumn, RowKey};
pub use order::RowKeyEncoder;
pub use partition::RowPartitioner;
pub use row::DataType;
pub use sorter::{RowOrder, RowSorter, SortedRows};
