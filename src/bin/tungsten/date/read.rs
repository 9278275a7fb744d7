//! Reading one column's cells as instants. A refusal names the flag that would make the cell readable.

use super::parse::{DateText, FieldOrder, Instant, is_iso};
use super::{DateEvidence, Dates};
use crate::missing::Missing;
use crate::refusal::{Refusal, Retry};

#[derive(Clone, Debug)]
pub struct DateReader {
    /// The column as the user named it.
    pub column: String,
    pub missing: Missing,
    /// With `None`, only dates that have one reading are taken.
    pub order: Option<FieldOrder>,
    /// Whether the order is from a flag, and not from the column's cells.
    pub is_order_given: bool,
}

impl DateReader {
    /// The instant in `cell`, or `None` if it is empty.
    pub fn read(&self, cell: &[u8]) -> Result<Option<Instant>, Refusal> {
        let text = cell.trim_ascii();
        if self.missing.includes(text) {
            return Ok(None);
        }
        let date = DateText::split(text).ok_or_else(|| self.explain(text, [None; 3]))?;
        let order = if date.needs_order() { self.order } else { Some(FieldOrder::Year) };
        if let Some(instant) = order.and_then(|order| date.instant(order)) {
            return Ok(Some(instant));
        }
        let readings = FieldOrder::ALL.map(|order| date.instant(order));
        let mut possible = readings.into_iter().flatten();
        match possible.next() {
            Some(only) if order.is_none() && possible.all(|other| other == only) => Ok(Some(only)),
            _ => Err(self.explain(text, readings)),
        }
    }

    /// The text by which `cell` is ordered among ISO dates. A date in another form is refused.
    #[inline]
    pub fn among_iso<'a>(&self, cell: &'a [u8]) -> Result<&'a [u8], Refusal> {
        let text = cell.trim_ascii();
        if self.missing.includes(text) {
            return Ok(&[]);
        } else if is_iso(text) {
            return Ok(text);
        }
        let mut evidence = DateEvidence::default();
        evidence.add(text);
        if evidence.dates() != Dates::Other {
            return Ok(cell);
        }
        let [as_dates, as_text] = ["date", "text"].map(|suffix| format!("{}:{suffix}", self.column));
        let problem = format!(
            "is a date, and other cells are written otherwise; order them with {as_dates:?} or {as_text:?}"
        );
        Err(Refusal::of_cell(cell, &self.column, &problem).retry(Retry::AfterSurvey))
    }

    /// `readings` has the instant for each [`FieldOrder`] in which `text` is a date.
    #[cold]
    fn explain(&self, text: &[u8], readings: [Option<Instant>; 3]) -> Refusal {
        let refuse = |problem: String| Refusal::of_cell(text, &self.column, &problem);
        let as_text = format!("or compare text with {:?}", format!("{}:text", self.column));
        let possible = FieldOrder::ALL.into_iter().filter(|&order| readings[order as usize].is_some());
        let possible = possible.map(FieldOrder::name).collect::<Vec<_>>().join(" or the ");
        match self.order.map(FieldOrder::name) {
            _ if possible.is_empty() => {
                refuse(format!("is not a date; count such cells as empty with --missing TEXT, {as_text}"))
            }
            Some(order) if self.is_order_given => {
                refuse(format!("has the {possible} first; leave out --{order}-first, {as_text}"))
            }
            Some(order) => refuse(format!(
                "has the {possible} first, and other cells have the {order}; write them all in one way, {as_text}"
            ))
            .retry(Retry::AfterSurvey),
            None => refuse(format!(
                "could have the {possible} first; choose with --day-first or --month-first, {as_text}"
            ))
            .retry(Retry::AfterSurvey),
        }
    }
}
