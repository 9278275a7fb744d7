//! Dates in cells, as people write them: reading them, and finding out whether the day or the month comes first.

mod evidence;
mod parse;
mod read;

pub use evidence::{DateEvidence, Dates};
pub use parse::{FieldOrder, Instant, is_date, is_iso, iso_parts};
pub use read::DateReader;
