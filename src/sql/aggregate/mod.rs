//! GROUP BY over rows, with the buffers and the overflow rules of Spark SQL's hash aggregate.
//!
//! Each row is packed into a short key and the state of a group that holds only that row. The hash table
//! merges the states of equal keys, and each group is unpacked into a row of its keys and then its buffers.

mod accumulator;
mod aggregator;
mod fixed;
mod function;
mod group_key;
mod integer_total;
mod moments;
mod packing;
mod partial;
mod partial_table;
mod parts;
mod sketch;
mod sorted;
mod whole;

pub use aggregator::{RowAggregator, RowAggregatorBuilder};
pub use function::{Function, Input, Overflow, Total};
pub use partial::PartialAggregator;
pub use sorted::SortedAggregator;
