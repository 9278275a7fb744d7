//! Counting where the bytes of runs have gone.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The counts of one holder of runs. Any thread that takes a lent page back changes them.
#[derive(Default)]
pub(crate) struct SpillTally {
    disk_bytes: AtomicU64,
    lent_bytes: AtomicU64,
    peak_lent_bytes: AtomicU64,
}

impl SpillTally {
    pub(super) fn wrote_to_disk(&self, bytes: u64) {
        self.disk_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn borrowed(&self, bytes: u64) {
        self.peak_lent_bytes.fetch_max(self.lent_bytes.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub(super) fn returned(&self, bytes: u64) {
        self.lent_bytes.fetch_sub(bytes, Relaxed);
    }

    /// All bytes that were written to spill files, by spills, by merges of runs, and out of lent pages.
    pub(crate) fn disk_bytes(&self) -> u64 {
        self.disk_bytes.load(Relaxed)
    }

    pub(crate) fn peak_lent_bytes(&self) -> u64 {
        self.peak_lent_bytes.load(Relaxed)
    }
}
