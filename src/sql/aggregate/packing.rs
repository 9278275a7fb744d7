//! Between rows and what the hash table holds: a packed key, and a state of accumulators side by side.

use super::accumulator::{Accumulator, Number, Operands};
use super::keys::Keys;
use super::row_writer::{LARGE_DECIMAL_ROOM, RowWriter};
use super::{Function, Input};
use crate::aggregate::{Combiner, OrderedAggregator};
use crate::error::{Error, Result};
use crate::memory::copy_short;
use crate::sql::DataType;
use crate::sql::batch::{PREFIX, take_row, too_small};
use crate::sql::row::Row;
use crate::store::{Frame, FrameBatch};

pub(super) struct Packing {
    input_fields: usize,
    keys: Keys,
    accumulators: Vec<Placed>,
    state_len: usize,
    /// Whether a state ends in its row's number, as an [`OrderedAggregator`] needs.
    is_numbered: bool,
    output_fields: usize,
    /// The size of an output row without its variable-length keys.
    output_size: usize,
}

struct Placed {
    accumulator: Accumulator,
    /// Where in a state it starts.
    at: usize,
    /// The number of the function that it belongs to.
    function: usize,
}

impl Packing {
    pub(super) fn new(schema: &[DataType], keys: &[usize], functions: &[(Function, Input)]) -> Result<Self> {
        let keys = Keys::new(keys, schema)?;
        let (mut accumulators, mut state_len) = (vec![], 0);
        let (mut output_fields, mut decimal_room) = (keys.fields(), keys.decimal_room());
        for (function, &(kind, input)) in functions.iter().enumerate() {
            for accumulator in kind.accumulators(input, schema)? {
                accumulators.push(Placed { accumulator, at: state_len, function });
                state_len += accumulator.size();
                output_fields += accumulator.fields();
                decimal_room +=
                    if accumulator.held_as == Number::LargeDecimal { LARGE_DECIMAL_ROOM } else { 0 };
            }
        }
        let output_size = RowWriter::fixed_size(output_fields) + decimal_room;
        let input_fields = schema.len();
        Ok(Self {
            input_fields,
            keys,
            accumulators,
            state_len,
            is_numbered: false,
            output_fields,
            output_size,
        })
    }

    /// Has each state end in its row's number.
    pub(super) fn numbered(self) -> Self {
        Self { state_len: self.state_len + OrderedAggregator::NUMBER_LEN, is_numbered: true, ..self }
    }

    pub(super) fn state_len(&self) -> usize {
        self.state_len
    }

    pub(super) fn is_associative(&self) -> bool {
        self.accumulators.iter().all(|placed| placed.accumulator.is_associative())
    }

    /// Replaces `packed` by a frame for each row that it has room for, taken from the front of `batch`. `rows`
    /// counts all that have been packed.
    pub(super) fn pack(&self, batch: &mut &[u8], packed: &mut FrameBatch, rows: &mut u64) -> Result<()> {
        packed.clear();
        while !batch.is_empty() {
            let mut rest = *batch;
            let row = Row::new(&take_row(&mut rest)?[PREFIX..], self.input_fields)?;
            let key_len = self.keys.packed_len(row)?;
            let size = Frame::size_for(key_len, self.state_len)?;
            if packed.is_full_for(size) {
                break;
            }
            let (header, body) = packed.extend(size)?.split_at_mut(Frame::HEADER);
            header.copy_from_slice(&Frame::header(key_len, self.state_len));
            let (key, state) = body.split_at_mut(key_len);
            self.keys.pack(row, key)?;
            for Placed { accumulator, at, .. } in &self.accumulators {
                accumulator.start(&mut state[*at..], row)?;
            }
            if self.is_numbered {
                *state.last_chunk_mut().expect("the state has room for a number") = rows.to_be_bytes();
            }
            (*batch, *rows) = (rest, *rows + 1);
        }
        Ok(())
    }

    /// Writes a group's row to `batch` at `filled`, which it advances. Returns false if the row must wait for the
    /// next batch.
    #[inline(always)]
    pub(super) fn unpack(
        &self,
        key: &[u8],
        state: &[u8],
        batch: &mut [u8],
        filled: &mut usize,
    ) -> Result<bool> {
        let size = self.output_size + self.keys.variable_room(key);
        let Some(room) = batch.get_mut(*filled..*filled + PREFIX + size) else {
            return if *filled > 0 { Ok(false) } else { Err(too_small(PREFIX + size)) };
        };
        *filled += room.len();
        let (prefix, row) = room.split_at_mut(PREFIX);
        prefix.copy_from_slice(&(size as u32).to_be_bytes());
        let mut row = RowWriter::new(row, self.output_fields);
        self.keys.unpack(key, &mut row);
        for Placed { accumulator, at, .. } in &self.accumulators {
            accumulator.write(&state[*at..], &mut row);
        }
        Ok(true)
    }
}

/// A row's value is already a state, so adding a value and merging a state are the same.
impl Combiner for Packing {
    fn initial_size(&self, _: &[u8]) -> usize {
        self.state_len
    }

    fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        copy_short(state, value);
        Ok(())
    }

    fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        self.merge(state, value)
    }

    #[inline(always)]
    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        for &Placed { ref accumulator, at, function } in &self.accumulators {
            let overflow = |Operands(total, addend)| Error::Overflow { function, total, addend };
            accumulator.merge(&mut state[at..], &later[at..]).map_err(overflow)?;
        }
        Ok(())
    }
}
