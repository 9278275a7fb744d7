//! Where map outputs live. One reader serves every place.

mod catalog;
mod chunk_store;
mod file_groups;
mod in_memory;
mod indexed;
mod layout;

pub use layout::Layout;
pub(super) use layout::SinkContext;
use layout::remove_folder;

use super::{ShuffleWriter, WriteMetrics};
use crate::error::Result;
use crate::storage::output::{BlockSource, MapOutput, Piece};
use crate::storage::runs::Partitioned;

/// Keeps the map outputs of one shuffle, and serves their blocks. A remote shuffle service can be one.
pub trait Sink: BlockSource {
    /// Keeps an attempt's output whole or not at all. Attempts at one map may come at once, and the first
    /// to end wins: returns whether this one did. No byte of another attempt is ever served.
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool>;

    /// Removes every output.
    fn delete(&self) -> Result<()>;
}

/// The output of one attempt at a map, not yet written anywhere.
pub struct PendingOutput<'a> {
    pub(super) writer: ShuffleWriter,
    pub(super) sorted: Option<&'a mut dyn Partitioned>,
    pub(super) metrics: &'a mut Option<WriteMetrics>,
}

impl PendingOutput<'_> {
    /// Merges and compresses the output, and passes it to `visit` piece by piece.
    pub fn drain(self, visit: impl FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        *self.metrics = Some(self.writer.drain(self.sorted, visit)?);
        Ok(())
    }

    /// Returns whether no earlier attempt's files were there.
    fn commit(self, output: &MapOutput) -> Result<bool> {
        let status = self.writer.commit_with(self.sorted, output)?;
        *self.metrics = Some(status.metrics);
        Ok(!status.superseded)
    }
}

impl std::fmt::Debug for PendingOutput<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingOutput").finish_non_exhaustive()
    }
}
