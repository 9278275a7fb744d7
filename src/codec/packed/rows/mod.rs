//! Rows of Spark SQL, stored by column. No schema is needed: the layout is inferred from the bytes.
//!
//! ```text
//! | length, BE | null bits | slot | slot | slot | value, padded to 8 | value, padded to 8 |
//!              '------------ head -------------'
//! ```
//!
//! Each 8-byte word of the head is a column. Most are [`integers`]. A variable-length column's slot holds the
//! offset and length of its value, and only the length and the bytes are stored ([`values`]). The row's
//! length, the offsets and the padding follow from those, which the encoder verifies for every row.

mod decoder;
mod dictionary;
mod encoder;
mod integers;
mod layout;
mod transforms;
mod values;

use super::kernels::transpose::PREFIX;
pub(super) use decoder::{decode, scratch_size};
pub(super) use encoder::RowEncoder;
pub(super) use values::Effort;

/// A row has at least a word of null bits and a slot.
const MIN_WORDS: usize = 2;
/// The most words in a head. A block holds too few wider rows for columns to pay.
const MAX_WORDS: usize = 512;

// The first byte of a variable-length column. That of an integer column is neither.
const VARIABLE: u8 = 0x41;
const RESERVED: u8 = 0x42;
