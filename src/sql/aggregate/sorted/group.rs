//! One group at a time: folding its sorted records, and writing its row.

use std::sync::Arc;

use super::array::ArrayBuilder;
use super::cell::Cell;
use super::items::Items;
use super::records::{Field, Records};
use super::spool::{Spool, Spools};
use crate::aggregate::{Addition, Combiner};
use crate::error::{Error, Result};
use crate::sql::key::LongKeys;
use crate::sql::row::{DataType, LARGE_DECIMAL_ROOM, MAX_SMALL_ROW, Part, RowBatch, RowWriter, unscaled};

pub(super) struct Group {
    records: Arc<Records>,
    key: Vec<u8>,
    /// The fold of its own records. It is empty between groups.
    record: Vec<u8>,
    /// The buffers of the collections that are finished. `array` is building the next.
    buffers: Vec<Spool>,
    finished: usize,
    array: ArrayBuilder,
    /// The cell of the last set element, which the next may repeat.
    last_element: Vec<u8>,
    spools: Spools,
    output_fields: usize,
    /// The size of an output row without its variable-length values.
    output_size: usize,
}

impl Group {
    pub(super) fn new(records: Arc<Records>, spools: Spools) -> Self {
        let (mut fields, mut decimal_room) = (records.keys.fields(), records.keys.decimal_room());
        for part in &records.fixed {
            (fields, decimal_room) = (fields + part.fields(), decimal_room + part.decimal_room());
        }
        for pick in &records.picks {
            fields += pick.kept.len() + usize::from(pick.has_flag());
            decimal_room +=
                LARGE_DECIMAL_ROOM * pick.kept.iter().filter(|(_, it)| *it == DataType::LargeDecimal).count();
        }
        fields += records.collections.len();
        Self {
            buffers: records.collections.iter().map(|_| Spool::default()).collect(),
            records,
            key: vec![],
            record: vec![],
            finished: 0,
            array: ArrayBuilder::default(),
            last_element: vec![],
            spools,
            output_fields: fields,
            output_size: RowWriter::fixed_size(fields) + decimal_room,
        }
    }

    pub(super) fn output_fields(&self) -> usize {
        self.output_fields
    }

    pub(super) fn is_empty(&self) -> bool {
        self.record.is_empty()
    }

    /// The number of its first row.
    pub(super) fn number(&self) -> u64 {
        self.records.number(&self.record)
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.records.failure(&self.record)
    }

    /// Takes a record, unless that is the first of the next group.
    #[inline]
    pub(super) fn add(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        if self.is_empty() {
            self.key.clear();
            self.key.extend_from_slice(key);
            self.record.extend_from_slice(value);
            return Ok(true);
        }
        match key.strip_prefix(&self.key[..]).map(<[u8]>::split_first_chunk) {
            None => return Ok(false),
            Some(None) => {
                let growth = self.records.growth(&self.record, Addition::State(value));
                self.record.resize(self.record.len() + growth, 0);
                self.records.merge(&mut self.record, value)?;
            }
            Some(Some((&collection, cell))) => {
                self.add_elements(u16::from_be_bytes(collection).into(), cell, value)?
            }
        }
        Ok(true)
    }

    /// A set's record has its one `cell` in the key, and a list's has `cells` in the value.
    #[inline]
    fn add_elements(&mut self, collection: usize, cell: &[u8], cells: &[u8]) -> Result<()> {
        self.finish_collections(collection)?;
        let Self { records, array, spools, last_element, .. } = self;
        let collection = &records.collections[collection];
        let mut push = |cell| array.push(Cell::read(cell), &collection.element, &records.blobs, spools);
        if collection.is_set && cell != last_element {
            cell.clone_into(last_element);
            push(cell)?;
        }
        Items(cells).try_for_each(push)
    }

    /// Finishes the collections before this one.
    #[inline]
    fn finish_collections(&mut self, next: usize) -> Result<()> {
        while self.finished < next {
            let element = &self.records.collections[self.finished].element;
            self.array.finish(element, &mut self.buffers[self.finished], &self.spools)?;
            self.last_element.clear();
            self.finished += 1;
        }
        Ok(())
    }

    /// Adds the group's row to `out`, and is then empty. Returns false if the row must wait for the next batch.
    #[inline]
    pub(super) fn write(&mut self, long_keys: &LongKeys, out: &mut RowBatch) -> Result<bool> {
        self.finish_collections(self.buffers.len())?;
        let (records, (key, items)) = (&*self.records, self.records.items(&self.record));
        let (key_len, key_room) = records.keys.variable_sizes(key);
        let has_long_key = key_len > MAX_SMALL_ROW;
        let (mut size, mut left_out) = (self.output_size + key_room, if has_long_key { key_len } else { 0 });
        let mut count = |len: usize, is_stored: bool| {
            (size, left_out) = (size + len.next_multiple_of(8), left_out + if is_stored { len } else { 0 })
        };
        for (pick, cells) in records.picks.iter().zip(items.clone()) {
            for value in pick.values(cells) {
                match value {
                    (DataType::Bytes | DataType::Struct(_) | DataType::Array(_), Cell::Inline(value)) => {
                        count(value.len(), false)
                    }
                    (_, Cell::Stored(range)) => count(range.len(), true),
                    _ => {}
                }
            }
        }
        self.buffers.iter().for_each(|buffer| count(buffer.len(), buffer.is_stored()));

        let write = |row: &mut RowWriter<'_>, gaps: &mut Vec<(usize, Part)>| {
            match has_long_key {
                true => records.keys.unpack_long(key, row, long_keys, gaps),
                false => records.keys.unpack(key, row),
            }
            self.write_buffers(items, row, gaps);
        };
        let is_written = out.add_with_gaps(self.output_fields, size, left_out, write)?;
        if is_written {
            self.clear();
        }
        Ok(is_written)
    }

    fn clear(&mut self) {
        self.record.clear();
        self.buffers.iter_mut().for_each(Spool::clear);
        self.finished = 0;
    }

    /// Writes the fields after the keys. `items` are those of the picks.
    #[inline(always)]
    fn write_buffers(&self, items: Items<'_>, row: &mut RowWriter<'_>, gaps: &mut Vec<(usize, Part)>) {
        let mut picks = self.records.picks.iter().zip(items);
        for field in &self.records.fields {
            match field {
                Field::Fixed(part) => self.records.fixed[*part].write(&self.record, row),
                Field::Pick => {
                    let (pick, cells) = picks.next().expect("each pick has an item");
                    for (data_type, cell) in pick.values(cells) {
                        self.write_cell(cell, data_type, row, gaps);
                    }
                    if pick.has_flag() {
                        row.slot((!cells.is_empty()).into());
                    }
                }
                Field::Collection(number) => match self.buffers[*number].parts() {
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
        data_type: &DataType,
        row: &mut RowWriter<'_>,
        gaps: &mut Vec<(usize, Part)>,
    ) {
        match (cell, data_type) {
            (Cell::Stored(range), _) => {
                gaps.push((row.leave_out(range.len()), Part::Blob(self.records.blobs.blob(range))))
            }
            (Cell::Inline(value), DataType::LargeDecimal) => row.large_decimal(Some(unscaled(value))),
            (Cell::Null, DataType::LargeDecimal) => row.large_decimal(None),
            (Cell::Null, _) => row.null(),
            (Cell::Inline(value), _) if data_type.is_variable() => row.bytes(value),
            (Cell::Inline(value), _) => {
                row.slot(value.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
            }
        }
    }
}
