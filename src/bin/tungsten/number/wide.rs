//! An exact decimal of any length, for the totals that 38 digits cannot hold.
//!
//! Floats as programs print them get there soon: 250.25 + 7.5e-300 has 304 digits. Being exact, a sum does
//! not depend on the order of its values, and so not on threads or memory.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

use super::print::Digits;
use super::{Number, Total};

/// The most digits that one value may have.
const MAX_DIGITS: usize = 1000;
/// In stored bytes, this takes the place of the scale before a float.
const NOT_FINITE: i16 = i16::MIN;

#[derive(Clone, Debug)]
pub enum WideTotal {
    /// The value is `units` / 10^`scale`.
    Finite { units: BigInt, scale: i16 },
    /// An infinity, or the NaN that the sum of both is.
    NotFinite(f64),
}

impl From<Total> for WideTotal {
    fn from(total: Total) -> Self {
        Self::Finite { units: total.units.into(), scale: total.scale }
    }
}

impl WideTotal {
    /// `None` if the number has more than 1,000 digits, or an exponent beyond that.
    pub fn of(number: Number<'_>) -> Option<Self> {
        if number.infinite {
            return Some(Self::NotFinite(if number.negative { f64::NEG_INFINITY } else { f64::INFINITY }));
        }
        let digits: Vec<u8> = number.digits().skip_while(|&digit| digit == 0).take(MAX_DIGITS + 1).collect();
        let sign = if number.negative { Sign::Minus } else { Sign::Plus };
        let units = BigInt::from_radix_be(sign, &digits, 10).filter(|_| digits.len() <= MAX_DIGITS)?;
        Some(Self::Finite { units, scale: number.scale()? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Finite { units, scale } => [&scale.to_le_bytes()[..], &units.to_signed_bytes_le()].concat(),
            Self::NotFinite(float) => [&NOT_FINITE.to_le_bytes()[..], &float.to_le_bytes()].concat(),
        }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (scale, rest) = bytes.split_first_chunk().expect("a total starts with its scale");
        match i16::from_le_bytes(*scale) {
            NOT_FINITE => Self::NotFinite(f64::from_le_bytes(rest.try_into().expect("a float follows"))),
            scale => Self::Finite { units: BigInt::from_signed_bytes_le(rest), scale },
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        match self.aligned(other) {
            Some((ours, theirs, scale)) => Self::Finite { units: ours + theirs, scale },
            None => Self::NotFinite(self.infinite_part() + other.infinite_part()),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match self.aligned(other) {
            Some((ours, theirs, _)) => ours.cmp(&theirs),
            None => self.infinite_part().total_cmp(&other.infinite_part()),
        }
    }

    /// Appends the value, or with a `count` the value divided by that.
    pub fn print(&self, count: Option<u64>, point: u8, out: &mut Vec<u8>) {
        let &Self::Finite { ref units, scale } = self else {
            return out.extend(self.infinite_part().to_string().bytes());
        };
        let (negative, size) = (units.sign() == Sign::Minus, units.magnitude());
        let Some(count) = count else { return Digits { negative, digits: size, scale }.print(point, out) };
        let remainder = u64::try_from(size % count).expect("a remainder is less than its divisor");
        Digits { negative, digits: size / count, scale }.print_quotient(remainder, count, point, out);
    }

    /// The units of both at their common scale, if both are finite.
    fn aligned(&self, other: &Self) -> Option<(BigInt, BigInt, i16)> {
        let (Self::Finite { units: ours, scale: from }, Self::Finite { units: theirs, scale: other }) =
            (self, other)
        else {
            return None;
        };
        let scale = *from.max(other);
        let rescale = |units: &BigInt, from: i16| units * BigInt::from(10).pow(scale.abs_diff(from).into());
        Some((rescale(ours, *from), rescale(theirs, *other), scale))
    }

    fn infinite_part(&self) -> f64 {
        if let Self::NotFinite(float) = self { *float } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::NumberFormat;

    fn number(text: &str) -> Number<'_> {
        NumberFormat::POINT.parse(text.as_bytes()).unwrap()
    }

    fn printed(print: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = vec![];
        print(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn sums_and_means_are_exact_in_both_widths() {
        let nines = "9".repeat(38);
        for (values, sum, mean, is_narrow) in [
            ("0.1 0.2", "0.3", "0.15", true),
            ("1.50 -2", "-0.50", "-0.25", true),
            ("1 2 2", "5", "1.666666666667", true),
            ("1e3 0e5", "1000", "500", true),
            ("1e2 0e2 0e2", "100", "33.333333333333", true),
            ("-1 1", "0", "0", true),
            ("0e3", "0", "0", true),
            ("1e-20", "0.00000000000000000001", "0.00000000000000000001", true),
            (&nines, &nines, &nines, true),
            (&format!("{nines} {nines}"), &format!("1{}8", &nines[1..]), &nines, false),
            ("1e40 -0.5", &format!("{nines}99.5"), &format!("4{nines}9.75"), false),
            ("1 -inf", "-inf", "-inf", false),
            ("inf 1 -Infinity", "NaN", "NaN", false),
        ] {
            let (numbers, count) = (values.split(' ').map(number), values.split(' ').count() as u64);
            let wide =
                numbers.clone().map(|it| WideTotal::of(it).unwrap()).reduce(|a, b| a.plus(&b)).unwrap();
            let wide = WideTotal::from_bytes(&wide.to_bytes());
            assert_eq!(
                [None, Some(count)].map(|count| printed(|out| wide.print(count, b'.', out))),
                [sum, mean]
            );
            let narrow = numbers.map(Total::of).reduce(|a, b| a?.checked_add(b?)).unwrap();
            assert_eq!(narrow.is_some(), is_narrow, "{values}");
            if let Some(narrow) = narrow {
                assert_eq!(printed(|out| narrow.print(b'.', out)), sum);
                assert_eq!(printed(|out| narrow.print_mean(count, b'.', out)), mean);
            }
        }
    }

    #[test]
    fn a_mean_rounds_through_its_nines_and_to_a_plain_zero() {
        for (sum, count, mean) in [("99999999999999", 10_000_000_000_000, "10"), ("-1", u64::MAX, "0")] {
            assert_eq!(printed(|out| Total::of(number(sum)).unwrap().print_mean(count, b'.', out)), mean);
        }
    }

    #[test]
    fn comparison_holds_across_scales() {
        let rising =
            ["-inf", "-1e300", "-2", "-1e-300", "0", "1e-300", "1.5", "2", "1e300", "inf"].map(number);
        for (a, &low) in rising.iter().enumerate() {
            for (b, &high) in rising.iter().enumerate() {
                assert_eq!(WideTotal::of(low).unwrap().compare(&WideTotal::of(high).unwrap()), a.cmp(&b));
                let narrow =
                    Total::of(low).zip(Total::of(high)).and_then(|(low, high)| low.checked_cmp(high));
                assert!(narrow.is_none_or(|order| order == a.cmp(&b)));
            }
        }
    }
}
