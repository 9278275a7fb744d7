//! From text to a point in time. This file finds the fields, and `jiff` knows their names and the calendar.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};

const MAX_LEN: usize = 80;
const ISO_DAY: &[u8] = b"0000-00-00";
const GAPS: &[u8] = b"-/., ";
const ORDINALS: [&[u8]; 4] = [b"st", b"nd", b"rd", b"th"];
/// A clock with AM or PM is tried first, since one of 24 hours would match its start.
const CLOCKS: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
const OFFSETS: [&str; 2] = ["%z", "%:::z"];
const UTC: [&[u8]; 4] = [b"", b"Z", b"UTC", b"GMT"];

/// Seconds and then nanoseconds, big-endian, so that the bytes order as the times do.
pub type Instant = [u8; 12];

/// Which field starts a date of digits alone, unless that is a year of four digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldOrder {
    Day,
    Month,
    Year,
}

impl FieldOrder {
    pub(super) const ALL: [Self; 3] = [Self::Day, Self::Month, Self::Year];

    pub fn name(self) -> &'static str {
        ["day", "month", "year"][self as usize]
    }
}

/// Text in the shape of a date: three runs of digits or letters, and then perhaps a time.
pub(super) struct DateText<'a> {
    fields: [&'a [u8]; 3],
    /// What follows the first field.
    gap: &'a [u8],
    time: &'a [u8],
}

impl<'a> DateText<'a> {
    pub(super) fn split(text: &'a [u8]) -> Option<Self> {
        if text.len() > MAX_LEN {
            return None;
        }
        let mut rest = without_weekday(text);
        let first = take_field(&mut rest)?;
        if first.len() == 8 && first[0].is_ascii_digit() {
            return Some(Self { fields: [&first[..4], &first[4..6], &first[6..]], gap: b"", time: rest });
        }
        let (gap, second) = (take_gap(&mut rest), take_field(&mut rest)?);
        let (second_gap, third) = (take_gap(&mut rest), take_field(&mut rest)?);
        let is_punctuated = gap == second_gap && matches!(gap, [b'-' | b'/' | b'.'] | b". ");
        let date = Self { fields: [first, second, third], gap, time: rest };
        (is_punctuated || date.has_month_name()).then_some(date)
    }

    /// Whether the text alone does not show which field is which.
    pub(super) fn needs_order(&self) -> bool {
        !self.has_month_name() && self.fields[0].len() <= 2
    }

    pub(super) fn has_points(&self) -> bool {
        self.gap.starts_with(b".")
    }

    /// Whether a version, an account or a plain number could look the same, as with `1.2.10` and `20240305`.
    pub(super) fn could_be_a_code(&self) -> bool {
        let is_short = self.needs_order() && self.fields[2].len() <= 2 && self.gap != b"/";
        is_short || (self.gap.is_empty() && !self.has_month_name())
    }

    /// `None` if there is no such date. A time without an offset is taken as UTC.
    pub(super) fn instant(&self, order: FieldOrder) -> Option<Instant> {
        let [first, second, third] = self.fields;
        let order = match self.fields.map(is_word) {
            [true, ..] => FieldOrder::Month,
            _ if first.len() == 4 => FieldOrder::Year,
            [_, true, _] => FieldOrder::Day,
            _ => order,
        };
        let (year, month, day) = match order {
            FieldOrder::Day => (third, second, first),
            FieldOrder::Month => (third, first, second),
            FieldOrder::Year => (first, second, third),
        };
        let date = Date::new(year_of(year)?, month_of(month)?, short_number(day)?).ok()?;
        let (time, offset) = time_of(self.time)?;
        let elapsed = date.to_datetime(time).duration_since(DateTime::MIN);
        let mut instant = Instant::default();
        instant[..8].copy_from_slice(&(elapsed.as_secs() - i64::from(offset)).to_be_bytes());
        instant[8..].copy_from_slice(&elapsed.subsec_nanos().to_be_bytes());
        Some(instant)
    }

    fn has_month_name(&self) -> bool {
        self.fields.into_iter().any(is_word)
    }
}

/// Whether `text` is a date in some order of its fields.
pub fn is_date(text: &[u8]) -> bool {
    DateText::split(text).is_some_and(|date| FieldOrder::ALL.iter().any(|&it| date.instant(it).is_some()))
}

/// Whether `text` starts as a date or a month does, whatever follows and whichever language names its month.
pub(super) fn resembles_date(text: &[u8]) -> bool {
    let mut rest = without_weekday(text);
    let fields = [(); 3].map(|()| (take_field(&mut rest), take_gap(&mut rest)).0.unwrap_or(b"-"));
    let is_year = |field: &[u8]| matches!(field, [b'1', b'9', _, _] | [b'2', b'0', _, _]);
    let is_month = |field| month_of(field).is_some_and(|month| (1..=12).contains(&month));
    let [first, second, third] = fields;
    let has_day = short_number(first).is_some() && (is_word(second) || short_number(second).is_some());
    (is_word(first) && second[0].is_ascii_digit() && is_month(first))
        || (is_year(second) && text.get(first.len()) == Some(&b'/') && is_month(first))
        || (is_year(third) && has_day)
}

/// Whether `text` starts as 2024-01-31 does, and has no time that would put its [`iso_parts`] out of order.
#[inline]
pub fn is_iso(text: &[u8]) -> bool {
    after_iso_day(text).is_some_and(|time| is_ordered_time(time) || !is_date(text))
}

