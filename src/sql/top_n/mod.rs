//! The first rows of each partition, without sorting most of the others.
//!
//! A table of fixed size keeps a bounded heap for each partition, and drops the rows that those rule out. Whenever it is
//! full, the rows that are left go to a sort. The sorted rows are then cut at each partition's limit, so the size of the
//! table changes no result.
//!
//! A cutoff only drops rows, for a caller that picks the first ones by itself.

mod candidates;
mod cutoff;
mod operator;

pub use cutoff::RowCutoff;
pub use operator::{Limit, RowTopN};
