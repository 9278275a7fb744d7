//! Reading CSV, TSV and lines: from files as people save them to batches of rows, on several threads.

mod batch;
mod dialect;
mod header;
mod input;
mod masks;
mod options;
mod rows;
mod scan;
mod sniff;
mod spans;
mod transcode;

use anyhow::Result;
use indicatif::ProgressBar;
use tungsten::{CancelToken, MemoryManager, TaskMemory};

pub use batch::Row;
pub use dialect::Dialect;
pub use header::Schema;
pub use input::Input;
pub use options::TableOptions;
pub use rows::Malformed;
use rows::Rows;
pub use scan::RowSink;

/// What reading may use.
#[derive(Clone)]
pub struct Resources {
    pub memory: MemoryManager,
    pub threads: usize,
    /// Whether each of those threads may have another work beside it.
    pub has_spare_thread: bool,
    pub cancel: CancelToken,
    /// Counts the bytes read from the inputs, as they are stored.
    pub progress: ProgressBar,
}

impl Resources {
    pub fn task(&self) -> TaskMemory {
        self.memory.task_builder().cancel_token(self.cancel.clone()).build()
    }

    /// The longest row. Several threads take only rows that leave room to merge what they make.
    fn max_row(&self) -> usize {
        self.memory.budget() / if self.threads == 1 { 8 } else { 32 * self.threads }
    }
}

/// Some inputs that share one header, opened at their first row.
pub struct Table<'a> {
    source: Source<'a>,
    pub schema: Schema,
    /// The first input that is not empty, and its rows. A pipe cannot be opened a second time.
    first: (usize, Rows),
}

#[derive(Clone, Copy)]
struct Source<'a> {
    inputs: &'a [Input],
    options: &'a TableOptions,
    resources: &'a Resources,
}

impl<'a> Table<'a> {
    /// Reads the header. There is at least one input, and more than one thread only if all are files.
    pub fn open(inputs: &'a [Input], options: &'a TableOptions, resources: &'a Resources) -> Result<Self> {
        let (source, task) = (Source { inputs, options, resources }, resources.task());
        let mut index = 0;
        loop {
            let mut rows = source.open(index, 0, &task)?;
            let schema = Schema::read(&mut rows, options, &inputs[index])?;
            if schema.width > 0 || index + 1 == inputs.len() {
                return Ok(Self { source, schema, first: (index, rows) });
            }
            index += 1;
        }
    }

    /// The input that the header is from.
    pub fn input(&self) -> &Input {
        &self.source.inputs[self.first.0]
    }
}

impl Source<'_> {
    fn open(&self, index: usize, offset: u64, task: &TaskMemory) -> Result<Rows> {
        let input = &self.inputs[index];
        let text = input.open(offset, self.options.encoding, task, &self.resources.progress)?;
        let mut rows = Rows::new(input, text, task, self.resources.max_row())?;
        if offset == 0 {
            rows.skip_lines(self.options.skip_rows)?;
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests;
