//! Adding up the tasks of one stage.

use super::events::TaskEnd;
use super::model::Work;
use super::plan::Roles;
use super::report::{Skew, Spill};

/// A task is skewed if it reads this many times the mean of the others, which is also Spark's factor for joins.
const SKEW_FACTOR: f64 = 5.0;
/// Skew in a shorter task is not worth anyone's time.
const SHORTEST_SKEWED_SECONDS: f64 = 1.0;

#[derive(Default)]
pub struct Stage {
    pub name: String,
    pub seconds: f64,
    pub work: Work,
    pub writes_shuffle: bool,
    pub has_aggregate_left_to_spark: bool,
    tasks: u64,
    spilled_bytes: f64,
    records: f64,
    /// The records and seconds of the task that read the most.
    largest: (f64, f64),
}

impl Stage {
    pub fn add(&mut self, task: &TaskEnd<'_>, roles: &Roles) {
        let Some(metrics) = &task.metrics else { return };
        let (seconds, records) = (metrics.millis / 1e3, metrics.fetched.records + metrics.scanned.records);
        self.tasks += 1;
        self.seconds += seconds;
        self.spilled_bytes += metrics.spilled_bytes;
        self.records += records;
        if records > self.largest.0 {
            self.largest = (records, seconds);
        }

        let mut writes_rows = false;
        for metric in &task.info.accumulators {
            let Some(role) = roles.of(metric.id) else { continue };
            writes_rows |= role.is_exchanged;
            self.has_aggregate_left_to_spark |= role.is_left;
            self.work.sorted_rows += if role.is_sorted { metric.update() } else { 0.0 };
            self.work.sort_seconds += if role.is_sort_time { metric.update() / 1e3 } else { 0.0 };
            self.work.groups += if role.is_grouped { metric.update() } else { 0.0 };
        }
        let written = &metrics.written;
        self.writes_shuffle |= written.records > 0.0;
        self.work.shuffle_write_seconds += written.nanos / 1e9;
        if writes_rows {
            self.work.shuffled_rows += written.records;
            self.work.shuffled_row_bytes += written.bytes;
        } else {
            self.work.shuffled_objects += written.records;
        }
    }

    pub fn skew(&self, stage: i64) -> Option<Skew> {
        let (records, seconds) = self.largest;
        let others = self.tasks.checked_sub(1).filter(|&others| others > 0)?;
        let ratio = records / ((self.records - records) / others as f64).max(1.0);
        (ratio >= SKEW_FACTOR && seconds >= SHORTEST_SKEWED_SECONDS).then(|| Skew {
            stage,
            name: self.name.clone(),
            ratio,
            seconds,
        })
    }

    pub fn spill(&self, stage: i64) -> Option<Spill> {
        (self.spilled_bytes > 0.0).then(|| Spill {
            stage,
            name: self.name.clone(),
            bytes: self.spilled_bytes as u64,
        })
    }
}
