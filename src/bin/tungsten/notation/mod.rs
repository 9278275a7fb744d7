//! Settling how each column writes its numbers and dates: by the flags, by its first cells, or by all of them.
//!
//! A job starts with what the first rows show. A reader refuses any cell that this leaves ambiguous. If the inputs
//! can be read again, a survey of all rows follows, and the job starts once more. So an ordinary table is read once.

mod options;
mod survey;

use anyhow::Result;

use crate::date::{DateReader, Dates, FieldOrder};
use crate::failure::{note, warn};
use crate::job::Job;
use crate::missing::Missing;
use crate::number::{Basis, NumberFormat, NumberReader};
use crate::refusal::{Refusal, Retry};
use crate::table::{Canonical, Column, Inputs, Malformed, Mentions, Resources, Role, Syntax, Table};
pub use options::NotationOptions;
use survey::Evidence;

/// Makes the readers of one table's columns.
pub struct Notations {
    pub missing: Missing,
    number_format: Option<NumberFormat>,
    field_order: Option<FieldOrder>,
    /// The columns that have been asked about, and what each shows.
    columns: Vec<Column>,
    evidence: Vec<Evidence>,
    /// How many of those have had all their cells looked at.
    surveyed: usize,
    has_more_rows: bool,
    /// What the summary says of the latest attempt.
    notes: Vec<String>,
    /// Its warnings, which wait for its end since a survey may settle them.
    warnings: Vec<String>,
}

