//! Rows into the sorter as records, under their ordered keys. A hash table combines them on the way, while that pays.
//!
//! No record in the sorter grows with its group: a state with many elements or long values is cut into several.

use std::sync::Arc;

use super::cell::MAX_INLINE;
use super::collection::{Collection, Element};
use super::group::Group;
use super::output::GroupOutput;
use super::records::{NUMBERED_ROW, ROW, Record, Records, set_len};
use super::seen::{Seen, Sighting};
use crate::aggregate::BoundedTable;
use crate::error::Result;
use crate::memory::{TaskMemory, copy_short};
use crate::sort::{Pairs, Sorter};
use crate::spill::SpillMetrics;
use crate::sql::aggregate::RowAggregatorBuilder;
use crate::sql::aggregate::fixed::Placed;
use crate::sql::aggregate::partial_table::{PartialTable, Policy};
use crate::sql::blocking::Filling;
use crate::sql::key::{KeyColumn, LongKeys, RowKey, RowKeyEncoder};
use crate::sql::row::{Bytes, MAX_SMALL_ROW, Row, Rows};
use crate::sql::sort::{RowOrder, RowSorter};
use crate::store::{Frame, FrameBatch};

/// The first byte of a long key in the sorter, before its packed form. No order-preserving key starts with this byte.
const LONG_KEY: u8 = 0;
/// The size limit of a table that holds lists. Combining does not shrink those, so it is emptied while still in the CPU's cache.
const TABLE_OF_LISTS: usize = 16 << 20;

pub(super) struct GroupInput {
    settings: RowAggregatorBuilder,
    few: usize,
    /// Whether there may be fewer groups than `few`, so that rows need their numbers.
    may_be_few: bool,
    order: RowKeyEncoder,
    long_keys: LongKeys,
    has_long_keys: bool,
    /// Scratch for a row's key, state and cell.
    key: Vec<u8>,
    state: Vec<u8>,
    cell: Vec<u8>,
    sink: Sink,
    group: Group,
}

/// The sorted records, and what is needed to read them.
pub(super) struct SortedRecords {
    pub(super) pairs: Pairs,
    pub(super) long_keys: LongKeys,
    pub(super) has_long_keys: bool,
}

/// The table, and the sorter behind it.
struct Sink {
    records: Arc<Records>,
    table: PartialTable,
    sorter: Sorter,
    /// Gathers the table's records, since the sorter is quicker with many.
    waiting: FrameBatch,
    /// Scratch for cutting a state.
    state: Vec<u8>,
    seen: Seen,
}

impl GroupInput {
    /// Waits for the minimum memory.
    pub(super) fn new(settings: RowAggregatorBuilder, few: usize, task: &TaskMemory) -> Result<Self> {
        let RowAggregatorBuilder { schema, keys, functions, spill } = &settings;
        let mut long_keys = LongKeys::new(task, spill)?;
        let records = Arc::new(Records::new(schema, keys, functions, few > 0, long_keys.store().reader())?);
        let columns = keys.iter().map(|&column| KeyColumn::new(column, schema[column].clone()));
        let order = RowKeyEncoder::new(RowKey::new(schema.len(), columns)?);

        let combines_once = !records.fixed.iter().all(Placed::is_associative);
        let (policy, limit) = match &records.collections[..] {
            [] => (Policy { combines_once, ..Policy::EAGER }, usize::MAX),
            // The table copies each element once more, which pays only if that saves the sorter many records.
            lists if lists.iter().all(Collection::takes_buffers) => {
                (Policy { tenths: 0, ..Policy::EAGER }, 0)
            }
            _ => (Policy { tenths: 3, retries: false, combines_once }, TABLE_OF_LISTS),
        };
        let sink = Sink {
            sorter: Sorter::builder().spilling(spill).build(task)?,
            waiting: FrameBatch::allocate(task)?,
            table: PartialTable::new(
                BoundedTable::new(records.clone(), task)?.with_growing_states(limit),
                policy,
                task,
            )?,
            records: records.clone(),
            state: vec![],
            seen: Seen::default(),
        };
        Ok(Self {
            group: Group::new(records, task, spill)?,
            settings,
            few,
            may_be_few: few > 0,
            order,
            long_keys,
            has_long_keys: false,
            key: vec![],
            state: vec![],
            cell: vec![],
            sink,
        })
    }

    /// Takes short rows from the front of `rows` as they are, up to a batch of them.
    fn write_short(&mut self, rows: &mut Rows<'_>, count: &mut u64) -> Result<()> {
        let Self { order, key, may_be_few, sink, .. } = self;
        let max_row = sink.records.max_row;
        sink.table.insert(|packed| {
            let mut rest = *rows;
            while let Some((row, _)) = rest.take_small(false).filter(|(row, _)| row.len() <= max_row) {
                key.clear();
                order.encode(row, key)?;
                let row_at = if *may_be_few { 1 + size_of::<u64>() } else { 1 };
                let size = Frame::HEADER + key.len() + row_at + row.len();
                if packed.is_full_for(size) {
                    break;
                }
                let (head, of_row) = Frame::begin(packed.extend(size)?, &[], key).split_at_mut(row_at);
                head[0] = if *may_be_few { NUMBERED_ROW } else { ROW };
                if *may_be_few {
                    head[1..].copy_from_slice(&count.to_le_bytes());
                }
                copy_short(of_row, row);
                (*rows, *count) = (rest, *count + 1);
            }
            Ok(())
        })?;
        self.may_be_few &= self.sink.table.keys() < self.few;
        self.sink.sort_output()
    }

