//! Stored bytes: runs in memory and on disk, their merge, and map outputs.
//!
//! Everything is written as segments, one per non-empty partition, through a [`SegmentWriter`].

mod appender;
mod block_source;
mod commit;
mod disk;
mod encrypted;
mod faults;
mod file;
mod format;
mod index;
mod indexed;
mod map_output;
mod raw_merge;
mod raw_run;
mod segment;
mod settings;
mod solid_run;
mod sorted_run;
mod spill_file;
mod spill_files;
mod spills;
mod target;

pub use block_source::{Block, BlockSource};
pub(crate) use commit::Staging;
pub(crate) use disk::Disk;
pub(crate) use encrypted::EncryptedSegments;
pub use faults::{Faults, Operation};
pub(crate) use file::DiskFile;
pub(crate) use format::LENGTH_PREFIX;
pub use format::{Format, Framing};
pub(crate) use index::Index;
pub(crate) use indexed::IndexedFiles;
pub use map_output::MapOutput;
pub(crate) use raw_merge::Partitioned;
pub use segment::Segment;
pub(crate) use segment::SegmentWriter;
pub(crate) use settings::{SpillSettings, spill_setters};
pub(crate) use sorted_run::{SortedRun, SortedRunReader};
pub(crate) use spill_files::{BACKLOG, RunPlace, SpillFiles, smallest_neighbours};
pub(crate) use spills::{Spills, Workspace};
pub use target::Piece;
pub(crate) use target::{Pieces, Target};
