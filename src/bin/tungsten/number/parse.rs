//! From text to the parts of a number.

use std::borrow::Cow;

use super::MAX_SCALE;

/// With more digits than this, an exponent and a number's length might not add up in 64 bits.
const MAX_EXPONENT_DIGITS: usize = 18;
/// The characters that usually group digits.
const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{A0}', '\u{202F}', '\'', '\u{2019}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberFormat {
    /// What starts the fraction.
    pub point: u8,
    /// What groups the digits before it.
    pub thousands: Option<char>,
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

impl NumberFormat {
    pub const POINT: Self = Self { point: b'.', thousands: None };
    pub const COMMA: Self = Self { point: b',', thousands: None };

    /// Like [`parse`](Self::parse), with the digits grouped by any usual character.
    pub(super) fn parse_grouped<'a>(&self, text: &'a [u8]) -> Option<Number<'a>> {
        let unsigned = sign(text).1;
        let follows = |mark: &char| {
            unsigned[digits_len(unsigned)..].starts_with(mark.encode_utf8(&mut [0; 4]).as_bytes())
        };
        let thousands = GROUP_MARKS.into_iter().find(follows).filter(|&mark| mark != char::from(self.point));
        Self { thousands, ..*self }.parse(text)
    }

    #[inline(always)]
    pub(super) fn parse<'a>(&self, text: &'a [u8]) -> Option<Number<'a>> {
        let (negative, unsigned) = sign(text);
        let (whole, mut rest) = unsigned.split_at(self.whole_len(unsigned)?);
        let (mut fraction, mut exponent) = (&[][..], 0);
        if let Some(after) = rest.strip_prefix(&[self.point]) {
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
}

/// `text` with ASCII in place of full-width characters and the typographic minus, and with `-7` for `(7)` and `7-`.
pub(super) fn respell(text: &[u8]) -> Cow<'_, [u8]> {
    let to_ascii = |character: char| match character {
        '\u{2212}' | '\u{2013}' => '-',
        '\u{FF01}'..='\u{FF5E}' => char::from((u32::from(character) - 0xFEE0) as u8),
        _ => character,
    };
    let text: Cow<'_, [u8]> = match str::from_utf8(text) {
        Ok(text) if text.chars().any(|it| to_ascii(it) != it) => {
            text.chars().map(to_ascii).collect::<String>().into_bytes().into()
        }
        _ => text.into(),
    };
    match &*text {
        [b'(', size @ .., b')'] | [size @ .., b'-'] => [b"-", size].concat().into(),
        _ => text,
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
        let plain = NumberFormat::POINT;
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
        let grouped = NumberFormat { thousands: Some(','), ..plain };
        let taken = ["1,500.5", "12,34,567", "1,5", ",500", "1,,500", "1,500,", "0,125", "1234,567"]
            .map(|text| grouped.parse(text.as_bytes()).is_some());
        assert_eq!(taken, [true, true, false, false, false, false, false, false]);
    }
}
