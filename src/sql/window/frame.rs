//! A frame that moves through a partition, and the functions over it.

use std::cmp::Ordering;

use super::cell::{Cell, Column, HeldRow};
use super::fold::Fold;
use super::function::{Bound, Frame};
use super::partition::{Partition, Place, Reader};
use crate::error::{Error, Result};
use crate::sql::key::KeyColumn;
use crate::sql::row::DataType;

/// As in Spark, neither end ever moves back, and a bound by value is read, and so can fail, only if a row is left to compare.
pub(super) struct MovingFrame {
    pub(super) frame: Frame,
    /// Each function's number and state.
    folds: Vec<(usize, Fold)>,
    /// The end where rows leave. There is none if they never do.
    lower: Option<End>,
    /// The end where rows enter. There is none if the frame ends at the current row, which is then added directly.
    upper: Option<End>,
    /// Reads the frame again for a fold that asks.
    again: Option<Reader>,
}

struct End {
    reader: Reader,
    bound: Bound,
    by_value: Option<ByValue>,
}

struct ByValue {
    key: Column,
    bound: Column,
    descending: bool,
    nulls_last: bool,
}

impl MovingFrame {
    pub(super) fn new(
        frame: Frame,
        schema: &[DataType],
        order_by: &[KeyColumn],
        partition: &mut Partition,
    ) -> Result<Self> {
        let mut end = |bound| -> Result<End> {
            let by_value = match bound {
                Bound::Value(column) => Some(ByValue::new(column, schema, order_by)?),
                _ => None,
            };
            Ok(End { reader: partition.reader()?, bound, by_value })
        };
        let lower = (frame.lower != Bound::Unbounded).then(|| end(frame.lower)).transpose()?;
        let upper = (frame.upper != Bound::Rows(0)).then(|| end(frame.upper)).transpose()?;
        Ok(Self { frame, folds: vec![], lower, upper, again: None })
    }

    pub(super) fn add_function(
        &mut self,
        number: usize,
        fold: Fold,
        partition: &mut Partition,
    ) -> Result<()> {
        if self.lower.is_some() && fold.may_need_frame() && self.again.is_none() {
            self.again = Some(partition.reader()?);
        }
        self.folds.push((number, fold));
        Ok(())
    }

    pub(super) fn rewind(&mut self) {
        self.lower.iter_mut().chain(&mut self.upper).for_each(|end| end.reader.rewind());
        self.folds.iter_mut().for_each(|(_, fold)| fold.clear());
    }

    /// Moves on to the partition's next row, and sets its functions' results if the frame has changed.
    #[inline]
    pub(super) fn advance(
        &mut self,
        current: &HeldRow<'_>,
        place: Place,
        partition: &Partition,
        results: &mut [Cell],
    ) -> Result<()> {
        // A bound that overflowed is reported as that of the frame's first function.
        let (function, folds) = (self.folds[0].0, &mut self.folds);
        let mut add =
            |row: &HeldRow<'_>, index| folds.iter_mut().try_for_each(|(_, fold)| fold.add(row, index));
        let (mut has_changed, end) = match &mut self.upper {
            None => add(current, place.index).map(|()| (true, place.index + 1))?,
            Some(upper) => {
                let has_moved =
                    upper.pass::<true>(current, place, partition, partition.len, function, add)?;
                (has_moved || place.index == 0, upper.reader.index())
            }
        };
        if let Some(lower) = &mut self.lower {
            has_changed |= lower.pass::<false>(current, place, partition, end, function, |row, index| {
                folds.iter_mut().try_for_each(|(_, fold)| fold.remove(row, index))
            })?;
        }
        if !has_changed {
            return Ok(());
        }
        for (number, fold) in folds {
            results[*number] = loop {
                if let Some(result) = fold.result(*number, partition)? {
                    break result;
                }
                let (again, lower) = self.again.as_mut().zip(self.lower.as_ref()).expect("rows have left");
                again.move_to(&lower.reader);
                fold.clear();
                again.take_while(partition, end, |row, place| fold.add(row, place.index).map(|()| true))?;
            };
        }
        Ok(())
    }
}

impl End {
    /// Gives `take` the rows before the index `end` that come before the current row's bound, or at it if `INCLUSIVE`.
    /// Returns whether there were any.
    #[inline(always)]
    fn pass<const INCLUSIVE: bool>(
        &mut self,
        current: &HeldRow<'_>,
        place: Place,
        partition: &Partition,
        mut end: u64,
        function: usize,
        mut take: impl FnMut(&HeldRow<'_>, u64) -> Result<()>,
    ) -> Result<bool> {
        let start = self.reader.index();
        if let Bound::Rows(rows) = self.bound {
            end = end.min((place.index + u64::from(INCLUSIVE)).saturating_add_signed(rows.into()));
        }
        if start >= end {
            return Ok(false);
        }
        let by_value = match &self.by_value {
            Some(by_value) => Some((by_value, by_value.bound_of(current, function)?)),
            None => None,
        };
        self.reader.take_while(partition, end, |row, at| {
            let order = match &by_value {
                Some((by_value, bound)) => by_value.compare(row, bound)?,
                None if self.bound == Bound::Peers => at.peers.cmp(&place.peers),
                None => Ordering::Less,
            };
            let passes = if INCLUSIVE { order.is_le() } else { order.is_lt() };
            if passes {
                take(row, at.index)?;
            }
            Ok(passes)
        })?;
        Ok(self.reader.index() > start)
    }
}

impl ByValue {
    fn new(column: usize, schema: &[DataType], order_by: &[KeyColumn]) -> Result<Self> {
        let bound = Column::of(schema, column)?;
        match order_by {
            [key] if key.data_type.is_number() && bound.data_type.is_number() => {
                let KeyColumn { field, descending, nulls_last, .. } = *key;
                Ok(Self { key: Column::of(schema, field)?, bound, descending, nulls_last })
            }
            _ => Err(Error::InvalidArgument(
                "a bound by value needs one order key, and both must be numbers".into(),
            )),
        }
    }

    fn bound_of(&self, current: &HeldRow<'_>, function: usize) -> Result<Cell> {
        match (self.bound.read(current)?, self.key.read(current)?.as_integer()) {
            (Cell::Null, Some(key)) => Err(Error::Overflow { function, total: key as i64, addend: 0 }),
            (bound, _) => Ok(bound),
        }
    }

    /// Where a row stands to a bound in the partition's order.
    fn compare(&self, row: &HeldRow<'_>, bound: &Cell) -> Result<Ordering> {
        let key = self.key.read(row)?;
        let (order, is_reversed) = if key.is_null() || bound.is_null() {
            (bound.is_null().cmp(&key.is_null()), self.nulls_last)
        } else {
            (key.compare(bound)?, self.descending)
        };
        Ok(if is_reversed { order.reverse() } else { order })
    }
}
