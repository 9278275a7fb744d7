//! The hash table: keys and states as frames in an arena, found through [`Slots`].

use std::sync::Arc;

use super::hasher::Hasher;
use super::slots::{MAX_PROBES, Slot, Slots, TAG_BITS};
use super::{Addition, Combiner, create_state};
use crate::error::Result;
use crate::hardware::prefetch;
use crate::memory::{MemoryBlock, Reservation, copy_short, same_short};
use crate::sort::SortBuffer;
use crate::spill::Shortage;
use crate::store::{Arena, Frame, Pair, Place};

/// Keys are taken this many at a time: first all their slots are prefetched, and then all their frames.
const STAGE: usize = 64;
const TAG_LEN: usize = size_of::<u32>();
/// How many frames ahead the sorted ones are prefetched.
const LOOKAHEAD: usize = 24;
/// How many bytes ahead a page is prefetched while its frames are walked.
const PAGE_LOOKAHEAD: usize = 1024;

/// Each key is stored after its tag, the top bits of its hash. Runs are ordered by tag and then by key.
pub(super) struct Table {
    combiner: Arc<dyn Combiner>,
    hasher: Hasher,
    arena: Arena,
    slots: Option<Slots>,
    /// The size that the last run's slots reached, which this run's first growth goes straight to.
    last_size: usize,
    len: usize,
    largest: usize,
    /// Once sorted, the first `len` slots are the keys in order, and this is the next.
    front: usize,
    /// The next frame, while the keys are read in the order in which they arrived.
    next_arrival: Option<Place>,
    /// Whether a state has grown, which leaves an old copy of its frame in the arena.
    has_grown: bool,
}

impl Table {
    pub(super) fn new(combiner: Arc<dyn Combiner>, hasher: Hasher, page_size: usize) -> Self {
        Self {
            combiner,
            hasher,
            arena: Arena::new(page_size),
            slots: None,
            last_size: 0,
            len: 0,
            largest: 0,
            front: 0,
            next_arrival: None,
            has_grown: false,
        }
    }

    /// Ends the filling. The keys are then read in the order in which they arrived.
    pub(super) fn rewind(&mut self) {
        self.assert_fixed_states();
        self.next_arrival = Some(Place::default());
    }

    /// Ends the filling. The keys are then read in the order of their slots, which become the first `len`.
    pub(super) fn gather(&mut self) {
        let Some(slots) = self.slots.as_mut().map(Slots::all_mut) else { return };
        let mut len = 0;
        for at in 0..slots.len() {
            slots[len] = slots[at];
            len += usize::from(slots[at] != Slot::EMPTY);
        }
    }

    /// Ends the filling. The frames are then read by `N` partitions of their hashes, each in the order in which they
    /// arrived. Returns how many each has.
    pub(super) fn partition<const N: usize>(&mut self) -> [usize; N] {
        self.assert_fixed_states();
        let mut lens = [0; N];
        let Some(slots) = self.slots.as_mut().map(Slots::all_mut) else { return lens };
        let partition = |tag: u32| (tag >> (TAG_BITS - N.ilog2())) as usize % N;
        for_each_tag(&self.arena, |tag, _| lens[partition(tag)] += 1);
        let mut next: [usize; N] = std::array::from_fn(|number| lens[..number].iter().sum());
        for_each_tag(&self.arena, |tag, place| {
            slots[next[partition(tag)]] = Slot::new(tag, false, place);
            next[partition(tag)] += 1;
        });
        lens
    }

