//! The flags that say how numbers and dates are written.

use anyhow::Result;

use crate::date::FieldOrder;
use crate::failure::usage;
use crate::missing::Missing;
use crate::number::NumberFormat;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Numbers and dates")]
pub struct NotationOptions {
    /// A comma starts the fraction, as in 1,5 [default: as each column shows]
    #[arg(long)]
    decimal_comma: bool,

    /// This character groups digits, as in 1,500,000 [default: as each column shows]
    #[arg(long, value_name = "C")]
    thousands: Option<char>,

    /// 05/03/2024 is the 5th of March [default: as each column shows]
    #[arg(long, conflicts_with = "month_first")]
    day_first: bool,

    /// 05/03/2024 is the 3rd of May
    #[arg(long)]
    month_first: bool,

    /// Count a number, a date or a measured cell with this text as empty, such as NA. Repeat it for several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
}

impl NotationOptions {
    /// The format of every number, if a flag gives it.
    pub(super) fn number_format(&self) -> Result<Option<NumberFormat>> {
        let point = if self.decimal_comma { b',' } else { b'.' };
        let is_taken =
            |&mark: &char| mark == char::from(point) || mark.is_ascii_alphanumeric() || "+-".contains(mark);
        if let Some(mark) = self.thousands.filter(is_taken) {
            return Err(usage(format!(
                "--thousands {mark:?} is part of a number already; see --decimal-comma"
            )));
        }
        let is_given = self.decimal_comma || self.thousands.is_some();
        Ok(is_given.then_some(NumberFormat { point, thousands: self.thousands }))
    }

    pub(super) fn field_order(&self) -> Option<FieldOrder> {
        self.day_first.then_some(FieldOrder::Day).or(self.month_first.then_some(FieldOrder::Month))
    }

    pub(super) fn missing(&self) -> Missing {
        Missing::new(&self.missing)
    }
}
