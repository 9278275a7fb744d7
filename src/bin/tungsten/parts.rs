//! Sorting or aggregating on each thread, and merging what the threads made.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanBytes;
use tungsten::{
    Aggregator, AggregatorBuilder, Combiner, Pairs, Selection, Sorter, SorterBuilder, TaskMemory, TopSorter,
};

use crate::job::Job;
use crate::keys::{KeyEncoder, KeyFormat};
use crate::refusal::{Refusal, Retry};
use crate::stats::Stats;
use crate::table::{Column, Resources, Row, RowSink, Table};

/// A thread that merges ahead has several buffers, which each grow to the longest row. So parts with rows
/// longer than this are merged by their reader.
const LONGEST_READ_AHEAD: usize = 4 << 10;

/// The most bytes that a row may become, with the copies of its cells that are its keys and its measures.
#[derive(Clone, Copy)]
pub struct PairLimit(usize);

impl PairLimit {
    /// Room for the lengths, marks and short keys beside the copies of a long cell.
    const SLACK: usize = 4 << 10;

    /// A merge holds three pairs, so each can have a quarter of the budget, which is two rows.
    pub fn of_sort(max_row: usize) -> Self {
        Self(2 * max_row)
    }

    /// An aggregation holds a fourth pair while it combines two.
    pub fn of_aggregation(max_row: usize) -> Self {
        Self(3 * max_row / 2)
    }

    #[inline(always)]
    pub fn check(self, size: usize) -> Result<(), Refusal> {
        if size <= self.0 + Self::SLACK { Ok(()) } else { Err(self.refusal()) }
    }

    #[cold]
    fn refusal(self) -> Refusal {
        let limit = HumanBytes(self.0 as u64);
        let problem =
            format!("a row with its keys and measures is longer than {limit}, the limit for this budget");
        Refusal::from(format!("{problem}; raise --memory")).retry(Retry::OnOneThread)
    }
}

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
    /// The task to do further work in. A new task could wait for ever for memory that these pairs hold.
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
        Ok(Sorting {
            sorter,
            keys,
            limit: PairLimit::of_sort(resources.max_row),
            counter: RowCounter::new(task),
        })
    })?;
    merge(parts, resources, |task, parts| settings.merge(task, parts))
}

struct Sorting<'a, F> {
    sorter: TopSorter,
    keys: KeyEncoder<'a, F>,
    limit: PairLimit,
    counter: RowCounter,
}

impl<F: KeyFormat> RowSink for Sorting<'_, F> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.counter.count(rows);
        self.keys.encode(rows, |rows, keys| {
            let pairs = keys.iter().zip(rows);
            if self.counter.longest > PairLimit::SLACK {
                for (key, row) in pairs.clone() {
                    self.limit.check(key.len() + row.text.len()).map_err(|refusal| row.reject(refusal))?;
                }
            }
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
