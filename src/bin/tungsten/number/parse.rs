//! From a cell to a number, or to the flag that would make it one.

use anyhow::Result;

use super::{MAX_SCALE, Total};
use crate::failure::usage;

/// With more digits than this, an exponent and a number's length might not add up in 64 bits.
const MAX_EXPONENT_DIGITS: usize = 18;
const SHOWN_BYTES: usize = 60;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Numbers")]
pub struct NumberOptions {
    /// A comma starts the fraction, as in 1,5
    #[arg(long)]
    decimal_comma: bool,

    /// This character groups digits, as in 1,500,000
    #[arg(long, value_name = "C")]
    thousands: Option<char>,

    /// Count a number or a measured cell with this text as empty, such as NA. Repeat it for several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
}

/// The parts of a number as it is written.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    pub(super) negative: bool,
    /// An infinity has no digits.
    pub(super) infinite: bool,
    /// The digits before the point, with any thousands separators.
    whole: &'a [u8],
    pub(super) fraction: &'a [u8],
    pub(super) exponent: i64,
}

impl Number<'_> {
    /// The digits as one integer, if they are surely few enough for it.
    #[inline]
    pub(super) fn short_digits(&self) -> Option<u64> {
        let append = |size: u64, byte: &u8| {
            if byte.is_ascii_digit() { 10 * size + u64::from(byte - b'0') } else { size }
        };
        let is_short = self.whole.len() + self.fraction.len() <= u64::MAX.ilog10() as usize;
        is_short.then(|| self.fraction.iter().fold(self.whole.iter().fold(0, append), append))
    }

    /// The power of ten that the digits are divided by, unless that is beyond what a total can have.
    #[inline]
    pub(super) fn scale(&self) -> Option<i16> {
        let scale = self.fraction.len() as i64 - self.exponent;
        (scale.abs() <= MAX_SCALE.into()).then_some(scale as i16)
    }

    /// The value of each digit, with nothing for the point.
    #[inline]
    pub(super) fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + Clone {
        self.whole.iter().chain(self.fraction).filter(|byte| byte.is_ascii_digit()).map(|digit| digit - b'0')
    }
}

impl NumberOptions {
    pub fn check(&self) -> Result<()> {
        match self.thousands {
            Some(mark)
                if mark == char::from(self.point())
                    || mark.is_ascii_alphanumeric()
                    || "+-".contains(mark) =>
            {
                Err(usage(format!("--thousands {mark:?} is part of a number already; see --decimal-comma")))
            }
            _ => Ok(()),
        }
    }

    pub fn point(&self) -> u8 {
        if self.decimal_comma { b',' } else { b'.' }
    }

    /// Whether `cell` is empty, or counts as empty.
    #[inline]
    pub fn is_missing(&self, cell: &[u8]) -> bool {
        cell.is_empty() || self.missing.iter().any(|missing| missing.as_bytes() == cell.trim_ascii())
    }

