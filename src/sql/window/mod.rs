//! Window functions over sorted rows, with Spark SQL's results to the last digit.
//!
//! Each row comes out with one more field for each function. Rows pass straight through if every function can be computed
//! as they come, as `rank`, a short `lag` and a running total by rows can. Otherwise each partition is kept in a row store,
//! and the ends of each frame are cursors into it.

mod allowance;
mod cell;
mod evaluator;
mod extreme;
mod fold;
mod frame;
mod function;
mod offset;
mod operator;
mod output;
mod partition;
mod sum;
#[cfg(test)]
mod tests;

pub use function::{Bound, Frame, Otherwise, WindowFunction};
pub use operator::{RowWindow, RowWindowBuilder};
