//! The aggregates of batches, each as a function on rows with its arguments and its buffer.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL128_MAX_SCALE, DataType, Field, Schema, SortOptions};

use crate::arrow::encode::{Form, Source};
use crate::arrow::layout::{check_type, field};
use crate::error::{Error, Result};
use crate::sql::{Function, Overflow, Total};

/// What is computed for each group, from the column with the given number.
///
/// Unless it says otherwise, an aggregate passes over nulls, and is null if there is no other value. It takes a
/// dictionary's values, and its result has their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// The number of rows, as an `Int64`.
    CountRows,
    /// The number of values that are not null, as an `Int64`.
    Count(usize),
    /// The total. That of integers is an `Int64` or a `UInt64`, and wraps round as Arrow's `sum` does. That of floats
    /// is a `Float64`. That of decimals is a `Decimal128` with ten more digits, up to 38, and beyond those an error.
    Sum(usize),
    /// The mean, as a `Float64`. That of decimals is a `Decimal128` with four more places, rounded towards zero.
    Average(usize),
    /// The least value of any type, in the order of a [`BatchSorter`](crate::arrow::BatchSorter).
    Min(usize),
    /// The greatest value.
    Max(usize),
    /// The value of the group's first row, even if it is null.
    First(usize),
    /// The value of its last row, even if it is null.
    Last(usize),
    /// A `List` of all values in the order written, nulls included.
    List(usize),
}

pub(super) struct Plan {
    pub(super) function: Function,
    pub(super) arguments: Vec<Source>,
    /// The types of the fields that the function gives for each group.
    pub(super) buffer: Vec<DataType>,
    pub(super) result: Field,
}

impl Aggregate {
    pub(super) fn plan(self, name: &str, schema: &Schema) -> Result<Plan> {
        use DataType::*;
        let plan = |function, arguments: &[Source], buffer: &[DataType], result| Plan {
            function,
            arguments: arguments.into(),
            buffer: buffer.into(),
            result: Field::new(name, result, function != Function::Count),
        };
        let column = match self {
            Self::CountRows => return Ok(plan(Function::Count, &[], &[Int64], Int64)),
            Self::Count(column) => {
                return field(schema, column)
                    .map(|_| plan(Function::Count, &[(column, Form::Presence)], &[Int64], Int64));
            }
            Self::Sum(column) | Self::Average(column) | Self::Min(column) | Self::Max(column) => column,
            Self::First(column) | Self::Last(column) | Self::List(column) => column,
        };
        let input = field(schema, column)?;
        check_type(input)?;
        let (values, plain) = (value_type(input.data_type()).clone(), (column, Form::Plain));
        let wrapping = Function::Sum(Total::Long(Overflow::Wrap));
        Ok(match (self, &values) {
            (Self::Sum(_), Int8 | Int16 | Int32 | Int64) => plan(wrapping, &[plain], &[Int64], Int64),
            (Self::Sum(_), UInt8 | UInt16 | UInt32) => plan(wrapping, &[plain], &[Int64], UInt64),
            (Self::Sum(_), UInt64) => plan(wrapping, &[(column, Form::Signed)], &[Int64], UInt64),
            (Self::Sum(_), Float32 | Float64) => {
                plan(Function::Sum(Total::Double), &[plain], &[Float64], Float64)
            }
            (
                Self::Sum(_),
                &(Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale)),
            ) => {
                let precision = digits.saturating_add(10).min(DECIMAL128_MAX_PRECISION);
                let total = Decimal128(precision, scale);
                plan(Function::Sum(Total::Decimal { precision }), &[plain], &[total.clone(), Boolean], total)
            }
            (
                Self::Average(_),
                &(Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale)),
            ) => {
                let precision = DECIMAL128_MAX_PRECISION;
                let mean = Decimal128(
                    digits.saturating_add(4).min(precision),
                    scale.saturating_add(4).min(DECIMAL128_MAX_SCALE),
                );
                plan(
                    Function::Average(Total::Decimal { precision }),
                    &[plain],
                    &[Decimal128(precision, scale), Int64],
                    mean,
                )
            }
            (Self::Average(_), _) if values.is_integer() || values.is_floating() => {
                let argument = if values == UInt64 { (column, Form::Double) } else { plain };
                plan(Function::Average(Total::Double), &[argument], &[Float64, Int64], Float64)
            }
            (Self::Min(_) | Self::Max(_), _) => {
                let (itself, by_another) = match self {
                    Self::Min(_) => (Function::Min, Function::MinBy),
                    _ => (Function::Max, Function::MaxBy),
                };
                let comparable = Form::Comparable(SortOptions::default());
                match comparable.type_of(&values) {
                    same if same == values => plan(itself, &[plain], &[same], values),
                    other => {
                        plan(by_another, &[plain, (column, comparable)], &[values.clone(), other], values)
                    }
                }
            }
            (Self::First(_), _) => {
                plan(Function::First { ignore_nulls: false }, &[plain], &[values.clone(), Boolean], values)
            }
            (Self::Last(_), _) => {
                plan(Function::Last { ignore_nulls: false }, &[plain], &[values.clone(), Boolean], values)
            }
            (Self::List(_), _) => {
                let list = DataType::new_list(values, true);
                let buffer = Struct(vec![Field::new("", list.clone(), true)].into());
                plan(Function::CollectList { ignore_nulls: false }, &[plain], &[buffer], list)
            }
            _ => {
                return Err(Error::InvalidArgument(format!(
                    "{name:?} cannot add up column {:?}, which is {values}; cast it to integers, floats or a Decimal128",
                    input.name()
                )));
            }
        })
    }
}

fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { value_type(values) } else { data_type }
}
