//! Resolving addresses, without a lock.

use super::{Address, Page};

/// One consumer's part of its task's page table: it owns pages, and resolves addresses into them.
///
/// Numbers are unique in the task, and each consumer keeps the entries of its own pages, so a lookup
/// takes no lock and cannot reach a page that was freed.
///
/// ```
/// let task = tungsten::MemoryManager::new(1 << 20).task();
/// let mut table = tungsten::pages::PageTable::default();
/// let address = table.insert(task.try_allocate_page(4096)?.expect("there is room")).advanced(100);
/// table.at_mut(address)[..2].copy_from_slice(b"hi");
/// assert!(table.at(address).starts_with(b"hi"));
/// # Ok::<(), tungsten::Error>(())
/// ```
///
/// Bytes of a page cannot outlive the table's hold on it:
///
/// ```compile_fail,E0505
/// fn stale(table: tungsten::pages::PageTable, address: tungsten::pages::Address) -> u8 {
///     let bytes = table.at(address);
///     drop(table.into_pages());
///     bytes[0]
/// }
/// ```
#[derive(Debug, Default)]
pub struct PageTable {
    entries: Vec<Option<Page>>,
}

impl PageTable {
    /// How many pages a task can hold.
    pub const CAPACITY: usize = 1 << Address::PAGE_BITS;

    /// Takes a page, and returns the address of its first byte.
    ///
    /// # Panics
    /// If the table holds a page of another task under the same number.
    pub fn insert(&mut self, page: Page) -> Address {
        let address = page.address();
        if self.entries.len() <= address.page() {
            self.entries.resize_with(address.page() + 1, || None);
        }
        let entry = &mut self.entries[address.page()];
        assert!(entry.is_none(), "a page table serves one task");
        *entry = Some(page);
        address
    }

    /// The bytes from `address` to the end of its page.
    ///
    /// # Panics
    /// If the address is not inside a page of this table.
    #[inline(always)]
    pub fn at(&self, address: Address) -> &[u8] {
        &self.entries[address.page()].as_ref().expect("the page is in the table")[address.offset()..]
    }

    /// Like [`at`](Self::at), for writing.
    #[inline(always)]
    pub fn at_mut(&mut self, address: Address) -> &mut [u8] {
        &mut self.entries[address.page()].as_mut().expect("the page is in the table")[address.offset()..]
    }

    /// Gives up the pages.
    pub fn into_pages(self) -> impl Iterator<Item = Page> {
        self.entries.into_iter().flatten()
    }
}
