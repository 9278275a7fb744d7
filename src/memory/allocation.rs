//! Raw memory from the heap or from the kernel. Nothing here knows of budgets.
#![allow(unsafe_code)]

use std::alloc;
use std::ptr::NonNull;
use std::slice;

use memmap2::MmapMut;

use crate::hardware::{CACHE_LINE, HUGE_PAGE};

/// Where the bytes of a [`MemoryBlock`](super::MemoryBlock) come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allocator {
    /// The global allocator, which may keep freed memory resident.
    OnHeap,
    /// Anonymous mappings, which return to the system when freed. Those of 2 MiB or more are
    /// aligned to 2 MiB and advised as huge pages. Small blocks that would leave part of a system page
    /// unused come from the heap.
    #[default]
    OffHeap,
}

/// Has this process give large blocks of the heap back to the system when they are freed. By default glibc keeps
/// blocks of up to 32 MiB resident, beside the pages that the budget grants in their place.
pub fn return_large_heap_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        // SAFETY: it takes two integers, and changes the setting under the allocator's lock.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// Initialised bytes, aligned to a cache line, with one owner.
pub(super) struct Allocation {
    // Held apart from the mapping, so that a page lookup does not branch on the allocator.
    start: NonNull<u8>,
    len: usize,
    mapping: Option<MmapMut>,
}

// SAFETY: the bytes are owned and reached only through `&self` and `&mut self`, like a `Box<[u8]>`'s.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// `len` zero bytes, or `None` if the system refuses them.
    pub(super) fn new(allocator: Allocator, len: usize, huge_pages: bool) -> Option<Self> {
        match allocator {
            Allocator::OnHeap => Self::on_heap(len),
            Allocator::OffHeap if huge_pages && len >= HUGE_PAGE => Self::huge(len),
            Allocator::OffHeap if wastes_a_mapping(len, system_page_size()) => Self::on_heap(len),
            Allocator::OffHeap => Some(Self::within(MmapMut::map_anon(len).ok()?, 0, len)),
        }
    }

    fn on_heap(len: usize) -> Option<Self> {
        // SAFETY: `heap_layout` never has size zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(heap_layout(len)?) })?;
        Some(Self { start, len, mapping: None })
    }

    fn huge(len: usize) -> Option<Self> {
        let misalignment = |mapping: &MmapMut| mapping.as_ptr().align_offset(HUGE_PAGE);
        // Recent kernels align by themselves. Elsewhere the slack is never touched, so never resident.
        let mut mapping = MmapMut::map_anon(len).ok()?;
        if misalignment(&mapping) != 0 {
            mapping = MmapMut::map_anon(len.checked_add(HUGE_PAGE)?).ok()?;
        }
        let offset = misalignment(&mapping);
        #[cfg(target_os = "linux")]
        let _ = mapping.advise_range(memmap2::Advice::HugePage, offset, len); // A refused hint costs only speed.
        Some(Self::within(mapping, offset, len))
    }

    fn within(mut mapping: MmapMut, offset: usize, len: usize) -> Self {
        let start = NonNull::from(&mut mapping[offset..offset + len]).cast();
        Self { start, len, mapping: Some(mapping) }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: `start` points at `len` initialised bytes that live as long as `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    #[inline(always)]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `&mut self` excludes every other view.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

/// No bytes, and nothing to free.
impl Default for Allocation {
    fn default() -> Self {
        Self { start: NonNull::<u64>::dangling().cast(), len: 0, mapping: None }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let (None, Some(layout)) = (&self.mapping, heap_layout(self.len)) {
            // SAFETY: with a length and no mapping, `start` came from `alloc_zeroed` with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}

fn system_page_size() -> usize {
    // SAFETY: `sysconf` only reads a setting, and every POSIX system has this one.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether a mapping of `len` bytes would occupy much more than the budget is charged. Mappings take
/// whole system pages, which are 16 or 64 KiB on some ARM machines.
fn wastes_a_mapping(len: usize, system_page: usize) -> bool {
    !len.is_multiple_of(system_page) && len < 64 * system_page
}

fn heap_layout(len: usize) -> Option<alloc::Layout> {
    alloc::Layout::from_size_align(len, CACHE_LINE).ok().filter(|_| len > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blocks_that_fill_their_system_pages_are_mapped() {
        let lens = [4 << 10, 64 << 10, 68 << 10, (64 << 20) + 4096];
        assert_eq!(lens.map(|len| wastes_a_mapping(len, 4 << 10)), [false; 4]);
        assert_eq!(lens.map(|len| wastes_a_mapping(len, 64 << 10)), [true, false, true, false]);
    }

    #[test]
    fn memory_is_zeroed_aligned_and_writable() {
        for allocator in [Allocator::OnHeap, Allocator::OffHeap] {
            for len in [4096, HUGE_PAGE, HUGE_PAGE + 4096] {
                let mut allocation = Allocation::new(allocator, len, true).unwrap();
                let huge = allocator == Allocator::OffHeap && len >= HUGE_PAGE;
                assert_eq!(allocation.bytes().as_ptr().addr() % if huge { HUGE_PAGE } else { CACHE_LINE }, 0);
                assert_eq!(allocation.bytes(), vec![0; len]);
                allocation.bytes_mut().fill(7);
                assert_eq!(allocation.bytes()[len - 1], 7);
            }
        }
    }
}
