//! Putting frames in order by key, in memory.

mod entry;
mod key_sort;
mod order;
mod radix;
mod tournament;

pub(super) use entry::Entry;
pub(super) use key_sort::sort_entries;
pub use order::KeyOrder;
pub(crate) use order::Order;
pub(super) use order::common_prefix;
pub(super) use tournament::Tournament;
