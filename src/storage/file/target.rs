//! Where a merge's bytes go: a file, or a caller who takes them a segment at a time.

use super::DiskFile;
use crate::error::Result;

pub(crate) trait Target {
    fn write_at(&self, bytes: &[u8], position: u64) -> Result<()>;

    /// Has the kernel copy up to `len` bytes of `source` to `position`, and returns how many it did.
    fn copy_from(&self, _source: &DiskFile, _from: u64, _len: u64, _position: u64) -> Result<u64> {
        Ok(0)
    }

    /// Announces a segment. Returns whether all of it must be written before the next one begins.
    fn begin_segment(&self, _partition: u32) -> bool {
        false
    }
}
