//! Reading one input's text into a buffer that grows to hold a long row, and counting its lines.

use std::io::{self, ErrorKind};
use std::ops::Range;

use anyhow::Result;
use indicatif::HumanBytes;
use tungsten::{MemoryBlock, TaskMemory};

use super::dialect::{Dialect, Parsed, Shape};
use super::hints;
use super::input::{Input, Text};
use super::origin::{Malformed, Origin};
use crate::refusal::{Refusal, Retry};

/// This much is read at a time, so that it is still in the cache when it is parsed.
const BUFFER_SIZE: usize = 128 << 10;

pub struct RowReader {
    pub origin: Origin,
    text: Text,
    pub task: TaskMemory,
    buffer: MemoryBlock,
    unread: Range<usize>,
    /// Whether the buffer holds the end of the input.
    pub last: bool,
    /// Why the buffer could not be filled. It is reported once the rows before it are taken.
    failure: Option<io::Error>,
    pub max_row: usize,
    /// The line that the unread bytes start on.
    pub line: u64,
}

impl RowReader {
    pub fn new(input: &Input, text: Text, task: &TaskMemory, max_row: usize) -> Result<Self> {
        let buffer = task.allocate(BUFFER_SIZE, "reading an input")?;
        let (origin, task) = (input.origin(), task.clone());
        Ok(Self { origin, text, task, buffer, unread: 0..0, last: false, failure: None, max_row, line: 1 })
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Where in the file the unread bytes start.
    pub fn position(&self) -> u64 {
        self.text.position - self.unread.len() as u64
    }

    pub fn consume(&mut self, len: usize, lines: u64) {
        self.unread.start += len;
        self.line += lines;
    }

    pub fn skip(&mut self, row: Shape) {
        self.consume(row.next, 1 + row.inner_breaks);
    }

    pub fn skip_lines(&mut self, lines: u64) -> Result<()> {
        for _ in 0..lines {
            let Some(line) = self.load(Dialect::RAW)? else { break };
            self.skip(line);
        }
        Ok(())
    }

    /// Reads until the unread bytes start with a whole row. `None` at the end of the input.
    pub fn load(&mut self, dialect: Dialect) -> Result<Option<Shape>> {
        while !(self.last && self.unread.is_empty()) {
            match dialect.parse(self.unread(), self.last) {
                Parsed::Row(row) if row.len <= self.max_row => return Ok(Some(row)),
                Parsed::Row(_) => return Err(self.too_long(false)),
                Parsed::StrayQuote => {
                    let problem =
                        "a quote opens a cell that runs over several lines and does not end at a quote";
                    return Err(self.open_quote(problem, dialect));
                }
                Parsed::Unfinished { .. } if self.last => {
                    return Err(self.open_quote("a quote is never closed", dialect));
                }
                // The row may be followed by the first half of a line ending.
                Parsed::Unfinished { in_quotes } if self.unread.len() > self.max_row + 1 => {
                    return Err(self.too_long(in_quotes));
                }
                Parsed::Unfinished { .. } => self.read_more()?,
            }
        }
        Ok(None)
    }

    /// Fills the buffer, after moving the unread bytes to its front.
    pub fn fill(&mut self) {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        while self.unread.end < self.buffer.len() && !self.last && self.failure.is_none() {
            match self.text.reader.read(&mut self.buffer[self.unread.end..]) {
                Ok(len) => {
                    self.unread.end += len;
                    self.text.position += len as u64;
                    self.last = len == 0;
                }
                Err(cause) => {
                    self.failure = Some(cause).filter(|cause| cause.kind() != ErrorKind::Interrupted)
                }
            }
        }
    }

    pub fn malformed(&self, line: u64, refusal: impl Into<Refusal>) -> anyhow::Error {
        Malformed { origin: self.origin.clone(), line, refusal: refusal.into() }.into()
    }

    fn read_more(&mut self) -> Result<()> {
        self.task.cancel_token().check()?;
        if let Some(cause) = &self.failure {
            return Err(self.malformed(self.line, format!("cannot read on: {cause}")));
        }
        if self.unread.len() == self.buffer.len() {
            let mut larger =
                self.task.allocate((2 * self.buffer.len()).min(self.max_row + 2), "a long row")?;
            larger[..self.buffer.len()].copy_from_slice(&self.buffer);
            self.buffer = larger;
        }
        self.fill();
        Ok(())
    }

    fn open_quote(&self, problem: &str, dialect: Dialect) -> anyhow::Error {
        self.malformed(self.line, format!("{problem}; {}", hints::for_open_quote(self.unread(), dialect)))
    }

    fn too_long(&self, in_quotes: bool) -> anyhow::Error {
        let limit = format!("{}, the limit for this budget", HumanBytes(self.max_row as u64));
        let problem = match in_quotes {
            true => format!(
                "a quote is still open after {limit}; close it, or raise --memory if the row is that long"
            ),
            false => format!("the row is longer than {limit}; raise --memory"),
        };
        self.malformed(self.line, Refusal::from(problem).retry(Retry::OnOneThread))
    }
}
