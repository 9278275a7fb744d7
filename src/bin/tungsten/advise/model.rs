//! The estimate. Spark logs no times for most of the work between two stages, so the work is counted and priced.
//!
//! `benches/spark/advice.py` fits the prices to measured pairs of runs, and shows how far off they are for others.

use std::ops::AddAssign;

use serde::Serialize;

/// The seconds of task time that Tungsten saves on one unit of each kind of work.
const SAVED: Work = Work {
    shuffle_write_seconds: 1.4,
    shuffled_rows: 470e-9,
    shuffled_row_bytes: 12e-9,
    shuffled_objects: 1000e-9,
    sort_seconds: 0.83,
    sorted_rows: 100e-9,
    groups: 170e-9,
};
/// The part of Spark's time in such work that is saved. The operators alone measure about three times as fast.
const SAVED_SHARE: f64 = 2.0 / 3.0;
/// Whatever the counts say, a stage spends some of its time on other things.
const MOST_OF_A_STAGE: f64 = 0.95;
/// The range of an estimate, as multiples of the saved time.
const RANGE: [f64; 2] = [0.5, 1.5];
/// No range goes beyond a gain of five times.
const MOST_SAVED: f64 = 0.8;

/// Work that Tungsten would take. The names are keys of the JSON report.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Work {
    /// Spark's own metric, which covers only the writes to files.
    pub shuffle_write_seconds: f64,
    pub shuffled_rows: f64,
    pub shuffled_row_bytes: f64,
    /// The records of RDD shuffles.
    pub shuffled_objects: f64,
    /// Spark's own metric, which leaves out taking the rows in and giving them out.
    pub sort_seconds: f64,
    pub sorted_rows: f64,
    pub groups: f64,
}

impl Work {
    /// The same without shuffles, for an application whose shuffles stay with another writer.
    pub fn without_shuffles(self) -> Self {
        Self {
            sort_seconds: self.sort_seconds,
            sorted_rows: self.sorted_rows,
            groups: self.groups,
            ..Self::default()
        }
    }

    /// Spark's time in this work, in a stage whose tasks took `stage_seconds` in all.
    pub fn seconds(self, stage_seconds: f64) -> f64 {
        let saved: f64 =
            self.amounts().iter().zip(SAVED.amounts()).map(|(amount, price)| amount * price).sum();
        (saved / SAVED_SHARE).min(stage_seconds * MOST_OF_A_STAGE).max(0.0)
    }

    fn amounts(self) -> [f64; 7] {
        [
            self.shuffle_write_seconds,
            self.shuffled_rows,
            self.shuffled_row_bytes,
            self.shuffled_objects,
            self.sort_seconds,
            self.sorted_rows,
            self.groups,
        ]
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.shuffle_write_seconds += other.shuffle_write_seconds;
        self.shuffled_rows += other.shuffled_rows;
        self.shuffled_row_bytes += other.shuffled_row_bytes;
        self.shuffled_objects += other.shuffled_objects;
        self.sort_seconds += other.sort_seconds;
        self.sorted_rows += other.sorted_rows;
        self.groups += other.groups;
    }
}

/// Task time with stock Spark, over that with Tungsten.
#[derive(Serialize)]
pub struct Gain {
    pub low: f64,
    pub likely: f64,
    pub high: f64,
}

impl Gain {
    /// For an application that spends `taken_seconds` of its `task_seconds` in work that Tungsten would take.
    pub fn estimate(taken_seconds: f64, task_seconds: f64) -> Self {
        let saved = if task_seconds > 0.0 { taken_seconds * SAVED_SHARE / task_seconds } else { 0.0 };
        let gain = |multiple: f64| 1.0 / (1.0 - (saved * multiple).min(MOST_SAVED));
        Self { low: gain(RANGE[0]), likely: gain(1.0), high: gain(RANGE[1]) }
    }
}
