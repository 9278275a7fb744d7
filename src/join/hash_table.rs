//! The build side in memory: records in an arena, and an index that is made once all of them are in.
//!
//! ```text
//! slot    | 28 bits of the hash | place of the key's first record |
//! record  | link: 8 bytes | frame |
//! ```
//!
//! Until the index is made, a record links to the record before it. Afterwards it links to the next record
//! of its key, so a key takes one slot however many values it has. The table never removes a record, and
//! cannot spill: what it cannot take, it refuses.

use std::hash::BuildHasher;
use std::iter::Peekable;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::hardware::{CACHE_LINE, prefetch};
use crate::memory::{MemoryBlock, PageTable, Reservation, TaskMemory, copy_short, same_short};
use crate::sort::{Sorter, SorterBuilder};
use crate::spill::Shortage;
use crate::store::{Arena, Frame, Place};

/// This many keys are looked up together, so that their cache misses overlap.
pub(super) const LOOKUP_BATCH: usize = 32;
const LINK: usize = size_of::<u64>();
/// All of a place's bits. No record starts there, so as a link it ends a chain, and as a slot it is empty.
const NONE: u64 = (1 << Place::BITS) - 1;
/// The bit of a link that says that the probe side has the record's key.
const MATCHED: u64 = 1 << 63;
/// The rest of the task's page numbers are left for the sorter that takes over from a table that is refused.
const MAX_PAGES: usize = PageTable::CAPACITY / 8 * 7;

/// The place in a slot or a link.
#[inline(always)]
fn place_in(word: u64) -> Option<Place> {
    (word & NONE != NONE).then_some(Place(word & NONE))
}

pub(super) struct Record<'a> {
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
    pub(super) is_matched: bool,
    link: Option<Place>,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn at(bytes: &'a [u8]) -> Self {
        let (&link, rest) = bytes.split_first_chunk().expect("a record starts with its link");
        let (link, frame) = (u64::from_ne_bytes(link), Frame::at(rest));
        Self { key: frame.key(), value: frame.value(), is_matched: link & MATCHED != 0, link: place_in(link) }
    }

    /// The records that lie one after another in `bytes`.
    fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let record = (!bytes.is_empty()).then(|| Self::at(bytes))?;
            bytes = &bytes[LINK + Frame::HEADER + record.key.len() + record.value.len()..];
            Some(record)
        })
    }
}

pub(super) struct HashTable {
    task: TaskMemory,
    arena: Arena,
    /// What the budget has granted for the next page.
    reserved: Reservation,
    len: usize,
    last: Option<Place>,
    slots: Option<MemoryBlock>,
    /// Once the table is large, this keeps an eighth of the task's share for whatever follows the build.
    headroom: Option<Reservation>,
    /// It is seeded at random, so that no keys can be chosen to collide.
    hasher: foldhash::quality::RandomState,
}

impl HashTable {
    pub(super) fn new(task: &TaskMemory) -> Result<Self> {
        Ok(Self {
            task: task.clone(),
            arena: Arena::new(task.tuning().page_size(task.expected_share()).min(Arena::MAX_PAGE_SIZE)),
            reserved: task.reserve(0, "a hash table")?,
            len: 0,
            last: None,
            slots: None,
            headroom: None,
            hasher: <_>::default(),
        })
    }

