//! One value in a key's state: a fixed-size slot, which points into the state's tail if the value is long.
//!
//! ```text
//! state   | slot | count | slot | ... | tail: the long values |
//! slot    | 16 bytes: a decimal's units, a few bytes, or the offset, capacity and length of more | tag: 2 |
//! ```
//!
//! A state can only grow at its end. A value that outgrows its room moves there, to at least twice as much,
//! so the room that it leaves behind adds up to less than it has.

const PAYLOAD: usize = StateSlot::INLINE;

/// A decimal's tag is its scale. The tag of bytes that lie in the slot is `SHORT` plus their length.
const SHORT: i16 = StateSlot::MAX_SCALE + 1;
const LONG: i16 = i16::MAX;
const EMPTY: i16 = i16::MIN;

/// What a [`StateSlot`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotValue<'a> {
    /// No value yet.
    Empty,
    /// Units and a scale, which stand for `units / 10^scale`.
    Decimal(i128, i16),
    /// Bytes of any length.
    Bytes(&'a [u8]),
}

/// A place in a [`Combiner`](super::Combiner)'s states for a value whose length changes, such as a greatest text.
///
/// A state starts with its slots and any other fields of a fixed size, and long values lie in a tail after those.
/// A slot of zeros, as a new state has, holds the decimal 0. Numbers are stored in the machine's byte order.
///
/// ```
/// use tungsten::{SlotValue, StateSlot};
///
/// let slots = [StateSlot::at(0), StateSlot::at(StateSlot::SIZE)];
/// let (mut state, text) = (vec![0; 2 * StateSlot::SIZE], b"longer than the slot itself");
/// slots[0].store_decimal(&mut state, 1925, 2);
///
/// // A combiner returns the room from `growth`, and finds the state that much longer in `update`.
/// state.resize(state.len() + slots[1].room_for(&state, text.len()), 0);
/// let free = StateSlot::tail_end(slots, &state).unwrap_or(2 * StateSlot::SIZE);
/// slots[1].store_bytes(&mut state, text, free);
///
/// assert_eq!(slots.map(|slot| slot.load(&state)), [SlotValue::Decimal(1925, 2), SlotValue::Bytes(text)]);
/// ```
///
/// # Panics
/// The methods panic if a state is too short for the slot or for the room that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateSlot(usize);

impl StateSlot {
    /// The bytes that a slot takes in every state.
    pub const SIZE: usize = PAYLOAD + size_of::<i16>();
    /// Up to this many bytes lie in the slot itself.
    pub const INLINE: usize = 16;
    /// A decimal's scale is within this distance of zero.
    pub const MAX_SCALE: i16 = 1 << 14;

    /// The slot that starts at this offset in every state.
    pub fn at(offset: usize) -> Self {
        Self(offset)
    }

