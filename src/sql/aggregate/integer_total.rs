//! The fast path of counts and of sums held in 64 bits. It gives the same state bytes as the general [`Accumulator`].
//!
//! Such a total is never null, and is 0 while it is empty. So it needs no branch on a null or an empty side, which the
//! CPU would mispredict wherever nulls are scattered, as in `sum(CASE WHEN ...)`.

use super::accumulator::{Accumulator, Merge, Number, Operands, Source, Status};
use crate::sql::row::{Bytes, Row};

/// A status byte and a value.
type State = [u8; 9];

#[derive(Clone, Copy, Debug)]
pub(super) struct IntegerTotal {
    addend: Addend,
    is_checked: bool,
}

#[derive(Clone, Copy, Debug)]
enum Addend {
    One,
    OneUnlessNull {
        column: usize,
    },
    /// The integer in the low bits of a slot, above which `unused_bits` may hold anything.
    Value {
        column: usize,
        unused_bits: u32,
    },
}

impl IntegerTotal {
    pub(super) fn of(accumulator: &Accumulator) -> Option<Self> {
        let is_checked = match accumulator.merge {
            Merge::AddWrapping => false,
            Merge::AddWithin { min, max, fails: true }
                if (min, max) == (i64::MIN.into(), i64::MAX.into()) =>
            {
                true
            }
            _ => return None,
        };
        let addend = match accumulator.source {
            Source::EveryRow => Addend::One,
            Source::NotNull { column } => Addend::OneUnlessNull { column },
            Source::Value { column, number, if_null: Status::Empty } => {
                let bits = match number {
                    Number::Byte => 8,
                    Number::Short => 16,
                    Number::Int => 32,
                    Number::Long => 64,
                    _ => return None,
                };
                Addend::Value { column, unused_bits: 64 - bits }
            }
            _ => return None,
        };
        (accumulator.held_as == Number::Long).then_some(Self { addend, is_checked })
    }

    /// Starts `state` with what `row` alone adds.
    #[inline(always)]
    pub(super) fn start(self, state: &mut [u8], row: Row<impl Bytes>) {
        let (has_value, value) = match self.addend {
            Addend::One => (true, 1),
            Addend::OneUnlessNull { column } => (true, (!row.is_null(column)).into()),
            Addend::Value { column, unused_bits } => {
                let value = i64::from_le_bytes(row.slot(column)) << unused_bits >> unused_bits;
                let has_value = !row.is_null(column);
                (has_value, value & -i64::from(has_value))
            }
        };
        store(state, has_value.into(), value);
    }

    /// Merges the total that `later` starts with into the one that `state` starts with.
    #[inline(always)]
    pub(super) fn merge(self, state: &mut [u8], later: &[u8]) -> Result<(), Operands> {
        let ((status, value), (later_status, addend)) = (load(state), load(later));
        let (total, overflows) = value.overflowing_add(addend);
        if overflows & self.is_checked {
            return Err(Operands(value, addend));
        }
        store(state, status | later_status, total);
        Ok(())
    }
}

const _: () = assert!(Status::Empty as u8 == 0 && Status::Value as u8 == 1);

#[inline(always)]
fn load(state: &[u8]) -> (u8, i64) {
    let &[status, value @ ..]: &State = state.first_chunk().expect("a total has nine bytes");
    (status, i64::from_le_bytes(value))
}

#[inline(always)]
fn store(state: &mut [u8], status: u8, value: i64) {
    let [own_status, own_value @ ..]: &mut State = state.first_chunk_mut().expect("a total has nine bytes");
    (*own_status, *own_value) = (status, value.to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::aggregate::accumulator::Buffer;

    #[test]
    fn it_keeps_the_state_and_the_errors_of_an_accumulator() {
        let value = |number| Source::Value { column: 0, number, if_null: Status::Empty };
        let sources = [Number::Byte, Number::Short, Number::Int, Number::Long].map(value);
        let checked = Merge::AddWithin { min: i64::MIN.into(), max: i64::MAX.into(), fails: true };
        let slots = [0, 1, -1, 0x80, 0x1_8000, 0x7_8000_0000, i64::MAX, i64::MIN];
        let rows: Vec<_> = [0, 1]
            .iter()
            .flat_map(|&nulls| slots.map(|slot| [nulls, slot].map(i64::to_le_bytes).concat()))
            .collect();
        let mut overflows = 0;
        for source in sources.into_iter().chain([Source::EveryRow, Source::NotNull { column: 0 }]) {
            for merge in [Merge::AddWrapping, checked] {
                let plain = Accumulator { source, merge, buffer: Buffer::NullIfEmpty, held_as: Number::Long };
                let fast = IntegerTotal::of(&plain).unwrap();
                let start = |row: &Vec<u8>| {
                    let (row, mut expected, mut state) = (Row::new(&row[..], 1).unwrap(), [7; 9], [7; 9]);
                    plain.start(&mut expected, row).unwrap();
                    fast.start(&mut state, row);
                    assert_eq!(state, expected);
                    state
                };
                let states: Vec<_> = rows.iter().map(start).collect();
                for (&first, later) in
                    states.iter().flat_map(|first| states.iter().map(move |it| (first, it)))
                {
                    let (mut expected, mut state) = (first, first);
                    let failure = |merged: Result<(), Operands>| merged.err().map(|it| (it.0, it.1));
                    let error = failure(plain.merge(&mut expected, later));
                    assert_eq!((failure(fast.merge(&mut state, later)), state), (error, expected));
                    overflows += usize::from(error.is_some());
                }
            }
        }
        assert!(overflows > 0);
    }
}
