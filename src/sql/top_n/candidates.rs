//! The rows that may still be among the first of their partitions.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::mem;

use super::Limit;
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::sql::key::{HEAD, RowKeyEncoder};
use crate::sql::row::{Framed, MAX_SMALL_ROW};

const NONE: u32 = u32::MAX;
/// The most that one row adds to the bytes: itself, and its two keys.
const MAX_ENTRY: usize = MAX_SMALL_ROW + 2 * HEAD;
/// The table has an entry for each so many bytes of rows and keys.
const BYTES_PER_ENTRY: usize = 128;
/// The bytes of rows and keys are this part of the task's share, within these limits.
const SHARE_PART: usize = 16;
const MIN_BYTES: usize = 32 << 10;
const MAX_BYTES: usize = 16 << 20;

pub(super) struct Candidates {
    partition_key: RowKeyEncoder,
    order_key: RowKeyEncoder,
    limit: Limit,
    /// Each entry's partition key, order key and framed row, in the order of arrival.
    bytes: Vec<u8>,
    max_bytes: usize,
    entries: Vec<Entry>,
    groups: Vec<Group>,
    /// Open addressing, from a partition key to its first entry. For dense ranks, both keys together lead to one too.
    slots: Vec<Slot>,
    used_slots: Vec<u32>,
    hasher: foldhash::quality::RandomState,
    /// The group of the last row. Rows of one partition often come together, and then need no hashing.
    last_group: u32,
    _reserved: Reservation,
}

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    order_at: u32,
    row_at: u32,
    end: u32,
    group: u32,
    /// Its children in its group's skew heap.
    left: u32,
    right: u32,
    is_evicted: bool,
}

/// One partition. Its heap holds its first rows up to the limit, or for dense ranks one row for each of the first keys.
#[derive(Clone, Copy)]
struct Group {
    first: u32,
    /// The root of the heap, which is the last in order.
    worst: u32,
    len: u32,
}

/// An empty slot has a `key_len` of 0. Any other has one more than the length of its key.
#[derive(Clone, Copy, Default)]
struct Slot {
    entry: u32,
    key_len: u32,
    tag: u32,
}

impl Candidates {
    pub(super) fn new(
        partition_key: RowKeyEncoder,
        order_key: RowKeyEncoder,
        limit: Limit,
        task: &TaskMemory,
    ) -> Result<Self> {
        let sizes = |share: usize| {
            let max_bytes = 1 << (share / SHARE_PART).clamp(MIN_BYTES, MAX_BYTES).ilog2();
            let entries = max_bytes / BYTES_PER_ENTRY;
            (max_bytes, entries, if matches!(limit, Limit::DenseRank(_)) { 2 * entries } else { entries })
        };
        let cost = |share| {
            let (max_bytes, entries, keys) = sizes(share);
            let lists =
                entries * (size_of::<Entry>() + size_of::<Group>()) + keys * (2 * size_of::<Slot>() + 4);
            max_bytes + MAX_ENTRY + lists
        };
        let (share, reserved) =
            task.reserve_for_share(task.expected_share(), "the first rows of each key", cost)?;
        let (max_bytes, entries, keys) = sizes(share);
        Ok(Self {
            _reserved: reserved,
            partition_key,
            order_key,
            limit,
            bytes: Vec::with_capacity(max_bytes + MAX_ENTRY),
            max_bytes,
            entries: Vec::with_capacity(entries),
            groups: Vec::with_capacity(entries),
            slots: vec![],
            used_slots: Vec::with_capacity(keys),
            hasher: <_>::default(),
            last_group: NONE,
        })
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.bytes.len() >= self.max_bytes || self.entries.len() >= self.max_bytes / BYTES_PER_ENTRY
    }

    /// Keeps a small row, unless earlier ones rule it out. The table must not be full.
    #[inline]
    pub(super) fn offer(&mut self, row: Framed<'_>) -> Result<()> {
        let start = self.bytes.len();
        self.partition_key.encode(row.row(), &mut self.bytes)?;
        let order_at = self.bytes.len();
        self.order_key.encode(row.row(), &mut self.bytes)?;
        let (row_at, number) = (self.bytes.len(), self.entries.len() as u32);
        let group = self.group_of(start, order_at);
        let Group { mut worst, mut len, .. } = self.groups[group as usize];
        let to_worst = match len < self.limit.count() {
            true => Ordering::Less,
            false => self.bytes[order_at..].cmp(self.order_of(worst)),
        };
        if to_worst.is_gt() || to_worst.is_eq() && matches!(self.limit, Limit::RowNumber(_)) {
            self.bytes.truncate(start);
            return Ok(());
        }
        // An empty order key would make this search find the partition's own slot.
        let is_dense = matches!(self.limit, Limit::DenseRank(_)) && row_at > order_at;
        let is_known = to_worst.is_eq() || is_dense && self.find_or_add(start, row_at) != number;
        self.bytes.extend_from_slice(row.bytes());
        let [start, order_at, row_at, end] = [start, order_at, row_at, self.bytes.len()].map(|at| at as u32);
        self.entries.push(Entry {
            start,
            order_at,
            row_at,
            end,
            group,
            left: NONE,
            right: NONE,
            is_evicted: false,
        });
        if is_known {
            return Ok(());
        }
        if len == self.limit.count() {
            let Entry { left, right, is_evicted, .. } = &mut self.entries[worst as usize];
            *is_evicted = true;
            let (left, right) = (*left, *right);
            (worst, len) = (self.meld(left, right), len - 1);
        }
        let worst = self.meld(worst, number);
        let group = &mut self.groups[group as usize];
        (group.worst, group.len) = (worst, len + 1);
        Ok(())
    }

