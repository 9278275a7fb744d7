//! What a row becomes on its way into the sorter: one record for its group, and others for its lists and sets.
//!
//! ```text
//!          key                                   value
//! group    the group's key                       overflowed | first row's number | fixed parts | items
//! list     the group's key | collection          cells, as items
//! set      the group's key | collection | cell
//! ```
//!
//! So a group's records lie together in the sorted order, its own first. Its list elements keep the order in which they
//! came, and equal set elements lie side by side. No record grows with the size of a group. The items
//! of a group's record are the packed key, from which the output's keys are written, and then one for each [`Pick`].

use std::sync::OnceLock;

use super::cell::{LongValues, MAX_INLINE, push_cell};
use super::items::{Items, LENGTH, push_item};
use super::pick::Pick;
use crate::aggregate::{Addition, Combiner};
use crate::error::{Error, Result};
use crate::memory::copy_short;
use crate::sql::aggregate::fixed::Placed;
use crate::sql::aggregate::group_key::GroupKey;
use crate::sql::aggregate::{Function, Input};
use crate::sql::key::LongKeys;
use crate::sql::key::{KeyColumn, RowKey, RowKeyEncoder};
use crate::sql::row::{Bytes, DataType, Row, Value};
use crate::store::{BlobReader, Frame, FrameBatch};

/// No ordered key starts with this. A long key does, and goes on as the hash table packs it.
const LONG_KEY: u8 = 0;
/// A new state has this much room for each value that may be replaced by a longer one, so that few states have to move.
const SPARE: usize = 16;
const NUMBER: std::ops::Range<usize> = 1..9;

pub(super) struct Records {
    input_fields: usize,
    pub(super) keys: GroupKey,
    order: RowKeyEncoder,
    pub(super) fixed: Vec<Placed>,
    pub(super) picks: Vec<Pick>,
    pub(super) collections: Vec<Collection>,
    /// The output's fields after the keys.
    pub(super) fields: Vec<Field>,
    is_numbered: bool,
    /// The length of a group's record without its items.
    fixed_len: usize,
    spare: usize,
    pub(super) blobs: BlobReader,
    /// The first overflow. It is an error only once a group that overflowed is read, as in Spark's sort aggregate.
    overflow: OnceLock<(usize, i64, i64)>,
}

pub(super) enum Field {
    /// All fields of the fixed part with this number.
    Fixed(usize),
    /// All fields of the next pick.
    Pick,
    Collection(usize),
}

pub(super) struct Collection {
    column: usize,
    pub(super) element: DataType,
    /// The type of the column, if it holds buffers.
    buffer: Option<DataType>,
    pub(super) is_set: bool,
    ignore_nulls: bool,
}

/// Buffers that packing reuses from row to row.
#[derive(Default)]
pub(super) struct Scratch {
    key: Vec<u8>,
    record: Vec<u8>,
    cell: Vec<u8>,
    pub(super) has_long_keys: bool,
}

/// Takes the records of lists, and those of sets that a buffer brings. Neither is worth combining.
pub(super) trait Elements: FnMut(&[u8], &[u8]) -> Result<()> {}
impl<T: FnMut(&[u8], &[u8]) -> Result<()>> Elements for T {}

impl Records {
    pub(super) fn new(
        schema: &[DataType],
        key_columns: &[usize],
        functions: &[(Function, Input)],
        is_numbered: bool,
        blobs: BlobReader,
    ) -> Result<Self> {
        let keys = GroupKey::new(key_columns, schema)?;
        let columns = key_columns.iter().map(|&column| KeyColumn::new(column, schema[column].clone()));
        let order = RowKeyEncoder::new(RowKey::new(schema.len(), columns)?);
        let mut end = if is_numbered { NUMBER.end } else { NUMBER.start };
        let (mut fixed, mut picks, mut collections, mut fields) = (vec![], vec![], vec![], vec![]);
        for (number, &(function, input)) in functions.iter().enumerate() {
            let refusal = match function.fixed_parts(input, schema) {
                Ok(parts) => {
                    fields.extend((fixed.len()..).take(parts.len()).map(Field::Fixed));
                    fixed.extend(parts.into_iter().map(|part| Placed::new(part, number, &mut end)));
                    continue;
                }
                Err(refusal) => refusal,
            };
            if let Some(pick) = Pick::new(function, input, schema) {
                fields.push(Field::Pick);
                picks.push(pick);
            } else {
                fields.push(Field::Collection(collections.len()));
                collections.push(Collection::new(function, input, schema).ok_or(refusal)?);
            }
        }
        crate::error::check_range("the number of lists and sets", collections.len(), 0..=u16::MAX.into())?;
        let spare = SPARE * picks.iter().filter(|pick: &&Pick| pick.changes()).count();
        let (input_fields, fixed_len, overflow) = (schema.len(), end, OnceLock::new());
        Ok(Self {
            input_fields,
            keys,
            order,
            spare,
            fixed,
            picks,
            collections,
            fields,
            is_numbered,
            fixed_len,
            blobs,
            overflow,
        })
    }

