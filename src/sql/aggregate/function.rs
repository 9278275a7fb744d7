//! The aggregate functions, and the accumulators that each is made of.

use super::accumulator::{Accumulator, Buffer, Merge, Number, Source, Status};
use crate::error::{Error, Result};
use crate::sql::row::DataType;

/// An aggregate function. Its buffer has the fields that Spark gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all_fields = "camelCase"))]
#[non_exhaustive]
pub enum Function {
    /// Counts rows, or values that are not null. The buffer is a long.
    Count,
    /// The buffer is the total, or null if there was no value. If an overflow makes the total null, as it
    /// does for decimals, an empty total is 0 and a boolean after it says that it is empty.
    Sum(Total),
    /// The buffer is the total, which starts at 0, and then the count as a long.
    Average(Total),
    /// The buffer is the least value. NaN is above all numbers, and -0.0 equals 0.0.
    Min,
    /// The buffer is the greatest value, in the same order.
    Max,
    /// The buffer is the earliest value, and a boolean that says whether there was one.
    First {
        /// Whether a null is passed over rather than kept.
        ignore_nulls: bool,
    },
    /// The buffer is the latest value, and a boolean that says whether there was one.
    Last {
        /// Whether a null is passed over rather than kept.
        ignore_nulls: bool,
    },
}

/// The type in which values are added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all_fields = "camelCase"))]
#[non_exhaustive]
pub enum Total {
    /// A 32-bit total of integers, as for year-month intervals.
    Int(Overflow),
    /// A 64-bit total of integers.
    Long(Overflow),
    /// A total of integers or floats, each converted to a double.
    Double,
    /// A total of unscaled decimals. Once it has too many digits it is null, and stays so.
    Decimal {
        /// The most digits that the total may have: 1 to 38.
        precision: u8,
    },
}

/// What becomes of an integer total at the addition that leaves its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all_fields = "camelCase"))]
#[non_exhaustive]
pub enum Overflow {
    /// It wraps round, as in Spark with ANSI mode off.
    Wrap,
    /// It becomes null and stays so, as in `try_sum`.
    Null,
    /// The aggregation fails with [`Error::Overflow`], as in ANSI mode.
    Fail,
}

/// What a function takes from each row. Columns are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all_fields = "camelCase"))]
#[non_exhaustive]
pub enum Input {
    /// Nothing but the row's presence, as for `count(*)`.
    Rows,
    /// The value in this column.
    Values(usize),
    /// The function's buffer from an earlier aggregation, which starts at this column.
    Buffers(usize),
}

/// The most digits of a decimal that a row holds as a long.
const LONG_DIGITS: u8 = 18;

impl Function {
    /// The accumulators of this function, in the order of its buffer's fields.
    pub(super) fn accumulators(self, input: Input, schema: &[DataType]) -> Result<Vec<Accumulator>> {
        self.try_accumulators(input, schema).ok_or_else(|| {
            Error::InvalidArgument(format!(
                "{self:?} cannot take {input:?} of rows of {schema:?}; check the column and its type"
            ))
        })
    }

    fn try_accumulators(self, input: Input, schema: &[DataType]) -> Option<Vec<Accumulator>> {
        let (column, merges) = match input {
            Input::Rows => return (self == Self::Count).then(|| vec![count(Source::EveryRow)]),
            Input::Values(column) => (column, false),
            Input::Buffers(column) => (column, true),
        };
        let data_type = schema.get(column)?;
        let counted = |count_column| {
            if !merges {
                return Some(count(Source::NotNull { column }));
            }
            let source = Source::Value { column: count_column, number: Number::Long, if_null: Status::Empty };
            (*schema.get(count_column)? == DataType::Long).then(|| count(source))
        };
        let value = |number, if_null| Source::Value { column, number, if_null };
        let flagged = |number, empty_when| {
            let source = Source::Flagged { column, number, empty_when };
            (*schema.get(column + 1)? == DataType::Byte).then_some(source)
        };
        Some(match self {
            Self::Count => vec![counted(column)?],
            Self::Sum(total) => {
                let (number, merge, held_as) = total.adding(data_type)?;
                let flags = total.may_become_null();
                let source =
                    if flags && merges { flagged(number, true)? } else { value(number, Status::Empty) };
                let buffer = if flags { Buffer::WithIsEmpty } else { Buffer::NullIfEmpty };
                vec![Accumulator { source, merge, buffer, held_as }]
            }
            Self::Average(total) => {
                let (number, merge, held_as) = total.adding(data_type)?;
                let source = value(number, if merges { Status::Null } else { Status::Empty });
                vec![
                    Accumulator { source, merge, buffer: Buffer::ZeroIfEmpty, held_as },
                    counted(column + 1)?,
                ]
            }
            Self::Min | Self::Max => {
                let held_as = Number::of(data_type)?;
                let merge = if self == Self::Min { Merge::Least } else { Merge::Greatest };
                let source = value(held_as, Status::Empty);
                vec![Accumulator { source, merge, buffer: Buffer::NullIfEmpty, held_as }]
            }
            Self::First { ignore_nulls } | Self::Last { ignore_nulls } => {
                let held_as = Number::of(data_type)?;
                let merge = if matches!(self, Self::First { .. }) { Merge::Earlier } else { Merge::Later };
                let if_null = if ignore_nulls { Status::Empty } else { Status::Null };
                let source = if merges { flagged(held_as, false)? } else { value(held_as, if_null) };
                vec![Accumulator { source, merge, buffer: Buffer::WithValueSet, held_as }]
            }
        })
    }
}

fn count(source: Source) -> Accumulator {
    Accumulator { source, merge: Merge::AddWrapping, buffer: Buffer::ZeroIfEmpty, held_as: Number::Long }
}

impl Total {
    fn may_become_null(self) -> bool {
        matches!(self, Self::Decimal { .. } | Self::Int(Overflow::Null) | Self::Long(Overflow::Null))
    }

    /// How values of `data_type` are read, how they are added, and the total's type. `None` if they do not fit.
    fn adding(self, data_type: &DataType) -> Option<(Number, Merge, Number)> {
        use Number::*;
        let integer = |overflow, max: i64| match overflow {
            Overflow::Wrap => Merge::AddWrapping,
            _ => Merge::AddWithin {
                min: (-max - 1).into(),
                max: max.into(),
                fails: overflow == Overflow::Fail,
            },
        };
        let decimal = |precision: u8| {
            let max = 10_i128.pow(precision.into()) - 1;
            Merge::AddWithin { min: -max, max, fails: false }
        };
        let number = Number::of(data_type)?;
        let (merge, held_as) = match (self, number) {
            (Self::Int(overflow), Byte | Short | Int) => (integer(overflow, i32::MAX.into()), Int),
            (Self::Long(overflow), Byte | Short | Int | Long) => (integer(overflow, i64::MAX), Long),
            (Self::Double, Byte | Short | Int | Long | Float | Double) => (Merge::AddDoubles, Double),
            (Self::Decimal { precision: digits @ 1..=LONG_DIGITS }, Long) => (decimal(digits), Long),
            (Self::Decimal { precision: digits @ 19..=38 }, Long | LargeDecimal) => {
                (decimal(digits), LargeDecimal)
            }
            _ => return None,
        };
        Some((number, merge, held_as))
    }
}
