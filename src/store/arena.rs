//! Frames in pages, in arrival order.
//!
//! An arena only grows, and frees all its pages at once. It holds at most 8,192 pages. An ordinary page is at
//! most 8 MiB, and a larger frame gets a page to itself. Frames are not aligned, and never span pages.

use super::{Frame, FrameBatch};
use crate::error::Result;
use crate::hardware::{CACHE_LINE, prefetch};
use crate::memory::{Page, Reservation};
use crate::spill::Shortage;

const OFFSET_BITS: u32 = 23;

/// A frame's page, counted in its arena, and its offset there. Later frames have higher places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(pub(crate) u64);

impl Place {
    pub(crate) const BITS: u32 = OFFSET_BITS + crate::memory::Address::PAGE_BITS;

    #[inline(always)]
    fn new(page: usize, offset: usize) -> Self {
        Self((page as u64) << OFFSET_BITS | offset as u64)
    }

    #[inline(always)]
    fn page(self) -> usize {
        (self.0 >> OFFSET_BITS) as usize
    }

    #[inline(always)]
    fn offset(self) -> usize {
        (self.0 & ((1 << OFFSET_BITS) - 1)) as usize
    }
}

pub(crate) struct Arena {
    pub(crate) page_size: usize,
    /// Each page, with the number of its bytes that are in use.
    pages: Vec<(Page, usize)>,
    /// What is left of the last page. A page for one oversize frame has nothing left.
    room: usize,
}

impl Arena {
    pub(crate) const MAX_PAGE_SIZE: usize = 1 << OFFSET_BITS;

    pub(crate) fn new(page_size: usize) -> Self {
        Self { page_size, pages: vec![], room: 0 }
    }

    /// Makes sure that [`push`](Self::push) has `size` bytes, or says what is lacking.
    #[inline(always)]
    pub(crate) fn make_room(&mut self, size: usize, reserved: &mut Reservation) -> Result<Option<Shortage>> {
        if size <= self.room { Ok(None) } else { self.add_page(size.max(self.page_size), reserved) }
    }

    #[cold]
    fn add_page(&mut self, size: usize, reserved: &mut Reservation) -> Result<Option<Shortage>> {
        if let Some(shortage) = Shortage::of(Page::cost(size), reserved) {
            return Ok(Some(shortage));
        }
        let Some(page) = Page::new(size, reserved)? else { return Ok(Some(Shortage::Capacity)) };
        self.pages.push((page, 0));
        self.room = size;
        Ok(None)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, size: usize) -> (Place, &mut [u8]) {
        let number = self.pages.len() - 1;
        let (page, used) = &mut self.pages[number];
        let start = std::mem::replace(used, *used + size);
        self.room -= size;
        (Place::new(number, start), &mut page[start..start + size])
    }

    /// The bytes from `place` to the end of its page.
    #[inline(always)]
    pub(crate) fn tail(&self, place: Place) -> &[u8] {
        &self.pages[place.page()].0[place.offset()..]
    }

    #[inline(always)]
    pub(crate) fn tail_mut(&mut self, place: Place) -> &mut [u8] {
        &mut self.pages[place.page()].0[place.offset()..]
    }

    #[inline(always)]
    pub(crate) fn frame(&self, place: Place) -> Frame<'_> {
        Frame::at(self.tail(place))
    }

    /// Prefetches the first `size` bytes at `place`, up to six cache lines.
    #[inline(always)]
    pub(crate) fn prefetch(&self, place: Place, size: usize) {
        let (page, size) = (&self.pages[place.page()].0[..], size.min(6 * CACHE_LINE));
        let mut ahead = 0;
        while ahead < size {
            prefetch(page, place.offset() + ahead);
            ahead += CACHE_LINE;
        }
        prefetch(page, place.offset() + size - 1);
    }

    /// The place after the frame at `place`, where frames lie back to back.
    #[inline(always)]
    pub(crate) fn after(&self, place: Place) -> Place {
        self.skip(place, self.frame(place).size())
    }

    /// The place after the `size` bytes at `place`.
    #[inline(always)]
    pub(crate) fn skip(&self, place: Place, size: usize) -> Place {
        match place.offset() + size {
            end if end < self.pages[place.page()].1 => Place::new(place.page(), end),
            _ => Place::new(place.page() + 1, 0),
        }
    }

    /// Each page's first place, its bytes, and how many of them are frames.
    pub(crate) fn pages(&self) -> impl Iterator<Item = (Place, &[u8], usize)> {
        self.pages.iter().enumerate().map(|(number, (page, used))| (Place::new(number, 0), &page[..], *used))
    }

    /// Copies to `out` the frames from `place` on that it has room for, up to a page's end. Returns the next place.
    pub(crate) fn copy_out(&self, place: Place, out: &mut FrameBatch) -> Place {
        let (page, used) = &self.pages[place.page()];
        match place.offset() + out.push_some(&page[place.offset()..*used]) {
            end if end < *used => Place::new(place.page(), end),
            _ => Place::new(place.page() + 1, 0),
        }
    }

    /// Copies `len` bytes from one place to a later one.
    pub(crate) fn copy(&mut self, from: Place, to: Place, len: usize) {
        let source = from.offset()..from.offset() + len;
        match self.pages.get_disjoint_mut([from.page(), to.page()]) {
            Ok([old, new]) => new.0[to.offset()..][..len].copy_from_slice(&old.0[source]),
            Err(_) => self.pages[to.page()].0.copy_within(source, to.offset()),
        }
    }

    pub(crate) fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// Each page, and how many of its bytes are in use. Dropping one calls the budget.
    pub(crate) fn into_pages(self) -> impl Iterator<Item = (Page, usize)> {
        self.pages.into_iter()
    }

    pub(crate) fn free_into(self, reserved: &mut Reservation) {
        self.pages.into_iter().for_each(|(page, _)| page.free_into(reserved));
    }
}
