//! Values that are taken from other rows by counting: those of `lead`, `lag` and `nth_value`.

use std::collections::VecDeque;

use super::cell::{Cell, Column, HeldRow};
use super::function::Otherwise;
use super::partition::{Partition, Reader};
use crate::error::{Error, Result};
use crate::sql::row::{DataType, Row};

/// A `lag` of up to so many rows keeps their values, and so needs no stored partition.
const MAX_KEPT: u32 = 8;

/// A column, and whether its nulls are counted.
#[derive(Clone)]
pub(super) struct Counted {
    pub(super) column: Column,
    pub(super) ignore_nulls: bool,
}

/// Finds a partition's counted values by their numbers, which start at 1 and never fall.
pub(super) struct Finder {
    reader: Reader,
    passed: u64,
    value: Cell,
}

pub(super) struct Offset {
    values: Counted,
    rows: i32,
    /// How many values were counted before the current row.
    before: u64,
    source: Source,
    otherwise_column: Option<Column>,
    otherwise: Cell,
}

enum Source {
    Kept(VecDeque<Cell>),
    Found(Box<Finder>),
}

impl Counted {
    #[inline(always)]
    pub(super) fn counts(&self, row: &HeldRow<'_>) -> Result<bool> {
        Ok(!self.ignore_nulls || !self.column.is_null(row)?)
    }
}

impl Finder {
    pub(super) fn new(partition: &mut Partition) -> Result<Self> {
        Ok(Self { reader: partition.reader()?, passed: 0, value: Cell::Null })
    }

    pub(super) fn rewind(&mut self) {
        self.reader.rewind();
        (self.passed, self.value) = (0, Cell::Null);
    }

    /// `None` if the partition has fewer values.
    #[inline]
    pub(super) fn find(
        &mut self,
        number: u64,
        values: &Counted,
        partition: &Partition,
    ) -> Result<Option<Cell>> {
        self.reader.take_while(partition, partition.len, |row, _| {
            let is_needed = self.passed < number;
            if is_needed && values.counts(row)? {
                self.passed += 1;
                if self.passed == number {
                    self.value = values.column.read(row)?;
                }
            }
            Ok(is_needed)
        })?;
        Ok((self.passed == number).then(|| self.value.clone()))
    }
}

impl Offset {
    pub(super) fn new(
        mut values: Counted,
        rows: i32,
        otherwise: &Otherwise,
        schema: &[DataType],
        partition: &mut Partition,
    ) -> Result<Self> {
        // At a distance of 0, Spark gives the current row's value even if it is null.
        values.ignore_nulls &= rows != 0;
        let data_type = &values.column.data_type;
        let (otherwise_column, otherwise) = match otherwise {
            Otherwise::Null => (None, Cell::Null),
            Otherwise::Column(column) => (Some(Column::of(schema, *column)?), Cell::Null),
            Otherwise::Constant(row) => {
                Row::new(row.as_slice(), 1)?;
                (None, Column::of(std::slice::from_ref(data_type), 0)?.read(&HeldRow::Small(row))?)
            }
        };
        if otherwise_column.as_ref().is_some_and(|column| column.data_type != *data_type) {
            return Err(Error::InvalidArgument("an offset's two columns must have the same type".into()));
        }
        let is_kept = rows < 0 && rows.unsigned_abs() <= MAX_KEPT;
        let source = if is_kept {
            Source::Kept(VecDeque::new())
        } else {
            Source::Found(Box::new(Finder::new(partition)?))
        };
        Ok(Self { values, rows, before: 0, source, otherwise_column, otherwise })
    }

    /// The most memory that its values hold.
    pub(super) fn cost(&self) -> usize {
        let kept = if matches!(self.source, Source::Kept(_)) { self.rows.unsigned_abs() } else { 1 };
        kept as usize * self.values.column.cost()
    }

    pub(super) fn rewind(&mut self) {
        self.before = 0;
        match &mut self.source {
            Source::Kept(kept) => kept.clear(),
            Source::Found(finder) => finder.rewind(),
        }
    }

    /// The result for the partition's next row.
    #[inline]
    pub(super) fn next(&mut self, row: &HeldRow<'_>, partition: &Partition) -> Result<Cell> {
        let counts = self.values.counts(row)?;
        let found = match &mut self.source {
            Source::Kept(kept) => {
                let is_full = kept.len() == self.rows.unsigned_abs() as usize;
                if counts {
                    kept.push_back(self.values.column.read(row)?);
                }
                match (is_full, counts) {
                    (false, _) => None,
                    (true, true) => kept.pop_front(),
                    (true, false) => kept.front().cloned(),
                }
            }
            Source::Found(finder) => {
                let from = self.before + u64::from(counts || self.rows < 0);
                match from.checked_add_signed(self.rows.into()) {
                    Some(number @ 1..) => finder.find(number, &self.values, partition)?,
                    _ => None,
                }
            }
        };
        self.before += u64::from(counts);
        match (found, &self.otherwise_column) {
            (Some(value), _) => Ok(value),
            (None, Some(column)) => column.read(row),
            (None, None) => Ok(self.otherwise.clone()),
        }
    }
}
