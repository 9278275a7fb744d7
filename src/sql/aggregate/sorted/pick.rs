//! The functions that keep one row's value, of any type: first, last, min, max, min_by and max_by.
//!
//! Each has one item in a group's state, which is empty until a row counts. It is then a list of cells: perhaps an
//! ordered key, perhaps the ordering, and last the value. So the first is the one that is compared. Unused bytes may
//! follow the last.

use std::cmp::Ordering;

use super::cell::{Cell, Layout, LongValues, MAX_INLINE, begin_inline, push_cell, push_stored};
use super::items::{Items, LENGTH, push_item, put_length};
use crate::error::Result;
use crate::memory::copy_short;
use crate::sql::aggregate::accumulator::Number;
use crate::sql::aggregate::{Function, Input};
use crate::sql::key::{KeyColumn, LongKeys, RowKey, RowKeyEncoder, encode_stored};
use crate::sql::row::{Bytes, DataType, Row};
use crate::store::BlobReader;

pub(super) struct Pick {
    /// The column by which a row counts and is ranked: the value's, or for `min_by` and `max_by` the ordering's.
    deciding: (usize, Layout),
    /// The value's column, if that is another.
    carried: Option<(usize, Layout)>,
    counts: Counts,
    winner: Winner,
    order: Order,
}

/// How the deciding values compare.
enum Order {
    Bytes,
    Numbers(Number),
    /// By the order-preserving keys that this encoder makes of them.
    Encoded(RowKeyEncoder),
}

/// The cells that a row or a later state offers to a pick.
#[derive(Clone, Copy)]
pub(super) enum Candidate<'a> {
    /// The deciding value and the carried one.
    Values(Cell<'a>, Option<Cell<'a>>),
    Cells(&'a [u8]),
}

/// Which rows count.
enum Counts {
    All,
    /// Those whose deciding column is not null.
    NotNull,
    /// Those whose boolean after the value is true.
    Flagged,
}

