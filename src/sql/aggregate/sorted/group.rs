//! One group at a time: folding its sorted records, and writing its row.

use std::sync::Arc;

use super::cell::{Cell, Layout, stored_range};
use super::collected::Collected;
use super::items::Items;
use super::pick::Pick;
use super::records::{Field, Record, Records, len_of};
use crate::error::{Error, Result};
use crate::memory::{TaskMemory, copy_short, same_short};
use crate::spill::SpillMetrics;
use crate::sql::aggregate::accumulator::slot_word;
use crate::sql::key::LongKeys;
use crate::sql::row::{LARGE_DECIMAL_ROOM, MAX_SMALL_ROW, Part, Row, RowBatch, RowWriter, unscaled};
use crate::storage::runs::SpillSettings;

pub(super) struct Group {
    records: Arc<Records>,
    /// The length of the key at the start of `key`. It is `None` between groups.
    key_len: Option<usize>,
    key: Vec<u8>,
    /// Scratch that starts with the head of the group's state: all of it but the elements of its lists and sets.
    head: Vec<u8>,
    /// The length of the record at the start of `lone`, while the group is that one row and has no lists. `head` then
    /// lacks its items, since such a group is written straight from its row.
    lone_len: Option<usize>,
    lone: Vec<u8>,
    collected: Collected,
    output_fields: usize,
    /// The size of an output row without its variable-length values.
    output_size: usize,
}

impl Group {
    /// Waits for the minimum memory, which only sets have.
    pub(super) fn new(records: Arc<Records>, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let (mut fields, mut decimal_room) = (records.keys.fields(), records.keys.decimal_room());
        for part in &records.fixed {
            (fields, decimal_room) = (fields + part.fields(), decimal_room + part.decimal_room());
        }
        for layout in records.picks.iter().flat_map(Pick::layouts) {
            fields += 1;
            decimal_room += if layout == Layout::LargeDecimal { LARGE_DECIMAL_ROOM } else { 0 };
        }
        fields += records.picks.iter().filter(|pick| pick.has_flag()).count() + records.collections.len();
        Ok(Self {
            collected: Collected::new(&records, task, spill)?,
            records,
            key_len: None,
            key: vec![],
            head: vec![],
            lone_len: None,
            lone: vec![],
            output_fields: fields,
            output_size: RowWriter::fixed_size(fields) + decimal_room,
        })
    }

    pub(super) fn output_fields(&self) -> usize {
        self.output_fields
    }

    pub(super) fn is_empty(&self) -> bool {
        self.key_len.is_none()
    }

    /// The number of its first row.
    pub(super) fn number(&self) -> u64 {
        self.records.number(&self.head)
    }

    #[inline(always)]
    pub(super) fn failure(&self) -> Option<Error> {
        self.records.failure(&self.head)
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.collected.metrics()
    }

    /// Takes a record, unless that is the first of the next group.
    #[inline(always)]
    pub(super) fn add(&mut self, key: &[u8], bytes: &[u8]) -> Result<bool> {
        let records = &*self.records;
        if self.key_len.is_some_and(|len| !same_short(&self.key[..len], key)) {
            return Ok(false);
        }
        let record = records.read(bytes)?;
        if self.key_len.replace(key.len()).is_none() {
            copy_short(&mut room(&mut self.key, key.len())[..key.len()], key);
            let head = room(&mut self.head, records.room_for_head(record));
            match record {
                Record::Row(row, number) if records.collections.is_empty() => {
                    copy_short(&mut room(&mut self.lone, bytes.len())[..bytes.len()], bytes);
                    self.lone_len = Some(bytes.len());
                    records.start_fixed(head, row, number)?;
                }
                _ => records.start(head, record)?,
            }
        } else if !(records.fixed.is_empty() && records.picks.is_empty()) {
            if let Some(len) = self.lone_len.take() {
                records.start(&mut self.head, records.read(&self.lone[..len])?)?;
            }
            let len = len_of(&self.head) + records.room_for_head(record);
            records.add(room(&mut self.head, len), record)?;
        }
        if !records.collections.is_empty() {
            records.for_each_element(
                record,
                #[inline(always)]
                |element| self.collected.add(element, records),
            )?;
        }
        Ok(true)
    }

