//! Where operators hold their records: frames in an arena, a batch or partitions, and rows that can be read again.

mod arena;
mod batch;
mod blob;
mod frame;
mod frame_streams;
mod partitions;
mod rows;

pub(crate) use arena::{Arena, Place};
pub(crate) use batch::FrameBatch;
pub use blob::ReadAt;
pub(crate) use blob::{Blob, BlobReader, BlobStore, PIECE, compare, read_in_pieces};
pub(crate) use frame::{Frame, KeyPrefix, Pair};
pub(crate) use frame_streams::FrameStreams;
pub(crate) use partitions::{FramesSize, PartitionReader, PartitionWriter};
pub(crate) use rows::{RowCursor, RowStore};
