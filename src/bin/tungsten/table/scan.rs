//! Feeding the rows to one sink per thread, with the result of a sequential parse.
//!
//! Each thread takes a span of the inputs, whose start is only a guess at the start of a row. A thread stops
//! when one of its rows ends exactly where a later span starts, which proves that guess right. If a row
//! runs over that position instead, the thread reads on, and the later span's work is discarded.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use tungsten::TaskMemory;

use super::batch::BatchParser;
use super::doubts::Doubt;
use super::sample;
use super::spans::{self, Position};
use super::{Column, Malformed, Row, RowReader, Schema, Source, Table, TableFormat};
use crate::failure::{NoThread, warn};
use crate::refusal::Refusal;

/// Each further thread keeps this much resident outside the budget's pages, in its stack and its allocator.
const THREAD_OVERHEAD: usize = 256 << 10;

/// Takes consecutive rows, on one thread.
pub trait RowSink: Send {
    type Output: Send;

    /// Says that the next row has `len` bytes, before more memory is taken to parse it.
    fn expect_row_of(&mut self, _len: usize) -> Result<()> {
        Ok(())
    }

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()>;

    fn finish(self) -> Result<Self::Output>;
}

/// A sink's error about one row. The scan adds the input's name.
#[derive(Debug, thiserror::Error)]
#[error("{refusal}")]
struct Rejected {
    line: u64,
    refusal: Refusal,
}

impl Row<'_> {
    /// An error that will name this row's file and line.
    pub fn reject(&self, refusal: impl Into<Refusal>) -> anyhow::Error {
        Rejected { line: self.line, refusal: refusal.into() }.into()
    }
}

impl Table<'_> {
    /// Gives every row, with the values of `columns`, to one of the sinks. Their outputs are in input order.
    pub fn scan<S: RowSink>(
        self,
        columns: &[Column],
        mut open_sink: impl FnMut(usize, &TaskMemory) -> Result<S>,
    ) -> Result<Vec<S::Output>> {
        let format =
            self.source.options.format.or(self.input().extension().and_then(TableFormat::of_extension));
        self.sample(sample::ROWS).warn(
            columns,
            self.source.options,
            matches!(format, Some(TableFormat::Csv | TableFormat::Tsv)),
        );
        let Self { source, schema, first: (input, rows), mut reorder } = self;
        let starts = spans::starts(source, &schema, Position { input, offset: rows.position() });
        let dropped: Vec<_> = starts.iter().map(|_| AtomicBool::new(false)).collect();
        // Every task joins the pool before any runs, so that none grows into another's share.
        let mut first = Some(rows);
        let mut workers = vec![];
        for (span, dropped) in dropped.iter().enumerate() {
            let rows = first.take();
            let task = rows.as_ref().map_or_else(|| source.resources.task(), |rows| rows.task.clone());
            let overhead = task.reserve(if span == 0 { 0 } else { THREAD_OVERHEAD }, "a thread")?;
            let mut parser = BatchParser::new(&schema, columns, source.options, &task)?;
            parser.start(reorder.take());
            let sink = open_sink(span, &task)?;
            let next = span + 1;
            let worker = Worker {
                source,
                schema: &schema,
                starts: &starts,
                span,
                next,
                dropped,
                task,
                parser,
                findings: vec![],
            };
            workers.push(move || (worker.run(rows, sink), overhead).0);
        }
        thread::scope(|scope| {
            let spawned =
                workers.into_iter().map(|worker| thread::Builder::new().spawn_scoped(scope, worker));
            let threads = spawned.collect::<Result<Vec<_>, _>>().map_err(|cause| NoThread(cause).into());
            let outputs = threads.and_then(|threads| follow_proven_spans(threads, source));
            dropped.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
            outputs
        })
    }
}

/// How a span ended.
struct SpanResult<T> {
    output: Result<T>,
    /// The span whose start it reached.
    next: usize,
    /// The lines that it read of its last input.
    lines: u64,
    /// Whether `lines` counts from the start of the span, because the span began inside its last input.
    relative: bool,
    findings: Vec<Finding>,
}

/// The first row of a span that raised a doubt.
struct Finding {
    doubt: Doubt,
    input: usize,
    line: u64,
    /// Whether the line is counted from the start of the span, and not of the input.
    relative: bool,
}