    /// The value in the slot.
    #[inline(always)]
    pub fn load(self, state: &[u8]) -> SlotValue<'_> {
        match self.parts(state) {
            (units, scale) if scale.unsigned_abs() <= Self::MAX_SCALE as u16 => {
                SlotValue::Decimal(i128::from_ne_bytes(*units), scale)
            }
            (_, EMPTY) => SlotValue::Empty,
            (_, LONG) => {
                let [offset, _, len] = self.tail(state).expect("the tag says so");
                SlotValue::Bytes(&state[offset..offset + len])
            }
            (text, tag) => SlotValue::Bytes(&text[..(tag - SHORT) as usize]),
        }
    }

    /// Makes the slot empty. It gives up any room that it has in the tail.
    #[inline(always)]
    pub fn clear(self, state: &mut [u8]) {
        self.set(state, [0; PAYLOAD], EMPTY);
    }

    /// Stores a decimal, and gives up any room in the tail. It panics if the scale is out of range.
    #[inline(always)]
    pub fn store_decimal(self, state: &mut [u8], units: i128, scale: i16) {
        assert!(scale.unsigned_abs() <= Self::MAX_SCALE as u16, "a slot cannot hold this scale");
        self.set(state, units.to_ne_bytes(), scale);
    }

    /// The new room in the tail that storing `len` bytes takes.
    #[inline]
    pub fn room_for(self, state: &[u8], len: usize) -> usize {
        match self.tail(state).map_or(PAYLOAD, |[_, capacity, _]| capacity) {
            capacity if len <= capacity => 0,
            capacity => len.max(2 * capacity),
        }
    }

    /// Stores `bytes`. `free` is where the [tail ends](Self::tail_end), and the [room](Self::room_for) follows there.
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

    /// Where the last room that any of a state's `slots` has in the tail ends. `None` if none has any.
    #[inline]
    pub fn tail_end(slots: impl IntoIterator<Item = Self>, state: &[u8]) -> Option<usize> {
        slots
            .into_iter()
            .filter_map(|slot| slot.tail(state))
            .map(|[offset, capacity, _]| offset + capacity)
            .max()
    }

    /// Moves the long values of a state's `slots` together, from `start` on, and leaves each only the room that it fills.
    pub fn pack(slots: impl IntoIterator<Item = Self>, state: &mut [u8], mut start: usize) {
        let mut long: Vec<_> = slots.into_iter().filter_map(|slot| Some((slot.tail(state)?, slot))).collect();
        long.sort_unstable_by_key(|&([offset, ..], _)| offset);
        for ([offset, _, len], slot) in long {
            state.copy_within(offset..offset + len, start);
            slot.set(state, bytemuck::cast([start, len, len, 0].map(|it| it as u32)), LONG);
            start += len;
        }
    }

    #[inline]
    fn tail(self, state: &[u8]) -> Option<[usize; 3]> {
        let (payload, tag) = self.parts(state);
        let [offset, capacity, len, _]: [u32; 4] = bytemuck::cast(*payload);
        (tag == LONG).then_some([offset, capacity, len].map(|it| it as usize))
    }

    #[inline(always)]
    fn parts(self, state: &[u8]) -> (&[u8; PAYLOAD], i16) {
        let (payload, tag) =
            state[self.0..self.0 + Self::SIZE].split_first_chunk().expect("a slot has a payload");
        (payload, i16::from_ne_bytes([tag[0], tag[1]]))
    }

    #[inline(always)]
    fn set(self, state: &mut [u8], payload: [u8; PAYLOAD], tag: i16) {
        let slot = &mut state[self.0..self.0 + Self::SIZE];
        slot[..PAYLOAD].copy_from_slice(&payload);
        slot[PAYLOAD..].copy_from_slice(&tag.to_ne_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Rng;

    #[test]
    fn slots_keep_their_values_and_the_tail_stays_in_proportion() {
        const FIXED: usize = 3 * StateSlot::SIZE;
        let (mut rng, slots) = (Rng::new(1), [0, 1, 2].map(|index| StateSlot::at(index * StateSlot::SIZE)));
        let (mut state, mut model) = (vec![0; FIXED], [None, None, None]);
        for step in 0..3000 {
            let (index, bytes) = (rng.below(3), vec![step as u8; rng.below(step / 8 + 1)]);
            state.resize(state.len() + slots[index].room_for(&state, bytes.len()), 0);
            let free = StateSlot::tail_end(slots, &state).unwrap_or(FIXED);
            slots[index].store_bytes(&mut state, &bytes, free);
            model[index] = Some(bytes);
            let expected =
                model.each_ref().map(|it| it.as_deref().map_or(SlotValue::Decimal(0, 0), SlotValue::Bytes));
            assert_eq!(slots.map(|slot| slot.load(&state)), expected);
        }
        assert!(state.len() < FIXED + 3 * 4 * 375, "{}", state.len());
    }

    #[test]
    fn packing_keeps_the_values_and_drops_all_other_room() {
        const FIXED: usize = 2 * StateSlot::SIZE;
        let (slots, mut state) = ([0, StateSlot::SIZE].map(StateSlot::at), vec![0; 1000]);
        for (index, len) in [(0, 40), (1, 50), (0, 60)] {
            let free = StateSlot::tail_end(slots, &state).unwrap_or(FIXED);
            slots[index].store_bytes(&mut state, &vec![len as u8; len], free);
        }
        StateSlot::pack(slots, &mut state, FIXED);
        assert_eq!(StateSlot::tail_end(slots, &state), Some(FIXED + 110));
        assert_eq!(slots.map(|slot| slot.load(&state)), [&[60; 60][..], &[50; 50]].map(SlotValue::Bytes));
    }

    #[test]
    fn the_widest_scales_are_not_taken_for_other_values() {
        let (slot, mut state) = (StateSlot::at(1), [0; 1 + StateSlot::SIZE]);
        for scale in [-StateSlot::MAX_SCALE, StateSlot::MAX_SCALE] {
            slot.store_decimal(&mut state, i128::MIN, scale);
            assert_eq!(slot.load(&state), SlotValue::Decimal(i128::MIN, scale));
        }
        slot.clear(&mut state);
        assert_eq!(slot.load(&state), SlotValue::Empty);
    }
}
