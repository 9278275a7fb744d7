//! Inferring a column's decimal mark from its cells.

use super::parse::{NumberFormat, respell};

/// What a column's [`NumberFormat`] rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// It is as the flags say, and no other is tried.
    Flags,
    /// Some cell has no reading with the other decimal mark. Digits may be grouped in any usual way.
    Cells,
    /// Every cell so far has a reading with either mark, as `1,500` has. A point is a decimal point.
    Default,
    /// Some cells have a decimal point, and others a decimal comma.
    Conflict,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NumberEvidence {
    needs_point: bool,
    needs_comma: bool,
    has_point: bool,
}

impl NumberEvidence {
    /// Counts a cell without the spaces around it. One that is no number shows nothing.
    pub fn add(&mut self, text: &[u8]) {
        let text = respell(text);
        let [point, comma] =
            [NumberFormat::POINT, NumberFormat::COMMA].map(|it| it.parse_grouped(&text).is_some());
        let has_point = point && text.contains(&b'.');
        self.merge(Self { needs_point: point && !comma, needs_comma: comma && !point, has_point });
    }

    pub fn merge(&mut self, more: Self) {
        self.needs_point |= more.needs_point;
        self.needs_comma |= more.needs_comma;
        self.has_point |= more.has_point;
    }

    pub fn format(&self) -> (NumberFormat, Basis) {
        match (self.needs_point, self.needs_comma) {
            (true, false) => (NumberFormat::POINT, Basis::Cells),
            (false, true) => (NumberFormat::COMMA, Basis::Cells),
            (false, false) => (NumberFormat::POINT, Basis::Default),
            (true, true) => (NumberFormat::POINT, Basis::Conflict),
        }
    }

    /// Whether the column has points, and each could as well group digits, as in `1.500`.
    pub fn has_doubtful_points(&self) -> bool {
        self.has_point && !self.needs_point && !self.needs_comma
    }
}
