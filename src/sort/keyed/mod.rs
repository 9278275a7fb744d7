//! Keys and values as bytes in pages, and putting them in order there.

mod arena;
mod batch;
mod entry;
mod frame;
mod key_sort;
mod order;
mod radix;
mod tournament;

pub(crate) use arena::{Arena, Place};
pub(crate) use batch::FrameBatch;
pub(super) use entry::Entry;
pub(crate) use frame::{Frame, Pair};
pub(super) use key_sort::sort_entries;
pub use order::KeyOrder;
pub(super) use order::common_prefix;
pub(crate) use order::{KeyPrefix, Order};
pub(super) use tournament::Tournament;
