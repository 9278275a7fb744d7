//! Rows into the sorter as records. A hash table combines them on the way, for as long as that pays.

use std::sync::Arc;

use super::records::{Records, Scratch, push_frame};
use crate::aggregate::BoundedTable;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::{Pairs, Sorter};
use crate::spill::SpillMetrics;
use crate::sql::aggregate::fixed::Placed;
use crate::sql::aggregate::partial_table::PartialTable;
use crate::sql::key::LongKeys;
use crate::sql::row::Rows;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FrameBatch};

pub(super) struct GroupInput {
    records: Arc<Records>,
    long_keys: LongKeys,
    scratch: Scratch,
    table: PartialTable,
    sorter: BatchingSorter,
}

/// The sorted records, and what is needed to read them.
pub(super) struct SortedRecords {
    pub(super) pairs: Pairs,
    pub(super) long_keys: LongKeys,
    pub(super) has_long_keys: bool,
}

/// Gathers single records, since the sorter is quicker with many.
struct BatchingSorter {
    sorter: Sorter,
    waiting: FrameBatch,
}

impl GroupInput {
    pub(super) fn new(
        records: Arc<Records>,
        long_keys: LongKeys,
        task: &TaskMemory,
        spill: &SpillSettings,
    ) -> Result<Self> {
        let sorter = BatchingSorter {
            sorter: Sorter::builder().spilling(spill).build(task)?,
            waiting: FrameBatch::allocate(task)?,
        };
        let table = BoundedTable::new(records.clone(), task)?.with_growing_states();
        let table = PartialTable::new(table, !records.fixed.iter().all(Placed::is_associative), task)?;
        Ok(Self { records, long_keys, scratch: Scratch::default(), table, sorter })
    }

    /// Takes all of `rows`. `count` counts all that have been taken.
    pub(super) fn write(&mut self, rows: &mut Rows<'_>, count: &mut u64) -> Result<()> {
        while !rows.is_empty() {
            let Self { records, long_keys, scratch, table, sorter } = self;
            table.insert(|packed| {
                let elements = &mut |key: &[u8], value: &[u8]| sorter.push(key, value);
                // The last row may overfill the batch, which then has to grow.
                while !rows.is_empty() && packed.len() < packed.target() / 4 * 3 {
                    match rows.take_small(false) {
                        Some((row, _)) => {
                            records.pack((row, *count), scratch, long_keys, packed, elements)?
                        }
                        None => rows.take_large(false)?.with_key_row(|row| {
                            records.pack((row, *count), scratch, long_keys, packed, elements)
                        })?,
                    }
                    *count += 1;
                }
                Ok(())
            })?;
            self.sort_output()?;
        }
        Ok(())
    }

    /// Moves what the table gives back into the sorter.
    fn sort_output(&mut self) -> Result<()> {
        // Only elements can be waiting, and their order among the groups' own records does not matter.
        write_frames(&mut self.sorter.sorter, self.table.take_passed())?;
        if self.table.has_output() {
            self.table.drain(|key, state| self.sorter.push(key, state).map(|()| true))?;
            self.sorter.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<SortedRecords> {
        self.table.end();
        self.sort_output()?;
        self.sorter.flush()?;
        let of_table = SpillMetrics { peak_memory_bytes: self.table.peak(), ..SpillMetrics::default() };
        drop((self.table, self.sorter.waiting));
        let pairs = self.sorter.sorter.finish()?.after(of_table);
        Ok(SortedRecords { pairs, long_keys: self.long_keys, has_long_keys: self.scratch.has_long_keys })
    }
}

impl BatchingSorter {
    #[inline]
    fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.waiting.is_full_for(Frame::HEADER + key.len() + value.len()) {
            self.flush()?;
        }
        push_frame(&mut self.waiting, key, value)
    }

    fn flush(&mut self) -> Result<()> {
        write_frames(&mut self.sorter, self.waiting.bytes()).map(|()| self.waiting.clear())
    }
}

fn write_frames(sorter: &mut Sorter, frames: &[u8]) -> Result<()> {
    sorter.write_batch(Frame::all(frames).map(|frame| (frame.key(), frame.value())))
}