    /// Takes a row of any size as one state, or as several if it brings many elements.
    fn write_as_states(&mut self, row: impl Bytes, number: u64) -> Result<()> {
        let Self { key, state, cell, long_keys, sink, .. } = self;
        let records = sink.records.clone();
        let row = Row::new(row, records.input_fields)?;
        key.clear();
        match records.write_head((row, number), long_keys, state)? {
            Some(packed_key) => {
                key.push(LONG_KEY);
                key.extend_from_slice(packed_key);
                self.has_long_keys = true;
            }
            None => self.order.encode_bytes(row.bytes(), key)?,
        }
        let mut states = States::after_head(&records, state, |state| sink.write(key, state))?;
        for collection in &records.collections {
            collection.store_each_element(row, long_keys, cell, |element| states.add(element))?;
        }
        states.give()
    }
}

impl Filling for GroupInput {
    type Reading = GroupOutput;

    fn write(&mut self, rows: &mut Rows<'_>, count: &mut u64) -> Result<()> {
        while !rows.is_empty() {
            let mut rest = *rows;
            match rest.take_small(false) {
                Some((row, _)) if row.len() <= self.sink.records.max_row => {
                    self.write_short(rows, count)?;
                    continue;
                }
                Some((row, _)) => self.write_as_states(row, *count)?,
                None => rest.take_large(false)?.with_key_row(|row| self.write_as_states(row, *count))?,
            }
            (*rows, *count) = (rest, *count + 1);
        }
        Ok(())
    }

    fn finish(self) -> Result<GroupOutput> {
        let Self {
            settings: RowAggregatorBuilder { schema, keys, spill, .. }, long_keys, has_long_keys, ..
        } = self;
        let (task, fields) = (self.sink.table.task().clone(), self.group.output_fields());
        let records = SortedRecords { pairs: self.sink.finish()?, long_keys, has_long_keys };
        GroupOutput::new(records, self.group, self.few, || {
            let columns =
                keys.iter().enumerate().map(|(field, &key)| KeyColumn::new(field, schema[key].clone()));
            let order = RowOrder::Key(RowKeyEncoder::new(RowKey::new(fields, columns)?));
            RowSorter::new(&task, order, &Sorter::builder().spilling(&spill))
        })
    }
}

impl Sink {
    fn write(&mut self, key: &[u8], record: &[u8]) -> Result<()> {
        self.table.insert(|packed| push_frame(packed, key, record))?;
        self.sort_output()
    }

    /// Moves what the table gives back into the sorter.
    fn sort_output(&mut self) -> Result<()> {
        let Self { records, table, sorter, waiting, state, seen } = self;
        if !table.has_output() {
            return Ok(());
        }
        write_frames(sorter, table.take_passed())?;
        let mut push = |key: &[u8], record: &[u8]| {
            if waiting.is_full_for(Frame::HEADER + key.len() + record.len()) {
                write_frames(sorter, waiting.bytes()).map(|()| waiting.clear())?;
            }
            push_frame(waiting, key, record)
        };
        table.drain(|key, record| {
            match records.read(record)? {
                Record::Row(..) => push(key, record)?,
                Record::State(short) if short.len() <= MAX_INLINE => push(key, short)?,
                Record::State(long) => {
                    let (head, elements) = records.split(long);
                    head.clone_into(state);
                    let mut states = States::after_head(records, state, |state| push(key, state))?;
                    // Dropping a set's repeats here keeps the runs of a small set small, however many rows it has.
                    seen.clear();
                    for element in elements {
                        let is_of_set = records.collections[usize::from(element.collection)].is_set;
                        if !(is_of_set && seen.add(element) == Sighting::Repeat) {
                            states.add(element)?;
                        }
                    }
                    states.give()?;
                }
            }
            Ok(true)
        })?;
        write_frames(sorter, waiting.bytes()).map(|()| waiting.clear())
    }

    fn finish(mut self) -> Result<Pairs> {
        self.table.end();
        self.sort_output()?;
        let of_table = SpillMetrics { peak_memory_bytes: self.table.peak(), ..SpillMetrics::default() };
        drop((self.table, self.waiting));
        Ok(self.sorter.finish()?.after(of_table))
    }
}

/// Makes states of a bounded size out of one head and any number of elements.
struct States<'a, F> {
    records: &'a Records,
    state: &'a mut Vec<u8>,
    head_len: usize,
    take: F,
}

impl<'a, F: FnMut(&[u8]) -> Result<()>> States<'a, F> {
    /// `state` holds the head.
    fn after_head(records: &'a Records, state: &'a mut Vec<u8>, mut take: F) -> Result<Self> {
        if state.len() > MAX_SMALL_ROW {
            records.cut_head(state, &mut take)?;
        }
        Ok(Self { records, head_len: state.len(), state, take })
    }

    fn add(&mut self, element: Element<'_>) -> Result<()> {
        if self.state.len() - self.head_len >= MAX_INLINE.max(self.head_len) {
            self.give()?;
            self.records.write_empty_head(self.state);
            self.head_len = self.state.len();
        }
        element.append_to(self.state);
        Ok(())
    }

    /// Passes on the state that is being made.
    fn give(&mut self) -> Result<()> {
        let len = self.state.len();
        set_len(self.state, len);
        (self.take)(self.state)
    }
}

#[inline(always)]
fn push_frame(frames: &mut FrameBatch, key: &[u8], value: &[u8]) -> Result<()> {
    let room = frames.extend(Frame::size_for(key.len(), value.len())?)?;
    copy_short(Frame::begin(room, &[], key), value);
    Ok(())
}

fn write_frames(sorter: &mut Sorter, frames: &[u8]) -> Result<()> {
    match frames {
        [] => Ok(()),
        _ => sorter.write_batch(Frame::all(frames).map(|frame| (frame.key(), frame.value()))),
    }
}
