//! Where each table's rows enter the join, whose hash table must spill to make room for a long row.

use anyhow::Result;
use tungsten::{Join, JoinProbe};

use super::printer::Printer;
use crate::table::Row;

/// The memory that a row needs between its file and the join.
#[derive(Clone, Copy)]
pub struct LongRows {
    pub max_row: usize,
    pub folds_case: bool,
}

impl LongRows {
    /// Rows up to this length fit the buffers that every table has.
    pub const SHORT: usize = 2 << 10;

    /// The room for a row's copies: as read, unquoted, as a key, and as a record of key and row. Folding adds a copy,
    /// and can lengthen a key by half. What is left must let the reader's buffer double for a later row.
    pub fn room_for(self, len: usize) -> usize {
        len * if self.folds_case { 10 } else { 6 } + 2 * self.max_row
    }
}

pub trait Port: Send {
    /// Spills what it must to have `bytes` free.
    fn make_room(&mut self, bytes: usize) -> Result<()>;

    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()>;
}

impl Port for Join {
    fn make_room(&mut self, bytes: usize) -> Result<()> {
        Ok(Join::make_room(self, bytes)?)
    }

    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()> {
        Ok(self.write_batch(pairs(rows, keys))?)
    }
}

pub struct Probing<'a> {
    pub join: &'a mut JoinProbe,
    pub printer: &'a mut Printer,
}

impl Port for Probing<'_> {
    fn make_room(&mut self, bytes: usize) -> Result<()> {
        Ok(self.join.make_room(bytes)?)
    }

    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()> {
        self.join.write_batch(pairs(rows, keys), |row| self.printer.row(row))
    }
}

fn pairs<'a>(rows: &'a [Row<'a>], keys: &'a [&'a [u8]]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    keys.iter().zip(rows).map(|(&key, row)| (key, row.text))
}
