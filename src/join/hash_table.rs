//! The build side in memory: records in pages, and an index that is made once all of them are in.
//!
//! ```text
//! slot    | 16 bits of the hash | address of the key's first record |
//! record  | link: 8 bytes | key length: 4 | value length: 4 | key | value |
//! ```
//!
//! Until the index is made, a record links to the record before it. Afterwards it links to the next record
//! of its key, so a key takes one slot however many values it has. The table holds up to 65,535 pages and
//! records under 4 GiB, never removes a record, and cannot spill: what it cannot take, it refuses.

use std::hash::BuildHasher;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::hardware::prefetch;
use crate::memory::{MemoryBlock, Reservation, TaskMemory};
use crate::sort::{Sorter, SorterBuilder};

/// This many keys are looked up together, so that their cache misses overlap.
pub(super) const LOOKUP_BATCH: usize = 32;
const HEADER: usize = 16;
const ADDRESS_BITS: u32 = 48;
/// All of an address's bits. As a link it ends a chain, and as a slot it is empty.
const NONE: u64 = (1 << ADDRESS_BITS) - 1;
/// The bit of a link that says that the probe side has the record's key.
const MATCHED: u64 = 1 << 63;

/// A record's page, above its 32-bit offset.
#[derive(Clone, Copy)]
pub(super) struct Address(u64);

impl Address {
    /// The address in a slot or a link.
    #[inline(always)]
    fn of(word: u64) -> Option<Self> {
        (word & NONE != NONE).then_some(Self(word & NONE))
    }

    #[inline(always)]
    fn page_and_offset(self) -> (usize, usize) {
        ((self.0 >> 32) as usize, self.0 as u32 as usize)
    }
}

pub(super) struct Record<'a> {
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
    pub(super) is_matched: bool,
    link: Option<Address>,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn at(bytes: &'a [u8]) -> Self {
        let (header, rest) = bytes.split_first_chunk::<HEADER>().expect("a record has a header");
        let [link, lengths]: [u64; 2] = bytemuck::cast(*header);
        let (key, rest) = rest.split_at((lengths >> 32) as usize);
        let value = &rest[..lengths as u32 as usize];
        Self { key, value, is_matched: link & MATCHED != 0, link: Address::of(link) }
    }

    /// The records that lie one after another in `bytes`.
    fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let record = (!bytes.is_empty()).then(|| Self::at(bytes))?;
            bytes = &bytes[HEADER + record.key.len() + record.value.len()..];
            Some(record)
        })
    }
}

pub(super) struct HashTable {
    task: TaskMemory,
    page_size: usize,
    /// Each page, with the number of its bytes that are used.
    pages: Vec<(MemoryBlock, usize)>,
    len: usize,
    last: Option<Address>,
    slots: Option<MemoryBlock>,
    /// Once the table is large, this keeps an eighth of the task's share for whatever follows the build.
    headroom: Option<Reservation>,
    /// It is seeded at random, so that no keys can be chosen to collide.
    hasher: foldhash::quality::RandomState,
}

impl HashTable {
    pub(super) fn new(task: &TaskMemory) -> Self {
        let page_size = task.tuning().page_size(task.expected_share());
        Self {
            task: task.clone(),
            page_size,
            pages: vec![],
            len: 0,
            last: None,
            slots: None,
            headroom: None,
            hasher: <_>::default(),
        }
    }

    /// Appends a record. Returns false if there is no room for it.
    #[inline]
    pub(super) fn try_push(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        let size = HEADER + key.len() + value.len();
        if self.pages.last().is_none_or(|(page, used)| page.len() - used < size)
            && !self.try_add_page(size)?
        {
            return Ok(false);
        }
        let number = self.pages.len() - 1;
        let (page, used) = &mut self.pages[number];
        let header = [self.last.map_or(NONE, |last| last.0), (key.len() as u64) << 32 | value.len() as u64];
        let room = &mut page[*used..*used + size];
        room[..HEADER].copy_from_slice(cast_slice(&header));
        room[HEADER..HEADER + key.len()].copy_from_slice(key);
        room[HEADER + key.len()..].copy_from_slice(value);
        self.last = Some(Address((number as u64) << 32 | *used as u64));
        (*used, self.len) = (*used + size, self.len + 1);
        Ok(true)
    }

