//! Sorting or aggregating on each thread, and merging what the threads made.

use std::time::{Duration, Instant};

use anyhow::Result;
use tungsten::{
    Aggregator, AggregatorBuilder, Combiner, Pairs, Selection, Sorter, SorterBuilder, TaskMemory, TopSorter,
};

use crate::job::Job;
use crate::keys::{KeyEncoder, KeyFormat};
use crate::stats::Stats;
use crate::table::{Column, Resources, Row, RowSink, Table};

/// A thread that merges ahead has several buffers, which each grow to the longest row. So parts with rows
/// longer than this are merged by their reader.
const LONGEST_READ_AHEAD: usize = 4 << 10;

/// Counts the rows that one thread reads.
pub struct RowCounter {
    task: TaskMemory,
    began: Instant,
    pub rows: u64,
    bytes: u64,
    longest: usize,
}

/// One thread's result.
pub struct Part {
    pairs: Pairs,
    counter: RowCounter,
    time: Duration,
}

impl RowCounter {
    pub fn new(task: &TaskMemory) -> Self {
        Self { task: task.clone(), began: Instant::now(), rows: 0, bytes: 0, longest: 0 }
    }

    pub fn count(&mut self, rows: &[Row<'_>]) {
        self.rows += rows.len() as u64;
        for len in rows.iter().map(|row| row.text.len()) {
            (self.bytes, self.longest) = (self.bytes + len as u64 + 1, self.longest.max(len));
        }
    }

    pub fn finish(self, pairs: Pairs) -> Part {
        Part { pairs, time: self.began.elapsed(), counter: self }
    }
}

pub struct Merged {
    pub pairs: Pairs,
    /// The task to do further work in. A new one might wait for memory that only these pairs hold.
    pub task: TaskMemory,
    /// The length of the rows that went in.
    pub bytes: u64,
    pub stats: Stats,
}

/// Makes one result of the `parts`. This thread merges the first, and others work ahead on the rest.
pub fn merge(
    parts: Vec<Part>,
    resources: &Resources,
    merge: impl FnOnce(&TaskMemory, Vec<Pairs>) -> tungsten::Result<Pairs>,
) -> Result<Merged> {
    let (task, mut stats, mut bytes) = (parts[0].counter.task.clone(), Stats::new(parts.len()), 0);
    let mut all = vec![];
    for (index, Part { pairs, counter, time }) in parts.into_iter().enumerate() {
        stats.add_reading(counter.rows, &pairs.metrics(), time);
        bytes += counter.bytes;
        let ahead = (index > 0 || resources.has_spare_thread) && counter.longest <= LONGEST_READ_AHEAD;
        all.push(if ahead { pairs.read_ahead()? } else { pairs });
    }
    Ok(Merged { pairs: merge(&task, all)?, task, bytes, stats })
}

pub fn sorter(job: &Job, resources: &Resources) -> SorterBuilder {
    let settings = job.options.temp_dirs.iter().fold(Sorter::builder(), SorterBuilder::temp_dir);
    settings.background_spills(resources.has_spare_thread)
}

pub fn aggregator(job: &Job, resources: &Resources, combiner: impl Combiner) -> AggregatorBuilder {
    let settings =
        job.options.temp_dirs.iter().fold(Aggregator::builder(combiner), AggregatorBuilder::temp_dir);
    settings.background_spills(resources.has_spare_thread)
}

/// Sorts the rows of a table stably, on all threads. The result starts with the rows of the `selection`.
///
/// Each value is a row's text. It is empty if the key is [borrowed](KeyFormat::borrow) and is all of the row.
pub fn sort_rows(
    job: &Job,
    table: Table<'_>,
    resources: &Resources,
    columns: &[Column],
    format: &impl KeyFormat,
    selection: Selection,
) -> Result<Merged> {
    let settings = sorter(job, resources);
    let parts = table.scan(columns, |_, task| {
        let (sorter, keys) = (TopSorter::new(&settings, selection, task)?, KeyEncoder::new(format, task)?);
        Ok(Sorting { sorter, keys, counter: RowCounter::new(task) })
    })?;
    merge(parts, resources, |task, parts| settings.merge(task, parts))
}

struct Sorting<'a, F> {
    sorter: TopSorter,
    keys: KeyEncoder<'a, F>,
    counter: RowCounter,
}

impl<F: KeyFormat> RowSink for Sorting<'_, F> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.counter.count(rows);
        self.keys.encode(rows, |rows, keys| {
            let pairs = keys.iter().zip(rows);
            Ok(self.sorter.write_batch(
                pairs.map(|(&key, row)| (key, if std::ptr::eq(key, row.text) { &[] } else { row.text })),
            )?)
        })
    }

    fn finish(self) -> Result<Part> {
        drop(self.keys);
        Ok(self.counter.finish(self.sorter.finish_part()?))
    }
}
