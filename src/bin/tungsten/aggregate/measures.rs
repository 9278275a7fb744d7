//! The options that each add a column, in the order in which they were given.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::table::{Column, Role, Table};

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
        (
            Self::Min,
            "Add a column with the least number or ISO date in this one, or with :text its least text",
        ),
        (
            Self::Max,
            "Add a column with the greatest number or ISO date in this one, or with :text its greatest text",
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

    fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max)
    }
}

/// A measure of one table.
#[derive(Clone, Debug)]
pub struct Measure {
    pub kind: Kind,
    /// The column as the user named it.
    pub name: String,
    /// `None` for a count of rows.
    pub column: Option<Column>,
    /// Whether the result is one of the column's values as text, and not a number.
    pub is_text: bool,
}

impl Measure {
    fn resolve(kind: Kind, name: &str, table: &Table<'_>) -> Result<Self> {
        if kind == Kind::Count {
            return Ok(Self { kind, name: String::new(), column: None, is_text: false });
        }
        let as_text =
            name.strip_suffix(":text").filter(|_| kind.is_extreme() && !table.schema.has_name(name));
        let role = match kind {
            _ if as_text.is_some() => Role::Ordered,
            Kind::CountDistinct => Role::Key,
            _ => Role::Value,
        };
        let name = as_text.unwrap_or(name);
        let column = table.schema.column(name, role)?;
        let is_text = as_text.is_some()
            || matches!(kind, Kind::First | Kind::Last)
            || (kind.is_extreme() && table.sample().has_iso_dates(&column));
        Ok(Self { kind, name: name.into(), column: Some(column), is_text })
    }

    /// Adds this measure's own remedy to the reason why a cell is not a number.
    #[cold]
    pub fn add_hint(&self, problem: String) -> String {
        if !self.kind.is_extreme() {
            return problem;
        }
        format!("{problem}, or compare text with --{} {:?}", self.kind.flag(), format!("{}:text", self.name))
    }
}

/// Each option that was given, with its argument.
#[derive(Debug)]
pub struct MeasureOptions(Vec<(Kind, String)>);

impl MeasureOptions {
    /// The measures of `table`. With neither options nor keys, that is the count of its rows.
    pub fn resolve(&self, table: &Table<'_>, has_keys: bool) -> Result<Vec<Measure>> {
        let default = (self.0.is_empty() && !has_keys).then_some((Kind::Count, String::new()));
        self.0.iter().chain(&default).map(|(kind, name)| Measure::resolve(*kind, name, table)).collect()
    }
}

impl clap::Args for MeasureOptions {
    fn augment_args(command: Command) -> Command {
        command.args(Kind::ALL.map(|(kind, help)| {
            let option = Arg::new(kind.flag()).long(kind.flag()).help(help).action(ArgAction::Append);
            match kind {
                Kind::Count => option.num_args(0).default_missing_value(""),
                Kind::Min | Kind::Max => option.value_name("COLUMN[:text]"),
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
