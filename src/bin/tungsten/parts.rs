//! Sorting or aggregating on each thread, and merging what the threads made.

use std::time::{Duration, Instant};

use anyhow::Result;
use tungsten::{KeyBuilder, Pairs, Sorter, SorterBuilder, TaskMemory};

use crate::job::Job;
use crate::keys::Keys;
use crate::stats::Stats;
use crate::table::{Resources, Row, RowSink, Table};

/// Each buffer that is read ahead grows to the longest row, so longer ones are merged in step.
const LONGEST_READ_AHEAD: usize = 4 << 10;

/// What a thread has seen of its rows.
pub struct Meter {
    task: TaskMemory,
    began: Instant,
    bytes: u64,
    longest: usize,
}

/// One thread's result.
pub struct Part {
    pairs: Pairs,
    meter: Meter,
    time: Duration,
}

impl Meter {
    pub fn new(task: &TaskMemory) -> Self {
        Self { task: task.clone(), began: Instant::now(), bytes: 0, longest: 0 }
    }

    pub fn count(&mut self, rows: &[Row<'_>]) {
        for len in rows.iter().map(|row| row.text.len()) {
            (self.bytes, self.longest) = (self.bytes + len as u64 + 1, self.longest.max(len));
        }
    }

    pub fn finish(self, pairs: Pairs) -> Part {
        Part { pairs, time: self.began.elapsed(), meter: self }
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
    let (task, mut stats, mut bytes) = (parts[0].meter.task.clone(), Stats::new(parts.len()), 0);
    let mut all = vec![];
    for (index, Part { pairs, meter, time }) in parts.into_iter().enumerate() {
        stats.add_reading(&pairs.metrics(), time);
        bytes += meter.bytes;
        let ahead = (index > 0 || resources.has_spare_thread) && meter.longest <= LONGEST_READ_AHEAD;
        all.push(if ahead { pairs.read_ahead()? } else { pairs });
    }
    Ok(Merged { pairs: merge(&task, all)?, task, bytes, stats })
}

/// How a row becomes a key.
pub trait SortKey: Sync {
    /// Whether the key is the one cell as it is. The value is then empty if the cell is all of the row.
    fn is_the_cell(&self) -> bool {
        false
    }

    /// Adds the row's fields. `scratch` is free to use.
    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()>;
}

pub fn sorter(job: &Job, resources: &Resources) -> SorterBuilder {
    job.options
        .temp_dirs
        .iter()
        .fold(Sorter::builder(), SorterBuilder::temp_dir)
        .background_spills(resources.has_spare_thread)
}

/// Sorts the rows of a table stably, on all threads. Each value is a row's text.
pub fn sort_rows(
    job: &Job,
    table: Table<'_>,
    resources: &Resources,
    columns: &[usize],
    key: &impl SortKey,
) -> Result<Merged> {
    let settings = sorter(job, resources);
    let parts = table.scan(columns, |_, task| {
        Ok(Sorting { key, sorter: settings.build(task)?, keys: Keys::new(task)?, meter: Meter::new(task) })
    })?;
    merge(parts, resources, |task, parts| settings.merge(task, parts))
}

struct Sorting<'a, K> {
    key: &'a K,
    sorter: Sorter,
    keys: Keys,
    meter: Meter,
}

impl<K: SortKey> RowSink for Sorting<'_, K> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.meter.count(rows);
        if self.key.is_the_cell() {
            let pairs = rows.iter().map(|row| {
                (row.values[0], if row.values[0].len() == row.text.len() { &[] } else { row.text })
            });
            return Ok(self.sorter.write_batch(pairs)?);
        }
        let mut scratch = vec![];
        self.keys.encode(
            rows,
            |row, key| self.key.encode(row, key, &mut scratch),
            |rows, keys| Ok(self.sorter.write_batch(keys.zip(rows).map(|(key, row)| (key, row.text)))?),
        )
    }

    fn finish(self) -> Result<Part> {
        drop(self.keys);
        Ok(self.meter.finish(self.sorter.finish()?))
    }
}