    /// The first `count` frames of a table that has been partitioned.
    pub(super) fn frames(&self, count: usize) -> impl Iterator<Item = Frame<'_>> {
        self.slots
            .iter()
            .flat_map(move |slots| &slots.all()[..count])
            .map(|slot| self.arena.frame(slot.place()))
    }

    /// Changes the hash of an empty table. A new hash means a new input, which may be far smaller, so `last_size` is reset.
    pub(super) fn use_hasher(&mut self, hasher: &Hasher) {
        if hasher.order().prefix != self.hasher.order().prefix {
            (self.hasher, self.last_size) = (hasher.clone(), 0);
        }
    }

    /// Takes keys and states as they are, without looking for their keys. The table can then only be partitioned.
    pub(super) fn append(
        &mut self,
        pairs: &mut &[Pair<'_>],
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        while let Some((pair, rest)) = pairs.split_first() {
            // Partitioning needs a slot for each frame.
            if self.len == self.slots.as_ref().map_or(0, |slots| slots.all().len())
                && let Some(shortage) = self.grow(reserved)?
            {
                return Ok(Some(shortage));
            }
            let size = Frame::size_for(TAG_LEN + pair.key.len(), pair.value.len())?;
            if let Some(shortage) = self.arena.make_room(size, reserved)? {
                return Ok(Some(shortage));
            }
            let tag = self.hasher.tag(pair.key).to_be_bytes();
            copy_short(Frame::begin(self.arena.push(size).1, &tag, pair.key), pair.value);
            (self.len, self.largest, *pairs) = (self.len + 1, self.largest.max(size), rest);
        }
        Ok(None)
    }

    /// An owner that may [`rewind`](Self::rewind) calls this after each batch, since the old copy of a grown frame
    /// would be read as a key.
    pub(super) fn assert_fixed_states(&self) {
        assert!(!self.has_grown, "the states of a table that is read in arrival order must not grow");
    }

    #[cold]
    fn grow(&mut self, reserved: &mut Reservation) -> Result<Option<Shortage>> {
        let size = self.slots.as_ref().map_or(Slots::MIN_SIZE, |slots| self.last_size.max(2 * slots.size()));
        if let Some(shortage) =
            Shortage::of(size, reserved).or((size > Slots::MAX_SIZE).then_some(Shortage::Capacity))
        {
            return Ok(Some(shortage));
        }
        let mut larger = Slots::new(MemoryBlock::new(size, reserved)?);
        self.slots.take().into_iter().for_each(|smaller| larger.absorb(smaller, reserved));
        self.slots = Some(larger);
        Ok(None)
    }

    /// Takes pairs, with their tags and the slots to probe from, until one needs larger slots or lacks memory.
    #[inline(always)]
    fn upsert_all(
        &mut self,
        pairs: &mut &[Pair<'_>],
        starts: &[(u32, usize)],
        reserved: &mut Reservation,
    ) -> Result<Stop> {
        let Some(slots) = &mut self.slots else { return Ok(Stop::Crowded) };
        for (pair, &(tag, mut at)) in pairs.iter().zip(starts) {
            loop {
                let Some(found) = slots.probe(tag, at) else {
                    return Ok(if slots.all().len() < 4 * MAX_PROBES {
                        Stop::Crowded
                    } else {
                        Stop::Short(Shortage::Capacity)
                    });
                };
                let slot = slots.all()[found];
                if slot == Slot::EMPTY {
                    if self.len >= slots.capacity() {
                        return Ok(Stop::Crowded);
                    }
                    let size =
                        Frame::size_for(TAG_LEN + pair.key.len(), self.combiner.initial_size(pair.value))?;
                    if let Some(shortage) = self.arena.make_room(size, reserved)? {
                        return Ok(Stop::Short(shortage));
                    }
                    let (place, room) = self.arena.push(size);
                    create_state(
                        &*self.combiner,
                        Frame::begin(room, &tag.to_be_bytes(), pair.key),
                        pair.value,
                    )?;
                    slots.all_mut()[found] = Slot::new(tag, false, place);
                    (self.len, self.largest) = (self.len + 1, self.largest.max(size));
                    break;
                }
                let frame = self.arena.frame(slot.place());
                if !same_short(&frame.key()[TAG_LEN..], pair.key) {
                    at = found + 1;
                    continue;
                }
                let (mut state, mut place) = (frame.value_offset()..frame.size(), slot.place());
                if let growth @ 1.. = self.combiner.growth(frame.value(), Addition::Value(pair.value)) {
                    state.end = Frame::size_for(frame.key().len(), state.len().saturating_add(growth))?;
                    if let Some(shortage) =
                        extend(&mut self.arena, &mut slots.all_mut()[found], state.end, reserved)?
                    {
                        return Ok(Stop::Short(shortage));
                    }
                    self.has_grown = true;
                    (place, self.largest) = (slots.all()[found].place(), self.largest.max(state.end));
                }
                self.combiner.update(&mut self.arena.tail_mut(place)[state], pair.value)?;
                break;
            }
            *pairs = &pairs[1..];
        }
        Ok(Stop::Done)
    }
}

/// Passes the tag and the place of each frame to `take`, in the order in which they arrived.
#[inline(always)]
fn for_each_tag(arena: &Arena, mut take: impl FnMut(u32, Place)) {
    for (first, page, used) in arena.pages() {
        let mut at = 0;
        for frame in Frame::all(&page[..used]) {
            prefetch(page, at + PAGE_LOOKAHEAD);
            let tag = *frame.key().first_chunk().expect("a key follows its tag");
            take(u32::from_be_bytes(tag), Place(first.0 + at as u64));
            at += frame.size();
        }
    }
}

enum Stop {
    Done,
    Crowded,
    Short(Shortage),
}

/// Makes a frame `size` bytes long. A frame that must move gets room of a power of two, so it seldom moves.
fn extend(
    arena: &mut Arena,
    slot: &mut Slot,
    size: usize,
    reserved: &mut Reservation,
) -> Result<Option<Shortage>> {
    let old = arena.frame(slot.place()).size();
    if !(slot.is_roomy() && size <= old.next_power_of_two()) {
        if let Some(shortage) = arena.make_room(size.next_power_of_two(), reserved)? {
            return Ok(Some(shortage));
        }
        let place = arena.push(size.next_power_of_two()).0;
        arena.copy(slot.place(), place, old);
        *slot = Slot::new(slot.tag(), true, place);
    }
    let frame = arena.tail_mut(slot.place());
    frame[old..size].fill(0);
    Frame::resize(frame, size);
    Ok(None)
}

impl SortBuffer for Table {
    const FOLDS: bool = true;

    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        assert!(self.front == 0 && self.next_arrival.is_none(), "a table that is being read takes no pairs");
        let mut starts = [(0, 0); STAGE];
        while !pairs.is_empty() {
            let starts = &mut starts[..pairs.len().min(STAGE)];
            if let Some(slots) = &self.slots {
                for ((tag, _), pair) in starts.iter_mut().zip(*pairs) {
                    *tag = self.hasher.tag(pair.key);
                    slots.prefetch(*tag);
                }
                for (tag, at) in starts.iter_mut() {
                    *at = slots.probe(*tag, slots.home(*tag)).unwrap_or(slots.home(*tag));
                    if slots.all()[*at] != Slot::EMPTY {
                        self.arena.prefetch(slots.all()[*at].place(), self.largest);
                    }
                }
            }
            let shortage = match self.upsert_all(pairs, starts, reserved)? {
                Stop::Done => None,
                Stop::Crowded => self.grow(reserved)?,
                Stop::Short(shortage) => Some(shortage),
            };
            if shortage.is_some() {
                return Ok(shortage);
            }
        }
        Ok(None)
    }

    fn len(&self) -> usize {
        self.len
    }

    fn largest(&self) -> usize {
        self.largest
    }

    fn sort(&mut self) -> Result<()> {
        self.gather();
        let Some(slots) = self.slots.as_mut().map(Slots::all_mut) else { return Ok(()) };
        let key = |slot: Slot| self.arena.frame(slot.place()).key();
        let order = |a: &Slot, b: &Slot| a.tag().cmp(&b.tag()).then_with(|| key(*a).cmp(key(*b)));
        // An insertion sort moves a key no further than it was probed, so this costs no more than the inserts
        // did.
        for next in 1..self.len {
            let (slot, mut at) = (slots[next], next);
            while at > 0 && order(&slot, &slots[at - 1]).is_lt() {
                slots[at] = slots[at - 1];
                at -= 1;
            }
            slots[at] = slot;
        }
        Ok(())
    }

    #[inline(always)]
    fn front(&self) -> Option<Frame<'_>> {
        if let Some(place) = self.next_arrival {
            return (self.front < self.len).then(|| self.arena.frame(place));
        }
        Some(self.arena.frame(self.slots.as_ref()?.all()[..self.len].get(self.front)?.place()))
    }

    #[inline(always)]
    fn pop(&mut self) {
        if let Some(place) = &mut self.next_arrival {
            *place = self.arena.after(*place);
        } else if let Some(ahead) =
            self.slots.as_ref().and_then(|slots| slots.all()[..self.len].get(self.front + LOOKAHEAD))
        {
            self.arena.prefetch(ahead.place(), self.largest);
        }
        self.front += 1;
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        let fresh = Self::new(self.combiner.clone(), self.hasher.clone(), self.arena.page_size);
        let spent = std::mem::replace(self, fresh);
        self.last_size = spent.slots.as_ref().map_or(spent.last_size, Slots::size);
        spent.slots.into_iter().for_each(|slots| slots.free_into(reserved));
        spent.arena.free_into(reserved);
    }
}
