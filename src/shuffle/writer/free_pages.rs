//! The empty pages that a writer's buffer draws on.

use crate::error::Result;
use crate::memory::{Page, Reservation};
use crate::spill::Shortage;

/// A spill leaves this many pages, which any run can start with: one for records, one for pointers and
/// one to sort those pointers in.
pub(super) const KEPT_PAGES: usize = 3;

pub(super) struct FreePages {
    pub(super) page_size: usize,
    /// Each is `page_size` long.
    pages: Vec<Page>,
}

impl FreePages {
    pub(super) fn new(page_size: usize) -> Self {
        Self { page_size, pages: vec![] }
    }

    /// Allocates out of `reserved` until `count` pages are free, or says why it cannot.
    pub(super) fn require(&mut self, count: usize, reserved: &mut Reservation) -> Result<Option<Shortage>> {
        let missing = count.saturating_sub(self.pages.len());
        if let Some(shortage) = Shortage::of(missing * Page::cost(self.page_size), reserved) {
            return Ok(Some(shortage));
        }
        for _ in 0..missing {
            let Some(page) = Page::new(self.page_size, reserved)? else {
                return Ok(Some(Shortage::Capacity));
            };
            self.pages.push(page);
        }
        Ok(None)
    }

    /// Takes a page that was required.
    pub(super) fn take(&mut self) -> Page {
        self.pages.pop().expect("the page was required")
    }

    /// Takes back pages that are no longer in use. Those beyond `most` are freed into `reserved`, and so
    /// is any that was made larger for one record.
    pub(super) fn recycle(&mut self, pages: Vec<Page>, most: usize, reserved: &mut Reservation) {
        for page in std::mem::take(&mut self.pages).into_iter().chain(pages) {
            if page.len() == self.page_size && self.pages.len() < most {
                self.pages.push(page);
            } else {
                page.free_into(reserved);
            }
        }
    }
}
