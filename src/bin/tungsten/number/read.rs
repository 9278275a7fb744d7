//! Reading one column's cells as numbers. A refusal names the flag that would make the cell readable.

use std::sync::Once;

use super::parse::respell;
use super::{Basis, Number, NumberFormat, Total};
use crate::failure::note;
use crate::missing::Missing;
use crate::refusal::{Refusal, Retry};

#[derive(Clone, Debug)]
pub struct NumberReader {
    /// The column as the user named it.
    pub column: String,
    pub missing: Missing,
    pub format: NumberFormat,
    pub basis: Basis,
}

impl NumberReader {
    /// Passes the number in `cell` to `take`. `None` if the cell is empty.
    #[inline]
    pub fn read<T>(&self, cell: &[u8], take: impl FnOnce(Number<'_>) -> T) -> Result<Option<T>, Refusal> {
        let text = cell.trim_ascii();
        if self.missing.includes(text) {
            return Ok(None);
        }
        let ascii;
        let number = match self.format.parse(text) {
            Some(number) => number,
            None => {
                ascii = respell(text);
                self.read_unusual(text, &ascii)?
            }
        };
        Ok(Some(take(number)))
    }

    /// The total in `cell`, if it has an ordinary one. It is quicker than [`read`](Self::read), which takes the rest.
    #[inline(always)]
    pub fn read_total(&self, cell: &[u8]) -> Option<Total> {
        if self.missing.includes(cell) { None } else { Total::of(self.format.parse(cell)?) }
    }

    /// Reads a number whose digits are grouped, or whose `text` had to be respelled as `ascii`.
    #[cold]
    fn read_unusual<'a>(&self, text: &[u8], ascii: &'a [u8]) -> Result<Number<'a>, Refusal> {
        let is_ambiguous = || ascii.contains(&b',') && NumberFormat::COMMA.parse_grouped(ascii).is_some();
        let number = match self.basis {
            Basis::Flags => self.format.parse(ascii),
            Basis::Default | Basis::Conflict if is_ambiguous() => None,
            _ => self.format.parse_grouped(ascii),
        };
        if number.is_some() && text != ascii {
            static NOTED: Once = Once::new();
            let [text, ascii] = [text, ascii].map(String::from_utf8_lossy);
            NOTED.call_once(|| note(format!("numbers such as {text:.60} are read as {ascii:.60}")));
        }
        number.ok_or_else(|| self.explain(text, ascii))
    }

    fn explain(&self, text: &[u8], ascii: &[u8]) -> Refusal {
        let refuse = |problem: &str| Refusal::of_cell(text, &self.column, problem);
        let is_number =
            [NumberFormat::POINT, NumberFormat::COMMA].iter().any(|it| it.parse_grouped(ascii).is_some());
        match self.basis {
            _ if !is_number => refuse(&format!("is not a number; {}", remedy_for_other_text(text))),
            Basis::Flags => refuse(&format!("does not fit the flags; {}", flags_for(ascii))),
            Basis::Default => {
                refuse(&format!("needs a flag to be read; {}", flags_for(ascii))).retry(Retry::AfterSurvey)
            }
            Basis::Cells | Basis::Conflict => refuse(
                "is among numbers with decimal points and with decimal commas; write them all in one way",
            ),
        }
    }
}

/// The flags of each way to read `text`, which is a number in at least one.
fn flags_for(text: &[u8]) -> String {
    let fits = |format: NumberFormat, thousands: Option<char>| {
        thousands.is_none_or(|mark| text.contains(&(mark as u8)))
            && NumberFormat { thousands, ..format }.parse(text).is_some()
    };
    let readings = [
        (fits(NumberFormat::POINT, None), "leave out --decimal-comma and --thousands"),
        (fits(NumberFormat::COMMA, None), "use --decimal-comma if the comma starts a fraction"),
        (fits(NumberFormat::POINT, Some(',')), "use --thousands , if commas group digits"),
        (fits(NumberFormat::COMMA, Some('.')), "use --decimal-comma --thousands . if points group digits"),
    ];
    let remedies: Vec<_> = readings.iter().filter(|reading| reading.0).map(|reading| reading.1).collect();
    if remedies.is_empty() {
        return "name the character that groups its digits with --thousands C, and see --decimal-comma"
            .into();
    }
    remedies.join(", or ")
}

/// `--missing` is suggested only for text without a value, since it would drop any other from the result.
fn remedy_for_other_text(text: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(text);
    if !text.contains(char::is_numeric) || text.starts_with('#') {
        "count such cells as empty with --missing TEXT"
    } else if text.contains(|it: char| it.is_numeric() && !it.is_ascii()) {
        "write it in ASCII digits"
    } else {
        "take any unit, currency sign or word out of the cell, or if it has no value, use --missing TEXT"
    }
}
