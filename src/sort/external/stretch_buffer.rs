//! A run of pairs that come in sorted stretches, as map outputs do. They are merged, not sorted again.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Buffer, Lack};
use crate::Result;
use crate::memory::{Reservation, copy_short};
use crate::sort::keyed::Tournament;
use crate::sort::{Arena, Frame, Order, Pair, Place};

/// The list of stretches doubles as it grows.
const STRETCH_COST: usize = 3 * size_of::<Range<Place>>() + Tournament::SOURCE_COST;
const FUNDING_STEP: usize = 32 * STRETCH_COST;

pub(crate) struct StretchBuffer {
    order: Order,
    arena: Arena,
    len: usize,
    largest: usize,
    /// Each stretch from its front to its last frame, which `end` is the place of.
    stretches: Vec<Range<Place>>,
    list_funds: Reservation,
    tournament: Option<Tournament>,
}

impl StretchBuffer {
    /// For an order without a head.
    pub(crate) fn new(order: Order, page_size: usize, list_funds: Reservation) -> Self {
        Self {
            order,
            arena: Arena::new(page_size),
            len: 0,
            largest: 0,
            stretches: vec![],
            list_funds,
            tournament: None,
        }
    }

    fn fund_stretch(&mut self, funds: &mut Reservation) -> Option<Lack> {
        if self.stretches.len() == Tournament::MAX_SOURCES {
            return Some(Lack::Room);
        }
        let step =
            if self.stretches.len() * STRETCH_COST == self.list_funds.bytes() { FUNDING_STEP } else { 0 };
        Lack::of(step, funds).or_else(|| {
            self.list_funds.absorb(funds.split(step));
            None
        })
    }
}

fn front_key<'a>(arena: &'a Arena, stretch: &Range<Place>) -> Option<&'a [u8]> {
    (stretch.start <= stretch.end).then(|| arena.frame(stretch.start).key())
}

impl Buffer for StretchBuffer {
    fn insert(&mut self, pairs: &mut &[Pair<'_>], funds: &mut Reservation) -> Result<Option<Lack>> {
        while let Some((pair, rest)) = pairs.split_first() {
            let size = Frame::size_for(pair.key.len(), pair.value.len())?;
            let last_key = self.stretches.last().map(|stretch| self.arena.frame(stretch.end).key());
            let goes_on =
                last_key.is_some_and(|last| self.order.compare(last, pair.key) != Ordering::Greater);
            if !goes_on && let Some(lack) = self.fund_stretch(funds) {
                return Ok(Some(lack));
            }
            if let Some(lack) = self.arena.make_room(size, funds)? {
                return Ok(Some(lack));
            }
            let (place, room) = self.arena.push(size);
            copy_short(Frame::begin(room, &[], pair.key), pair.value);
            match self.stretches.last_mut() {
                Some(stretch) if goes_on => stretch.end = place,
                _ => self.stretches.push(place..place),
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
        let key = |source| front_key(&self.arena, &self.stretches[source]);
        self.tournament = Some(Tournament::new(self.order.clone(), self.stretches.len(), key));
        Ok(())
    }

    #[inline(always)]
    fn front(&self) -> Option<Frame<'_>> {
        Some(self.arena.frame(self.stretches[self.tournament.as_ref()?.winner()?].start))
    }

    #[inline(always)]
    fn pop(&mut self) {
        let tournament = self.tournament.as_mut().expect("the run is sorted");
        let front = &mut self.stretches[tournament.winner().expect("there is a front")].start;
        let beaten = self.arena.frame(*front).key();
        *front = self.arena.after(*front);
        tournament.replay(beaten, |source| front_key(&self.arena, &self.stretches[source]));
    }

    fn reset(&mut self, funds: &mut Reservation) {
        let spent =
            std::mem::replace(self, Self::new(self.order.clone(), self.arena.page_size, funds.split(0)));
        funds.absorb(spent.list_funds);
        spent.arena.refund(funds);
    }
}
