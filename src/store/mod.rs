//! Where operators hold their records: frames in an arena or in a batch, and rows that can be read again.

mod arena;
mod batch;
mod frame;
mod rows;

pub(crate) use arena::{Arena, Place};
pub(crate) use batch::FrameBatch;
pub(crate) use frame::{Frame, KeyPrefix, Pair};
pub(crate) use rows::{RowCursor, RowStore};
