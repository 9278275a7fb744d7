//! The build side in memory: records in an arena, and an index that is made once all of them are in.
//!
//! ```text
//! slot    | 28 bits of the hash | place of the key's first record |
//! record  | link: 8 bytes | frame |
//! ```
//!
//! Until the index is made, a record links to the record before it. Afterwards it links to the next record
//! of its key, so a key takes one slot however many values it has. Room is reserved before records come, for them and
//! for their part of the index, so neither step can be refused half way.

use std::hash::BuildHasher;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::{Error, Result};
use crate::hardware::{CACHE_LINE, prefetch};
use crate::memory::{MemoryBlock, Page, PageTable, Reservation, TaskMemory, copy_short, same_short};
use crate::spill::Shortage;
use crate::store::{Arena, Frame, FramesSize, Place};

/// This many keys are looked up together, so that their cache misses overlap.
pub(super) const LOOKUP_BATCH: usize = 32;
const LINK: usize = size_of::<u64>();
/// All of a place's bits. No record starts there, so as a link it ends a chain, and as a slot it is empty.
const NONE: u64 = (1 << Place::BITS) - 1;
/// The bit of a link that says that the record has a match.
const MATCHED: u64 = 1 << 63;
/// The rest of the task's page numbers are left for whatever takes the table's rows.
const MAX_PAGES: usize = PageTable::CAPACITY / 8 * 7;

/// The place in a slot or a link.
#[inline(always)]
fn place_in(word: u64) -> Option<Place> {
    (word & NONE != NONE).then_some(Place(word & NONE))
}

pub(super) struct Record<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) is_matched: bool,
    pub(super) link: Option<Place>,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn at(bytes: &'a [u8]) -> Self {
        let (&link, rest) = bytes.split_first_chunk().expect("a record starts with its link");
        let link = u64::from_ne_bytes(link);
        Self { frame: Frame::at(rest), is_matched: link & MATCHED != 0, link: place_in(link) }
    }
}

/// The memory that a table leaves free for the rest of its task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Headroom {
    /// The headroom is the table's size divided by this, or `at_least` bytes if that is more.
    divisor: usize,
    at_least: usize,
}

impl Headroom {
    /// For a join whose rows go on to other operators.
    pub(crate) const FIFTH: Self = Self { divisor: 4, at_least: 0 };
    pub(super) const EIGHTH: Self = Self { divisor: 7, at_least: 0 };

    pub(super) fn at_least(self, bytes: usize) -> Self {
        Self { at_least: bytes, ..self }
    }
}

pub(super) struct HashTable {
    task: TaskMemory,
    headroom: Headroom,
    arena: Arena,
    /// What the budget has granted for the next pages and for the index.
    reserved: Reservation,
    /// All that the budget has granted.
    held: usize,
    len: usize,
    last: Option<Place>,
    /// There are none until the table is indexed, nor in an empty one.
    slots: Option<MemoryBlock>,
    /// It is seeded at random, so that no keys can be chosen to collide.
    hasher: foldhash::quality::RandomState,
}