    /// The number in a `cell` of `column`, or `None` if it is empty. The error says why it is neither.
    #[inline]
    pub fn read<'a>(&self, cell: &'a [u8], column: &str) -> Result<Option<Number<'a>>, String> {
        let text = cell.trim_ascii();
        if self.is_missing(text) {
            return Ok(None);
        }
        self.parse(text).map(Some).ok_or_else(|| self.explain(text, column))
    }

    /// The total in `cell`, if it has an ordinary one. It is quicker than [`read`](Self::read), which explains the rest.
    #[inline(always)]
    pub fn read_total(&self, cell: &[u8]) -> Option<Total> {
        if self.is_missing(cell) { None } else { Total::of(self.parse(cell)?) }
    }

    #[inline(always)]
    pub(super) fn parse<'a>(&self, text: &'a [u8]) -> Option<Number<'a>> {
        let (negative, unsigned) = sign(text);
        let (whole, mut rest) = unsigned.split_at(self.whole_len(unsigned)?);
        let (mut fraction, mut exponent) = (&[][..], 0);
        if let Some(after) = rest.strip_prefix(&[self.point()]) {
            (fraction, rest) = after.split_at(digits_len(after));
        }
        if let [b'e' | b'E', after @ ..] = rest {
            let (below_one, digits) = sign(after);
            let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
            if digits.is_empty()
                || digits_len(digits) < digits.len()
                || digits.len() - zeros > MAX_EXPONENT_DIGITS
            {
                return None;
            }
            let size = digits.iter().fold(0, |size, digit| 10 * size + i64::from(digit - b'0'));
            (exponent, rest) = (if below_one { -size } else { size }, &[]);
        }
        let is_finite = rest.is_empty() && whole.len() + fraction.len() > 0;
        let is_infinite =
            || unsigned.eq_ignore_ascii_case(b"inf") || unsigned.eq_ignore_ascii_case(b"infinity");
        (is_finite || is_infinite()).then_some(Number {
            negative,
            infinite: !is_finite,
            whole,
            fraction,
            exponent,
        })
    }

    /// The length of the part before the point. `None` if digits are grouped, and the first group or the last cannot be one.
    #[inline(always)]
    fn whole_len(&self, text: &[u8]) -> Option<usize> {
        let (mut len, mut group, mut buffer) = (digits_len(text), 3, [0; 4]);
        if let Some(mark) =
            self.thousands.filter(|_| len > 0).map(|mark| mark.encode_utf8(&mut buffer).as_bytes())
        {
            if text[len..].starts_with(mark) && (len > 3 || text[0] == b'0') {
                return None;
            }
            while let Some(after) = text[len..].strip_prefix(mark).filter(|_| group >= 2) {
                group = digits_len(after);
                len += mark.len() + group;
            }
        }
        (group == 3).then_some(len)
    }

    #[cold]
    fn explain(&self, text: &[u8], column: &str) -> String {
        let with = |decimal_comma, thousands| {
            Self { decimal_comma, thousands, missing: vec![] }.parse(text).is_some()
        };
        let readings = [
            (with(false, None), "leave out --decimal-comma and --thousands"),
            (with(true, None), "use --decimal-comma if the comma starts a fraction"),
            (text.contains(&b',') && with(false, Some(',')), "use --thousands , if commas group digits"),
            (
                text.contains(&b'.') && with(true, Some('.')),
                "use --decimal-comma --thousands . if points group digits",
            ),
        ];
        let mut remedies: Vec<_> =
            readings.iter().filter(|reading| reading.0).map(|reading| reading.1).collect();
        if remedies.is_empty() {
            remedies.push(remedy_for_other_text(&String::from_utf8_lossy(text)));
        }
        let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN_BYTES)]);
        format!("{shown:?} in column {column:?} is not a number; {}", remedies.join(", or "))
    }
}

/// `--missing` is suggested only for text without a value, since it would drop any other from the result.
fn remedy_for_other_text(text: &str) -> &'static str {
    let starts_with_digit = text.starts_with(|it: char| it.is_ascii_digit());
    if !text.contains(char::is_numeric) || text.starts_with('#') {
        "count such cells as empty with --missing TEXT"
    } else if text.starts_with(['\u{2212}', '\u{2013}', '(']) || (starts_with_digit && text.ends_with('-')) {
        "write a negative number with an ASCII `-` in front"
    } else if text.contains(|it: char| it.is_numeric() && !it.is_ascii()) {
        "write it in ASCII digits"
    } else if starts_with_digit
        && !text.contains(char::is_alphabetic)
        && text.contains([' ', '\u{A0}', '\u{202F}', '\''])
    {
        "name the character that groups its digits with --thousands C, and see --decimal-comma"
    } else {
        "take any unit, currency sign or word out of the cell, or if it has no value, use --missing TEXT"
    }
}

#[inline]
fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

#[inline]
fn digits_len(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_decimal_numbers_are_taken() {
        let plain = NumberOptions::default();
        for text in ["0", "+010", "-.5", "5.", "1e5", "1.5E-007", "inf", "-Infinity"] {
            assert!(plain.parse(text.as_bytes()).is_some(), "{text}");
        }
        for text in [
            ".",
            "-",
            "e5",
            "1e",
            "1e+",
            "1e5x",
            "0x10",
            "NaN",
            "info",
            "1,5",
            "1 5",
            "--1",
            "1e1000000000000000000",
        ] {
            assert!(plain.parse(text.as_bytes()).is_none(), "{text}");
        }
        let grouped = NumberOptions { thousands: Some(','), ..plain };
        let taken = ["1,500.5", "12,34,567", "1,5", ",500", "1,,500", "1,500,", "0,125", "1234,567"]
            .map(|text| grouped.parse(text.as_bytes()).is_some());
        assert_eq!(taken, [true, true, false, false, false, false, false, false]);
    }
}
