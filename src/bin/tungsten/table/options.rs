//! The flags that say which tables to read, and how they are written.

use std::path::PathBuf;

use encoding_rs::Encoding;

use super::{Dialect, Input, Syntax};

/// The files that make up one table.
#[derive(Clone, Debug, clap::Args)]
pub struct Inputs {
    /// Files to read, in order. `-` is standard input. gzip and zstd are decompressed
    #[arg(value_name = "INPUT", default_value = "-", help_heading = None)]
    pub paths: Vec<PathBuf>,

    #[command(flatten)]
    pub options: TableOptions,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Table input")]
pub struct TableOptions {
    /// How rows are written [default: by the extension, else csv]
    #[arg(long, value_enum, ignore_case = true)]
    pub format: Option<TableFormat>,

    /// What separates cells: one ASCII character, `tab` or `whitespace` [default: comma, semicolon, tab or pipe, as found]
    #[arg(long, value_name = "C", value_parser = delimiter)]
    pub delimiter: Option<Delimiter>,

    /// The first row is the header, even if it looks like data
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,

    /// The first row is data. Columns then go by number
    #[arg(long)]
    pub no_header: bool,

    /// Lines to pass over at the top of each input, such as a title [default: as found]
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip_rows: u64,

    /// Drop rows whose cells are all empty, such as `,,`
    #[arg(long)]
    pub skip_empty_rows: bool,

    /// Skip lines that start with this character
    #[arg(long, value_name = "C", value_parser = character)]
    pub comment: Option<u8>,

    /// This character, often a backslash, makes the next quote or delimiter ordinary text
    #[arg(long, value_name = "C", value_parser = character)]
    pub escape: Option<u8>,

    /// Ignore spaces around cells [default: if a space follows every delimiter]
    #[arg(long)]
    pub trim: bool,

    /// Keep spaces as part of their cells, even if one follows every delimiter
    #[arg(long, conflicts_with = "trim")]
    pub no_trim: bool,

    /// Convert from this encoding to UTF-8, such as windows-1252 or utf-16le
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,

    /// Take rows with more or fewer cells than the header. A missing cell is empty
    #[arg(long)]
    pub ragged: bool,

    /// Match the columns of the inputs by name. A column that an input lacks is empty
    #[arg(long, conflicts_with_all = ["any_header", "no_header"])]
    pub by_name: bool,

    /// Take inputs whose headers differ. Columns go by their place in the first header
    #[arg(long)]
    pub any_header: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    /// Cells may be quoted, and then hold delimiters and line breaks
    Csv,
    /// Cells are separated by tabs, and never quoted
    Tsv,
    /// Each line is one cell, and there is no header
    Lines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    Byte(u8),
    Whitespace,
}

impl TableFormat {
    /// The format that a file's extension stands for.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "txt" | "log" | "lines" | "jsonl" | "ndjson" => Some(Self::Lines),
            _ => None,
        }
    }
}

impl TableOptions {
    /// A command with only these flags.
    pub fn command() -> clap::Command {
        <Self as clap::Args>::augment_args(clap::Command::new("tungsten join"))
    }

    /// The syntax that the flags or the name of `input` settle. `None` is CSV with an unknown delimiter.
    pub(super) fn syntax(&self, input: &Input) -> Option<Syntax> {
        let by_name = input.extension().and_then(TableFormat::of_extension);
        let by_name = by_name.filter(|&format| format != TableFormat::Lines || self.delimiter.is_none());
        match (self.format.or(by_name).unwrap_or(TableFormat::Csv), self.delimiter) {
            (TableFormat::Lines, _) => Some(Syntax::Lines),
            (_, Some(Delimiter::Whitespace)) => Some(Syntax::Whitespace),
            (TableFormat::Csv, Some(Delimiter::Byte(byte))) => Some(Syntax::Csv(byte)),
            (TableFormat::Tsv, Some(Delimiter::Byte(byte))) => Some(Syntax::Tsv(byte)),
            (TableFormat::Tsv, None) => Some(Syntax::Tsv(b'\t')),
            (TableFormat::Csv, None) => None,
        }
    }

    pub(super) fn dialect(&self, syntax: Syntax) -> Dialect {
        let escape = self.escape.filter(|_| matches!(syntax, Syntax::Csv(_) | Syntax::Tsv(_)));
        Dialect { syntax, trim: self.trim || syntax == Syntax::Whitespace, escape, comment: self.comment }
    }
}

fn delimiter(text: &str) -> Result<Delimiter, &'static str> {
    match text {
        "tab" | r"\t" => Ok(Delimiter::Byte(b'\t')),
        "whitespace" => Ok(Delimiter::Whitespace),
        _ => character(text).map(Delimiter::Byte).map_err(
            |_| "give one ASCII character other than a quote or a line break, `tab` or `whitespace`",
        ),
    }
}

fn character(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote or a line break"),
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("give a label of the WHATWG Encoding Standard, such as windows-1252, utf-16le or shift_jis")
}
