//! The sum or the average of a frame, as adding its values one by one gives it.
//!
//! Subtracting the values that leave gives the same only if no addition rounds or overflows. That is sure while the
//! values are whole and their magnitudes add up to little enough. Any other frame is added up again.

use std::collections::VecDeque;

use super::allowance::Allowance;
use super::cell::Cell;
use crate::error::{Error, Result};
use crate::sql::aggregate::{Overflow, Total};
use crate::sql::row::DataType;

/// Every whole number up to this is a double.
const EXACT_DOUBLES: i128 = 1 << 53;
/// The most digits of a decimal that a row holds as a long.
const LONG_DIGITS: u8 = 18;
/// An average of decimals has four more digits of scale than its total, and six fewer in all.
const AVERAGE_SCALE: i128 = 10_000;
const AVERAGE_FEWER_DIGITS: u8 = 6;

pub(super) struct Sum {
    rules: Rules,
    state: State,
    /// The frame's values, unless the state says that some are missing. A double is held as its bits.
    queue: VecDeque<i128>,
    /// There is none if the frame is never added up again.
    allowance: Option<Allowance>,
}

#[derive(Clone, Copy)]
struct Rules {
    is_double: bool,
    is_average: bool,
    /// The range in which a total of whole numbers is exact.
    min: i128,
    max: i128,
    overflow: Overflow,
}

#[derive(Default)]
struct State {
    count: u64,
    /// The total of the whole values, and of their magnitudes. The latter stays at its maximum once it gets there.
    whole: i128,
    magnitude: u128,
    /// How many doubles are not whole, or too large to be counted as such.
    inexact: u64,
    in_order: InOrder,
    /// Whether a value has left, so that `in_order` is no longer that of the frame.
    has_shrunk: bool,
    lacks_values: bool,
}

/// What adding values one by one gives.
#[derive(Clone, Copy, Default)]
struct InOrder {
    double: f64,
    integer: i128,
    /// The two sides of the first addition that overflowed.
    overflowed: Option<(i64, i64)>,
}

impl Sum {
    /// A sum of `values`, and the type of its result. `None` if the total does not suit them.
    pub(super) fn new(total: Total, is_average: bool, values: &DataType) -> Option<(Self, DataType)> {
        use DataType::*;
        let (min, max, overflow, result) = match (total, values) {
            (Total::Int(overflow), Byte | Short | Int) if !is_average => {
                (i32::MIN.into(), i32::MAX.into(), overflow, Int)
            }
            (Total::Long(overflow), Byte | Short | Int | Long) if !is_average => {
                (i64::MIN.into(), i64::MAX.into(), overflow, Long)
            }
            (Total::Double, Byte | Short | Int | Long | Float | Double) => {
                (-EXACT_DOUBLES, EXACT_DOUBLES, Overflow::Null, Double)
            }
            (Total::Decimal { precision: precision @ 1..=38 }, Long | LargeDecimal) => {
                let max = 10_i128.pow(precision.into()) - 1;
                let digits = precision.checked_sub(if is_average { AVERAGE_FEWER_DIGITS } else { 0 })?;
                (-max, max, Overflow::Null, if digits <= LONG_DIGITS { Long } else { LargeDecimal })
            }
            _ => return None,
        };
        let rules = Rules { is_double: result == Double, is_average, min, max, overflow };
        Some((Self { rules, state: State::default(), queue: VecDeque::new(), allowance: None }, result))
    }

    /// Lets it keep the values of a frame that rows leave.
    pub(super) fn keep_values(&mut self, allowance: Allowance) {
        self.allowance = (self.rules.overflow != Overflow::Wrap).then_some(allowance);
    }

    pub(super) fn clear(&mut self) {
        self.state = State::default();
        self.queue.clear();
    }