/// The day and the time of an ISO date, whose bytes order it. The time is without the `T` or the space before it, and
/// without a `Z`, which would put `10:00:00Z` after `10:00:00.5Z`. Any other text is all in the first part.
#[inline]
pub fn iso_parts(text: &[u8]) -> (&[u8], &[u8]) {
    match after_iso_day(text) {
        Some([b'T' | b' ', time @ ..]) => match time {
            [.., b'0'..=b'9', b'Z'] => (&text[..ISO_DAY.len()], &time[..time.len() - 1]),
            _ => (&text[..ISO_DAY.len()], time),
        },
        _ => (text, &[]),
    }
}

#[inline]
fn after_iso_day(text: &[u8]) -> Option<&[u8]> {
    let fits = |(byte, model): (&u8, &u8)| if *model == b'-' { byte == model } else { byte.is_ascii_digit() };
    let (day, rest) = text.split_at_checked(ISO_DAY.len())?;
    day.iter().zip(ISO_DAY).all(fits).then_some(rest)
}

/// False if what follows an ISO date may have an hour of one digit, AM or PM, or an offset from UTC.
#[inline]
fn is_ordered_time(time: &[u8]) -> bool {
    match time {
        [_, _, b':', ..] | [.., b'M' | b'm'] => false,
        _ => match time.iter().rposition(|byte| matches!(byte, b'+' | b'-')) {
            Some(sign) => time[sign + 1..].iter().all(|byte| matches!(byte, b'0' | b':')),
            None => true,
        },
    }
}

fn take_while<'a>(text: &mut &'a [u8], test: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| test(byte)).count());
    taken
}

fn take_gap<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    take_while(text, |byte| GAPS.contains(byte))
}

/// Takes a word, or a number with any ending such as that of `3rd`.
fn take_field<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let digits = take_while(text, u8::is_ascii_digit);
    if digits.is_empty() {
        return Some(take_while(text, u8::is_ascii_alphabetic)).filter(|word| !word.is_empty());
    }
    *text = ORDINALS.iter().find_map(|&ending| text.strip_prefix(ending)).unwrap_or(text);
    Some(digits)
}

fn is_word(field: &[u8]) -> bool {
    field[0].is_ascii_alphabetic()
}

fn without_weekday(text: &[u8]) -> &[u8] {
    let mut rest = text;
    let word = take_while(&mut rest, u8::is_ascii_alphabetic);
    take_gap(&mut rest);
    let format = if word.len() == 3 { "%a" } else { "%A" };
    if !word.is_empty() && strtime::parse(format, word).is_ok() { rest } else { text }
}

fn short_number(field: &[u8]) -> Option<i8> {
    str::from_utf8(field).ok().filter(|digits| digits.len() <= 2)?.parse().ok()
}

fn month_of(field: &[u8]) -> Option<i8> {
    if !is_word(field) {
        return short_number(field);
    }
    let name = if field.eq_ignore_ascii_case(b"sept") { &field[..3] } else { field };
    strtime::parse(if name.len() == 3 { "%b" } else { "%B" }, name).ok()?.month()
}

fn year_of(field: &[u8]) -> Option<i16> {
    match field.len() {
        2 => strtime::parse("%y", field).ok()?.year(),
        4 => str::from_utf8(field).ok()?.parse().ok(),
        _ => None,
    }
}

/// The time in the `text` that follows a date, and how many seconds it is ahead of UTC.
fn time_of(mut text: &[u8]) -> Option<(Time, i32)> {
    if text.is_empty() {
        return Some((Time::midnight(), 0));
    }
    take_while(&mut text, |byte| b" ,:T".contains(byte));
    let (clock, len) = CLOCKS.iter().find_map(|format| BrokenDownTime::parse_prefix(format, text).ok())?;
    let zone = text[len..].trim_ascii();
    let offset = || OFFSETS.iter().find_map(|format| strtime::parse(format, zone).ok()?.offset());
    Some((clock.to_time().ok()?, if UTC.contains(&zone) { 0 } else { offset()?.seconds() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instant(text: &str) -> Option<Instant> {
        DateText::split(text.as_bytes())?.instant(FieldOrder::Day)
    }

    #[test]
    fn instants_rise_with_their_dates_however_those_are_written() {
        let rising = [
            "0001-01-01",
            "31/12/69=31 Dec 1969",
            "29.02.2024",
            "2024-03-05=2024/3/5=2024.03.05=20240305=5/3/24=05.03.2024=5. 3. 2024=05-03-2024=5 Mar 2024=05MAR2024\
             =5-mar-24=March 5th, 2024=Tuesday, March 5, 2024=Mar. 5 2024=2024-Mar-05=5/3/2024 12:00 AM",
            "2024-03-05T00:00:00.000000001",
            "5/3/2024 9:05=2024-03-05T09:05:00Z=2024-03-05 10:05+01=2024-03-05T14:35:00+05:30",
            "5/3/2024 1:00:00 pm=05/Mar/2024:08:00:00 -0500=Tue, 05 Mar 2024 13:00:00 GMT",
            "1 Sept 2024",
            "1/1/68",
            "9999-12-31 23:59:59",
        ];
        let instants = rising.map(|equals| {
            let all: Vec<_> = equals.split('=').map(|text| instant(text).expect(text)).collect();
            assert!(all.iter().all(|instant| *instant == all[0]), "{equals}");
            all[0]
        });
        assert!(instants.is_sorted_by(|earlier, later| earlier < later));
    }

    #[test]
    fn other_text_is_no_date() {
        let others = "|5|1250.50|29.02.2023|5/3-2024|5 3 2024|5/3/202|10.1.20.24|5 Mai 2024|Mar Mar 2024|5 Mar Street\
            |5/3/2024 25:00|5/3/2024 10:00 EST|5/3/2024 x|99999999|Tue|\u{FF15}/3/2024";
        for text in others.split('|') {
            assert!(!is_date(text.as_bytes()), "{text}");
        }
    }
}
