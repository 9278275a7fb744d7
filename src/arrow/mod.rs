//! Shuffling, sorting and aggregating Arrow's `RecordBatch`es, within a task's budget.
//!
//! | To | Start at |
//! |---|---|
//! | Partition batches by hash or by range, and read partitions back | [`BatchShuffle`] |
//! | Sort them | [`BatchSorter`] |
//! | Group and aggregate them | [`BatchAggregator`] |
//!
//! Each converts batches to the rows of [`sql`](crate::sql), a column at a time, and converts the result back.
//! Values compare as in Arrow's own kernels. Maps, unions, intervals, half floats, list views and run-end encoding
//! are refused.

mod aggregate;
mod decode;
mod encode;
mod layout;
mod operator;
mod order;
mod shuffle;
mod sort;

pub use aggregate::{Aggregate, BatchAggregator, BatchAggregatorBuilder};
pub use operator::Batches;
pub use shuffle::{BatchReader, BatchShuffle, BatchWriter};
pub use sort::{BatchSorter, BatchSorterBuilder};
