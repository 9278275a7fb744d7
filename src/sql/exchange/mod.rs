//! The map side of Spark SQL's exchange: each row's partition, and the operator that writes it there.

mod bounds;
mod operator;
mod partitioner;

pub use operator::Exchange;
pub use partitioner::RowPartitioner;