    /// Adds the records of the row with this number to `packed`, or gives them to `elements`.
    #[inline]
    pub(super) fn pack(
        &self,
        (row, number): (impl Bytes, u64),
        scratch: &mut Scratch,
        store: &mut LongKeys,
        packed: &mut FrameBatch,
        elements: &mut impl Elements,
    ) -> Result<()> {
        let (row, Scratch { key, record, cell, has_long_keys }) =
            (Row::new(row, self.input_fields)?, scratch);
        record.clear();
        record.resize(self.fixed_len, 0);
        if self.is_numbered {
            record[NUMBER].copy_from_slice(&number.to_le_bytes());
        }
        for part in &self.fixed {
            part.start(record, row)?;
        }

        let ((key_len, is_long), key_at) = (self.keys.packed_len(row)?, self.fixed_len + LENGTH);
        push_item(
            record,
            #[inline(always)]
            |record| {
                record.resize(key_at + key_len, 0);
                self.keys.pack(row, &mut record[key_at..], is_long)
            },
        )?;
        key.clear();
        if is_long {
            self.keys.pack_long_values(row, &mut record[key_at..], store)?;
            key.push(LONG_KEY);
            key.extend_from_slice(&record[key_at..]);
            *has_long_keys = true;
        } else {
            self.order.encode_bytes(row.bytes(), key)?;
        }
        for pick in &self.picks {
            push_item(
                record,
                #[inline(always)]
                |record| pick.push_cells(row, store, record),
            )?;
        }
        push_frame(packed, key, record)?;

        let group_len = key.len();
        for (number, collection) in self.collections.iter().enumerate() {
            key.truncate(group_len);
            key.extend((number as u16).to_be_bytes());
            match &collection.buffer {
                Some(buffer) => collection.unpack_buffer(
                    row.value(collection.column, buffer)?,
                    key,
                    cell,
                    store,
                    elements,
                )?,
                None if collection.ignore_nulls && row.is_null(collection.column) => {}
                None if collection.is_set => {
                    push_cell(row, collection.column, &collection.element, LongValues::Shared(store), key)?;
                    push_frame(packed, key, &[])?;
                }
                None => {
                    cell.clear();
                    collection.push_list_cell(row, collection.column, store, cell)?;
                    elements(key, cell)?;
                }
            }
        }
        Ok(())
    }

    /// The number of a group's first row, or 0 if rows are not numbered.
    pub(super) fn number(&self, record: &[u8]) -> u64 {
        if self.is_numbered {
            u64::from_le_bytes(record[NUMBER].try_into().expect("it has 8 bytes"))
        } else {
            0
        }
    }

    /// The error of a group, if one of its totals has overflowed.
    pub(super) fn failure(&self, record: &[u8]) -> Option<Error> {
        let &(function, total, addend) = self.overflow.get().filter(|_| record[0] != 0)?;
        Some(Error::Overflow { function, total, addend })
    }

    /// A group's packed key, and then the cells of each pick.
    #[inline(always)]
    pub(super) fn items<'a>(&self, record: &'a [u8]) -> (&'a [u8], Items<'a>) {
        let mut items = Items(&record[self.fixed_len..]);
        (items.next().expect("a record holds its key"), items)
    }
}

#[inline(always)]
pub(super) fn push_frame(frames: &mut FrameBatch, key: &[u8], value: &[u8]) -> Result<()> {
    let room = frames.extend(Frame::size_for(key.len(), value.len())?)?;
    copy_short(Frame::begin(room, &[], key), value);
    Ok(())
}

