//! Shuffles of keys and values, which can combine and sort them on both sides.

mod manager;
mod map;
mod reduce;
mod shuffle;
mod spec;
mod stage;
mod writer_kind;

pub use manager::ShuffleManager;
pub use map::{MapReport, MapWriter};
pub use reduce::ReduceReader;
pub use shuffle::Shuffle;
pub use spec::ShuffleSpec;
pub use writer_kind::WriterKind;
