//! The window functions and their frames, as a caller names them.

use crate::sql::aggregate::{Function, Input};

/// A function that gives each row a value from its partition. Columns are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize), serde(rename_all_fields = "camelCase"))]
#[non_exhaustive]
pub enum WindowFunction {
    /// The row's number, from 1, as an int.
    RowNumber,
    /// The number of the first of the row's peers, as an int. Peers are rows that tie in the order.
    Rank,
    /// The number of the row's group of peers, from 1, as an int.
    DenseRank,
    /// The share of the other rows that come before the row's peers, as a double.
    PercentRank,
    /// The share of the rows that do not come after the row's peers, as a double.
    CumeDist,
    /// The row's bucket among so many of nearly equal size, from 1, as an int.
    Ntile(u32),
    /// A value from another row, as `lead` and `lag` give it.
    Offset {
        /// The column of the value, which may have any type.
        column: usize,
        /// How many rows later that is. For an earlier row it is negative.
        rows: i32,
        /// Whether rows with a null are not counted.
        ignore_nulls: bool,
        /// The result where there is no such row.
        otherwise: Otherwise,
    },
    /// The value in a frame's `n`th row, or null if it has fewer.
    Nth {
        /// The column of the value, which may have any type.
        column: usize,
        /// The row's number in the frame, from 1.
        n: u32,
        /// Whether rows with a null are not counted.
        ignore_nulls: bool,
        /// The rows that are counted.
        frame: Frame,
    },
    /// The result of an aggregate function, rather than its buffer. Values are added in the frame's order.
    ///
    /// An average is of doubles or of decimals. A decimal one has four more digits of scale than its values, is
    /// rounded half up, and has six digits fewer than its total. `Min` and `Max` take numbers and bytes.
    Aggregate {
        /// `Count`, `Sum`, `Average`, `Min`, `Max`, `First` or `Last`.
        function: Function,
        /// Rows or values.
        input: Input,
        /// The rows that are aggregated.
        frame: Frame,
    },
}

/// The result of [`WindowFunction::Offset`] where the partition has no row at that distance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum Otherwise {
    /// Null.
    Null,
    /// The current row's value in this column.
    Column(usize),
    /// The value in this `UnsafeRow` of one field, which has no length in front.
    Constant(Vec<u8>),
}

/// The rows of a partition that a function sees for the current row. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
pub struct Frame {
    pub(super) lower: Bound,
    pub(super) upper: Bound,
}

impl Frame {
    /// The rows from `lower` to `upper`.
    pub const fn between(lower: Bound, upper: Bound) -> Self {
        Self { lower, upper }
    }
}

/// One end of a [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum Bound {
    /// The partition's own end.
    Unbounded,
    /// So many rows after the current one. For an earlier row it is negative.
    Rows(i32),
    /// The end of the current row's peers, which is `CURRENT ROW` in a frame by range.
    Peers,
    /// A bound of a frame by range over one order key, a number. The frame reaches as far as the keys that do not pass the
    /// current row's value in this column. The caller computes that value, as in `day - 7`.
    ///
    /// A null beside a key that is not null stands for a computation that overflowed. If that bound is needed, the
    /// window fails with [`Error::Overflow`](crate::Error::Overflow), whose total is the key and whose addend is 0.
    Value(usize),
}
