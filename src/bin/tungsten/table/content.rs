//! What an input's first bytes say it is: text, compressed text, or a format that is no text table.

use anyhow::{Result, bail};
use file_format::FileFormat;

/// How many bytes to look at.
pub const HEAD_SIZE: usize = 64;
pub const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// The compression that a file's extension stands for.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "gz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The compression of an input that starts with `head`, and whose name promises `by_name`.
    /// The error names a format that cannot be read.
    pub(super) fn of_content(head: &[u8], by_name: Option<Self>) -> Result<Option<Self>> {
        // Some signatures are ordinary letters, such as Parquet's `PAR1`, which could start a header.
        if head.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) && is_utf8(head) {
            return Ok(None);
        }
        let format = FileFormat::from_bytes(head);
        let remedy = match format {
            FileFormat::Gzip => return Ok(Some(Self::Gzip)),
            FileFormat::Zstandard => return Ok(Some(Self::Zstd)),
            FileFormat::Bzip2 => "pipe it in with `bzip2 -dc FILE | tungsten ...`",
            FileFormat::Xz => "pipe it in with `xz -dc FILE | tungsten ...`",
            FileFormat::Lz4 => "pipe it in with `lz4 -dc FILE | tungsten ...`",
            FileFormat::SevenZip => "pipe it in with `7z e -so FILE | tungsten ...`",
            FileFormat::Zip => "pipe it in with `unzip -p FILE | tungsten ...`, or save a spreadsheet as CSV",
            FileFormat::ApacheParquet
            | FileFormat::ApacheArrowColumnar
            | FileFormat::ApacheAvro
            | FileFormat::CompoundFileBinary
            | FileFormat::Sqlite3 => "export it as CSV first",
            // A damaged file, or zstd that starts with a skippable frame, is for its decoder to judge.
            _ => return Ok(by_name),
        };
        bail!("its format is {} (.{}), not a text table; {remedy}", format.name(), format.extension())
    }
}

/// Whether `start` is UTF-8, though it may end in the middle of a character.
pub(super) fn is_utf8(start: &[u8]) -> bool {
    str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none())
}