#[derive(Clone, Copy)]
enum Winner {
    Earlier,
    Later,
    /// The later row wins if its value compares with the earlier one as `if_later_is`, and in a tie if `later_wins_ties`.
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
        let (deciding_type, value_type) = (schema.get(last)?, &schema[column]);
        let order = match (deciding_type, Number::of(deciding_type)) {
            _ if !matches!(winner, Winner::Ranked { .. }) => Order::Bytes,
            (DataType::Bytes, _) => Order::Bytes,
            (_, Some(number)) if number != Number::LargeDecimal => Order::Numbers(number),
            _ => {
                let key = RowKey::new(schema.len(), [KeyColumn::new(last, deciding_type.clone())]).ok()?;
                Order::Encoded(RowKeyEncoder::new(key))
            }
        };
        let carried = (last > column).then(|| (column, Layout::of(value_type)));
        Some(Self { deciding: (last, Layout::of(deciding_type)), carried, counts, winner, order })
    }

    /// The layouts of its buffer's fields, without the flag.
    pub(super) fn layouts(&self) -> impl Iterator<Item = Layout> {
        self.carried.into_iter().chain([self.deciding]).map(|(_, layout)| layout)
    }

    /// Whether a short row's values are its [cells](Self::candidate) as they are.
    pub(super) fn takes_rows(&self) -> bool {
        !matches!(self.order, Order::Encoded(_))
    }

    /// Whether its buffer ends in a boolean that says if a row has counted.
    pub(super) fn has_flag(&self) -> bool {
        !matches!(self.winner, Winner::Ranked { .. })
    }

    /// Whether a later row can take the place of one that has counted.
    pub(super) fn changes(&self) -> bool {
        !matches!(self.winner, Winner::Earlier)
    }

    #[inline(always)]
    fn counts(&self, row: Row<impl Bytes>) -> bool {
        match self.counts {
            Counts::All => true,
            Counts::NotNull => !row.is_null(self.deciding.0),
            Counts::Flagged => row.slot(self.deciding.0 + 1) != [0],
        }
    }

    /// The cells of a short row, if it counts.
    #[inline(always)]
    pub(super) fn candidate<'a>(&self, row: Row<&'a [u8]>) -> Result<Option<Candidate<'a>>> {
        if !self.counts(row) {
            return Ok(None);
        }
        let deciding = Cell::of(self.deciding.1.read(row, self.deciding.0)?);
        let carried = match self.carried {
            Some((column, layout)) => Some(Cell::of(layout.read(row, column)?)),
            None => None,
        };
        Ok(Some(Candidate::Values(deciding, carried)))
    }

    /// Appends the cells of a row of any size, if it counts.
    pub(super) fn push_cells(
        &self,
        row: Row<impl Bytes>,
        store: &mut LongKeys,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if !self.counts(row) {
            return Ok(());
        }
        if let Order::Encoded(encoder) = &self.order {
            push_item(out, |out| {
                if row.variable(self.deciding.0)?.len() > MAX_INLINE {
                    return encode_stored(encoder, row.bytes(), store.store())
                        .map(|key| push_stored(key.range(), out));
                }
                begin_inline(out);
                encoder.encode_bytes(row.bytes(), out)
            })?;
        }
        for (column, layout) in [self.deciding].into_iter().chain(self.carried) {
            push_item(out, |out| push_cell(layout.read(row, column)?, LongValues::Appended(store), out))?;
        }
        Ok(())
    }

    /// Whether `later` takes the place of the cells `earlier`.
    #[inline(always)]
    pub(super) fn prefers(&self, earlier: &[u8], later: &Candidate<'_>, blobs: &BlobReader) -> Result<bool> {
        Ok(match (self.winner, Items(earlier).next()) {
            (_, None) | (Winner::Later, _) => true,
            (Winner::Earlier, _) => false,
            (Winner::Ranked { if_later_is, later_wins_ties }, Some(earlier)) => {
                let order = match (&self.order, later.first(), Cell::read(earlier)) {
                    (Order::Numbers(number), Cell::Inline(later), Cell::Inline(earlier)) => {
                        number.compare_slots(later, earlier)
                    }
                    (_, later, earlier) => later.compare(&earlier, blobs)?,
                };
                order == if_later_is || order.is_eq() && later_wins_ties
            }
        })
    }

    /// Passes what a short row alone would leave in each of the buffer's fields to `take`. Returns whether the row counts.
    #[inline(always)]
    pub(super) fn for_each_value_of<'a>(
        &self,
        row: Row<&'a [u8]>,
        mut take: impl FnMut(Layout, Cell<'a>),
    ) -> Result<bool> {
        let counts = self.counts(row);
        let read =
            |(column, layout): (usize, Layout)| if counts { layout.read(row, column) } else { Ok(None) };
        if let Some(carried) = self.carried {
            take(carried.1, Cell::of(read(carried)?));
        }
        take(self.deciding.1, Cell::of(read(self.deciding)?));
        Ok(counts)
    }

    /// Passes each value in `cells` to `take`, in the order of the buffer's fields.
    #[inline(always)]
    pub(super) fn for_each_value<'a>(&self, cells: &'a [u8], mut take: impl FnMut(Layout, Cell<'a>)) {
        let mut items = Items(cells);
        if !self.takes_rows() {
            items.next();
        }
        let deciding = items.next().map_or(Cell::Null, Cell::read);
        if let Some((_, layout)) = self.carried {
            take(layout, items.next().map_or(Cell::Null, Cell::read));
        }
        take(self.deciding.1, deciding);
    }
}

impl<'a> Candidate<'a> {
    /// What a cell takes in an item, beyond its value.
    pub(super) const CELL_OVERHEAD: usize = LENGTH + 1;

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        match *self {
            Self::Values(deciding, carried) => {
                LENGTH + deciding.len() + carried.map_or(0, |cell| LENGTH + cell.len())
            }
            Self::Cells(cells) => cells.len(),
        }
    }

    /// Writes the cells at the start of `room`.
    #[inline(always)]
    pub(super) fn write(&self, room: &mut [u8]) {
        match *self {
            Self::Values(deciding, carried) => {
                let rest = deciding.write(put_length(room, deciding.len()));
                if let Some(carried) = carried {
                    carried.write(put_length(rest, carried.len()));
                }
            }
            Self::Cells(cells) => copy_short(&mut room[..cells.len()], cells),
        }
    }

    #[inline(always)]
    fn first(&self) -> Cell<'a> {
        match *self {
            Self::Values(deciding, _) => deciding,
            Self::Cells(cells) => Items(cells).next().map_or(Cell::Null, Cell::read),
        }
    }
}
