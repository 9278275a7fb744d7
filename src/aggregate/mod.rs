//! One state per key: a hash table in pages, which spills by the hashes of its keys.

mod aggregator;
mod bounded;
mod combiner;
mod distinct_count;
mod hasher;
mod ordered;
mod ready_made;
mod slots;
mod state_slot;
mod table;

pub use aggregator::{Aggregator, AggregatorBuilder};
pub(crate) use bounded::BoundedTable;
pub use combiner::{Addition, Combiner};
pub(crate) use combiner::{States, create_state};
pub(crate) use distinct_count::DistinctCount;
pub(crate) use ordered::{OrderedAggregator, OrderedGroups, OrderedStates};
pub use ready_made::{Count, Max, Min, Sum};
pub use state_slot::{SlotValue, StateSlot};
