//! A row's key: its columns, its hash, and its order-preserving encoding.

mod boundaries;
mod columns;
mod hash;
mod long;
mod long_keys;
mod order;

pub(super) use boundaries::{Boundaries, Boundary};
pub use columns::{KeyColumn, RowKey};
pub(super) use hash::{hash_bytes, hash_key, xxhash64};
pub(super) use long::{HEAD, encode_long, encode_stored};
pub(super) use long_keys::LongKeys;
pub use order::RowKeyEncoder;
