//! Reading CSV, TSV and lines: from files as people save them to batches of rows, on several threads.

mod batch;
mod canonical;
mod cells;
mod column;
mod content;
mod dialect;
mod doubts;
mod header;
mod hints;
mod input;
mod layout;
mod masks;
mod names;
mod options;
mod origin;
mod preamble;
mod reader;
mod reorder;
mod sample;
mod scan;
mod sniff;
mod spans;
mod transcode;
mod union;

use anyhow::Result;
use indicatif::ProgressBar;
use tungsten::{CancelToken, MemoryManager, TaskMemory};

use crate::failure::{note, warn};

pub use batch::Row;
pub use canonical::Canonical;
pub use column::{Column, Role};
pub use content::Compression;
pub use dialect::{Dialect, Syntax};
pub use header::Schema;
pub use input::Input;
pub use names::{Mentions, fold_name};
pub use options::{Inputs, TableFormat, TableOptions};
pub use origin::Malformed;
use origin::Origin;
use reader::RowReader;
use reorder::Reorder;
use sample::Sample;
pub use scan::RowSink;
use union::Headers;

/// The most rows that show how a column is written, before any is read.
const FIRST_ROWS: usize = 4096;

/// The memory and threads that a job may use.
#[derive(Clone)]
pub struct Resources {
    pub memory: MemoryManager,
    pub threads: usize,
    /// Whether each of those threads may have a second one that spills or merges for it.
    pub has_spare_thread: bool,
    /// The length of the longest row that is accepted.
    pub max_row: usize,
    pub cancel: CancelToken,
    /// Counts the bytes read from the inputs, as they are stored.
    pub progress: ProgressBar,
}

impl Resources {
    pub fn task(&self) -> TaskMemory {
        self.memory.task_builder().cancel_token(self.cancel.clone()).build()
    }
}

/// Some inputs that share one header, opened at their first row.
pub struct Table<'a> {
    source: Source<'a>,
    pub schema: Schema,
    /// The index of the first input that is not empty, and its reader, which is kept since a pipe opens only once.
    first: (usize, RowReader),
    /// How to arrange the cells of that input, if it lacks some of the columns.
    reorder: Option<Reorder>,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    inputs: &'a [Input],
    options: &'a TableOptions,
    resources: &'a Resources,
}

impl<'a> Table<'a> {
    /// Reads the header. There is at least one input, and more than one thread only if all are files.
    /// The first thread of a scan works in `task`.
    pub fn open(
        inputs: &'a [Input],
        options: &'a TableOptions,
        mentions: &Mentions,
        resources: &'a Resources,
        task: &TaskMemory,
    ) -> Result<Self> {
        let source = Source { inputs, options, resources };
        let (headers, mut index) = (source.later_headers(mentions, task)?, 0);
        let (rows, mut schema, findings) = loop {
            let opened = source.open_table(index, mentions, task)?;
            if opened.1.width > 0 || index + 1 == inputs.len() {
                break opened;
            }
            index += 1;
        };
        findings.iter().for_each(|finding| note(format!("in {}, {finding}", inputs[index])));
        let mut reorder = None;
        if let Some(mut union) = headers.map(|headers| headers.union(&schema)).transpose()?.flatten() {
            let charge = task.reserve(Reorder::cost(union.width + schema.width), "matching columns")?;
            let (all, own) =
                (union.names().map(|name| fold_name(&name)), schema.header.as_deref().unwrap_or_default());
            reorder = Some(
                Reorder::new(all, own, schema.dialect, charge)
                    .map_err(|it| rows.malformed(schema.line, it))?,
            );
            union.is_confirmed = true;
            schema = union;
        }
        Ok(Self { source, schema, first: (index, rows), reorder })
    }

    /// The values that the first rows have in a column. Those rows stay unread.
    pub fn first_values(&self, column: usize) -> impl Iterator<Item = Vec<u8>> {
        self.sample(FIRST_ROWS).into_values(column)
    }

    /// Whether there may be more than [the first rows](Self::first_values), and every input can be read twice.
    pub fn has_more_to_read_again(&self) -> bool {
        let inputs = self.source.inputs;
        inputs.iter().all(|input| input.size.is_some())
            && (inputs.len() > 1 || !self.sample(FIRST_ROWS).is_whole)
    }

    fn sample(&self, rows: usize) -> Sample<'_> {
        Sample::new(&self.schema, self.reorder.as_ref(), &self.first.1, rows)
    }

    /// The input that the header is from.
    pub fn input(&self) -> &Input {
        &self.source.inputs[self.first.0]
    }
}

impl Source<'_> {
    /// Opens an input at its first row. Returns what was [found](layout::Layout::findings) of it too.
    fn open_table(
        &self,
        index: usize,
        mentions: &Mentions,
        task: &TaskMemory,
    ) -> Result<(RowReader, Schema, Vec<String>)> {
        let mut rows = self.open(index, 0, task)?;
        let layout = layout::find(&mut rows, &self.inputs[index], self.options, mentions)?;
        let schema = Schema::read(&mut rows, layout.dialect, self.options, mentions)?;
        Ok((rows, schema, layout.findings))
    }

    /// With `--by-name`, the headers of the later inputs that are files. A pipe can be opened only once.
    fn later_headers(&self, mentions: &Mentions, task: &TaskMemory) -> Result<Option<Headers>> {
        if !self.options.by_name {
            return Ok(None);
        }
        let mut headers = Headers::new(task)?;
        for index in (1..self.inputs.len()).filter(|&index| self.inputs[index].size.is_some()) {
            headers.add(&self.open_table(index, mentions, task)?.1)?;
        }
        self.resources.progress.set_position(0);
        Ok(Some(headers))
    }

    fn open(&self, index: usize, offset: u64, task: &TaskMemory) -> Result<RowReader> {
        let input = &self.inputs[index];
        let text = input.open(offset, self.options.encoding, task, &self.resources.progress)?;
        let mut rows = RowReader::new(input, text, task, self.resources.max_row)?;
        if offset == 0 {
            rows.fill();
            // Text in UTF-16 has a zero byte in most characters.
            let start = &rows.unread()[..rows.unread().len().min(content::HEAD_SIZE)];
            let is_wide = memchr::memchr_iter(0, start).count() > 1 + start.len() / 3;
            if self.options.encoding.is_none() && (is_wide || !content::is_utf8(rows.unread())) {
                let likely = if is_wide { "utf-16le" } else { "windows-1252" };
                let doubt = format!(
                    "{input} is not UTF-8, and its bytes pass through unchanged; \
                     convert it with --encoding NAME, such as {likely}, or confirm with --encoding utf-8"
                );
                warn(&format!("{doubt}{}", rows.origin.one_sided_flags(&doubt)));
            }
            rows.skip_lines(self.options.skip_rows)?;
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests;
