//! Adding up the tasks of one stage.

use super::events::{StageInfo, TaskEnd};
use super::model::{Unit, Work};
use super::report::{Skew, Spill, Usage};
use super::roles::Roles;

/// A task is skewed if it reads this many times the mean of the others, which is also Spark's factor for joins.
const SKEW_FACTOR: f64 = 5.0;
/// Skew in a shorter task is not worth anyone's time.
const SHORTEST_SKEWED_SECONDS: f64 = 1.0;
/// With fewer other tasks that read anything, nothing says what a task's usual share is.
const FEWEST_OTHER_READERS: u64 = 2;

#[derive(Default)]
pub struct Stage {
    pub name: String,
    pub usage: Usage,
    pub work: Work,
    pub writes_shuffle: bool,
    /// The most that one task spilled, at its size in memory.
    pub largest_spill: f64,
    successes: u64,
    /// The successful tasks that read any records, and those records.
    readers: u64,
    records: f64,
    /// The records and seconds of the task that read the most.
    largest: (f64, f64),
}

impl Stage {
    pub fn add(&mut self, task: &TaskEnd<'_>, roles: &Roles) {
        let has_succeeded = !task.info.has_failed && !task.info.was_killed;
        self.successes += u64::from(has_succeeded);
        let Some(metrics) = &task.metrics else { return };
        let (seconds, records) = (metrics.millis / 1e3, metrics.fetched.records + metrics.scanned.records);
        let written = &metrics.written;
        self.usage += Usage {
            tasks: 1,
            task_seconds: seconds,
            cpu_seconds: metrics.cpu_nanos / 1e9,
            shuffle_bytes: written.bytes as u64,
            spilled_bytes: metrics.spilled_bytes as u64,
        };
        self.largest_spill = self.largest_spill.max(metrics.spilled_memory).max(metrics.spilled_bytes);
        if has_succeeded && records > 0.0 {
            self.readers += 1;
            self.records += records;
            if records > self.largest.0 {
                self.largest = (records, seconds);
            }
        }

        // These two metrics go by their names, since the log lacks the plans below a cache, a subquery or `.rdd`.
        let mut writes_rows = false;
        for metric in &task.info.accumulators {
            writes_rows |= metric.is_named("shuffle records written");
            if metric.is_named("sort time") {
                self.work.add(Unit::SortSecond, metric.update() / 1e3);
            }
            if let Some(role) = roles.of(metric.id) {
                self.work += Work(role.map(|times| f64::from(times) * metric.update()));
            }
        }
        self.writes_shuffle |= written.records > 0.0;
        self.work.add(Unit::ShuffleWriteSecond, written.nanos / 1e9);
        if writes_rows {
            self.work.add(Unit::ShuffledRow, written.records);
            self.work.add(Unit::ShuffledRowByte, written.bytes);
        } else {
            self.work.add(Unit::ShuffledObject, written.records);
        }
    }

    /// The tasks whose ends the log lacks. A later attempt at a stage may finish with the tasks of an earlier one.
    pub fn missing_tasks(&self, completed: &StageInfo) -> u64 {
        let ran_all = completed.attempt == 0 && completed.failure.is_none();
        if ran_all { completed.tasks.saturating_sub(self.successes) } else { 0 }
    }

    pub fn skew(&self, stage: i64) -> Option<Skew> {
        let (records, seconds) = self.largest;
        let others = self.readers.checked_sub(1).filter(|&others| others >= FEWEST_OTHER_READERS)?;
        let ratio = records / ((self.records - records) / others as f64).max(1.0);
        (ratio >= SKEW_FACTOR && seconds >= SHORTEST_SKEWED_SECONDS).then(|| Skew {
            stage,
            name: self.name.clone(),
            ratio,
            seconds,
        })
    }

    pub fn spill(&self, stage: i64) -> Option<Spill> {
        let bytes = self.usage.spilled_bytes;
        (bytes > 0).then(|| Spill { stage, name: self.name.clone(), bytes })
    }
}
