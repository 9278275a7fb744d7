//! Feeding the rows to one sink per thread, with the result of a sequential parse.
//!
//! Each thread takes a span of the inputs. It stops when a row ends exactly where a later span starts,
//! which proves that span's guess. If a row runs over the place, it reads on, and that span is dropped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use tungsten::TaskMemory;

use super::batch::Batcher;
use super::spans::{self, Place};
use super::{Malformed, Row, Rows, Schema, Source, Table};

/// What each further thread keeps resident outside our pages: its stack and its allocator's arena.
const THREAD_OVERHEAD: usize = 256 << 10;

/// Takes consecutive rows, on one thread.
pub trait RowSink: Send {
    type Output: Send;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()>;

    fn finish(self) -> Result<Self::Output>;
}

/// A sink's objection to a row. The scan adds the file.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
struct Rejected {
    line: u64,
    problem: String,
}

impl Row<'_> {
    /// An error that will name this row's file and line.
    pub fn reject(&self, problem: String) -> anyhow::Error {
        Rejected { line: self.line, problem }.into()
    }
}

impl Table<'_> {
    /// Gives every row, with the values of `columns`, to one of the sinks. Their outputs are in input order.
    pub fn scan<S: RowSink>(
        self,
        columns: &[usize],
        mut open_sink: impl FnMut(usize, &TaskMemory) -> Result<S>,
    ) -> Result<Vec<S::Output>> {
        let Self { source, schema, first: (input, rows) } = self;
        let starts = spans::starts(source, &schema, Place { input, offset: rows.position() });
        let dropped: Vec<_> = starts.iter().map(|_| AtomicBool::new(false)).collect();
        // Every task joins the pool before any runs, so that none grows into another's share.
        let mut first = Some(rows);
        let mut workers = vec![];
        for (span, dropped) in dropped.iter().enumerate() {
            let rows = first.take();
            let task = rows.as_ref().map_or_else(|| source.resources.task(), |rows| rows.task.clone());
            let overhead = task.reserve(if span == 0 { 0 } else { THREAD_OVERHEAD }, "a thread")?;
            let batcher = Batcher::new(&schema, columns, source.options.ragged, &task)?;
            let sink = open_sink(span, &task)?;
            let next = span + 1;
            let worker =
                Worker { source, schema: &schema, starts: &starts, span, next, dropped, task, batcher };
            workers.push(move || (worker.run(rows, sink), overhead).0);
        }
        thread::scope(|scope| {
            let spawned =
                workers.into_iter().map(|worker| thread::Builder::new().spawn_scoped(scope, worker));
            let outputs =
                spawned.collect::<Result<Vec<_>, _>>().map_err(Into::into).and_then(follow_proven_spans);
            dropped.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
            outputs
        })
    }
}

/// How a span ended.
struct Ending<T> {
    output: Result<T>,
    /// The span whose start it reached.
    next: usize,
    /// The lines that it read of its last input.
    lines: u64,
    /// Whether it was still in its first input, without having seen the top of that.
    relative: bool,
}

fn follow_proven_spans<T>(threads: Vec<thread::ScopedJoinHandle<'_, Ending<T>>>) -> Result<Vec<T>> {
    let (mut outputs, mut next, mut earlier_lines) = (vec![], 0, 0);
    for (span, thread) in threads.into_iter().enumerate() {
        if span != next {
            continue;
        }
        let ending = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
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
    starts: &'a [Place],
    span: usize,
    /// The first later span whose start has not been passed.
    next: usize,
    dropped: &'a AtomicBool,
    task: TaskMemory,
    batcher: Batcher<'a>,
}

impl Worker<'_> {
    fn run<S: RowSink>(mut self, mut opened: Option<Rows>, mut sink: S) -> Ending<S::Output> {
        let mut place = self.starts[self.span];
        let (mut lines, mut relative) = (0, false);
        let mut read = || {
            while place.input < self.source.inputs.len() && !self.has_arrived(place) {
                relative = opened.is_none() && place.offset > 0;
                let mut rows = opened.take().map_or_else(|| self.open(place), Ok)?;
                if self.feed(place.input, &mut rows, &mut sink)? {
                    lines = rows.line - 1;
                    break;
                }
                place = Place { input: place.input + 1, offset: 0 };
            }
            Ok(())
        };
        let read = read();
        // What the sink does at its end can use the parser's memory.
        drop((opened, self.batcher));
        let output = read.and_then(|()| sink.finish());
        let next = if place.input < self.source.inputs.len() { self.next } else { self.starts.len() };
        Ending { output, next, lines, relative }
    }

    fn open(&self, place: Place) -> Result<Rows> {
        let mut rows = self.source.open(place.input, place.offset, &self.task)?;
        if place.offset == 0 {
            self.schema.pass_header(&mut rows, self.source.options)?;
        }
        Ok(rows)
    }

    /// Whether a later span starts at `place`, which is the start of a row.
    fn has_arrived(&mut self, place: Place) -> bool {
        while self.starts.get(self.next).is_some_and(|&start| start < place) {
            self.next += 1;
        }
        self.starts.get(self.next) == Some(&place)
    }

    /// Reads to the end of the input, or to a later span: then returns true.
    fn feed(&mut self, input: usize, rows: &mut Rows, sink: &mut impl RowSink) -> Result<bool> {
        loop {
            self.task.cancel_token().check()?;
            anyhow::ensure!(!self.dropped.load(Ordering::Relaxed), "the span is no longer wanted");
            let offset = rows.position();
            if self.has_arrived(Place { input, offset }) {
                return Ok(true);
            }
            if rows.load(self.schema.dialect)?.is_none() {
                return Ok(false);
            }
            let stop = self.starts.get(self.next).filter(|stop| stop.input == input);
            let batch =
                self.batcher.parse(rows, stop.map_or(usize::MAX, |stop| (stop.offset - offset) as usize))?;
            sink.take(batch.rows).map_err(|error| match error.downcast::<Rejected>() {
                Ok(rejected) => rows.malformed(rejected.line, rejected.problem),
                Err(other) => other,
            })?;
            match (batch.len, batch.lines) {
                (0, _) => self.batcher.grow(&self.task)?,
                (len, lines) => rows.consume(len, lines),
            }
        }
    }
}
