//! A run of pairs that come in sorted sequences, as map outputs do. They are merged, not sorted again.

use std::cmp::Ordering;
use std::ops::Range;

use super::buffer::SortBuffer;
use crate::error::Result;
use crate::memory::{Reservation, copy_short};
use crate::sort::Order;
use crate::sort::keyed::Tournament;
use crate::spill::Shortage;
use crate::store::{Arena, Frame, Pair, Place};

/// The heap memory per sequence: its list doubles as it grows, with the old list alive meanwhile.
const SEQUENCE_COST: usize = 3 * size_of::<Range<Place>>() + Tournament::SOURCE_COST;
const RESERVATION_STEP: usize = 32 * SEQUENCE_COST;

pub(crate) struct PresortedBuffer {
    order: Order,
    arena: Arena,
    len: usize,
    largest: usize,
    /// Each sorted sequence, as the places of its first unread frame and of its last frame.
    sequences: Vec<Range<Place>>,
    list_memory: Reservation,
    tournament: Option<Tournament>,
}

impl PresortedBuffer {
    /// For an order without a prefix.
    pub(crate) fn new(order: Order, page_size: usize, list_memory: Reservation) -> Self {
        Self {
            order,
            arena: Arena::new(page_size),
            len: 0,
            largest: 0,
            sequences: vec![],
            list_memory,
            tournament: None,
        }
    }

    fn reserve_sequence(&mut self, reserved: &mut Reservation) -> Option<Shortage> {
        if self.sequences.len() == Tournament::MAX_SOURCES {
            return Some(Shortage::Capacity);
        }
        let step = if self.sequences.len() * SEQUENCE_COST == self.list_memory.bytes() {
            RESERVATION_STEP
        } else {
            0
        };
        Shortage::of(step, reserved).or_else(|| {
            self.list_memory.merge(reserved.split(step));
            None
        })
    }
}

fn front_key<'a>(arena: &'a Arena, sequence: &Range<Place>) -> Option<&'a [u8]> {
    (sequence.start <= sequence.end).then(|| arena.frame(sequence.start).key())
}

impl SortBuffer for PresortedBuffer {
    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        while let Some((pair, rest)) = pairs.split_first() {
            let size = Frame::size_for(pair.key.len(), pair.value.len())?;
            let last_key = self.sequences.last().map(|sequence| self.arena.frame(sequence.end).key());
            let goes_on =
                last_key.is_some_and(|last| self.order.compare(last, pair.key) != Ordering::Greater);
            if !goes_on && let Some(shortage) = self.reserve_sequence(reserved) {
                return Ok(Some(shortage));
            }
            if let Some(shortage) = self.arena.make_room(size, reserved)? {
                return Ok(Some(shortage));
            }
            let (place, room) = self.arena.push(size);
            copy_short(Frame::begin(room, &[], pair.key), pair.value);
            match self.sequences.last_mut() {
                Some(sequence) if goes_on => sequence.end = place,
                _ => self.sequences.push(place..place),
            }
            (self.len, self.largest) = (self.len + 1, self.largest.max(size));
            *pairs = rest;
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
        let key = |source| front_key(&self.arena, &self.sequences[source]);
        self.tournament = Some(Tournament::new(self.order.clone(), self.sequences.len(), key));
        Ok(())
    }

    #[inline(always)]
    fn front(&self) -> Option<Frame<'_>> {
        Some(self.arena.frame(self.sequences[self.tournament.as_ref()?.winner()?].start))
    }

    #[inline(always)]
    fn pop(&mut self) {
        let tournament = self.tournament.as_mut().expect("the run is sorted");
        let front = &mut self.sequences[tournament.winner().expect("there is a front")].start;
        let beaten = self.arena.frame(*front).key();
        *front = self.arena.after(*front);
        tournament.replay(beaten, |source| front_key(&self.arena, &self.sequences[source]));
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        let spent =
            std::mem::replace(self, Self::new(self.order.clone(), self.arena.page_size, reserved.split(0)));
        reserved.merge(spent.list_memory);
        spent.arena.free_into(reserved);
    }
}
