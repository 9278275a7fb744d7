//! Reading CSV, TSV and lines: from files as people save them to batches of rows, on several threads.

mod batch;
mod cells;
mod column;
mod content;
mod dialect;
mod doubts;
mod header;
mod hints;
mod input;
mod masks;
mod options;
mod reader;
mod reorder;
mod sample;
mod scan;
mod sniff;
mod spans;
mod transcode;

use anyhow::Result;
use indicatif::ProgressBar;
use tungsten::{CancelToken, MemoryManager, TaskMemory};

use crate::failure::warn;

pub use batch::Row;
pub use column::{Column, Role};
pub use content::Compression;
pub use dialect::{Dialect, Syntax};
pub use header::Schema;
pub use input::Input;
pub use options::{Inputs, TableFormat, TableOptions};
pub use reader::Malformed;
use reader::RowReader;
pub use sample::Sample;
pub use scan::RowSink;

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
        resources: &'a Resources,
        task: &TaskMemory,
    ) -> Result<Self> {
        let source = Source { inputs, options, resources };
        let mut index = 0;
        loop {
            let mut rows = source.open(index, 0, task)?;
            let schema = Schema::read(&mut rows, options, &inputs[index])?;
            if schema.width > 0 || index + 1 == inputs.len() {
                return Ok(Self { source, schema, first: (index, rows) });
            }
            index += 1;
        }
    }

    /// The first rows, which are still unread.
    pub fn sample(&self) -> Sample<'_> {
        let rows = &self.first.1;
        Sample::new(&self.schema, rows.unread(), rows.last, rows.line)
    }

    /// The input that the header is from.
    pub fn input(&self) -> &Input {
        &self.source.inputs[self.first.0]
    }
}

impl Source<'_> {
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
                warn(&format!(
                    "{input} is not UTF-8, and its bytes pass through unchanged; \
                     convert it with --encoding NAME, such as {likely}, or confirm with --encoding utf-8"
                ));
            }
            rows.skip_lines(self.options.skip_rows)?;
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests;
