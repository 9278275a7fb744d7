//! One measure's value in a key's state: a fixed-size slot, which points into the state's tail if the value is long.
//!
//! ```text
//! state   | slot | count | slot | ... | tail: the long values |
//! slot    | 16 bytes: a total's units, a short text, or the offset, capacity and length of a long one | tag: 2 |
//! ```
//!
//! A state can only grow at its end. A value that outgrows its room moves there, to at least twice as much,
//! so the room that it leaves behind adds up to less than it has.

use crate::number::{MAX_SCALE, Total};

pub const SIZE: usize = PAYLOAD + size_of::<i16>();
pub const PAYLOAD: usize = 16;

/// A total's tag is its scale. A short text's tag is `SHORT` plus its length.
const SHORT: i16 = MAX_SCALE + 1;
const LONG: i16 = i16::MAX;
const EMPTY: i16 = i16::MIN;

#[derive(Clone, Copy)]
pub enum Stored<'a> {
    Empty,
    Total(Total),
    /// A text, or a `WideTotal`.
    Bytes(&'a [u8]),
}

/// Where a slot starts in every state.
#[derive(Clone, Copy)]
pub struct Slot(pub usize);

impl Slot {
    #[inline(always)]
    pub fn load(self, state: &[u8]) -> Stored<'_> {
        match self.parts(state) {
            (units, scale) if scale.unsigned_abs() <= MAX_SCALE as u16 => {
                Stored::Total(Total { units: i128::from_ne_bytes(*units), scale })
            }
            (_, EMPTY) => Stored::Empty,
            (_, LONG) => {
                let [offset, _, len] = self.tail(state).expect("the tag says so");
                Stored::Bytes(&state[offset..offset + len])
            }
            (text, tag) => Stored::Bytes(&text[..(tag - SHORT) as usize]),
        }
    }

    #[inline(always)]
    pub fn clear(self, state: &mut [u8]) {
        self.set(state, [0; PAYLOAD], EMPTY);
    }

    #[inline(always)]
    pub fn store_total(self, state: &mut [u8], total: Total) {
        self.set(state, total.units.to_ne_bytes(), total.scale);
    }

    /// The new room in the tail that storing `len` bytes takes.
    #[inline]
    pub fn room_for(self, state: &[u8], len: usize) -> usize {
        match self.tail(state).map_or(PAYLOAD, |[_, capacity, _]| capacity) {
            capacity if len <= capacity => 0,
            capacity => len.max(2 * capacity),
        }
    }

    /// Stores `bytes`. `free` is where the unused end of the state starts, which has the [room](Self::room_for).
    #[inline]
    pub fn store_bytes(self, state: &mut [u8], bytes: &[u8], free: usize) {
        let (offset, capacity) = match (self.room_for(state, bytes.len()), self.tail(state)) {
            (0, Some([offset, capacity, _])) => (offset, capacity),
            (0, None) => {
                let mut text = [0; PAYLOAD];
                text[..bytes.len()].copy_from_slice(bytes);
                return self.set(state, text, SHORT + bytes.len() as i16);
            }
            (room, _) => (free, room),
        };
        state[offset..offset + bytes.len()].copy_from_slice(bytes);
        self.set(state, bytemuck::cast([offset, capacity, bytes.len(), 0].map(|it| it as u32)), LONG);
    }

    /// Where this slot's room in the tail ends, if it has any.
    #[inline]
    pub fn tail_end(self, state: &[u8]) -> Option<usize> {
        self.tail(state).map(|[offset, capacity, _]| offset + capacity)
    }

    #[inline]
    fn tail(self, state: &[u8]) -> Option<[usize; 3]> {
        let (payload, tag) = self.parts(state);
        let [offset, capacity, len, _]: [u32; 4] = bytemuck::cast(*payload);
        (tag == LONG).then_some([offset, capacity, len].map(|it| it as usize))
    }

    #[inline(always)]
    fn parts(self, state: &[u8]) -> (&[u8; PAYLOAD], i16) {
        let (payload, tag) = state[self.0..self.0 + SIZE].split_first_chunk().expect("a slot has a payload");
        (payload, i16::from_ne_bytes([tag[0], tag[1]]))
    }

    #[inline(always)]
    fn set(self, state: &mut [u8], payload: [u8; PAYLOAD], tag: i16) {
        let slot = &mut state[self.0..self.0 + SIZE];
        slot[..PAYLOAD].copy_from_slice(&payload);
        slot[PAYLOAD..].copy_from_slice(&tag.to_ne_bytes());
    }
}