impl HashTable {
    pub(super) fn new(task: &TaskMemory, headroom: Headroom) -> Result<Self> {
        Ok(Self {
            task: task.clone(),
            headroom,
            arena: Arena::new(task.tuning().page_size(task.expected_share()).min(Arena::MAX_PAGE_SIZE)),
            reserved: task.reserve(0, "a hash table")?,
            held: 0,
            len: 0,
            last: None,
            slots: None,
            hasher: <_>::default(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn held(&self) -> usize {
        self.held
    }

    /// About what frames of this size take in a table.
    pub(super) fn cost(size: FramesSize) -> usize {
        size.bytes + size.frames * LINK + index_size(size.frames)
    }

    /// Reserves room for `more` frames. Returns false if the budget refuses.
    pub(super) fn try_make_room(&mut self, more: FramesSize) -> Result<bool> {
        if more.frames == 0 {
            return Ok(true);
        }
        // Records never span pages, so each page may waste up to the longest record's size. At most half a page is assumed.
        let page = self.arena.page_size;
        let pages = (more.bytes + more.frames * LINK) / (page - (LINK + more.largest).min(page / 2)) + 1;
        let needed = pages * Page::cost(page) + MemoryBlock::cost(index_size(self.len + more.frames));
        let missing = needed.saturating_sub(self.reserved.bytes()).next_multiple_of(page);
        if self.arena.page_count() + pages > MAX_PAGES {
            return Ok(false);
        }
        self.try_grow(missing)
    }

    fn try_grow(&mut self, bytes: usize) -> Result<bool> {
        if bytes > 0 {
            let headroom = ((self.held + bytes) / self.headroom.divisor).max(self.headroom.at_least);
            let Some(granted) = self.task.try_grow_table(bytes, headroom)? else { return Ok(false) };
            self.held += bytes;
            self.reserved.merge(granted);
        }
        Ok(true)
    }

    /// Appends frames for which there [is room](Self::try_make_room). The table must not be indexed yet.
    pub(super) fn push(&mut self, frames: &[u8]) -> Result<()> {
        assert!(self.slots.is_none(), "an index would miss later records");
        for frame in Frame::all(frames) {
            let size = LINK + frame.size();
            while let Some(shortage) = self.arena.make_room(size, &mut self.reserved)? {
                // A record that is longer than a page has one of its own, whose rounding the estimate leaves out.
                let Shortage::Memory(bytes) = shortage else { return Err(Error::PageTableFull) };
                self.reserved.grow(bytes, "a large record")?;
            }
            let (place, room) = self.arena.push(size);
            let (link, rest) = room.split_at_mut(LINK);
            link.copy_from_slice(&self.last.map_or(NONE, |last| last.0).to_ne_bytes());
            copy_short(rest, frame.bytes());
            (self.last, self.len) = (Some(place), self.len + 1);
        }
        Ok(())
    }

    /// Makes the index. Each key's records are linked in the order written, or in reverse with `newest_first`.
    pub(super) fn index(&mut self, newest_first: bool) -> Result<()> {
        if self.len == 0 {
            drop(self.reserved.split(self.reserved.bytes()));
            return Ok(());
        }
        // A sparser index has shorter probes, but is not worth a spill.
        let [dense, sparse] = [self.len, self.len / 3 * 4].map(|len| MemoryBlock::cost(index_size(len)));
        let has_room = self.try_grow(sparse.saturating_sub(self.reserved.bytes()))?;
        let size = if has_room { sparse.max(dense) } else { dense };
        let mut reserved = self.reserved.split(self.reserved.bytes());
        reserved.grow(size.saturating_sub(reserved.bytes()), "a hash table's index")?;
        let mut block = MemoryBlock::new(size, &mut reserved)?;
        let slots: &mut [u64] = cast_slice_mut(&mut block);
        slots.fill(NONE);
        // Each record is entered in front of its key's others.
        let (mut next, mut batch) = (if newest_first { self.first() } else { self.last }, vec![]);
        while next.is_some() {
            self.task.cancel_token().check()?;
            while let Some(place) = next.filter(|_| batch.len() < LOOKUP_BATCH) {
                let record = self.record(place);
                let hash = self.hasher.hash_one(record.frame.key());
                prefetch(slots, home(hash, slots));
                batch.push((place, hash));
                next = if newest_first { self.after(place) } else { record.link };
            }
            for (place, hash) in batch.drain(..) {
                let at = self.find_slot(slots, hash, self.record(place).frame.key());
                self.set_link(place, slots[at] & NONE);
                slots[at] = hash << Place::BITS | place.0;
            }
        }
        self.slots = Some(block);
        Ok(())
    }

    /// The first record of each key that is given. The table must be indexed.
    pub(super) fn find_all(&self, keys: &[Option<&[u8]>; LOOKUP_BATCH]) -> [Option<Place>; LOOKUP_BATCH] {
        let (mut hashes, mut found) = ([0; LOOKUP_BATCH], [None; LOOKUP_BATCH]);
        let Some(slots) = self.slots.as_deref().map(cast_slice::<u8, u64>) else { return found };
        let wanted = || keys.iter().enumerate().filter_map(|(number, key)| Some((number, (*key)?)));
        for (number, key) in wanted() {
            hashes[number] = self.hasher.hash_one(key);
            prefetch(slots, home(hashes[number], slots));
        }
        for (number, _) in wanted() {
            found[number] = place_in(slots[probe(slots, hashes[number], |_| true)]);
            found[number].inspect(|&place| self.arena.prefetch(place, 2 * CACHE_LINE + 1));
        }
        for (number, key) in wanted() {
            // Another key has the same 28 bits only once in many millions of lookups.
            if found[number].is_some_and(|place| !same_short(self.record(place).frame.key(), key)) {
                found[number] = place_in(slots[self.find_slot(slots, hashes[number], key)]);
            }
        }
        found
    }

    /// Marks all records of the key whose first record this is. Only the first call for a key walks them.
    #[inline]
    pub(super) fn mark_key(&mut self, first: Place) {
        let mut next = Some(first);
        while let Some(place) = next.filter(|&place| !self.record(place).is_matched) {
            next = self.record(place).link;
            self.mark(place);
        }
    }

    #[inline]
    pub(super) fn mark(&mut self, place: Place) {
        self.set_link(place, self.record(place).link.map_or(NONE, |next| next.0) | MATCHED);
    }

    #[inline(always)]
    pub(super) fn record(&self, place: Place) -> Record<'_> {
        Record::at(self.arena.tail(place))
    }

    /// The record that was written first.
    pub(super) fn first(&self) -> Option<Place> {
        self.last.map(|_| Place::default())
    }

    /// The record that was written next.
    #[inline]
    pub(super) fn after(&self, place: Place) -> Option<Place> {
        (Some(place) != self.last).then(|| self.arena.skip(place, LINK + self.record(place).frame.size()))
    }

    /// Passes the frames to `take` a page at a time. Each page is freed as soon as it is read, for `take` to use.
    pub(super) fn drain(
        self,
        mut take: impl FnMut(&mut dyn Iterator<Item = Frame<'_>>) -> Result<()>,
    ) -> Result<()> {
        drop((self.reserved, self.slots));
        self.arena.into_pages().try_for_each(|(page, used)| {
            let mut rest = &page[..used];
            take(&mut std::iter::from_fn(|| {
                let frame = (!rest.is_empty()).then(|| Record::at(rest).frame)?;
                rest = &rest[LINK + frame.size()..];
                Some(frame)
            }))
        })
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn find_slot(&self, slots: &[u64], hash: u64, key: &[u8]) -> usize {
        probe(slots, hash, |place| same_short(self.record(place).frame.key(), key))
    }

    #[inline(always)]
    fn set_link(&mut self, place: Place, link: u64) {
        self.arena.tail_mut(place)[..LINK].copy_from_slice(&link.to_ne_bytes());
    }
}

/// At most two thirds of the slots are taken, which keeps the search for an absent key short.
fn index_size(records: usize) -> usize {
    (records + records / 2 + 1) * size_of::<u64>()
}

/// The slot to try first. It depends on the hash's high bits, and a slot stores the low ones.
#[inline(always)]
fn home(hash: u64, slots: &[u64]) -> usize {
    ((u128::from(hash) * slots.len() as u128) >> u64::BITS) as usize
}

/// Probes linearly from `home` to the first slot that is empty, or that has the hash's low bits and a place that `is_wanted`.
#[inline(always)]
fn probe(slots: &[u64], hash: u64, is_wanted: impl Fn(Place) -> bool) -> usize {
    let mut at = home(hash, slots);
    while let Some(place) = place_in(slots[at])
        && !(slots[at] & !NONE == hash << Place::BITS && is_wanted(place))
    {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    at
}
