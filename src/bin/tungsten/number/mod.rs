//! Decimal numbers in cells: reading them, ordering them and adding them, all exactly.

mod evidence;
mod parse;
mod print;
mod read;
mod sort_key;
mod total;
mod wide;

pub use evidence::{Basis, NumberEvidence};
pub use parse::{Number, NumberFormat};
pub use read::NumberReader;
pub use total::{MAX_SCALE, Total};
pub use wide::WideTotal;
