//! Addresses into a task's pages.

use super::PageTable;

/// A place in a task's memory: a 13-bit page number and a 51-bit offset.
/// It is [`bytemuck::Pod`], so that pages can hold addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Address(u64);

impl Address {
    pub(crate) const PAGE_BITS: u32 = 13;
    const OFFSET_BITS: u32 = u64::BITS - Self::PAGE_BITS;

    #[inline(always)]
    pub(crate) const fn new(page: usize, offset: usize) -> Self {
        debug_assert!(page < PageTable::CAPACITY && (offset as u64) >> Self::OFFSET_BITS == 0);
        Self((page as u64) << Self::OFFSET_BITS | offset as u64)
    }

    /// The page's number in its task.
    #[inline(always)]
    pub const fn page(self) -> usize {
        (self.0 >> Self::OFFSET_BITS) as usize
    }

    /// The distance in bytes from the start of the page.
    #[inline(always)]
    pub const fn offset(self) -> usize {
        (self.0 & ((1 << Self::OFFSET_BITS) - 1)) as usize
    }

    /// The address `bytes` further into the same page.
    #[inline(always)]
    pub const fn advanced(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_extremes() {
        let address = Address::new(8191, (1 << 51) - 1);
        assert_eq!((address.page(), address.offset()), (8191, (1 << 51) - 1));
    }
}
