//! Window functions over sorted rows, with Spark SQL's results to the last digit.
//!
//! Each row comes out with a field more for each function. If no function looks ahead or far back, rows pass straight
//! through. Otherwise each partition is kept in a row store, and the ends of each frame are cursors into it.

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
