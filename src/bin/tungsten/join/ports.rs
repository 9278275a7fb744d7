//! Where each table's rows enter the join.

use anyhow::Result;
use tungsten::{Join, JoinProbe};

use super::printer::Printer;
use crate::table::Row;

/// On its way to the table, a row may take this many times its length: as read, unquoted, folded, as a key and as a record.
pub const COPIES_OF_A_ROW: usize = 8;

pub trait Port: Send {
    /// Makes room for rows of up to `len` bytes.
    fn expect_rows_of(&mut self, _len: usize) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()>;
}

impl Port for Join {
    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()> {
        Ok(self.write_batch(pairs(rows, keys))?)
    }
}

pub struct Probing<'a> {
    pub join: &'a mut JoinProbe,
    pub printer: &'a mut Printer,
}

impl Port for Probing<'_> {
    fn expect_rows_of(&mut self, len: usize) -> Result<()> {
        // The row has been read, so one of its copies is there already.
        Ok(self.join.make_room((COPIES_OF_A_ROW - 1) * len)?)
    }

    fn write(&mut self, rows: &[Row<'_>], keys: &[&[u8]]) -> Result<()> {
        self.join.write_batch(pairs(rows, keys), |row| self.printer.row(row))
    }
}

fn pairs<'a>(rows: &'a [Row<'a>], keys: &'a [&'a [u8]]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    keys.iter().zip(rows).map(|(&key, row)| (key, row.text))
}
