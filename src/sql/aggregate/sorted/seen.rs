//! The first different elements of one group's sets, in a small hash set of a bounded size.

use std::hash::{BuildHasher, Hasher};

use super::collection::{Element, Elements};
use super::items::Items;
use crate::memory::same_short;

const MIN_SLOTS: usize = 64;
const EMPTY: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Seen {
    hasher: foldhash::fast::RandomState,
    /// The elements, up to `end`.
    elements: Vec<u8>,
    end: usize,
    /// Where each element is. At most a quarter of the slots are in use.
    slots: Vec<u16>,
    /// Where each element is, as a list that can be sorted.
    order: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sighting {
    First,
    Repeat,
    /// The set lacks the element and has no room for it, so it cannot tell whether that has come before.
    Unknown,
}

impl Seen {
    #[inline(always)]
    pub(super) fn add(&mut self, element: Element<'_>) -> Sighting {
        if 4 * self.order.len() >= self.slots.len() {
            self.grow();
        }
        let Some(free) = self.find_free(element) else { return Sighting::Repeat };
        if self.end + element.len() > self.elements.len() {
            return Sighting::Unknown;
        }
        element.write(&mut self.elements[self.end..]);
        self.slots[free] = self.end as u16;
        self.order.push(self.end as u16);
        self.end += element.len();
        Sighting::First
    }

    /// Each element's bytes after its length.
    pub(super) fn items(&self) -> Items<'_> {
        Items(&self.elements[..self.end])
    }

    /// The [`items`](Self::items) in the order of their bytes.
    pub(super) fn sorted(&mut self) -> impl Iterator<Item = &[u8]> {
        let item = |&at: &u16| Items(&self.elements[at.into()..]).next().expect("an element is there");
        self.order.sort_unstable_by_key(item);
        self.order.iter().map(item)
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        if self.end > 0 {
            self.slots.truncate(MIN_SLOTS);
            self.slots.fill(EMPTY);
            self.order.clear();
            self.end = 0;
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
