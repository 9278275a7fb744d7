//! Sorting rows: by an encoded key, or in the fixed order that Spark gives them before a round robin.

mod input;
mod output;
mod sorter;

pub use sorter::{RowOrder, RowSorter};