/// Collects the outputs of the spans whose starts were proven, and reports their warnings and their first error.
fn follow_proven_spans<T>(
    threads: Vec<thread::ScopedJoinHandle<'_, SpanResult<T>>>,
    source: Source<'_>,
) -> Result<Vec<T>> {
    let (mut outputs, mut next, mut earlier_lines, mut reported) = (vec![], 0, 0, vec![]);
    for (span, thread) in threads.into_iter().enumerate() {
        if span != next {
            continue;
        }
        let ending = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        for Finding { doubt, input, line, relative } in ending.findings {
            if !reported.contains(&doubt) {
                reported.push(doubt);
                let line = line + if relative { earlier_lines } else { 0 };
                warn(&source.inputs[input].origin().at(line, &doubt.message()));
            }
        }
        let base = if ending.relative { earlier_lines } else { 0 };
        outputs.push(ending.output.map_err(|mut error| {
            if let Some(malformed) = error.downcast_mut::<Malformed>() {
                malformed.line += base;
            }
            error
        })?);
        (next, earlier_lines) = (ending.next, base + ending.lines);
    }
    Ok(outputs)
}

struct Worker<'a> {
    source: Source<'a>,
    schema: &'a Schema,
    starts: &'a [Position],
    span: usize,
    /// The first later span whose start has not been passed.
    next: usize,
    dropped: &'a AtomicBool,
    task: TaskMemory,
    parser: BatchParser<'a>,
    findings: Vec<Finding>,
}

impl Worker<'_> {
    fn run<S: RowSink>(mut self, mut opened: Option<RowReader>, mut sink: S) -> SpanResult<S::Output> {
        let mut position = self.starts[self.span];
        let (mut lines, mut relative) = (0, false);
        let mut read = || {
            while position.input < self.source.inputs.len() && !self.has_arrived(position) {
                relative = opened.is_none() && position.offset > 0;
                let mut rows = opened.take().map_or_else(|| self.open(position), Ok)?;
                let has_arrived = self.read_rows(position.input, &mut rows, &mut sink);
                for (doubt, line) in self.parser.checks.found.drain(..) {
                    if self.findings.iter().all(|earlier| earlier.doubt != doubt) {
                        self.findings.push(Finding { doubt, input: position.input, line, relative });
                    }
                }
                if has_arrived? {
                    lines = rows.line - 1;
                    break;
                }
                position = Position { input: position.input + 1, offset: 0 };
            }
            Ok(())
        };
        let read = read();
        // The parser is dropped first, so that the sink can use its memory to finish.
        drop((opened, self.parser));
        let output = read.and_then(|()| sink.finish());
        let next = if position.input < self.source.inputs.len() { self.next } else { self.starts.len() };
        SpanResult { output, next, lines, relative, findings: self.findings }
    }

    fn open(&mut self, position: Position) -> Result<RowReader> {
        let (source, Position { input, offset }) = (self.source, position);
        self.parser.start(None);
        if offset == 0 || source.options.by_name {
            let mut rows = source.open(input, 0, &self.task)?;
            self.parser.start(self.schema.match_header(&mut rows, source.options)?);
            if offset == 0 {
                return Ok(rows);
            }
        }
        source.open(input, offset, &self.task)
    }

    /// Whether a later span starts at `position`, which is the start of a row.
    fn has_arrived(&mut self, position: Position) -> bool {
        while self.starts.get(self.next).is_some_and(|&start| start < position) {
            self.next += 1;
        }
        self.starts.get(self.next) == Some(&position)
    }

    /// Passes rows to the sink until the input ends or a later span starts. Returns true in the second case.
    fn read_rows(&mut self, input: usize, rows: &mut RowReader, sink: &mut impl RowSink) -> Result<bool> {
        loop {
            self.task.cancel_token().check()?;
            anyhow::ensure!(!self.dropped.load(Ordering::Relaxed), "the span is no longer wanted");
            let offset = rows.position();
            if self.has_arrived(Position { input, offset }) {
                return Ok(true);
            }
            let Some(next) = rows.load(self.schema.dialect)? else { return Ok(false) };
            let stop = self.starts.get(self.next).filter(|stop| stop.input == input);
            let batch =
                self.parser.parse(rows, stop.map_or(usize::MAX, |stop| (stop.offset - offset) as usize))?;
            sink.take(batch.rows).map_err(|error| match error.downcast::<Rejected>() {
                Ok(rejected) => rows.malformed(rejected.line, rejected.refusal),
                Err(other) => other,
            })?;
            match (batch.len, batch.lines) {
                (0, _) => sink.expect_row_of(next.len).and_then(|()| self.parser.grow(&self.task))?,
                (len, lines) => rows.consume(len, lines),
            }
        }
    }
}
