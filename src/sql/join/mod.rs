//! Joining rows, by the library's hash join or its merge join.
//!
//! ```text
//! rows -> input: frames of key and value -> a matcher -> [candidates] -> [reorder] -> output: joined rows
//! ```

mod builder;
mod candidates;
mod input;
mod operator;
mod output;
mod reorder;
#[cfg(test)]
mod tests;
mod values;

pub use builder::{JoinColumn, JoinStrategy, RowJoinBuilder};
pub use candidates::{Condition, Role};
pub use operator::RowJoin;
