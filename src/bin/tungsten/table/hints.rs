//! Choosing the flag to suggest for a row that cannot be read. A wrong hint would lead to a wrong result.

use super::Schema;
use super::content::BYTE_ORDER_MARK;
use super::dialect::{Dialect, Parsed, is_break};

const COMMENT: &str = "skip comment lines with --comment '#'";
pub const ESCAPE: &str = r"if a backslash escapes quotes, use --escape '\'";
pub const TRIM: &str = "ignore the spaces around cells with --trim";

/// The remedy for a first `line` that is not the header.
pub fn for_title(line: &[u8]) -> &'static str {
    if line.starts_with(b"#") { COMMENT } else { "pass over a title with --skip-rows N" }
}

/// The remedy for the row at the start of `bytes`, which does not have `width` cells.
pub fn for_wrong_width(bytes: &[u8], width: usize, schema: &Schema) -> &'static str {
    let fits =
        |dialect: Dialect| matches!(dialect.parse(bytes, true), Parsed::Row(row) if row.cells == width);
    let line = bytes.split(is_break).next().unwrap_or_default();
    if bytes.starts_with(b"#") {
        COMMENT
    } else if memchr::memmem::find(line, BYTE_ORDER_MARK).is_some() {
        "a byte-order mark in it starts another file, so give the files one by one, not joined"
    } else if fits(Dialect { trim: true, ..schema.dialect }) {
        TRIM
    } else if fits(Dialect { escape: Some(b'\\'), ..schema.dialect }) {
        ESCAPE
    } else if fits(Dialect { trim: true, escape: Some(b'\\'), ..schema.dialect }) {
        r"if cells have spaces around them and a backslash escapes quotes, use --trim --escape '\'"
    } else if fits(super::Syntax::Csv(schema.dialect.delimiter()).into()) {
        "if cells are quoted as in CSV, use --format csv"
    } else if schema.header.as_ref().is_some_and(|header| header.starts_with(b"#")) {
        COMMENT
    } else {
        "pass over a title with --skip-rows N, name the delimiter with --delimiter, \
         or take such rows with --ragged"
    }
}

/// The remedy for the row at the start of `bytes`, whose quotes do not pair.
pub fn for_open_quote(bytes: &[u8], dialect: Dialect) -> &'static str {
    let escaped = Dialect { escape: Some(b'\\'), ..dialect };
    match escaped.parse(bytes, true) {
        Parsed::Row(_) => ESCAPE,
        _ if bytes.starts_with(b"#") => COMMENT,
        _ => "close it, or switch quoting off with --format tsv --delimiter C",
    }
}
