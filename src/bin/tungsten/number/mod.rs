//! Decimal numbers in cells: reading them, ordering them and adding them, all exactly.

mod parse;
mod print;
mod sort_key;
mod total;
mod wide;

pub use parse::{Number, NumberOptions};
pub use total::{MAX_SCALE, Total};
pub use wide::WideTotal;
