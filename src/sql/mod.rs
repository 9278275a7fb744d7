//! Operators on Spark SQL's rows, for any engine that keeps its rows as `UnsafeRow`s.
//!
//! Every [`Operator`] takes [`Rows`] and gives a [`RowBatch`], and a [`Pipeline`] connects any of them. A batch is
//! whole rows, each after its 4-byte big-endian length, which is how Spark SQL frames them in a shuffle. A row may
//! have any size: a large one passes in pieces, and never has to fit in the budget.

mod aggregate;
mod blocking;
mod exchange;
mod join;
mod key;
mod operator;
mod pipeline;
mod row;
mod sort;
#[cfg(test)]
mod tests;
mod top_n;
mod window;

pub use aggregate::{
    Function, Input, Overflow, PartialAggregator, RowAggregator, RowAggregatorBuilder, SortedAggregator,
    Total,
};
pub use exchange::{Exchange, RowPartitioner};
pub use join::{Condition, JoinColumn, JoinStrategy, Role, RowJoin, RowJoinBuilder};
pub use key::{KeyColumn, RowKey, RowKeyEncoder};
pub use operator::{Metrics, Operator, Step};
pub use pipeline::Pipeline;
pub use row::{DataType, RowBatch, Rows};
#[cfg(feature = "arrow")]
pub(crate) use row::{LARGE_DECIMAL_ROOM, RowWriter, unscaled};
pub use sort::{RowOrder, RowSorter};
pub use top_n::{Limit, RowCutoff, RowTopN};
pub use window::{Bound, Frame, Otherwise, RowWindow, RowWindowBuilder, WindowFunction};

pub use crate::store::ReadAt;
