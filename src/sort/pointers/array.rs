//! A growing array of packed pointers that can always be sorted.

use bytemuck::{cast_slice, cast_slice_mut};

use super::PackedPointer;
use super::pointer::PARTITION_SHIFT;
use super::radix::{self, Digit};
use crate::memory::Page;

/// Pointers in pages of one size, each with a twin that is the sort's scratch.
///
/// Growing copies nothing and never holds an old and a new array at once. Sorting asks the budget for no memory.
#[derive(Debug, Default)]
pub struct PointerArray {
    pages: Vec<Page>,
    scratch: Vec<Page>,
    /// How many pointers the last page holds. The others are full.
    in_last_page: usize,
    /// The bits that are set in some pointer, and those that are clear in some pointer.
    ones: u64,
    zeros: u64,
}

impl PointerArray {
    /// The sort counts in 32 bits.
    pub(crate) const MAX_LEN: usize = u32::MAX as usize;

    /// How many pointers are held.
    pub(crate) fn len(&self) -> usize {
        self.pages.len().saturating_sub(1) * self.per_page() + self.in_last_page
    }

    /// How many more fit before the array must grow.
    pub fn room(&self) -> usize {
        self.per_page() - self.in_last_page
    }

    /// Adds a page and its twin to a full array. All pages have one length, a power of two.
    pub fn grow(&mut self, page: Page, twin: Page) {
        assert!(self.room() == 0 && page.len().is_power_of_two() && page.len() == twin.len());
        self.pages.push(page);
        self.scratch.push(twin);
        self.in_last_page = 0;
    }

    /// Appends a pointer, for which there must be room.
    #[inline(always)]
    pub fn push(&mut self, pointer: PackedPointer) {
        let page = self.pages.last_mut().expect("there is room");
        page.as_chunks_mut().0[self.in_last_page] = pointer.0.to_ne_bytes();
        self.in_last_page += 1;
        self.ones |= pointer.0;
        self.zeros |= !pointer.0;
    }

    /// Sorts by partition, stably, and returns the passes made. No digit has more values than `counters`.
    pub fn sort(&mut self, counters: &mut [u32]) -> usize {
        let varying = (self.ones & self.zeros) >> PARTITION_SHIFT << PARTITION_SHIFT;
        let mut passes = 0;
        for digit in Digit::covering(varying, counters.len().ilog2()) {
            let mut scratch = std::mem::take(&mut self.scratch);
            let mut to: Vec<_> = scratch.iter_mut().map(|page| cast_slice_mut(page)).collect();
            radix::pass(&self.pieces().collect::<Vec<_>>(), &mut to, digit, counters);
            self.scratch = std::mem::replace(&mut self.pages, scratch);
            passes += 1;
        }
        passes
    }

    /// How many partitions the sorted pointers have. One that spans pages counts in each.
    pub(crate) fn count_partitions(&self) -> u64 {
        let changes = |piece: &[PackedPointer]| {
            piece.windows(2).filter(|pair| pair[0].partition() != pair[1].partition()).count()
        };
        self.pieces().map(|piece| 1 + changes(piece) as u64).sum()
    }

    /// The pointers, a page at a time.
    pub fn pieces(&self) -> impl Iterator<Item = &[PackedPointer]> {
        (0..self.pages.len()).map(|index| self.piece(index))
    }

    /// The pointers in page `index`, or none past the last page.
    pub(crate) fn piece(&self, index: usize) -> &[PackedPointer] {
        let Some(page) = self.pages.get(index) else { return &[] };
        let pointers = cast_slice(page);
        if index + 1 == self.pages.len() { &pointers[..self.in_last_page] } else { pointers }
    }

    /// Gives up the pages.
    pub(crate) fn into_pages(self) -> impl Iterator<Item = Page> {
        self.pages.into_iter().chain(self.scratch)
    }

    fn per_page(&self) -> usize {
        self.pages.first().map_or(0, |page| page.len() / size_of::<PackedPointer>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Address, MemoryManager};
    use crate::testing::{Rng, pointer_array};

    #[test]
    fn agrees_with_radsort_under_any_mask_and_digit_width() {
        let task = MemoryManager::new(16 << 20).task();
        let mut rng = Rng::new(3);
        for len in [0, 1, 2, 511, 512, 513, 1024, 5000] {
            for bits in [1, 4, 8, 11, 16] {
                for mask in [0, 1, 0xFF, 0x7FF, 0xFF_0000, 0xFF_FFFF, rng.word() as u32 >> 8] {
                    // Random addresses, so that an unstable sort or one on the wrong bits shows.
                    let mut pointers: Vec<_> = (0..len)
                        .map(|_| {
                            (rng.word() as u32 & mask, Address::new(rng.below(8192), rng.below(1 << 27)))
                        })
                        .map(|(partition, address)| PackedPointer::new(partition, address))
                        .collect();
                    let mut array = pointer_array(&task, 4096, &pointers);
                    let passes = array.sort(&mut vec![0; 1 << bits]);
                    radsort::sort_by_key(&mut pointers, |pointer| pointer.partition());
                    assert!(array.pieces().flatten().eq(&pointers));
                    assert!(passes <= mask.count_ones().min(24u32.div_ceil(bits)) as usize);
                }
            }
        }
    }
}
