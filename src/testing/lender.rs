//! A lender of ordinary memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::memory::{Lender, LentPage};

/// Lends up to a limit, and counts.
pub struct CountingLender {
    page_size: usize,
    limit: usize,
    /// It has room to spare until it has lent so many bytes.
    spare: usize,
    lent: Arc<AtomicUsize>,
}

struct Page(Vec<u8>, Arc<AtomicUsize>);

impl CountingLender {
    pub fn new(page_size: usize, limit: usize) -> Arc<Self> {
        Self::with_spare(page_size, limit, 0)
    }

    pub fn with_spare(page_size: usize, limit: usize, spare: usize) -> Arc<Self> {
        Arc::new(Self { page_size, limit, spare, lent: Arc::default() })
    }

    /// Bytes lent and not given back.
    pub fn lent(&self) -> usize {
        self.lent.load(SeqCst)
    }
}

impl Lender for CountingLender {
    fn page_size(&self) -> usize {
        self.page_size
    }

    fn lend(&self) -> Option<Box<dyn LentPage>> {
        let with_page = |lent| Some(lent + self.page_size).filter(|&lent| lent <= self.limit);
        self.lent.fetch_update(SeqCst, SeqCst, with_page).ok()?;
        Some(Box::new(Page(vec![0xDD; self.page_size], self.lent.clone())))
    }

    fn has_room_to_spare(&self) -> bool {
        self.lent() < self.spare
    }
}

impl LentPage for Page {
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn read(&self, offset: usize, buffer: &mut [u8]) {
        buffer.copy_from_slice(&self.0[offset..][..buffer.len()]);
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0.len(), SeqCst);
    }
}
