//! The map side: taking records, grouping them by partition, and writing them as one map output.

mod buffer;
mod builder;
mod chunks;
mod free_pages;
mod plan;
mod pointers;
mod runs;
mod shuffle_writer;
mod strategy;

pub use builder::WriterBuilder;
pub use shuffle_writer::ShuffleWriter;
