//! Joining two inputs of keys and values, both of any size.
//!
//! There are two matchers, [`HashJoin`] and [`MergeJoin`]. Each reads frames of both sides, gives rows to a [`Sink`],
//! and can stop after any row. The library's [`Join`] and the SQL operator are both thin layers over them.

mod builder;
mod hash;
mod hash_table;
mod key_filter;
mod kind;
mod matcher;
mod merge;
mod overflow;
mod probe;
mod resources;
mod sort_merge;
mod stages;

pub use builder::JoinBuilder;
pub(crate) use hash::HashJoin;
pub(crate) use hash_table::Headroom;
pub(crate) use kind::{Alone, Rules};
pub use kind::{JoinKind, JoinSide, Joined};
pub(crate) use matcher::{Inputs, Progress, Sink};
pub(crate) use merge::MergeJoin;
pub use stages::{Join, JoinProbe};
