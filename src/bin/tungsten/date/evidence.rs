//! What the cells of a column show: whether they are dates, and which field comes first in them.

use super::parse::{DateText, FieldOrder, is_iso, resembles_date};

/// What a column holds, by most of its cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dates {
    /// The column has no values.
    Unknown,
    No,
    /// Dates such as 2024-01-31, which sort as bytes.
    Iso,
    /// Dates that must be parsed to be sorted.
    Other,
    /// Cells such as `24.03.05`, which could be dates or codes.
    Perhaps,
    /// Many cells are dates or look like them, and too few can be read.
    Unreadable,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DateEvidence {
    values: u64,
    iso: u64,
    other: u64,
    perhaps: u64,
    unreadable: u64,
    /// For each [`FieldOrder`], whether some date is impossible in it.
    ruled_out: [bool; 3],
    /// Whether some date that needs an order has points between its fields, and whether some has other marks.
    has_points: bool,
    has_other_marks: bool,
}

impl DateEvidence {
    /// Counts a cell that is not empty, without the spaces around it.
    pub fn add(&mut self, text: &[u8]) {
        self.values += 1;
        if is_iso(text) {
            self.iso += 1;
            return;
        }
        let date = DateText::split(text);
        let ruled_out = FieldOrder::ALL.map(|order| date.as_ref().and_then(|it| it.instant(order)).is_none());
        let Some(date) = date.filter(|_| ruled_out != [true; 3]) else {
            self.unreadable += u64::from(resembles_date(text));
            return;
        };
        let (needs_order, is_sure) = (date.needs_order(), !date.could_be_a_code());
        self.merge(Self {
            other: is_sure.into(),
            perhaps: (!is_sure && needs_order && text.len() >= "00.00.00".len()).into(),
            ruled_out,
            has_points: needs_order && date.has_points(),
            has_other_marks: needs_order && !date.has_points(),
            ..Self::default()
        });
    }

    pub fn merge(&mut self, more: Self) {
        self.values += more.values;
        self.iso += more.iso;
        self.other += more.other;
        self.perhaps += more.perhaps;
        self.unreadable += more.unreadable;
        self.ruled_out.iter_mut().zip(more.ruled_out).for_each(|(known, new)| *known |= new);
        self.has_points |= more.has_points;
        self.has_other_marks |= more.has_other_marks;
    }

    pub fn dates(&self) -> Dates {
        let has_few_dates = 2 * (self.iso + self.other + self.perhaps) <= self.values;
        match (self.other, self.perhaps) {
            _ if self.values == 0 => Dates::Unknown,
            _ if has_few_dates && 10 * (self.other + self.unreadable) > self.values => Dates::Unreadable,
            _ if has_few_dates => Dates::No,
            (1.., _) => Dates::Other,
            (_, 1..) => Dates::Perhaps,
            _ => Dates::Iso,
        }
    }

    /// The only order that fits every date. Where dates have points, it is the custom to put the day first.
    pub fn order(&self) -> Option<FieldOrder> {
        let mut possible = FieldOrder::ALL.into_iter().filter(|&order| !self.ruled_out[order as usize]);
        let first = possible.next()?;
        let is_customary = first == FieldOrder::Day && self.has_points && !self.has_other_marks;
        (is_customary || possible.next().is_none()).then_some(first)
    }
}
