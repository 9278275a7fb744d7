//! Runs, in pages, in lent memory and on disk, and their merge.
//!
//! A shuffle's runs are written as segments, one per non-empty partition, through a [`SegmentWriter`].

mod batch_codec;
mod evicted;
mod raw_merge;
mod raw_run;
mod seekable_run;
mod segment;
mod settings;
mod solid_run;
mod sorted_run;
mod spill_file;
mod spill_files;
mod spills;
mod tally;
mod tiered_file;

pub(crate) use batch_codec::Streams;
pub(crate) use raw_merge::Partitioned;
pub(crate) use seekable_run::SeekableRun;
pub use segment::Segment;
pub(crate) use segment::SegmentWriter;
pub(crate) use settings::{SpillSettings, faults_setter, spill_setters};
pub(crate) use sorted_run::{SortedRun, SortedRunReader};
pub(crate) use spill_files::{BACKLOG, RunPlace, SpillFiles, smallest_neighbours};
pub(crate) use spills::{Spills, Workspace};
pub(crate) use tally::SpillTally;
