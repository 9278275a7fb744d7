//! Messages about an input: where the fault is, and how to give a flag to that input alone.

use std::fmt;

use super::TableOptions;
use crate::refusal::{Refusal, Retry};

/// An input, as messages name it.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(super) name: String,
    /// `left` or `right`, if it is a table of a join.
    pub(super) side: Option<&'static str>,
}

impl Origin {
    pub(super) fn at(&self, line: u64, message: &str) -> String {
        format!("{}, line {line}: {message}{}", self.name, self.one_sided_flags(message))
    }

    /// In a join, a sentence with the one-sided form of each input flag that `message` names.
    pub(super) fn one_sided_flags(&self, message: &str) -> String {
        let Some(side) = self.side else { return String::new() };
        let known = TableOptions::command();
        let words = message.split(|it: char| !it.is_ascii_alphabetic() && it != '-');
        let mut flags = vec![];
        for flag in words.filter_map(|word| word.strip_prefix("--")) {
            let one_sided = format!("--{side}-{flag}");
            if known.get_arguments().any(|it| it.get_long() == Some(flag)) && !flags.contains(&one_sided) {
                flags.push(one_sided);
            }
        }
        if flags.is_empty() {
            String::new()
        } else {
            format!(". For this table alone, write {}", flags.join(" or "))
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A fault of an input, at a line of it.
#[derive(Debug, thiserror::Error)]
#[error("{}", origin.at(*line, &refusal.problem))]
pub struct Malformed {
    pub(super) origin: Origin,
    /// A thread that starts inside an input counts from there. The scan adds the lines before that.
    pub(super) line: u64,
    pub(super) refusal: Refusal,
}

impl Malformed {
    /// The attempt that could avoid `error`, if that is a refusal, with a line or without.
    pub fn retry_of(error: &anyhow::Error) -> Option<Retry> {
        error.downcast_ref::<Self>().map(|malformed| &malformed.refusal).or(error.downcast_ref())?.retry
    }
}
