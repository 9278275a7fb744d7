//! Converting between rows and what the hash table holds: a packed key, and a state of accumulators side by side.

use super::fixed::Placed;
use super::group_key::GroupKey;
use super::{Function, Input};
use crate::aggregate::{Combiner, OrderedAggregator};
use crate::error::Result;
use crate::memory::copy_short;
use crate::sql::key::LongKeys;
use crate::sql::row::{Bytes, DataType, MAX_SMALL_ROW, Row, RowBatch, RowWriter, Rows};
use crate::store::{Frame, FrameBatch};

#[derive(Clone)]
pub(super) struct Packing {
    input_fields: usize,
    keys: GroupKey,
    parts: Vec<Placed>,
    state_len: usize,
    /// Whether a state ends in its row's number, as an [`OrderedAggregator`] needs.
    is_numbered: bool,
    output_fields: usize,
    /// The size of an output row without its variable-length keys.
    output_size: usize,
}

impl Packing {
    pub(super) fn new(schema: &[DataType], keys: &[usize], functions: &[(Function, Input)]) -> Result<Self> {
        let keys = GroupKey::new(keys, schema)?;
        let (mut parts, mut state_len) = (vec![], 0);
        for (number, &(function, input)) in functions.iter().enumerate() {
            parts.extend(
                function
                    .fixed_parts(input, schema)?
                    .into_iter()
                    .map(|part| Placed::new(part, number, &mut state_len)),
            );
        }
        let output_fields = keys.fields() + parts.iter().map(Placed::fields).sum::<usize>();
        let decimal_room = keys.decimal_room() + parts.iter().map(Placed::decimal_room).sum::<usize>();
        let output_size = RowWriter::fixed_size(output_fields) + decimal_room;
        let input_fields = schema.len();
        Ok(Self { input_fields, keys, parts, state_len, is_numbered: false, output_fields, output_size })
    }

    /// The same, with each state ending in its row's number.
    pub(super) fn numbered(&self) -> Self {
        Self { state_len: self.state_len + OrderedAggregator::NUMBER_LEN, is_numbered: true, ..self.clone() }
    }

    pub(super) fn state_len(&self) -> usize {
        self.state_len
    }

    pub(super) fn longest_key(&self) -> usize {
        self.keys.longest()
    }

    pub(super) fn is_associative(&self) -> bool {
        self.parts.iter().all(Placed::is_associative)
    }

    pub(super) fn merges_parts(&self) -> bool {
        self.parts.iter().all(Placed::merges_parts)
    }

    /// Adds to `packed` a frame for each row that it has room for, taken from the front of `rows`. `count`
    /// counts all that have been packed.
    pub(super) fn pack(
        &self,
        rows: &mut Rows<'_>,
        packed: &mut FrameBatch,
        long_keys: &mut LongKeys,
        count: &mut u64,
    ) -> Result<()> {
        while !rows.is_empty() {
            let mut rest = *rows;
            let had_room = match rest.take_small(false) {
                Some((row, _)) => self.pack_row(row, *count, packed, long_keys)?,
                None => self.pack_large(&mut rest, *count, packed, long_keys)?,
            };
            if !had_room {
                break;
            }
            (*rows, *count) = (rest, *count + 1);
        }
        Ok(())
    }

    #[cold]
    fn pack_large(
        &self,
        rows: &mut Rows<'_>,
        number: u64,
        packed: &mut FrameBatch,
        long_keys: &mut LongKeys,
    ) -> Result<bool> {
        rows.take_large(false)?.with_key_row(|row| self.pack_row(row, number, packed, long_keys))
    }

    /// Adds the frame of the row with this number, unless `packed` is full.
    #[inline(always)]
    fn pack_row(
        &self,
        row: impl Bytes,
        number: u64,
        packed: &mut FrameBatch,
        long_keys: &mut LongKeys,
    ) -> Result<bool> {
        let row = Row::new(row, self.input_fields)?;
        let (key_len, is_long) = self.keys.packed_len(row)?;
        let size = Frame::size_for(key_len, self.state_len)?;
        if packed.is_full_for(size) {
            return Ok(false);
        }
        let (header, body) = packed.extend(size)?.split_at_mut(Frame::HEADER);
        header.copy_from_slice(&Frame::header(key_len, self.state_len));
        let (key, state) = body.split_at_mut(key_len);
        self.keys.pack(row, key, is_long)?;
        if is_long {
            self.keys.pack_long_values(row, key, long_keys)?;
        }
        for part in &self.parts {
            part.start(state, row)?;
        }
        if self.is_numbered {
            *state.last_chunk_mut().expect("the state has room for a number") = number.to_be_bytes();
        }
        Ok(true)
    }

    /// Adds a group's row to `out`. Returns false if the row must wait for the next batch.
    #[inline(always)]
    pub(super) fn unpack(
        &self,
        key: &[u8],
        state: &[u8],
        long_keys: &LongKeys,
        out: &mut RowBatch,
    ) -> Result<bool> {
        let (values_len, values_room) = self.keys.variable_sizes(key);
        let left_out = if values_len > MAX_SMALL_ROW { values_len } else { 0 };
        out.add_with_gaps(
            self.output_fields,
            self.output_size + values_room,
            left_out,
            #[inline(always)]
            |row, gaps| {
                match left_out {
                    0 => self.keys.unpack(key, row),
                    _ => self.keys.unpack_long(key, row, long_keys, gaps),
                }
                self.parts.iter().for_each(|part| part.write(state, row));
            },
        )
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
        for part in &self.parts {
            part.merge(state, later)?;
        }
        Ok(())
    }
}