    /// Adds the group's row to `out`, and is then empty. Returns false if the row must wait for the next batch.
    #[inline]
    pub(super) fn write(&mut self, long_keys: &LongKeys, out: &mut RowBatch) -> Result<bool> {
        if let Some(len) = self.lone_len
            && let Record::Row(row, _) = self.records.read(&self.lone[..len])?
        {
            let is_written = self.write_lone(row, out)?;
            if is_written {
                (self.key_len, self.lone_len) = (None, None);
            }
            return Ok(is_written);
        }
        let (records, (key, items)) = (&*self.records, self.records.items(&self.head));
        self.collected.finish(records)?;
        let (key_len, key_room) = records.keys.variable_sizes(key);
        let has_long_key = key_len > MAX_SMALL_ROW;
        let (mut size, mut left_out) = (self.output_size + key_room, if has_long_key { key_len } else { 0 });
        let mut count = |len: usize, is_stored: bool| {
            (size, left_out) = (size + len.next_multiple_of(8), left_out + if is_stored { len } else { 0 })
        };
        for (pick, cells) in records.picks.iter().zip(items.clone()) {
            pick.for_each_value(
                cells,
                #[inline(always)]
                |layout, cell| match (layout, cell) {
                    (Layout::Variable, Cell::Inline(value)) => count(value.len(), false),
                    (_, Cell::Stored(range)) => count(stored_range(range).len(), true),
                    _ => {}
                },
            );
        }
        self.collected.buffers().iter().for_each(|buffer| count(buffer.len(), buffer.is_stored()));

        let is_written = out.add_with_gaps(
            self.output_fields,
            size,
            left_out,
            #[inline(always)]
            |row, gaps| {
                match has_long_key {
                    true => records.keys.unpack_long(key, row, long_keys, gaps),
                    false => records.keys.unpack(key, row),
                }
                self.write_buffers(items, row, gaps);
            },
        )?;
        if is_written {
            self.key_len = None;
            self.collected.clear();
        }
        Ok(is_written)
    }

    /// Adds the row of a group that has only the row `input`, unless the batch is full.
    #[inline(always)]
    fn write_lone(&self, input: Row<&[u8]>, out: &mut RowBatch) -> Result<bool> {
        let (records, mut size) = (&*self.records, self.output_size);
        let mut count = |layout, cell: Cell<'_>| {
            size += if layout == Layout::Variable { cell.parts().1.len().next_multiple_of(8) } else { 0 }
        };
        for &(column, layout) in &records.key_columns {
            count(layout, Cell::of(layout.read(input, column)?));
        }
        for pick in &records.picks {
            pick.for_each_value_of(input, &mut count)?;
        }
        let Some(room) = out.add(size) else { return Ok(false) };
        let (row, gaps) = (&mut RowWriter::new(room, self.output_fields), &mut vec![]);
        for &(column, layout) in &records.key_columns {
            self.write_cell(Cell::of(layout.read(input, column)?), layout, row, gaps);
        }
        let mut picks = records.picks.iter();
        for field in &records.fields {
            if let Field::Fixed(part) = field {
                records.fixed[*part].write(&self.head, row);
            } else if let Some(pick) = picks.next() {
                let counts = pick.for_each_value_of(
                    input,
                    #[inline(always)]
                    |layout, cell| self.write_cell(cell, layout, row, gaps),
                )?;
                if pick.has_flag() {
                    row.slot(counts.into());
                }
            }
        }
        Ok(true)
    }

    /// Writes the fields after the keys. `items` are those of the picks.
    #[inline(always)]
    fn write_buffers(&self, items: Items<'_>, row: &mut RowWriter<'_>, gaps: &mut Vec<(usize, Part)>) {
        let mut picks = self.records.picks.iter().zip(items);
        for field in &self.records.fields {
            match field {
                Field::Fixed(part) => self.records.fixed[*part].write(&self.head, row),
                Field::Pick => {
                    let (pick, cells) = picks.next().expect("each pick has an item");
                    pick.for_each_value(
                        cells,
                        #[inline(always)]
                        |layout, cell| self.write_cell(cell, layout, row, gaps),
                    );
                    if pick.has_flag() {
                        row.slot((!cells.is_empty()).into());
                    }
                }
                Field::Collection(number) => match self.collected.buffers()[*number].parts() {
                    (None, buffer) => row.bytes(buffer),
                    (Some(start), rest) => {
                        let place = row.leave_out(start.range().len() + rest.len());
                        gaps.extend([(place, Part::Blob(start)), (place, Part::Bytes(rest.into()))]);
                    }
                },
            }
        }
    }

    #[inline(always)]
    fn write_cell(
        &self,
        cell: Cell<'_>,
        layout: Layout,
        row: &mut RowWriter<'_>,
        gaps: &mut Vec<(usize, Part)>,
    ) {
        match (cell, layout) {
            (Cell::Stored(range), _) => {
                let range = stored_range(range);
                gaps.push((row.leave_out(range.len()), Part::Blob(self.records.blobs.blob(range))))
            }
            (Cell::Inline(value), Layout::Variable) => row.bytes(value),
            (Cell::Inline(value), Layout::LargeDecimal) => row.large_decimal(Some(unscaled(value))),
            (Cell::Inline(value), _) => row.slot(slot_word(value)),
            (Cell::Null, Layout::LargeDecimal) => row.large_decimal(None),
            (Cell::Null, _) => row.null(),
        }
    }
}

