//! One function's state over a frame, which rows enter at the back and leave at the front.

use std::cmp::Ordering;

use super::allowance::Allowance;
use super::cell::{Cell, Column, HeldRow};
use super::extreme::Extreme;
use super::offset::{Counted, Finder};
use super::partition::Partition;
use super::sum::Sum;
use crate::error::{Error, Result};
use crate::sql::aggregate::{Function, Input};
use crate::sql::row::DataType;

pub(super) enum Fold {
    /// The rows, or those with a value in the column.
    Count(Option<Column>, u64),
    /// The rows, as a share of the partition's.
    Share(u64),
    Sum(Column, Sum),
    Extreme(Column, Extreme),
    Pick(Pick),
}

/// The value at one place among the frame's counted ones.
pub(super) struct Pick {
    values: Counted,
    /// The place, from 1. It is `None` for the last.
    n: Option<u64>,
    entered: u64,
    left: u64,
    /// The value, if it is known as it enters. Otherwise the finder reads it.
    value: Cell,
    finder: Option<Finder>,
}

/// What a fold is made with.
pub(super) struct Setting<'a> {
    pub(super) schema: &'a [DataType],
    pub(super) partition: &'a mut Partition,
    /// Whether rows ever leave the frame.
    pub(super) shrinks: bool,
    /// The most memory for a queue of values.
    pub(super) queue_limit: usize,
}

impl Fold {
    /// The fold of an aggregate function, and the type of its result.
    pub(super) fn aggregate(
        function: &Function,
        input: &Input,
        setting: Setting<'_>,
    ) -> Result<(Self, DataType)> {
        let unfit = || {
            Error::InvalidArgument(format!(
                "a window has no {function:?} of {input:?}; check the column and its type"
            ))
        };
        let column = match (function, input) {
            (Function::Count, Input::Rows) => return Ok((Self::Count(None, 0), DataType::Long)),
            (_, Input::Values(column)) => Column::of(setting.schema, *column)?,
            _ => return Err(unfit()),
        };
        let data_type = column.data_type.clone();
        let allowance = || {
            setting.shrinks.then(|| Allowance::new(&setting.partition.task, setting.queue_limit)).transpose()
        };
        Ok(match *function {
            Function::Count => (Self::Count(Some(column), 0), DataType::Long),
            Function::Sum(total) | Function::Average(total) => {
                let is_average = matches!(function, Function::Average(_));
                let (mut sum, result) = Sum::new(total, is_average, &data_type).ok_or_else(unfit)?;
                if let Some(allowance) = allowance()? {
                    sum.keep_values(allowance);
                }
                (Self::Sum(column, sum), result)
            }
            Function::Min | Function::Max if data_type.is_number() || data_type == DataType::Bytes => {
                let wins_if =
                    if matches!(function, Function::Min) { Ordering::Less } else { Ordering::Greater };
                (Self::Extreme(column, Extreme::new(wins_if, allowance()?)), data_type)
            }
            Function::First { ignore_nulls } => {
                Self::pick(Counted { column, ignore_nulls }, Some(1), setting)?
            }
            Function::Last { ignore_nulls } => Self::pick(Counted { column, ignore_nulls }, None, setting)?,
            _ => return Err(unfit()),
        })
    }

    /// The fold that gives the `n`th value or else the last, and the type of its result.
    pub(super) fn pick(values: Counted, n: Option<u64>, setting: Setting<'_>) -> Result<(Self, DataType)> {
        let finder = (setting.shrinks && n.is_some()).then(|| Finder::new(setting.partition)).transpose()?;
        let data_type = values.column.data_type.clone();
        Ok((Self::Pick(Pick { values, n, entered: 0, left: 0, value: Cell::Null, finder }), data_type))
    }

    /// Whether [`result`](Self::result) may ask for the frame again once rows have left.
    pub(super) fn may_need_frame(&self) -> bool {
        matches!(self, Self::Sum(..) | Self::Extreme(..))
    }

    pub(super) fn clear(&mut self) {
        match self {
            Self::Count(_, count) | Self::Share(count) => *count = 0,
            Self::Sum(_, sum) => sum.clear(),
            Self::Extreme(_, extreme) => extreme.clear(),
            Self::Pick(pick) => {
                (pick.entered, pick.left, pick.value) = (0, 0, Cell::Null);
                pick.finder.iter_mut().for_each(Finder::rewind);
            }
        }
    }

    #[inline]
    pub(super) fn add(&mut self, row: &HeldRow<'_>, index: u64) -> Result<()> {
        match self {
            Self::Count(None, count) | Self::Share(count) => *count += 1,
            Self::Count(Some(column), count) => *count += u64::from(!column.is_null(row)?),
            Self::Sum(column, sum) => sum.add(&column.read(row)?)?,
            Self::Extreme(column, extreme) => extreme.add(index, column.read(row)?)?,
            Self::Pick(pick) if pick.values.counts(row)? => {
                pick.entered += 1;
                if pick.n.is_none_or(|n| n == pick.entered) {
                    pick.value = pick.values.column.read(row)?;
                }
            }
            Self::Pick(_) => {}
        }
        Ok(())
    }

    /// Takes out the frame's first row.
    #[inline]
    pub(super) fn remove(&mut self, row: &HeldRow<'_>, index: u64) -> Result<()> {
        match self {
            Self::Count(None, count) | Self::Share(count) => *count -= 1,
            Self::Count(Some(column), count) => *count -= u64::from(!column.is_null(row)?),
            Self::Sum(column, sum) => sum.remove(&column.read(row)?),
            Self::Extreme(_, extreme) => extreme.remove(index),
            Self::Pick(pick) => pick.left += u64::from(pick.values.counts(row)?),
        }
        Ok(())
    }

    /// `None` if it must first be cleared and given the frame's rows again. `function` is its number, for an overflow error.
    #[inline]
    pub(super) fn result(&mut self, function: usize, partition: &Partition) -> Result<Option<Cell>> {
        Ok(match self {
            Self::Count(_, count) => Some(Cell::Integer(*count as i64)),
            Self::Share(count) => Some(Cell::double(*count as f64 / partition.len as f64)),
            Self::Sum(_, sum) => sum.result(function)?,
            Self::Extreme(_, extreme) => extreme.result(),
            Self::Pick(pick) => match (pick.left + pick.n.unwrap_or(1), &mut pick.finder) {
                (number, _) if number > pick.entered => Some(Cell::Null),
                (number, Some(finder)) => finder.find(number, &pick.values, partition)?,
                (_, None) => Some(pick.value.clone()),
            },
        })
    }
}
