//! The first different elements of one group's sets, in a small hash set of a bounded size.

use std::hash::{BuildHasher, Hasher};

use super::collection::{Element, Elements};
use crate::memory::same_short;

const MIN_SLOTS: usize = 64;
const EMPTY: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Seen {
    hasher: foldhash::fast::RandomState,
    /// The elements, up to `end`.
    elements: Vec<u8>,
    end: usize,
    count: usize,
    /// Where each element is. At most a quarter of the slots are in use.
    slots: Vec<u16>,
    is_full: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sighting {
    First,
    Repeat,
    /// The set is full and lacks the element, so it cannot tell whether that has come before.
    Unknown,
}

impl Seen {
    #[inline(always)]
    pub(super) fn add(&mut self, element: Element<'_>) -> Sighting {
        if 4 * self.count >= self.slots.len() {
            self.grow();
        }
        let Some(free) = self.find_free(element) else { return Sighting::Repeat };
        self.is_full |= self.end + element.len() > self.elements.len();
        if self.is_full {
            return Sighting::Unknown;
        }
        element.write(&mut self.elements[self.end..]);
        self.slots[free] = self.end as u16;
        (self.end, self.count) = (self.end + element.len(), self.count + 1);
        Sighting::First
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        if self.count > 0 {
            self.slots.truncate(MIN_SLOTS);
            self.slots.fill(EMPTY);
            (self.end, self.count, self.is_full) = (0, 0, false);
        }
    }

    /// The empty slot where `element` belongs, or `None` if the set holds it.
    #[inline(always)]
    fn find_free(&self, element: Element<'_>) -> Option<usize> {
        let ((tag, bytes), mut hasher) = (element.cell.parts(), self.hasher.build_hasher());
        hasher.write(bytes);
        let mut at = hasher.finish() as u32 as usize + usize::from(element.collection);
        loop {
            at &= self.slots.len() - 1;
            if self.slots[at] == EMPTY {
                return Some(at);
            }
            let known =
                Elements(&self.elements[self.slots[at].into()..]).next().expect("a slot has an element");
            let (known_tag, known_bytes) = known.cell.parts();
            if (known.collection, known_tag) == (element.collection, tag) && same_short(known_bytes, bytes) {
                return None;
            }
            at += 1;
        }
    }

    #[cold]
    fn grow(&mut self) {
        let slots = MIN_SLOTS.max(4 * self.slots.len());
        self.slots.clear();
        self.slots.resize(slots, EMPTY);
        self.elements.resize(EMPTY.into(), 0);
        let mut at = 0;
        for element in Elements(&self.elements[..self.end]) {
            let free = self.find_free(element).expect("the elements differ");
            self.slots[free] = at as u16;
            at += element.len();
        }
    }
}