    /// Appends records until `pairs` ends or there is no room for the next. The table must not be indexed yet.
    pub(super) fn push_some<'a>(
        &mut self,
        pairs: &mut Peekable<impl Iterator<Item = (&'a [u8], &'a [u8])>>,
    ) -> Result<()> {
        assert!(self.slots.is_none(), "an index would miss later records");
        while let Some(&(key, value)) = pairs.peek() {
            let size = LINK + Frame::size_for(key.len(), value.len())?;
            match self.arena.make_room(size, &mut self.reserved)? {
                None => {}
                Some(Shortage::Memory(bytes)) if self.try_reserve_page(bytes)? => continue,
                Some(_) => break,
            }
            let (place, room) = self.arena.push(size);
            let (link, frame) = room.split_at_mut(LINK);
            link.copy_from_slice(&self.last.map_or(NONE, |last| last.0).to_ne_bytes());
            copy_short(Frame::begin(frame, &[], key), value);
            (self.last, self.len) = (Some(place), self.len + 1);
            pairs.next();
        }
        Ok(())
    }

    #[cold]
    fn try_reserve_page(&mut self, bytes: usize) -> Result<bool> {
        let share = self.task.expected_share();
        if self.headroom.is_none() && self.task.used() + bytes > share / 4 {
            self.headroom = self.task.try_reserve(share / 8)?;
            if self.headroom.is_none() {
                return Ok(false);
            }
        }
        let granted = if self.arena.page_count() < MAX_PAGES { self.task.try_acquire(bytes)? } else { None };
        Ok(granted.map(|granted| self.reserved.merge(granted)).is_some())
    }

    /// Makes the index. Returns false if there is no room for it.
    pub(super) fn try_index(&mut self) -> Result<bool> {
        // At most two slots in three are taken, which keeps probes short.
        let Some(mut block) = self.task.try_allocate((self.len * 3 / 2 + 1) * size_of::<u64>())? else {
            return Ok(false);
        };
        let slots: &mut [u64] = cast_slice_mut(&mut block);
        slots.fill(NONE);
        // The records are entered last to first, so that each key's chain is in the order written.
        let (mut next, mut batch) = (self.last, Vec::with_capacity(LOOKUP_BATCH));
        while next.is_some() {
            self.task.cancel_token().check()?;
            while let Some(place) = next.filter(|_| batch.len() < LOOKUP_BATCH) {
                let record = self.record(place);
                let hash = self.hasher.hash_one(record.key);
                prefetch(slots, home(hash, slots));
                batch.push((place, hash));
                next = record.link;
            }
            for (place, hash) in batch.drain(..) {
                let at = self.find_slot(slots, hash, self.record(place).key);
                self.set_link(place, slots[at] & NONE);
                slots[at] = hash << Place::BITS | place.0;
            }
        }
        (self.slots, self.headroom) = (Some(block), None);
        Ok(true)
    }

    /// The first record of each of up to [`LOOKUP_BATCH`] keys. The table must be indexed.
    pub(super) fn find_all(&self, keys: &[&[u8]]) -> [Option<Place>; LOOKUP_BATCH] {
        let slots: &[u64] = cast_slice(self.slots.as_ref().expect("the table is indexed"));
        let (mut hashes, mut found) = ([0; LOOKUP_BATCH], [None; LOOKUP_BATCH]);
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = self.hasher.hash_one(key);
            prefetch(slots, home(*hash, slots));
        }
        for &hash in &hashes[..keys.len()] {
            if let Some(place) = place_in(slots[probe(slots, hash, |_| true)]) {
                self.arena.prefetch(place, 2 * CACHE_LINE + 1);
            }
        }
        for ((found, hash), key) in found.iter_mut().zip(hashes).zip(keys) {
            *found = place_in(slots[self.find_slot(slots, hash, key)]);
        }
        found
    }

    /// The values of the key whose first record this is, in the order written.
    #[inline]
    pub(super) fn values(&self, first: Place) -> impl Iterator<Item = &[u8]> {
        std::iter::successors(Some(self.record(first)), |record| Some(self.record(record.link?)))
            .map(|it| it.value)
    }

    /// Marks all records of the key whose first record this is. Only the first call for a key walks them.
    #[inline]
    pub(super) fn mark_matched(&mut self, first: Place) {
        let mut next = Some(first);
        while let Some(place) = next.filter(|&place| !self.record(place).is_matched) {
            next = self.record(place).link;
            self.set_link(place, next.map_or(NONE, |next| next.0) | MATCHED);
        }
    }

    /// All records, in the order written.
    pub(super) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.arena.pages().flat_map(|(_, page, used)| Record::all(&page[..used]))
    }

    /// Moves the records into a new sorter. Each page is freed as soon as it is read, for the sorter to use.
    pub(super) fn into_sorter(self, settings: &SorterBuilder) -> Result<Sorter> {
        drop((self.headroom, self.reserved));
        let mut sorter = settings.build(&self.task)?;
        for (page, used) in self.arena.into_pages() {
            sorter.write_batch(Record::all(&page[..used]).map(|record| (record.key, record.value)))?;
        }
        Ok(sorter)
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn find_slot(&self, slots: &[u64], hash: u64, key: &[u8]) -> usize {
        probe(slots, hash, |place| same_short(self.record(place).key, key))
    }

    #[inline(always)]
    fn record(&self, place: Place) -> Record<'_> {
        Record::at(self.arena.tail(place))
    }

    fn set_link(&mut self, place: Place, link: u64) {
        self.arena.tail_mut(place)[..LINK].copy_from_slice(&link.to_ne_bytes());
    }
}

/// The slot to try first. It depends on the hash's high bits, and a slot stores the low ones.
#[inline(always)]
fn home(hash: u64, slots: &[u64]) -> usize {
    ((u128::from(hash) * slots.len() as u128) >> u64::BITS) as usize
}

/// The first slot from the hash's home on that is empty, or that has its bits and a place that `is_wanted`.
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
