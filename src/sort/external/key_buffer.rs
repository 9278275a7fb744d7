//! A run of pairs in any order: frames in an arena, and a radix sort of their prefixes.

use bytemuck::{cast_slice, cast_slice_mut};

use super::buffer::SortBuffer;
use crate::error::Result;
use crate::hardware::{CACHE_LINE, prefetch};
use crate::memory::{MemoryBlock, Reservation, copy_short};
use crate::sort::Order;
use crate::sort::keyed::{Entry, common_prefix, sort_entries};
use crate::spill::Shortage;
use crate::store::{Arena, Frame, FrameBatch, Pair, Place};

/// How many frames ahead the sorted ones are prefetched.
const LOOKAHEAD: usize = 24;
/// How many bytes ahead a page is prefetched while its frames are walked.
const PAGE_LOOKAHEAD: usize = 2048;
/// The memory of an entry, and of its copy in the sort's scratch space.
const ENTRY_COST: usize = 2 * size_of::<Entry>();
/// A run of up to this many bytes stays in small pages, since the TLB still covers them.
const SMALL_RUN: usize = 4 << 20;

pub(crate) struct KeyBuffer {
    order: Order,
    /// The size of a run's first pages, which the sort's minimum pays for.
    page_size: usize,
    /// The size of its pages after [`SMALL_RUN`].
    later_page_size: usize,
    arena: Arena,
    len: usize,
    bytes: usize,
    largest: usize,
    /// How many bytes all keys share at their start.
    shared: usize,
    /// `Some` while all frames have come in order, and so need no entries. It is the first frame not yet
    /// read.
    in_order: Option<Place>,
    last: Place,
    /// Memory set aside for the entries. They are allocated only for the sort, so they never have to grow.
    entry_memory: Reservation,
    entries: Option<MemoryBlock>,
    front: usize,
    mean_size: usize,
}

impl KeyBuffer {
    pub(crate) fn new(order: Order, page_size: usize, entry_memory: Reservation) -> Self {
        let (arena, in_order) = (Arena::new(page_size), order.is_bytewise().then_some(Place::default()));
        Self {
            order,
            page_size,
            later_page_size: page_size,
            arena,
            len: 0,
            bytes: 0,
            largest: 0,
            shared: usize::MAX,
            in_order,
            last: Place::default(),
            entry_memory,
            entries: None,
            front: 0,
            mean_size: 0,
        }
    }

    /// Has a long run go on in pages of this size, if that is larger.
    pub(crate) fn with_later_pages(self, size: usize) -> Self {
        Self { later_page_size: size.max(self.page_size), ..self }
    }

    /// Sets memory aside for the entries of more frames.
    #[cold]
    fn reserve_entries(&mut self, reserved: &mut Reservation) -> Option<Shortage> {
        let step = MemoryBlock::cost(self.page_size / 2);
        if (self.entry_memory.bytes() + step) / ENTRY_COST > u32::MAX as usize {
            return Some(Shortage::Capacity);
        }
        Shortage::of(step, reserved).or_else(|| {
            self.entry_memory.merge(reserved.split(step));
            None
        })
    }

    /// Appends pairs until one lacks memory.
    fn append(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        let prefix_len = self.order.prefix.len();
        while let Some((pair, rest)) = pairs.split_first() {
            let size = Frame::size_for(prefix_len + pair.key.len(), pair.value.len())?;
            if self.len * ENTRY_COST == self.entry_memory.bytes()
                && let Some(shortage) = self.reserve_entries(reserved)
            {
                return Ok(Some(shortage));
            }
            if let Some(shortage) = self.arena.make_room(size, reserved)? {
                return Ok(Some(shortage));
            }
            let room;
            (self.last, room) = self.arena.push(size);
            copy_short(Frame::begin(room, &pair.prefix.to_be_bytes()[..prefix_len], pair.key), pair.value);
            (self.len, self.bytes, self.largest) = (self.len + 1, self.bytes + size, self.largest.max(size));
            *pairs = rest;
        }
        Ok(None)
    }

    /// Updates `shared` and `in_order` by comparing each of `pairs` with the one before, which for the first
    /// is at `before`.
    fn survey(&mut self, before: Option<Place>, pairs: &[Pair<'_>]) {
        let has_prefix = self.order.prefix.len() > 0;
        let prefix = |pair: &Pair<'_>| if has_prefix { pair.prefix } else { 0 };
        let stored = before.map(|place| self.arena.frame(place).pair(self.order.prefix));
        let Some(mut previous) = stored.or(pairs.first().copied()) else { return };
        // Prefixes differ, so keys with one count as sharing nothing. The sort skips any bytes that they share after it.
        let (mut shared, mut in_order) = (if has_prefix { 0 } else { self.shared }, self.in_order.is_some());
        for pair in pairs {
            if shared == 0 && !in_order {
                break;
            }
            let common = common_prefix(previous.key, pair.key);
            shared = shared.min(common);
            in_order &= (prefix(&previous), previous.key.get(common)) <= (prefix(pair), pair.key.get(common));
            previous = *pair;
        }
        (self.shared, self.in_order) = (shared, self.in_order.filter(|_| in_order));
    }

    #[inline(always)]
    fn entries(&self) -> &[Entry] {
        self.entries.as_ref().map_or(&[], |block| &cast_slice(block)[..self.len])
    }
}

impl SortBuffer for KeyBuffer {
    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        let (offered, before) = (*pairs, (self.len > 0).then_some(self.last));
        if self.bytes > SMALL_RUN {
            self.arena.page_size = self.later_page_size;
        }
        let shortage = self.append(pairs, reserved)?;
        self.survey(before, &offered[..offered.len() - pairs.len()]);
        Ok(shortage)
    }

