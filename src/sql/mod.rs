//! Operators on Spark SQL's rows, for any engine that keeps its rows as `UnsafeRow`s.
//!
//! Rows come and go in batches. A batch is a byte slice of whole rows, each after its 4-byte big-endian
//! length, which is how Spark SQL frames them in a shuffle.

mod batch;
mod row;

pub use row::DataType;
