//! The files of a split, and the hidden list that says they are ours. See `docs/formats.md`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::{Conversion, OutputFile};

pub const FILE_NAME: &str = ".tungsten-split";
const FIRST_LINE: &str = "tungsten-split 1";
const MAX_LINE: u64 = 256;

pub struct FileList {
    folder: PathBuf,
    list: OutputFile,
    header: Option<Vec<u8>>,
    conversion: Conversion,
    sync: bool,
    progress: ProgressBar,
    pub files: u64,
    bytes: u64,
}

impl FileList {
    pub fn create(
        folder: &Path,
        header: Option<Vec<u8>>,
        conversion: Conversion,
        sync: bool,
        progress: ProgressBar,
    ) -> Result<Self> {
        let mut list = OutputFile::create(Some(&folder.join(FILE_NAME)), sync)?;
        list.write_row(FIRST_LINE.as_bytes())?;
        Ok(Self { folder: folder.to_owned(), list, header, conversion, sync, progress, files: 0, bytes: 0 })
    }

    /// Writes a new file: the header, and what `fill` adds.
    pub fn add(&mut self, name: &str, fill: impl FnOnce(&mut OutputFile) -> Result<()>) -> Result<()> {
        let mut file = OutputFile::create_staged(&self.folder.join(name), self.sync)?;
        file.show_on(self.progress.clone());
        self.header.as_ref().map_or(Ok(()), |header| self.conversion.write_row(header, &mut file))?;
        fill(&mut file)?;
        (self.files, self.bytes) = (self.files + 1, self.bytes + file.commit()?);
        self.list.write_row(name.as_bytes())
    }

    /// Returns how many files there are, and their bytes.
    pub fn finish(self) -> Result<(u64, u64)> {
        self.list.commit()?;
        Ok((self.files, self.bytes))
    }
}

/// Passes each name in the list in `folder` to `visit`. A name that leads out of the folder is an error.
pub(super) fn for_each_name(folder: &Path, mut visit: impl FnMut(&Path) -> Result<()>) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let damaged = || format!("{path:?} is damaged, or is of a later tungsten");
    let (mut file, mut line) = (BufReader::new(File::open(&path).with_context(damaged)?), String::new());
    let mut next = |line: &mut String| {
        line.clear();
        (&mut file).take(MAX_LINE).read_line(line).with_context(damaged)
    };
    ensure!(next(&mut line)? > 0 && line.trim_end() == FIRST_LINE, damaged());
    while next(&mut line)? > 0 {
        let name = line
            .strip_suffix('\n')
            .filter(|name| !(name.is_empty() || name.starts_with('.') || name.contains('/')));
        visit(Path::new(name.with_context(damaged)?))?;
    }
    Ok(())
}