    fn len(&self) -> usize {
        self.len
    }

    fn largest(&self) -> usize {
        self.largest
    }

    fn sort(&mut self) -> Result<()> {
        if self.len == 0 || self.in_order.is_some() {
            return Ok(());
        }
        let block = self.entries.insert(MemoryBlock::new(self.entry_memory.bytes(), &mut self.entry_memory)?);
        let (entries, scratch) = cast_slice_mut::<_, Entry>(block).split_at_mut(self.len);
        let (depth, limit) =
            if self.order.is_bytewise() { (self.shared, usize::MAX) } else { (0, self.order.prefix.len()) };
        let mut unmade = entries.iter_mut();
        for (first, page, used) in self.arena.pages() {
            let (mut at, mut fetched) = (0, 0);
            while at < used {
                // Any line ahead may hold a header, and each header is needed to find the next.
                fetched = fetched.max(at);
                while fetched < at + PAGE_LOOKAHEAD {
                    (0..4).for_each(|line| prefetch(page, fetched + line * CACHE_LINE));
                    fetched += 4 * CACHE_LINE;
                }
                *unmade.next().expect("there is an entry per frame") =
                    Entry::new(&page[at..], Place(first.0 + at as u64), depth, limit);
                at += Frame::at(&page[at..]).size();
            }
        }
        sort_entries(entries, scratch, &self.arena, &self.order, depth);
        self.mean_size = self.bytes / self.len;
        Ok(())
    }

    #[inline(always)]
    fn front(&self) -> Option<Frame<'_>> {
        let place = match self.in_order {
            Some(place) => (self.len > 0 && place <= self.last).then_some(place),
            None => self.entries().get(self.front).map(|entry| entry.place()),
        };
        place.map(|place| self.arena.frame(place))
    }

    #[inline(always)]
    fn pop(&mut self) {
        if let Some(place) = &mut self.in_order {
            *place = self.arena.after(*place);
        } else if let Some(ahead) = self.entries().get(self.front + LOOKAHEAD) {
            self.arena.prefetch(ahead.place(), self.mean_size);
        }
        self.front += 1;
    }

    fn drain(&mut self, out: &mut FrameBatch) -> Option<usize> {
        if let Some(place) = self.in_order.filter(|_| self.front().is_some()) {
            self.in_order = Some(self.arena.copy_out(place, out));
        }
        self.drain_singly(out)
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        let empty = Self::new(self.order.clone(), self.page_size, reserved.split(0))
            .with_later_pages(self.later_page_size);
        let spent = std::mem::replace(self, empty);
        reserved.merge(spent.entry_memory);
        spent.entries.into_iter().for_each(|block| block.free_into(reserved));
        spent.arena.free_into(reserved);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_goes_on_in_huge_pages_and_the_next_begins_in_small_ones() {
        let memory = crate::memory::MemoryManager::new(32 << 20);
        let mut reserved = memory.task().reserve(16 << 20, "a test").unwrap();
        let mut buffer =
            KeyBuffer::new(Order::default(), 64 << 10, reserved.split(0)).with_later_pages(2 << 20);
        for _ in 0..5000 {
            buffer.insert(&mut &[Pair { value: &[0; 1000], ..Pair::default() }][..], &mut reserved).unwrap();
        }
        let last_page = |buffer: &KeyBuffer| buffer.arena.pages().last().unwrap().1.len();
        assert_eq!(last_page(&buffer), 2 << 20);
        buffer.reset(&mut reserved);
        buffer.insert(&mut &[Pair::default()][..], &mut reserved).unwrap();
        assert_eq!(last_page(&buffer), 64 << 10);
    }

    #[test]
    fn keys_that_come_in_order_get_no_entries() {
        for (keys, sorted) in [(["", "a", "a", "ab"], true), (["a", "ab", "a", "b"], false)] {
            let mut reserved =
                crate::memory::MemoryManager::new(1 << 20).task().reserve(1 << 20, "a test").unwrap();
            let mut buffer = KeyBuffer::new(Order::default(), 4096, reserved.split(0));
            for key in keys {
                buffer
                    .insert(&mut &[Pair { key: key.as_bytes(), ..Pair::default() }][..], &mut reserved)
                    .unwrap();
            }
            buffer.sort().unwrap();
            assert_eq!(buffer.entries.is_none(), sorted);
        }
    }
}