/// Lends all of `buffer`, after growing it to at least `len` bytes. It never shrinks, so it is seldom filled with zeros.
#[inline(always)]
fn room(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    buffer
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aggregate::Combiner;
    use crate::memory::MemoryManager;
    use crate::sql::aggregate::sorted::records::ROW;
    use crate::sql::{DataType, Function, Input};
    use crate::testing::{Field, Rng, push_row};

    #[test]
    fn a_lone_row_gives_the_bytes_of_its_state() {
        let schema =
            [DataType::Bytes, DataType::Int, DataType::LargeDecimal, DataType::Bytes, DataType::Byte];
        let functions = [
            (Function::First { ignore_nulls: false }, Input::Values(3)),
            (Function::Count, Input::Values(1)),
            (Function::Last { ignore_nulls: true }, Input::Values(0)),
            (Function::First { ignore_nulls: false }, Input::Buffers(3)),
            (Function::Min, Input::Values(3)),
            (Function::MaxBy, Input::Values(0)),
            (Function::MinBy, Input::Values(2)),
        ];
        let (task, spill, mut rng) =
            (MemoryManager::new(4 << 20).task(), SpillSettings::default(), Rng::new(1));
        let mut long_keys = LongKeys::new(&task, &spill).unwrap();
        let records = Records::new(&schema, &[2, 0, 1], &functions, false, long_keys.store().reader());
        let records = Arc::new(records.unwrap());
        let mut group = Group::new(records.clone(), &task, &spill).unwrap();
        for number in 0..300_u64 {
            let (text, decimal) = (vec![number as u8; rng.below(40)], vec![7; 1 + rng.below(16)]);
            let mut or_null = |field| if rng.below(3) == 0 { Field::Null } else { field };
            let fields = [
                or_null(Field::Bytes(text.clone())),
                or_null(Field::Word(number << 23)),
                Field::WideDecimal((number % 3 > 0).then_some(decimal)),
                or_null(Field::Bytes(text.repeat(2))),
                Field::Word(number % 2),
            ];
            let mut framed = vec![];
            push_row(&mut framed, &fields);
            let row = [&[ROW], &framed[4..]].concat();
            let mut state = vec![0; records.initial_size(&row)];
            records.create(&mut state, &row).unwrap();

            let [lone, plain] = [(row, true), (state, false)].map(|(record, is_lone)| {
                let (mut out, mut bytes) = (RowBatch::default(), vec![]);
                assert!(group.add(b"key", &record).unwrap() && group.lone_len.is_some() == is_lone);
                assert!(group.write(&long_keys, &mut out).unwrap());
                out.rows().append_to(&mut bytes).map(|()| bytes).unwrap()
            });
            assert_eq!(lone, plain, "row {number}");
        }
    }
}
