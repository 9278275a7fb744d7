//! Where operators hold their records: frames, the arena that they lie in, and the batches that they move in.

mod arena;
mod batch;
mod frame;

pub(crate) use arena::{Arena, Place};
pub(crate) use batch::FrameBatch;
pub(crate) use frame::{Frame, KeyPrefix, Pair};