/// Like [`Job::with_table`], for `work` that reads numbers or dates, and prints nothing before it has read all rows.
pub fn with_table<T>(
    job: &Job,
    inputs: &Inputs,
    mentions: &Mentions,
    options: &NotationOptions,
    mut work: impl FnMut(Table<'_>, &Resources, &mut Notations) -> Result<T>,
) -> Result<T> {
    let mut notations = Notations {
        missing: options.missing(),
        number_format: options.number_format()?,
        field_order: options.field_order(),
        columns: vec![],
        evidence: vec![],
        surveyed: 0,
        has_more_rows: false,
        notes: vec![],
        warnings: vec![],
    };
    loop {
        let outcome = job.with_table(inputs, mentions, |table, resources| {
            notations.has_more_rows = table.has_more_to_read_again();
            notations.notes.clear();
            notations.warnings.clear();
            work(table, resources, &mut notations)
        });
        let retry = outcome.as_ref().err().and_then(Malformed::retry_of);
        if retry != Some(Retry::AfterSurvey) || !notations.can_survey() {
            notations.warnings.iter().for_each(|warning| warn(warning));
            notations.notes.into_iter().for_each(note);
            return outcome;
        }
        notations.surveyed = notations.columns.len();
        notations.evidence = job.with_table(inputs, mentions, |table, _| {
            Evidence::of_all_rows(table, &notations.columns, &notations.missing)
        })?;
    }
}

impl Notations {
    /// The reader of `column`, which the user calls `name`.
    pub fn numbers(&mut self, table: &Table<'_>, column: &Column, name: &str) -> NumberReader {
        let evidence = self.evidence(table, column).numbers;
        let (format, basis) = self.number_format.map_or(evidence.format(), |given| (given, Basis::Flags));
        if basis == Basis::Cells && format == NumberFormat::COMMA {
            self.notes.push(format!("column {name:?} is read with decimal commas"));
        }
        // Spreadsheets write semicolons where the decimal mark is a comma.
        if basis != Basis::Flags && evidence.has_doubtful_points() && table.schema.dialect.delimiter() == b';'
        {
            self.warnings.push(format!(
                "the points in column {name:?} are read as decimal points; if they group digits, \
                 use --decimal-comma --thousands ., or confirm with --thousands ,"
            ));
        }
        NumberReader { column: name.into(), missing: self.missing.clone(), format, basis }
    }

    /// The reader of `column`, which the user calls `name`.
    pub fn dates(&mut self, table: &Table<'_>, column: &Column, name: &str) -> DateReader {
        let order = self.field_order.or(self.evidence(table, column).dates.order());
        let detail = order.map_or(String::new(), |order| format!(", with the {} first", order.name()));
        self.notes.push(format!("column {name:?} is read as dates{detail}"));
        let is_order_given = self.field_order.is_some();
        DateReader { column: name.into(), missing: self.missing.clone(), order, is_order_given }
    }

    /// What kind of dates `column` holds, if any.
    pub fn kind_of_dates(&mut self, table: &Table<'_>, column: &Column) -> Dates {
        self.evidence(table, column).dates.dates()
    }

    /// The reader for a sort key without a suffix, if it holds dates that do not sort as bytes.
    pub fn dates_to_order(
        &mut self,
        table: &Table<'_>,
        column: &Column,
        name: &str,
    ) -> Result<Option<DateReader>> {
        if !may_hold_dates(table, column) {
            return Ok(None);
        }
        let [as_dates, as_text] = ["date", "text"].map(|suffix| format!("{name}:{suffix}"));
        let has_dates = match self.kind_of_dates(table, column) {
            Dates::Unknown if self.can_survey() => {
                let problem = format!("the first rows have no value in column {name:?}");
                return Err(Refusal::from(problem).retry(Retry::AfterSurvey).into());
            }
            Dates::Perhaps if self.field_order.is_none() => {
                self.warnings.push(format!(
                    "column {name:?} may hold dates, and is ordered as text; \
                     order it by time with {as_dates:?}, or confirm with {as_text:?}"
                ));
                false
            }
            Dates::Unreadable => {
                self.warnings.push(format!(
                    "column {name:?} seems to hold dates, and is ordered as text, since too few can be read; \
                     {as_dates:?} names the first that cannot, or confirm with {as_text:?}"
                ));
                false
            }
            Dates::Other | Dates::Perhaps => true,
            Dates::Unknown | Dates::No | Dates::Iso => false,
        };
        Ok(has_dates.then(|| self.dates(table, column, name)))
    }

    /// The reader for a sort key without a suffix, if it holds ISO dates.
    pub fn iso_dates(&mut self, table: &Table<'_>, column: &Column, name: &str) -> Option<DateReader> {
        let is_iso = may_hold_dates(table, column) && self.kind_of_dates(table, column) == Dates::Iso;
        let missing = self.missing.clone();
        is_iso.then(|| DateReader { column: name.into(), missing, order: None, is_order_given: false })
    }

    /// Like [`Schema::key`](crate::table::Schema::key). With `:date`, two spellings of one date are equal too.
    pub fn key(&mut self, table: &Table<'_>, wanted: &str) -> Result<Column> {
        let Some(name) = table.schema.strip_suffix(wanted, ":date") else {
            return table.schema.key(table.schema.strip_suffix(wanted, ":text").unwrap_or(wanted));
        };
        let column = table.schema.column(name, Role::Value)?;
        Ok(Column { canonical: Some(Canonical::Date(self.dates(table, &column, name))), ..column })
    }

    /// Whether a survey is possible, and could show anything new.
    fn can_survey(&self) -> bool {
        self.has_more_rows && self.surveyed < self.columns.len()
    }

    fn evidence(&mut self, table: &Table<'_>, column: &Column) -> Evidence {
        let known = self.columns.iter().position(|it| (it.index, &it.slice) == (column.index, &column.slice));
        let at = known.unwrap_or_else(|| {
            self.columns.push(column.as_written());
            self.evidence.push(Evidence::of_first_rows(table, column, &self.missing));
            self.columns.len() - 1
        });
        self.evidence[at]
    }
}

/// Slices and whole lines are never taken for dates without a suffix. A slice of a date can look like another date.
fn may_hold_dates(table: &Table<'_>, column: &Column) -> bool {
    column.slice.is_none() && table.schema.dialect.syntax != Syntax::Lines
}
