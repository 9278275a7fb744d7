//! The flags that say where a table is printed and in which format, and converting rows to that format.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::OutputFile;
use crate::failure::warn;
use crate::table::{Compression, Dialect, Syntax, TableFormat};

/// The extensions of formats that the command does not write.
const FOREIGN: [&str; 14] = [
    "parquet", "arrow", "feather", "avro", "orc", "xlsx", "xls", "sqlite", "db", "bz2", "xz", "lz4", "zip",
    "7z",
];
const JSON: [&str; 3] = ["json", "jsonl", "ndjson"];

#[derive(Debug, clap::Args)]
pub struct OutputOptions {
    /// The file to write. A name that ends in .gz or .zst is compressed [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub path: Option<PathBuf>,

    /// Convert the rows to this format [default: that of the input]
    #[arg(long, value_enum, ignore_case = true)]
    pub output_format: Option<OutputFormat>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum OutputFormat {
    /// Commas, and quotes where a cell needs them
    Csv,
    /// Tabs. A cell with a tab or a line break is an error
    Tsv,
}

impl OutputOptions {
    pub fn compression(&self) -> Option<Compression> {
        Compression::of_extension(self.path.as_ref()?.extension()?.to_str()?)
    }

    /// How to print rows of this dialect. Warns if the file's name promises another format.
    pub fn conversion(&self, from: Dialect) -> Conversion {
        let conversion = Conversion::new(from, self.output_format);
        let Some(path) = &self.path else { return conversion };
        let name = path.file_stem().filter(|_| self.compression().is_some()).map_or(&**path, Path::new);
        let extension = name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_table = from.syntax != Syntax::Lines;
        let is_left_as_it_is = is_table && self.output_format.is_none();
        let has_tabs = matches!(from.syntax, Syntax::Csv(b'\t') | Syntax::Tsv(b'\t'));
        match TableFormat::of_extension(&extension) {
            Some(TableFormat::Tsv) if is_left_as_it_is && !has_tabs => {
                warn(&format!("{path:?} keeps the input's delimiter; convert it with --output-format tsv"));
            }
            Some(TableFormat::Csv) if is_left_as_it_is && !from.has_quoting() => {
                warn(&format!("{path:?} keeps the input's format; convert it with --output-format csv"));
            }
            _ if FOREIGN.contains(&&*extension) || (is_table && JSON.contains(&&*extension)) => {
                warn(&format!(
                    "{path:?} gets text, not .{extension}; the formats are those of --output-format, .gz and .zst"
                ))
            }
            _ => {}
        }
        conversion
    }
}

/// From the dialect of the input to that of the output.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub from: Dialect,
    /// `None` leaves rows as they are.
    pub to: Option<Dialect>,
}

impl Conversion {
    pub fn new(from: Dialect, format: Option<OutputFormat>) -> Self {
        let to = format.map(|format| match format {
            OutputFormat::Csv => Syntax::Csv(b',').into(),
            OutputFormat::Tsv => Syntax::Tsv(b'\t').into(),
        });
        Self { from, to: to.filter(|to| *to != from) }
    }

    /// The dialect in which single cells are written.
    #[inline]
    pub fn target(self) -> Dialect {
        self.to.unwrap_or(self.from.for_writing())
    }

    /// Prints a whole row of the input.
    #[inline]
    pub fn write_row(self, text: &[u8], output: &mut OutputFile) -> Result<()> {
        let Some(to) = self.to else { return output.write_row(text) };
        for (at, cell) in self.from.cells(text).enumerate() {
            if at > 0 {
                output.write(&[to.delimiter()])?;
            }
            to.write_cell(self.from.value(cell), |bytes| output.write(bytes))?;
        }
        output.write_row(b"")
    }

    /// Passes the text of a cell with this value to `put`. A line stays as it is, even if it holds a tab.
    #[inline]
    pub fn write_cell(self, value: &[u8], mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if self.to.is_none() && self.from.syntax == Syntax::Lines {
            return put(value);
        }
        self.target().write_cell(std::iter::once(value), put)
    }
}
