//! Warnings and notes, and turning an error into a message and an exit status.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

/// The arguments are wrong, though only the files could show it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

#[derive(Debug, thiserror::Error)]
#[error("cannot start a thread; lower --threads, or raise the process's limits")]
pub struct NoThread(#[source] pub io::Error);

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Whether a character could drive a terminal, or change the direction of the text around it.
fn is_control(c: char) -> bool {
    c.is_control() && c != '\n'
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes the control characters that JSON allows in a string.
pub fn escape_controls_in_json(json: &str) -> String {
    json.chars()
        .map(|c| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { String::from(c) })
        .collect()
}

/// Control characters in a message can only be users' text, and are escaped.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|c| if is_control(c) { c.escape_default().collect() } else { String::from(c) }).collect()
}

/// Prints a line to standard error.
pub fn say(text: &str) {
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(io::stderr(), "{}", escape_controls(text.trim_end()));
}

/// Prints a warning, even with `--quiet`. A job that starts again on fewer threads does not repeat it.
pub fn warn(text: &str) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED.lock().unwrap_or_else(PoisonError::into_inner).insert(text.into()) {
        say(&format!("tungsten: warning: {text}"));
    }
}

static NOTES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Records a choice of how to read the input, for the summary. A job that starts again does not repeat it.
pub fn note(text: String) {
    let mut notes = NOTES.lock().unwrap_or_else(PoisonError::into_inner);
    if !notes.contains(&text) {
        notes.push(text);
    }
}

pub fn print_notes() {
    NOTES
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .for_each(|text| say(&format!("note: {text}")));
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let flag = match error.downcast_ref() {
        Some(tungsten::Error::BudgetTooSmall { .. } | tungsten::Error::AllocationFailed { .. }) => {
            " (see --memory)"
        }
        Some(tungsten::Error::DiskFull { .. }) => " (see -o and --temp-dir)",
        Some(tungsten::Error::NoThread { .. }) => " (see --threads)",
        _ => "",
    };
    say(&format!("tungsten: {error:#}{flag}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