    #[inline]
    pub(super) fn add(&mut self, value: &Cell) -> Result<()> {
        let Some((held, whole)) = self.rules.read(value) else { return Ok(()) };
        let state = &mut self.state;
        state.count += 1;
        state.inexact += u64::from(whole.is_none());
        state.whole = state.whole.wrapping_add(whole.unwrap_or(0));
        state.magnitude = state.magnitude.saturating_add(whole.unwrap_or(0).unsigned_abs());
        if !state.has_shrunk {
            state.in_order.add(held, &self.rules);
        }
        if let Some(allowance) = &mut self.allowance
            && !state.lacks_values
        {
            state.lacks_values = !allowance.covers((self.queue.len() + 1) * size_of::<i128>())?;
            if state.lacks_values { self.queue.clear() } else { self.queue.push_back(held) }
        }
        Ok(())
    }

    /// Takes out the frame's first value.
    #[inline]
    pub(super) fn remove(&mut self, value: &Cell) {
        let Some((_, whole)) = self.rules.read(value) else { return };
        let state = &mut self.state;
        state.count -= 1;
        state.inexact -= u64::from(whole.is_none());
        state.whole = state.whole.wrapping_sub(whole.unwrap_or(0));
        if state.magnitude != u128::MAX {
            state.magnitude -= whole.unwrap_or(0).unsigned_abs();
        }
        state.has_shrunk = true;
        self.queue.pop_front();
    }

    /// `None` if the frame must be added again. An error names the function by this number.
    #[inline]
    pub(super) fn result(&self, function: usize) -> Result<Option<Cell>> {
        let Self { rules, state, .. } = self;
        let mut total = InOrder::default();
        if state.count == 0 {
            return Ok(Some(Cell::Null));
        } else if !state.has_shrunk {
            total = state.in_order;
        } else if rules.overflow == Overflow::Wrap
            || state.inexact == 0 && state.magnitude <= rules.max as u128
        {
            (total.integer, total.double) = (state.whole, state.whole as i64 as f64);
        } else if state.lacks_values {
            return Ok(None);
        } else {
            self.queue.iter().for_each(|&value| total.add(value, rules));
        }
        Ok(Some(match total.overflowed {
            Some((total, addend)) if rules.overflow == Overflow::Fail => {
                return Err(Error::Overflow { function, total, addend });
            }
            Some(_) => Cell::Null,
            None if rules.is_double && rules.is_average => Cell::double(total.double / state.count as f64),
            None if rules.is_double => Cell::double(total.double),
            None if rules.is_average => average(total.integer, state.count.into(), rules.max),
            None if rules.overflow == Overflow::Wrap => Cell::Integer(total.integer as i64),
            None => Cell::decimal(total.integer),
        }))
    }
}

impl Rules {
    /// A value as the queue holds it, and as a whole number if it counts as one. `None` for a null.
    #[inline(always)]
    fn read(&self, value: &Cell) -> Option<(i128, Option<i128>)> {
        let double = match value.as_integer() {
            Some(integer) if !self.is_double => return Some((integer, Some(integer))),
            Some(integer) => integer as i64 as f64,
            None => value.as_double()?,
        };
        let whole = double as i64;
        let is_exact = whole as f64 == double && i128::from(whole).abs() <= EXACT_DOUBLES;
        Some((double.to_bits().into(), is_exact.then_some(whole.into())))
    }
}

impl InOrder {
    #[inline(always)]
    fn add(&mut self, value: i128, rules: &Rules) {
        if rules.is_double {
            self.double += f64::from_bits(value as u64);
            return;
        }
        let fits = self.integer.checked_add(value).is_some_and(|sum| (rules.min..=rules.max).contains(&sum));
        if !fits && rules.overflow != Overflow::Wrap {
            self.overflowed.get_or_insert((self.integer as i64, value as i64));
        }
        self.integer = self.integer.wrapping_add(value);
    }
}

/// The average of unscaled decimals, rounded half up. It is null if it has too many digits.
fn average(total: i128, count: i128, max_total: i128) -> Cell {
    let fraction = (2 * (total.abs() % count) * AVERAGE_SCALE + count) / (2 * count);
    let magnitude = (total.abs() / count).saturating_mul(AVERAGE_SCALE).saturating_add(fraction);
    let fits = magnitude <= max_total / 10_i128.pow(AVERAGE_FEWER_DIGITS.into());
    if fits { Cell::decimal(magnitude * total.signum()) } else { Cell::Null }
}
