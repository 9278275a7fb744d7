//! The options that each add a column, in the order in which they were given.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::date::{self, DateReader, Dates};
use crate::missing::Missing;
use crate::notation::Notations;
use crate::number::NumberReader;
use crate::refusal::{Refusal, Retry};
use crate::table::{Canonical, Column, Role, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    First,
    Last,
    CountDistinct,
}

impl Kind {
    const ALL: [(Self, &str); 8] = [
        (Self::Count, "Add a column with the number of rows"),
        (Self::Sum, "Add a column with the sum of this one"),
        (Self::Min, "Add a column with the least number or date in this one, or with :text its least text"),
        (
            Self::Max,
            "Add a column with the greatest number or date in this one, or with :text its greatest text",
        ),
        (Self::Mean, "Add a column with the mean of this one"),
        (Self::First, "Add a column with the first value of this one, in input order"),
        (Self::Last, "Add a column with the last value of this one, in input order"),
        (Self::CountDistinct, "Add a column with the exact number of different values in this one"),
    ];

    pub fn flag(self) -> &'static str {
        ["count", "sum", "min", "max", "mean", "first", "last", "count-distinct"][self as usize]
    }

    pub fn is_count(self) -> bool {
        matches!(self, Self::Count | Self::CountDistinct)
    }

    pub fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max)
    }
}

/// How a measure reads its cells.
#[derive(Clone, Debug)]
pub enum Reading {
    Number(NumberReader),
    Text,
    /// Dates such as 2024-01-31. They compare as bytes, so only their shape is checked.
    IsoDate,
    /// Dates in any form. Each is stored after its instant, so that comparing the bytes compares the times.
    Date(DateReader),
}

/// A measure of one table.
#[derive(Clone, Debug)]
pub struct Measure {
    pub kind: Kind,
    /// The column as the user named it.
    pub name: String,
    /// `None` for a count of rows.
    pub column: Option<Column>,
    pub reading: Reading,
    /// The values that are skipped.
    pub missing: Missing,
    /// Whether the result is one of the column's values as text, and not a number.
    pub is_text: bool,
}

impl Measure {
    /// The first value of a `key` column, as it is written.
    pub fn spelling_of(key: &Column) -> Self {
        Self { column: Some(key.as_written()), is_text: true, ..Self::without_column(Kind::First) }
    }

    fn without_column(kind: Kind) -> Self {
        Self {
            kind,
            name: String::new(),
            column: None,
            reading: Reading::Text,
            missing: Missing::default(),
            is_text: false,
        }
    }

    fn resolve(kind: Kind, wanted: &str, table: &Table<'_>, notations: &mut Notations) -> Result<Self> {
        let strip = |suffix| table.schema.strip_suffix(wanted, suffix).filter(|_| kind.is_extreme());
        let (as_text, as_dates) = (strip(":text"), strip(":date"));
        let name = as_text.or(as_dates).unwrap_or(wanted);
        let column = match kind {
            Kind::Count => return Ok(Self::without_column(kind)),
            Kind::CountDistinct => notations.key(table, name)?,
            _ => table.schema.column(name, if as_text.is_some() { Role::Key } else { Role::Value })?,
        };
        let reading = match kind {
            Kind::Sum | Kind::Mean => Reading::Number(notations.numbers(table, &column, name)),
            _ if as_dates.is_some() => Reading::Date(notations.dates(table, &column, name)),
            Kind::Min | Kind::Max if as_text.is_none() => match notations.kind_of_dates(table, &column) {
                Dates::Iso => Reading::IsoDate,
                Dates::Other | Dates::Perhaps => Reading::Date(notations.dates(table, &column, name)),
                Dates::Unknown | Dates::No | Dates::Unreadable => {
                    Reading::Number(notations.numbers(table, &column, name))
                }
            },
            _ => Reading::Text,
        };
        let missing = match column.canonical {
            Some(Canonical::Caseless) => notations.missing.folded(),
            _ => notations.missing.clone(),
        };
        let is_text = !kind.is_count() && !matches!(reading, Reading::Number(_));
        Ok(Self { kind, name: name.into(), column: Some(column), reading, missing, is_text })
    }

    /// The decimal mark of its result.
    pub fn point(&self) -> u8 {
        match &self.reading {
            Reading::Number(numbers) => numbers.format.point,
            _ => b'.',
        }
    }

    /// Why `cell` has no place among ISO dates.
    #[cold]
    pub fn refuse_among_iso_dates(&self, cell: &[u8]) -> Refusal {
        let problem = "is not a date such as 2024-01-31; count such cells as empty with --missing TEXT";
        self.add_hint(cell, Refusal::of_cell(cell, &self.name, problem))
    }

    /// Adds this measure's own remedy to the reason why `cell` is refused.
    #[cold]
    pub fn add_hint(&self, cell: &[u8], refusal: Refusal) -> Refusal {
        if !self.kind.is_extreme() {
            return refusal;
        }
        let flag = |suffix: &str| format!("--{} {:?}", self.kind.flag(), format!("{}:{suffix}", self.name));
        if date::is_date(cell.trim_ascii()) {
            let problem =
                format!("is a date, and other cells are written otherwise; read dates with {}", flag("date"));
            return Refusal::of_cell(cell, &self.name, &problem).retry(Retry::AfterSurvey);
        }
        Refusal { problem: format!("{}, or compare text with {}", refusal.problem, flag("text")), ..refusal }
    }
}

/// Each option that was given, with its argument.
#[derive(Debug)]
pub struct MeasureOptions(Vec<(Kind, String)>);

impl MeasureOptions {
    /// The measures of `table`. With neither options nor keys, that is the count of its rows.
    pub fn resolve(
        &self,
        table: &Table<'_>,
        notations: &mut Notations,
        has_keys: bool,
    ) -> Result<Vec<Measure>> {
        let default = (self.0.is_empty() && !has_keys).then_some((Kind::Count, String::new()));
        self.0
            .iter()
            .chain(&default)
            .map(|(kind, name)| Measure::resolve(*kind, name, table, notations))
            .collect()
    }

    /// The columns as the user named them.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(_, name)| name)
    }
}

impl clap::Args for MeasureOptions {
    fn augment_args(command: Command) -> Command {
        command.args(Kind::ALL.map(|(kind, help)| {
            let option = Arg::new(kind.flag()).long(kind.flag()).help(help).action(ArgAction::Append);
            match kind {
                Kind::Count => option.num_args(0).default_missing_value(""),
                Kind::Min | Kind::Max => option.value_name("COLUMN[:date|:text]"),
                Kind::CountDistinct => option.value_name("COLUMN[:nocase|:date]"),
                _ => option.value_name("COLUMN"),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for MeasureOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |(kind, _): (Kind, _)| {
            let names = matches.get_many::<String>(kind.flag()).unwrap_or_default();
            matches
                .indices_of(kind.flag())
                .unwrap_or_default()
                .zip(names.map(move |name| (kind, name.clone())))
        };
        let mut measures: Vec<_> = Kind::ALL.into_iter().flat_map(given).collect();
        measures.sort_by_key(|(position, _)| *position);
        Ok(Self(measures.into_iter().map(|(_, measure)| measure).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|measures| *self = measures)
    }
}
