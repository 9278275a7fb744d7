//! More pairs than memory: filling a [`SortBuffer`], spilling it as sorted runs, and merging those.
//!
//! The sorter and the aggregator are both an [`ExternalSorter`], around different buffers.

mod buffer;
mod config;
mod key_buffer;
mod merge;
mod presorted_buffer;
mod read_ahead;
mod resident;
mod runs;
mod sorter;
mod source;

pub(crate) use buffer::SortBuffer;
pub(crate) use config::SortConfig;
pub(super) use key_buffer::KeyBuffer;
pub(super) use merge::Merge;
pub(crate) use merge::{Fold, MergeRules};
pub(super) use presorted_buffer::PresortedBuffer;
pub(super) use read_ahead::ReadAhead;
pub(crate) use sorter::ExternalSorter;
pub(crate) use source::{BatchSource, Cursor};

pub(super) use crate::spill::SharedMetrics;