    #[cold]
    fn try_add_page(&mut self, least: usize) -> Result<bool> {
        let size = least.max(self.page_size);
        let share = self.task.expected_share();
        if self.headroom.is_none() && self.task.used() + size > share / 4 {
            self.headroom = self.task.try_reserve(share / 8)?;
            if self.headroom.is_none() {
                return Ok(false);
            }
        }
        let is_addressable = self.pages.len() < usize::from(u16::MAX) && u32::try_from(size).is_ok();
        let page = if is_addressable { self.task.try_allocate(size)? } else { None };
        Ok(page.map(|page| self.pages.push((page, 0))).is_some())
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
            while let Some(address) = next.filter(|_| batch.len() < LOOKUP_BATCH) {
                let record = self.record(address);
                let hash = self.hasher.hash_one(record.key);
                prefetch(slots, home(hash, slots));
                batch.push((address, hash));
                next = record.link;
            }
            for (address, hash) in batch.drain(..) {
                let at = self.find_slot(slots, hash, self.record(address).key);
                self.set_link(address, slots[at] & NONE);
                slots[at] = hash << ADDRESS_BITS | address.0;
            }
        }
        (self.slots, self.headroom) = (Some(block), None);
        Ok(true)
    }

    /// The first record of each of up to [`LOOKUP_BATCH`] keys. The table must be indexed.
    pub(super) fn find_all(&self, keys: &[&[u8]]) -> [Option<Address>; LOOKUP_BATCH] {
        let slots: &[u64] = cast_slice(self.slots.as_ref().expect("the table is indexed"));
        let (mut hashes, mut found) = ([0; LOOKUP_BATCH], [None; LOOKUP_BATCH]);
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = self.hasher.hash_one(key);
            prefetch(slots, home(*hash, slots));
        }
        for &hash in &hashes[..keys.len()] {
            if let Some(address) = Address::of(slots[probe(slots, hash, |_| true)]) {
                let (page, offset) = address.page_and_offset();
                (0..3).for_each(|line| prefetch(&self.pages[page].0[..], offset + 64 * line));
            }
        }
        for ((found, hash), key) in found.iter_mut().zip(hashes).zip(keys) {
            *found = Address::of(slots[self.find_slot(slots, hash, key)]);
        }
        found
    }

    /// The values of the key whose first record this is, in the order written.
    #[inline]
    pub(super) fn values(&self, first: Address) -> impl Iterator<Item = &[u8]> {
        std::iter::successors(Some(self.record(first)), |record| Some(self.record(record.link?)))
            .map(|it| it.value)
    }

    /// Marks all records of the key whose first record this is. Only the first call for a key walks them.
    #[inline]
    pub(super) fn mark_matched(&mut self, first: Address) {
        let mut next = Some(first);
        while let Some(address) = next.filter(|&address| !self.record(address).is_matched) {
            next = self.record(address).link;
            self.set_link(address, next.map_or(NONE, |next| next.0) | MATCHED);
        }
    }

    /// All records, in the order written.
    pub(super) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.pages.iter().flat_map(|(page, used)| Record::all(&page[..*used]))
    }

    /// Moves the records into a new sorter. Each page is freed as soon as it is read, for the sorter to use.
    pub(super) fn into_sorter(self, settings: &SorterBuilder) -> Result<Sorter> {
        drop(self.headroom);
        let mut sorter = settings.build(&self.task)?;
        for (page, used) in self.pages {
            sorter.write_batch(Record::all(&page[..used]).map(|record| (record.key, record.value)))?;
        }
        Ok(sorter)
    }

    /// The slot that has `key`, or the empty one where it belongs.
    #[inline(always)]
    fn find_slot(&self, slots: &[u64], hash: u64, key: &[u8]) -> usize {
        probe(slots, hash, |address| self.record(address).key == key)
    }

    #[inline(always)]
    fn record(&self, address: Address) -> Record<'_> {
        let (page, offset) = address.page_and_offset();
        Record::at(&self.pages[page].0[offset..])
    }

    fn set_link(&mut self, address: Address, link: u64) {
        let (page, offset) = address.page_and_offset();
        self.pages[page].0[offset..][..size_of::<u64>()].copy_from_slice(&link.to_ne_bytes());
    }
}

/// The slot to try first. It depends on the hash's high bits, and a slot stores the low ones.
#[inline(always)]
fn home(hash: u64, slots: &[u64]) -> usize {
    ((u128::from(hash) * slots.len() as u128) >> u64::BITS) as usize
}

/// The first slot from the hash's home on that is empty, or that has its bits and an address that `is_wanted`.
#[inline(always)]
fn probe(slots: &[u64], hash: u64, is_wanted: impl Fn(Address) -> bool) -> usize {
    let mut at = home(hash, slots);
    while let Some(address) = Address::of(slots[at])
        && !(slots[at] & !NONE == hash << ADDRESS_BITS && is_wanted(address))
    {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    at
}
