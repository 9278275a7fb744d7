//! Memory that a host lends to a task for its runs, and may want back.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::TaskMemory;
use crate::error::Result;
use crate::sync::{Mutex, lock};

/// A host's memory that holds runs on their way to disk, such as the heap of a JVM.
///
/// It is outside the task's [`Budget`](super::Budget), and is only copied to and from, so the host may move it.
/// Pass one to [`TaskBuilder::borrow_from`](super::TaskBuilder::borrow_from). When the host wants pages back, it calls
/// [`TaskMemory::return_lent`](super::TaskMemory::return_lent).
///
/// Pages are lent, copied and dropped in the middle of a spill. None of that may wait for another task or call
/// back into this one.
pub trait Lender: Send + Sync {
    /// The size of every page, which is not 0. A multiple of 4 KiB suits the disk.
    fn page_size(&self) -> usize;

    /// Lends a page, which need not be zeroed. `None` sends that page's bytes to disk, and the task asks again for its
    /// next page.
    fn lend(&self) -> Option<Box<dyn LentPage>>;

    /// Whether it could lend far more than it has. A task that [compresses](super::TaskBuilder::compress_spills) its
    /// runs saves that work meanwhile, and compresses those pages only if they move to disk. Default: false.
    fn has_room_to_spare(&self) -> bool {
        false
    }
}

/// A page of a [`Lender`]. Dropping it gives it back. No copy reaches past its end.
pub trait LentPage: Send {
    /// Copies `bytes` into the page, from `offset` on.
    fn write(&mut self, offset: usize, bytes: &[u8]);

    /// Fills `buffer` from the page's bytes at `offset`.
    fn read(&self, offset: usize, buffer: &mut [u8]);
}

/// A holder of lent pages.
pub(crate) trait Borrower: Send + Sync {
    /// Moves one page's bytes to disk and gives the page back. False if it has none.
    fn return_page(&self) -> Result<bool>;
}

/// A task's lender, and those who hold its pages.
pub(super) struct Loans {
    lender: Arc<dyn Lender>,
    borrowers: Mutex<Vec<Weak<dyn Borrower>>>,
    is_paused: AtomicBool,
}

impl Loans {
    pub(super) fn new(lender: Arc<dyn Lender>) -> Self {
        Self { lender, borrowers: Mutex::default(), is_paused: false.into() }
    }
}

impl TaskMemory {
    /// Moves runs from [lent](Lender) pages to disk until `bytes` are given back, and returns how many were.
    ///
    /// Any thread may call it at any time, and it asks for no memory. After an error the other runs are still lent.
    pub fn return_lent(&self, bytes: usize) -> Result<usize> {
        let Some(loans) = &self.task.loans else { return Ok(0) };
        let (borrowers, mut returned) = (lock(&loans.borrowers).clone(), 0);
        for borrower in borrowers {
            while returned < bytes && borrower.upgrade().map_or(Ok(false), |it| it.return_page())? {
                returned += loans.lender.page_size();
            }
        }
        Ok(returned)
    }

    /// `None` if the task has no lender.
    pub(crate) fn lent_page_size(&self) -> Option<usize> {
        self.task.loans.as_ref().map(|loans| loans.lender.page_size())
    }

    pub(crate) fn borrow_page(&self) -> Option<Box<dyn LentPage>> {
        self.active_lender()?.lend()
    }

    pub(crate) fn has_lent_room_to_spare(&self) -> bool {
        self.active_lender().is_some_and(Lender::has_room_to_spare)
    }

    fn active_lender(&self) -> Option<&(dyn Lender + 'static)> {
        self.task.loans.as_ref().filter(|loans| !loans.is_paused.load(Relaxed)).map(|loans| &*loans.lender)
    }

    /// Runs `step` with no page lent to the task meanwhile.
    pub(crate) fn without_borrowing<T>(&self, step: impl FnOnce() -> T) -> T {
        let pause =
            |is_paused| self.task.loans.iter().for_each(|loans| loans.is_paused.store(is_paused, Relaxed));
        pause(true);
        let outcome = step();
        pause(false);
        outcome
    }

    pub(crate) fn register_borrower(&self, borrower: Weak<dyn Borrower>) {
        let Some(loans) = &self.task.loans else { return };
        let mut borrowers = lock(&loans.borrowers);
        borrowers.retain(|known| known.strong_count() > 0);
        borrowers.push(borrower);
    }
}
