//! The input flags of a join. Each applies to both tables, or with `--left-` or `--right-` before its name to one.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::table::TableOptions;

pub const SIDES: [&str; 2] = ["left", "right"];

/// The options of the left table and of the right one.
#[derive(Debug)]
pub struct SidedOptions(pub [TableOptions; 2]);

fn one_sided(side: &str, flag: &Arg) -> String {
    format!("{side}-{}", flag.get_long().expect("input flags have long names"))
}

impl Args for SidedOptions {
    fn augment_args(command: Command) -> Command {
        let copy = |side, flag: &Arg| {
            let name: &str = one_sided(side, flag).leak();
            let copy = Arg::new(name).long(name).action(flag.get_action().clone()).hide(true);
            match flag.get_value_names() {
                Some([value]) if flag.get_action().takes_values() => {
                    copy.value_name(value).value_parser(flag.get_value_parser().clone()).ignore_case(true)
                }
                _ => copy,
            }
        };
        let flags = TableOptions::command();
        let copies = flags.get_arguments().flat_map(|flag| SIDES.map(|side| copy(side, flag)));
        TableOptions::augment_args(command).args(copies)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SidedOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self([options_of(SIDES[0], matches)?, options_of(SIDES[1], matches)?]))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

/// Parses the flags that apply to one side. Its own flag replaces a shared one that is the same or its opposite.
fn options_of(side: &str, matches: &ArgMatches) -> Result<TableOptions, clap::Error> {
    let (flags, mut words) = (TableOptions::command(), vec![]);
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    for flag in flags.get_arguments() {
        let is_opposite = |other: &&Arg| {
            flags.get_arg_conflicts_with(flag).contains(other)
                || flags.get_arg_conflicts_with(other).contains(&flag)
        };
        let is_overruled = flags.get_arguments().filter(is_opposite).any(|it| is_given(&one_sided(side, it)));
        let (own, shared) = (one_sided(side, flag), flag.get_id().as_str());
        let id = match is_given(&own) {
            true => &own,
            false if is_given(shared) && !is_overruled => shared,
            false => continue,
        };
        let mut word = OsString::from(format!("--{}", &own[side.len() + 1..]));
        if flag.get_action().takes_values() {
            word.push("=");
            word.extend(matches.get_raw(id).into_iter().flatten());
        }
        words.push(word);
    }
    TableOptions::from_arg_matches(&flags.no_binary_name(true).try_get_matches_from(words)?)
}
