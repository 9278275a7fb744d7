//! The functions that keep one row's value, of any type: first, last, min, max, min_by and max_by.
//!
//! Each has one item in a group's record, which is empty until a row counts. It is then a list of cells: perhaps an
//! ordered key, perhaps the ordering, and last the value. So the first is the one that is compared.

use std::cmp::Ordering;

use super::cell::{Cell, LongValues, MAX_INLINE, begin_inline, push_cell, push_stored};
use super::items::{Items, push_item};
use crate::error::Result;
use crate::sql::aggregate::{Function, Input};
use crate::sql::key::LongKeys;
use crate::sql::key::{KeyColumn, RowKey, RowKeyEncoder, encode_stored};
use crate::sql::row::{Bytes, DataType, Row};
use crate::store::BlobReader;

pub(super) struct Pick {
    /// The value's column and type, and for `min_by` and `max_by` the ordering's.
    pub(super) kept: Vec<(usize, DataType)>,
    counts: Counts,
    winner: Winner,
    /// Gives the last kept column bytes that are in its order, unless its own are.
    encoder: Option<RowKeyEncoder>,
}

/// Which rows count.
enum Counts {
    All,
    /// Those whose last kept column is not null.
    NotNull,
    /// Those whose boolean after the value is true.
    Flagged,
}

#[derive(Clone, Copy)]
enum Winner {
    Earlier,
    Later,
    /// The later row wins if it compares so with the earlier one, and perhaps if they tie.
    Ranked {
        if_later_is: Ordering,
        later_wins_ties: bool,
    },
}

impl Pick {
    /// `None` if this is no such function, or does not fit the schema.
    pub(super) fn new(function: Function, input: Input, schema: &[DataType]) -> Option<Self> {
        let (Input::Values(column) | Input::Buffers(column)) = input else { return None };
        let ranked =
            |if_later_is, later_wins_ties| (Winner::Ranked { if_later_is, later_wins_ties }, Counts::NotNull);
        let counts = |ignore_nulls| match input {
            Input::Buffers(_) => (schema.get(column + 1) == Some(&DataType::Byte)).then_some(Counts::Flagged),
            _ => Some(if ignore_nulls { Counts::NotNull } else { Counts::All }),
        };
        let (winner, counts) = match function {
            Function::First { ignore_nulls } => (Winner::Earlier, counts(ignore_nulls)?),
            Function::Last { ignore_nulls } => (Winner::Later, counts(ignore_nulls)?),
            Function::Min => ranked(Ordering::Less, false),
            Function::Max => ranked(Ordering::Greater, false),
            Function::MinBy => ranked(Ordering::Less, true),
            Function::MaxBy => ranked(Ordering::Greater, true),
            _ => return None,
        };
        let last = column + usize::from(matches!(function, Function::MinBy | Function::MaxBy));
        let kept: Vec<_> = (column..).zip(schema.get(column..=last)?.to_vec()).collect();
        let key = RowKey::new(schema.len(), [KeyColumn::new(last, schema[last].clone())]).ok()?;
        let is_encoded = matches!(winner, Winner::Ranked { .. }) && schema[last] != DataType::Bytes;
        Some(Self { kept, counts, winner, encoder: is_encoded.then(|| RowKeyEncoder::new(key)) })
    }

    /// Whether its buffer ends in a boolean that says if a row has counted.
    pub(super) fn has_flag(&self) -> bool {
        !matches!(self.winner, Winner::Ranked { .. })
    }

    /// Whether a later row can take the place of one that has counted.
    pub(super) fn changes(&self) -> bool {
        !matches!(self.winner, Winner::Earlier)
    }

    /// Appends the cells of `row`, if it counts.
    #[inline(always)]
    pub(super) fn push_cells<B: Bytes>(
        &self,
        row: Row<B>,
        store: &mut LongKeys,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (last, last_type) = &self.kept[self.kept.len() - 1];
        match self.counts {
            Counts::NotNull if row.is_null(*last) => return Ok(()),
            Counts::Flagged if row.slot(last + 1) == [0] => return Ok(()),
            _ => {}
        }
        if let Some(encoder) = &self.encoder {
            push_item(out, |out| {
                if last_type.is_variable() && row.variable(*last)?.len() > MAX_INLINE {
                    return encode_stored(encoder, row.bytes(), store.store())
                        .map(|key| push_stored(key.range(), out));
                }
                begin_inline(out);
                encoder.encode_bytes(row.bytes(), out)
            })?;
        }
        for (column, data_type) in self.kept.iter().rev() {
            push_item(
                out,
                #[inline(always)]
                |out| push_cell(row, *column, data_type, LongValues::Appended(store), out),
            )?;
        }
        Ok(())
    }

    /// Whether the cells `later` take the place of `earlier`.
    #[inline(always)]
    pub(super) fn prefers(&self, earlier: &[u8], later: &[u8], blobs: &BlobReader) -> Result<bool> {
        Ok(match (self.winner, Items(earlier).next(), Items(later).next()) {
            (_, _, None) | (Winner::Earlier, Some(_), _) => false,
            (_, None, _) | (Winner::Later, ..) => true,
            (Winner::Ranked { if_later_is, later_wins_ties }, Some(earlier), Some(later)) => {
                let order = Cell::read(later).compare(&Cell::read(earlier), blobs)?;
                order == if_later_is || order.is_eq() && later_wins_ties
            }
        })
    }

    /// Each kept column's type and value, in the order of the buffer's fields.
    #[inline(always)]
    pub(super) fn values<'a>(&'a self, cells: &'a [u8]) -> impl Iterator<Item = (&'a DataType, Cell<'a>)> {
        let last = self.kept.len() - usize::from(self.encoder.is_none());
        let value = move |number: usize| Items(cells).nth(last - number).map_or(Cell::Null, Cell::read);
        self.kept.iter().enumerate().map(move |(number, (_, data_type))| (data_type, value(number)))
    }
}
