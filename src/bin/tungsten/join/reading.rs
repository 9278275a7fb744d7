//! One table of a join, as keys and rows. A key with an empty cell matches nothing, as a null does in SQL.

use anyhow::Result;
use tungsten::{KeyBuilder, TaskMemory};

use super::ports::{LongRows, Port};
use crate::failure::note;
use crate::job::count;
use crate::keys::{KeyEncoder, KeyFormat, LeadingValues};
use crate::table::{Column, Row, RowSink, Schema, Table};

/// What becomes of a row whose key has an empty cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EmptyKeys {
    /// It is joined like any other.
    Match,
    /// It is left out, since it would not be printed without a match.
    Drop,
    /// It is joined, and finds no match because the other table drops such rows.
    Keep,
    /// Its key ends in this number, which the other table's do not.
    Mark(u64),
}

pub struct Side<'a> {
    pub table: Table<'a>,
    pub keys: Vec<Column>,
    pub empty_keys: EmptyKeys,
    /// Whether rows may have cells beyond the header, for which the output has no column.
    pub checks_width: bool,
    pub long_rows: LongRows,
}

impl Side<'_> {
    /// Passes the rows to `port`, with their keys. Returns how many the table has.
    pub fn read(self, task: &TaskMemory, port: &mut impl Port) -> Result<u64> {
        let Self { table, keys, empty_keys, checks_width, long_rows } = self;
        let key = JoinKey { values: LeadingValues(keys.len()), empty_keys };
        let (ragged, input) = (checks_width.then(|| table.schema.clone()), table.input().to_string());
        let encoder = KeyEncoder::new(&key, task)?;
        let mut sink =
            Some(Reading { encoder, empty_keys, ragged, long_rows, port, counts: Counts::default() });
        let counts = table.scan(&keys, |_, _| Ok(sink.take().expect("one thread reads")))?.remove(0);
        if counts.empty_keys > 0 && empty_keys != EmptyKeys::Match {
            let rows = count(counts.empty_keys, "row");
            note(format!("{input} has {rows} with an empty key, which matches nothing; see --match-empty"));
        }
        Ok(counts.rows)
    }
}

#[inline]
fn has_empty_key(row: &Row<'_>) -> bool {
    row.values.iter().any(|value| value.is_empty())
}

struct JoinKey {
    values: LeadingValues,
    empty_keys: EmptyKeys,
}

impl KeyFormat for JoinKey {
    #[inline]
    fn borrow<'a>(&self, row: &Row<'a>) -> Option<&'a [u8]> {
        self.values.borrow(row).filter(|_| !matches!(self.empty_keys, EmptyKeys::Mark(_)))
    }

    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()> {
        self.values.encode(row, key, scratch)?;
        if let EmptyKeys::Mark(mark) = self.empty_keys
            && has_empty_key(row)
        {
            key.u64(mark);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Counts {
    rows: u64,
    empty_keys: u64,
}

struct Reading<'a, P> {
    encoder: KeyEncoder<'a, JoinKey>,
    empty_keys: EmptyKeys,
    /// The schema, if the width of each row is to be checked.
    ragged: Option<Schema>,
    long_rows: LongRows,
    port: &'a mut P,
    counts: Counts,
}

impl<P: Port> RowSink for Reading<'_, P> {
    type Output = Counts;

    fn expect_row_of(&mut self, len: usize) -> Result<()> {
        if len <= LongRows::SHORT { Ok(()) } else { self.port.make_room(self.long_rows.room_for(len)) }
    }

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        if let Some(schema) = &self.ragged
            && let Some(row) = rows
                .iter()
                .find(|row| schema.dialect.cells(row.text).skip(schema.width).any(|it| !it.is_empty()))
        {
            let problem = "the row has more cells than the table has columns; add them to the header";
            return Err(row.reject(problem.to_owned()));
        }
        self.expect_row_of(rows.iter().map(|row| row.text.len()).max().unwrap_or(0))?;
        let empty_keys = rows.iter().filter(|row| has_empty_key(row)).count();
        self.counts.rows += rows.len() as u64;
        self.counts.empty_keys += empty_keys as u64;
        if empty_keys > 0 && self.empty_keys == EmptyKeys::Drop {
            let kept: Vec<_> = rows.iter().filter(|row| !has_empty_key(row)).copied().collect();
            return self.encoder.encode(&kept, |rows, keys| self.port.write(rows, keys));
        }
        self.encoder.encode(rows, |rows, keys| self.port.write(rows, keys))
    }

    fn finish(self) -> Result<Counts> {
        Ok(self.counts)
    }
}
