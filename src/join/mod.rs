//! Joining two inputs of keys and values, both of any size.
//!
//! The side that is written first, the build side, goes into a hash table, and the other side probes it.
//! If the budget refuses the table, both sides are sorted by key and merged.

mod builder;
mod hash_table;
mod kind;
mod merge;
mod stages;
mod stored_group;

pub use builder::JoinBuilder;
pub use kind::{JoinKind, JoinSide, Joined};
pub use stages::{Join, JoinProbe};
