//! An exact decimal of up to 38 digits, which is quick to add. What it cannot hold becomes a `WideTotal`.

use std::cmp::Ordering;

use super::Number;
use super::print::Digits;

/// The most decimal places, or trailing zeros, that a total may have.
pub const MAX_SCALE: i16 = 1000;

/// The value is `units` / 10^`scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Total {
    pub units: i128,
    pub scale: i16,
}

impl Total {
    /// `None` if the number is infinite, has too many digits, or has too large an exponent.
    #[inline(always)]
    pub fn of(number: Number<'_>) -> Option<Self> {
        let wide =
            || number.digits().try_fold(0i128, |size, digit| size.checked_mul(10)?.checked_add(digit.into()));
        let size = number.short_digits().map(i128::from).or_else(wide)?;
        let scale = number.scale().filter(|_| !number.infinite)?;
        Some(Self { units: if number.negative { -size } else { size }, scale })
    }

    /// `None` if the sum has too many digits.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self { units: self.units_at(scale)?.checked_add(other.units_at(scale)?)?, scale })
    }

    /// `None` if the two are too far apart in scale.
    #[inline]
    pub fn checked_cmp(self, other: Self) -> Option<Ordering> {
        let scale = self.scale.max(other.scale);
        Some(self.units_at(scale)?.cmp(&other.units_at(scale)?))
    }

    /// Appends the value, with all the decimal places of its scale.
    pub fn print(self, point: u8, out: &mut Vec<u8>) {
        Digits { negative: self.units < 0, digits: self.units.unsigned_abs(), scale: self.scale }
            .print(point, out);
    }

    /// Appends the value divided by `count`.
    pub fn print_mean(self, count: u64, point: u8, out: &mut Vec<u8>) {
        let (size, divisor) = (self.units.unsigned_abs(), u128::from(count));
        let quotient = Digits { negative: self.units < 0, digits: size / divisor, scale: self.scale };
        quotient.print_quotient((size % divisor) as u64, count, point, out);
    }

    #[inline]
    fn units_at(self, scale: i16) -> Option<i128> {
        if self.scale == scale {
            return Some(self.units);
        }
        self.units.checked_mul(10i128.checked_pow(self.scale.abs_diff(scale).into())?)
    }
}
