//! Where an input's table starts, and how it is written, as far as the flags leave that open.

use anyhow::Result;

use super::dialect::{Dialect, Syntax};
use super::header::COLUMNS_LISTED;
use super::names::Mentions;
use super::{Input, RowReader, Schema, TableOptions, hints, preamble, sniff};
use crate::failure::{note, warn};

/// How the first input is read.
pub struct Layout {
    pub dialect: Dialect,
    /// What was found that a user might not expect, for the summary.
    pub findings: Vec<String>,
}

/// Leaves `rows` at the start of their table.
pub fn find(
    rows: &mut RowReader,
    input: &Input,
    options: &TableOptions,
    mentions: &Mentions,
) -> Result<Layout> {
    rows.fill();
    let (mut syntax, mut findings) = (options.syntax(input), vec![]);
    if syntax == Some(Syntax::Lines) {
        let is_named_text = input.extension().is_some_and(|it| it.eq_ignore_ascii_case("txt"));
        if is_named_text && options.format.is_none() && sniff::looks_like_table(rows.unread(), rows.last) {
            let doubt = "it looks like a table, but its name has it read as lines; \
                read its columns with --format csv, or confirm with --format lines";
            warn(&rows.origin.at(rows.line, doubt));
        }
        return Ok(Layout { dialect: options.dialect(Syntax::Lines), findings });
    }
    let first_line = rows.line;
    syntax = syntax.or(preamble::take_separator_line(rows).map(Syntax::Csv));
    preamble::skip_title(rows, syntax, options, mentions)?;
    if rows.line > first_line {
        findings.push(format!("the table starts on line {}", rows.line));
    }
    let (sample, last) = (rows.unread(), rows.last);
    let sniff =
        || sniff::delimiter(sample, last, options).map_err(|problem| rows.malformed(rows.line, problem));
    let mut dialect = options.dialect(syntax.map_or_else(|| sniff().map(Syntax::Csv), Ok)?);
    if let Syntax::Tsv(delimiter) = dialect.syntax
        && options.format.is_none()
        && !options.no_header
        && sniff::has_quoted_header(dialect, sample, last)
    {
        dialect.syntax = Syntax::Csv(delimiter);
        findings.push("the header is quoted, so quotes are read as in CSV; see --format tsv".into());
    }
    if needs_trimming(dialect, rows, options) {
        dialect.trim = true;
        findings
            .push("a space follows each delimiter, so spaces around cells are ignored; see --no-trim".into());
    }
    Ok(Layout { dialect, findings })
}

/// Leaves the `rows` of a later input at the start of their table, which is read as the `first` one is.
pub fn follow(first: &Schema, rows: &mut RowReader, options: &TableOptions) -> Result<()> {
    if first.dialect.syntax == Syntax::Lines {
        return Ok(());
    }
    rows.fill();
    preamble::take_separator_line(rows);
    let mentions = Mentions::new(first.names().take(COLUMNS_LISTED));
    if preamble::skip_title(rows, Some(first.dialect.syntax), options, &mentions)? {
        note("the lines above the header of a later input are passed over".into());
    }
    if needs_trimming(first.dialect, rows, options) {
        let doubt = format!("a space follows each delimiter, unlike in {}; {}", first.origin, hints::TRIM);
        warn(&rows.origin.at(rows.line, &doubt));
    }
    Ok(())
}

fn needs_trimming(dialect: Dialect, rows: &RowReader, options: &TableOptions) -> bool {
    !dialect.trim && !options.no_trim && sniff::is_spaced(dialect, rows.unread(), rows.last)
}
