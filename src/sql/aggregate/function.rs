//! The aggregate functions, and the accumulators that each is made of.

use super::accumulator::{Accumulator, Buffer, Merge, Number, Source, Status};
use super::fixed::Fixed;
use super::moments::Moments;
use super::sketch::Sketch;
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
    /// Takes a value and, in the next column, its ordering. The buffer is those two of the row with the least ordering
    /// that is not null. The later row wins a tie.
    MinBy,
    /// The same, for the greatest ordering.
    MaxBy,
    /// The buffer is the bitwise AND of integers, or null if there was none.
    BitAnd,
    /// The same, with OR.
    BitOr,
    /// The same, with XOR.
    BitXor,
    /// For variances, skewness and kurtosis. The buffer is doubles: the count, the mean, and the sums of the powers of
    /// the deviations from the second up.
    Moments {
        /// The highest power: 2, 3 or 4.
        order: u8,
        /// Whether merging a buffer of no rows copies the other, as in Spark 4.3. Otherwise the mean may be rounded.
        skips_empty: bool,
    },
    /// Takes doubles in two columns. The buffer is the count, both means, and the sum of the products of the deviations.
    Covariance {
        /// As for [`Moments`](Self::Moments).
        skips_empty: bool,
    },
    /// The same, and then the sums of each column's squared deviations.
    Correlation {
        /// As for [`Moments`](Self::Moments).
        skips_empty: bool,
    },
    /// For a line's slope and intercept. Takes doubles in two columns, y and then x. The buffer is that of the
    /// [`Covariance`](Self::Covariance) of x and y, and then that of the variance of x where y is not null.
    Regression {
        /// As for [`Moments`](Self::Moments).
        skips_empty: bool,
    },
    /// The buffer is the product of doubles, or null if there was none.
    Product,
    /// The buffer is Spark's HyperLogLog++ sketch: registers of 6 bits, ten in each long.
    ApproxCountDistinct {
        /// There are two to the power of this many registers: 4 to 16.
        index_bits: u8,
    },
    /// Takes several columns. The buffer is the latest value of each that is not null.
    Pivot {
        /// How many columns there are.
        columns: u16,
    },
    /// The buffer is a struct whose one field is an array of the values, in the order written.
    CollectList {
        /// Whether a null is passed over rather than kept.
        ignore_nulls: bool,
    },
    /// The same, with each value once, in an order that depends only on the values. Values are equal if their bytes are.
    CollectSet {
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
    /// The parts of its state, in the order of its buffer's fields. It is an error unless all have a fixed width.
    pub(super) fn fixed_parts(self, input: Input, schema: &[DataType]) -> Result<Vec<Fixed>> {
        match self.compound_parts(input, schema) {
            Some(parts) => Ok(parts),
            None => Ok(self.accumulators(input, schema)?.into_iter().map(Fixed::Scalar).collect()),
        }
    }

    /// The state of a function that is more than accumulators side by side, if this is one and fits the schema.
    fn compound_parts(self, input: Input, schema: &[DataType]) -> Option<Vec<Fixed>> {
        let (Input::Values(column) | Input::Buffers(column)) = input else { return None };
        let merges = matches!(input, Input::Buffers(_));
        let all_are = |first: usize, count: usize, wanted: DataType| {
            schema.get(first..first + count).filter(|all| all.iter().all(|it| *it == wanted))
        };
        let moments = |column, partner: Option<usize>, fields, of_pairs, skips_empty| {
            all_are(column, if merges { fields } else { 1 }, DataType::Double)?;
            all_are(partner.filter(|_| !merges).unwrap_or(column), 1, DataType::Double)?;
            Some(Fixed::Moments(Moments { column, partner, fields, of_pairs, merges, skips_empty }))
        };
        let by =
            |merge| Some(Fixed::By([kept(column, Merge::Later, schema)?, kept(column + 1, merge, schema)?]));
        Some(match self {
            Self::Moments { order: order @ 2..=4, skips_empty } => {
                vec![moments(column, None, 1 + usize::from(order), false, skips_empty)?]
            }
            Self::Covariance { skips_empty } => {
                vec![moments(column, Some(column + 1), 4, true, skips_empty)?]
            }
            Self::Correlation { skips_empty } => {
                vec![moments(column, Some(column + 1), 6, true, skips_empty)?]
            }
            Self::Regression { skips_empty } => {
                let [of_both, of_x] = if merges { [column, column + 4] } else { [column + 1; 2] };
                vec![
                    moments(of_both, Some(column), 4, true, skips_empty)?,
                    moments(of_x, Some(column), 3, false, skips_empty)?,
                ]
            }
            Self::ApproxCountDistinct { index_bits: index_bits @ 4..=16 } => {
                let sketch =
                    Sketch { column, of: (!merges).then_some(schema.get(column)?.clone()), index_bits };
                if merges {
                    all_are(column, sketch.fields(), DataType::Long)?;
                }
                vec![Fixed::Sketch(sketch)]
            }
            Self::MinBy => vec![by(Merge::Least)?],
            Self::MaxBy => vec![by(Merge::Greatest)?],
            _ => return None,
        })
    }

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
            Self::Min => vec![kept(column, Merge::Least, schema)?],
            Self::Max => vec![kept(column, Merge::Greatest, schema)?],
            Self::Product if *data_type == DataType::Double => {
                vec![kept(column, Merge::MultiplyDoubles, schema)?]
            }
            Self::BitAnd => vec![kept(column, Merge::And, schema)?],
            Self::BitOr => vec![kept(column, Merge::Or, schema)?],
            Self::BitXor => vec![kept(column, Merge::Xor, schema)?],
            Self::Pivot { columns } => (column..)
                .take(columns.into())
                .map(|column| kept(column, Merge::Later, schema))
                .collect::<Option<_>>()?,
            Self::First { ignore_nulls } | Self::Last { ignore_nulls } => {
                let held_as = Number::of(data_type)?;
                let merge = if matches!(self, Self::First { .. }) { Merge::Earlier } else { Merge::Later };
                let if_null = if ignore_nulls { Status::Empty } else { Status::Null };
                let source = if merges { flagged(held_as, false)? } else { value(held_as, if_null) };
                vec![Accumulator { source, merge, buffer: Buffer::WithValueSet, held_as }]
            }
            _ => return None,
        })
    }
}

/// An accumulator of a column's values that are not null, in their own type.
fn kept(column: usize, merge: Merge, schema: &[DataType]) -> Option<Accumulator> {
    let held_as = Number::of(schema.get(column)?)?;
    let source = Source::Value { column, number: held_as, if_null: Status::Empty };
    Some(Accumulator { source, merge, buffer: Buffer::NullIfEmpty, held_as })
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