impl Collection {
    fn new(function: Function, input: Input, schema: &[DataType]) -> Option<Self> {
        let (Function::CollectList { ignore_nulls } | Function::CollectSet { ignore_nulls }) = function
        else {
            return None;
        };
        let (Input::Values(column) | Input::Buffers(column)) = input else { return None };
        let (element, buffer) = match (input, schema.get(column)?) {
            (Input::Values(_), element) => (element.clone(), None),
            (_, buffer @ DataType::Struct(fields)) => match &fields[..] {
                [DataType::Array(element)] => ((**element).clone(), Some(buffer.clone())),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self {
            column,
            element,
            buffer,
            is_set: matches!(function, Function::CollectSet { .. }),
            ignore_nulls,
        })
    }

    #[inline(always)]
    fn push_list_cell(
        &self,
        row: Row<impl Bytes>,
        index: usize,
        store: &mut LongKeys,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        push_item(out, |out| push_cell(row, index, &self.element, LongValues::Appended(store), out))
    }

    /// Gives `elements` the records of an earlier buffer. `key` is that of this collection in the buffer's group.
    fn unpack_buffer<B: Bytes>(
        &self,
        buffer: Value<'_, B>,
        key: &mut Vec<u8>,
        cells: &mut Vec<u8>,
        store: &mut LongKeys,
        elements: &mut impl Elements,
    ) -> Result<()> {
        let Value::Struct(buffer, [array]) = buffer else { return Ok(()) };
        let (Value::Array(array, _), key_len) = (buffer.value(0, array)?, key.len()) else { return Ok(()) };
        cells.clear();
        for index in 0..array.len() {
            if self.is_set {
                key.truncate(key_len);
                push_cell(array, index, &self.element, LongValues::Shared(store), key)?;
            } else {
                self.push_list_cell(array, index, store, cells)?;
            }
            if self.is_set || cells.len() >= MAX_INLINE || index + 1 == array.len() {
                elements(key, cells)?;
                cells.clear();
            }
        }
        Ok(())
    }
}

/// A row's record is already a state. A set's record has no value, so combining only drops it.
impl Combiner for Records {
    fn initial_size(&self, record: &[u8]) -> usize {
        if record.is_empty() { 0 } else { record.len() + self.spare }
    }

    fn create(&self, state: &mut [u8], record: &[u8]) -> Result<()> {
        copy_short(&mut state[..record.len()], record);
        Ok(())
    }

    /// It makes room for every cell that might win, since it cannot read a stored one to find out.
    fn growth(&self, state: &[u8], (Addition::Value(later) | Addition::State(later)): Addition<'_>) -> usize {
        if later.is_empty() {
            return 0;
        }
        let ((_, mut items), (_, later_items), mut needed) = (self.items(state), self.items(later), 0);
        for (pick, later) in self.picks.iter().zip(later_items) {
            let cells = items.next().expect("each pick has an item");
            needed +=
                if pick.changes() || cells.is_empty() { later.len().saturating_sub(cells.len()) } else { 0 };
        }
        needed.saturating_sub(items.0.len())
    }

    fn update(&self, state: &mut [u8], record: &[u8]) -> Result<()> {
        self.merge(state, record)
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        if later.is_empty() {
            return Ok(());
        }
        state[0] |= later[0];
        for part in &self.fixed {
            if let Err(Error::Overflow { function, total, addend }) = part.merge(state, later) {
                self.overflow.get_or_init(|| (function, total, addend));
                state[0] = 1;
            }
        }
        let mut start = self.fixed_len + LENGTH + self.items(state).0.len();
        for (pick, later) in self.picks.iter().zip(self.items(later).1) {
            let cells = Items(&state[start..]).next().expect("each pick has an item");
            let (mut end, new_end) = (start + LENGTH + cells.len(), start + LENGTH + later.len());
            if pick.prefers(cells, later, &self.blobs)? {
                // The later items move, and the spare room after them gives way.
                state.copy_within(end..state.len() - new_end.saturating_sub(end), new_end);
                state[start..start + LENGTH].copy_from_slice(&(later.len() as u16).to_le_bytes());
                copy_short(&mut state[start + LENGTH..new_end], later);
                end = new_end;
            }
            start = end;
        }
        Ok(())
    }
}