    /// The group of the partition key in this range of the bytes. A new group starts with the next entry.
    #[inline(always)]
    fn group_of(&mut self, start: usize, end: usize) -> u32 {
        let is_last = self.groups.get(self.last_group as usize).is_some_and(|group| {
            let first = &self.entries[group.first as usize];
            self.bytes[first.start as usize..first.order_at as usize] == self.bytes[start..end]
        });
        if !is_last {
            let first = self.find_or_add(start, end);
            self.last_group =
                self.entries.get(first as usize).map_or(self.groups.len() as u32, |it| it.group);
            if first as usize == self.entries.len() {
                self.groups.push(Group { first, worst: NONE, len: 0 });
            }
        }
        self.last_group
    }

    /// The first entry that starts with the key in this range of the bytes. If there is none, it will be the next.
    #[inline]
    fn find_or_add(&mut self, start: usize, end: usize) -> u32 {
        if 2 * self.used_slots.len() >= self.slots.len() {
            self.grow_slots();
        }
        let (key, mask) = (&self.bytes[start..end], self.slots.len() - 1);
        let (tag, key_len) = (self.hasher.hash_one(key) as u32, key.len() as u32 + 1);
        let mut at = tag as usize & mask;
        while let slot @ Slot { key_len: 1.., .. } = self.slots[at] {
            let stored = || &self.bytes[self.entries[slot.entry as usize].start as usize..][..key.len()];
            if slot.tag == tag && slot.key_len == key_len && stored() == key {
                return slot.entry;
            }
            at = (at + 1) & mask;
        }
        self.slots[at] = Slot { entry: self.entries.len() as u32, key_len, tag };
        self.used_slots.push(at as u32);
        self.entries.len() as u32
    }

    #[cold]
    fn grow_slots(&mut self) {
        let mask = (2 * self.slots.len()).max(256) - 1;
        let old = mem::replace(&mut self.slots, vec![Slot::default(); mask + 1]);
        for used in &mut self.used_slots {
            let slot = old[*used as usize];
            let mut at = slot.tag as usize & mask;
            while self.slots[at].key_len != 0 {
                at = (at + 1) & mask;
            }
            (self.slots[at], *used) = (slot, at as u32);
        }
    }

    #[inline(always)]
    fn order_of(&self, entry: u32) -> &[u8] {
        let entry = &self.entries[entry as usize];
        &self.bytes[entry.order_at as usize..entry.row_at as usize]
    }

    /// Makes one skew heap of two, and returns its root. Of two rows that tie, the later is the worse.
    #[inline]
    fn meld(&mut self, mut a: u32, mut b: u32) -> u32 {
        let (mut root, mut parent) = (NONE, NONE);
        loop {
            if a == NONE || b != NONE && (self.order_of(a), a) < (self.order_of(b), b) {
                mem::swap(&mut a, &mut b);
            }
            *self.entries.get_mut(parent as usize).map_or(&mut root, |parent| &mut parent.left) = a;
            if b == NONE {
                return root;
            }
            let entry = &mut self.entries[a as usize];
            (parent, a) = (a, mem::replace(&mut entry.right, entry.left));
        }
    }

    /// Empties the table. `take` gets the rows that are not ruled out as one batch, in the order of their arrival.
    /// Returns how many those were.
    pub(super) fn drain(&mut self, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<usize> {
        if !matches!(self.limit, Limit::RowNumber(_)) {
            // A row outside the heap stays if it is no worse than the root.
            for number in 0..self.entries.len() {
                let worst = self.groups[self.entries[number].group as usize].worst;
                self.entries[number].is_evicted = self.order_of(number as u32) > self.order_of(worst);
            }
        }
        let (mut len, mut kept) = (0, 0);
        for entry in self.entries.iter().filter(|entry| !entry.is_evicted) {
            self.bytes.copy_within(entry.row_at as usize..entry.end as usize, len);
            (len, kept) = (len + (entry.end - entry.row_at) as usize, kept + 1);
        }
        take(&self.bytes[..len])?;
        self.used_slots.drain(..).for_each(|at| self.slots[at as usize] = Slot::default());
        self.bytes.clear();
        self.entries.clear();
        self.groups.clear();
        self.last_group = NONE;
        Ok(kept)
    }
}
