//! Spark SQL's `UnsafeRow`: reading one, writing one, and the batches in which rows move.

mod batch;
mod bytes;
mod reader;
mod rows;
mod writer;

pub use batch::RowBatch;
pub(super) use batch::{Part, Parts};
pub(super) use bytes::{Bytes, Window};
pub use reader::DataType;
pub(crate) use reader::unscaled;
pub(super) use reader::{Row, Value, malformed};
pub use rows::Rows;
pub(super) use rows::{Framed, LargeRow, MAX_SMALL_ROW};
pub(crate) use writer::{LARGE_DECIMAL_ROOM, RowWriter};
