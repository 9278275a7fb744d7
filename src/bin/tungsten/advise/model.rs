//! The estimate. Spark logs no times for most of the work between two stages, so the work is counted and priced.
//!
//! `make fit-advice` fits `prices.json` to measured pairs of runs, and measures how far off it is for others.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize, Serializer};

use super::operators::Operator;

/// Each unit of work, its key in the JSON report and among the prices, and its operator.
const UNITS: [(Unit, &str, Operator); Unit::COUNT] = [
    (Unit::ShuffleWriteSecond, "shuffle_write_seconds", Operator::Exchange),
    (Unit::ShuffledRow, "shuffled_rows", Operator::Exchange),
    (Unit::ShuffledRowByte, "shuffled_row_bytes", Operator::Exchange),
    (Unit::ShuffledObject, "shuffled_objects", Operator::Exchange),
    (Unit::SortSecond, "sort_seconds", Operator::Sort),
    (Unit::SortedRow, "sorted_rows", Operator::Sort),
    (Unit::Group, "groups", Operator::Aggregate),
    (Unit::FoldedRow, "folded_rows", Operator::Aggregate),
    (Unit::JoinedRow, "joined_rows", Operator::Join),
    (Unit::ProbingRow, "probing_rows", Operator::Join),
    (Unit::WindowedRow, "windowed_rows", Operator::Window),
    (Unit::RankedRow, "ranked_rows", Operator::TopN),
];
/// Whatever the counts say, a stage spends some of its time on other things.
const MOST_OF_A_STAGE: f64 = 0.95;
/// A smaller gain is lost in the difference between two runs.
const LEAST_WORTHWHILE_GAIN: f64 = 1.05;

static PRICES: LazyLock<Prices> =
    LazyLock::new(|| serde_json::from_str(include_str!("prices.json")).expect("prices.json is valid"));

#[derive(Deserialize)]
struct Prices {
    /// The task time that Tungsten saves on each unit of work.
    seconds_saved: BTreeMap<String, f64>,
    /// The part of Spark's time in such work that is saved.
    saved_share: f64,
    /// No range goes beyond saving this part of the task time.
    most_saved: f64,
    /// The ends of an estimate's range, as multiples of the saved time.
    range: [f64; 2],
    /// Each end of the range is further out by this factor, for what no count explains.
    noise: f64,
    /// What has been measured of the estimate's error.
    error: String,
}

pub fn known_error() -> String {
    format!("Estimates are rough. {} All runs were on one machine with a local disk.", PRICES.error)
}

/// Whether an estimate can give this operator any time.
pub fn is_priced(operator: Operator) -> bool {
    UNITS.iter().any(|&(_, key, of)| of == operator && PRICES.seconds_saved[key] > 0.0)
}

#[derive(Clone, Copy)]
pub enum Unit {
    /// Spark's own metric, which covers only the writes to files.
    ShuffleWriteSecond,
    ShuffledRow,
    ShuffledRowByte,
    /// A record of an RDD shuffle.
    ShuffledObject,
    /// Spark's own metric, which leaves out taking the rows in and giving them out.
    SortSecond,
    SortedRow,
    /// A row that comes out of a hash aggregate.
    Group,
    /// A row that goes into an object hash aggregate or a sort aggregate.
    FoldedRow,
    JoinedRow,
    /// A row that goes into a broadcast join above a scan of column batches.
    ProbingRow,
    WindowedRow,
    /// A row that goes into a top-N.
    RankedRow,
}

impl Unit {
    pub const COUNT: usize = Self::RankedRow as usize + 1;
}

/// The amount of each unit.
#[derive(Clone, Copy, Default)]
pub struct Work(pub [f64; Unit::COUNT]);

impl Work {
    pub fn add(&mut self, unit: Unit, amount: f64) {
        self.0[unit as usize] += amount;
    }

    /// Spark's time in this work, in a stage whose tasks took `stage_seconds` in all.
    pub fn time(self, stage_seconds: f64) -> Time {
        let mut time = Time::default();
        for (unit, key, operator) in UNITS {
            let saved = self.0[unit as usize] * PRICES.seconds_saved[key];
            time.0[operator as usize] += (saved / PRICES.saved_share).max(0.0);
        }
        let most = (stage_seconds * MOST_OF_A_STAGE).max(0.0);
        let scale = if time.total() > most { most / time.total() } else { 1.0 };
        Time(time.0.map(|seconds| seconds * scale))
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|unit| self.0[unit] + other.0[unit]);
    }
}

impl Serialize for Work {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(UNITS.map(|(unit, key, _)| (key, self.0[unit as usize])))
    }
}

/// The seconds that Spark spends in the work of each operator. The exchange's include the shuffles of RDDs.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(into = "BTreeMap<Operator, f64>")]
pub struct Time([f64; Operator::ALL.len()]);

impl Time {
    pub fn of(self, operator: Operator) -> f64 {
        self.0[operator as usize]
    }

    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|operator| self.0[operator] + other.0[operator]);
    }
}

impl From<Time> for BTreeMap<Operator, f64> {
    fn from(time: Time) -> Self {
        Operator::ALL.into_iter().zip(time.0).collect()
    }
}

/// The three points of an estimate.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Range {
    pub low: f64,
    pub likely: f64,
    pub high: f64,
}

impl Range {
    /// Task time with stock Spark over that with Tungsten, if `time` is part of `task_seconds`.
    pub fn of_gain(time: Time, task_seconds: f64, takes_shuffles: bool) -> Self {
        let taken = time.total() - if takes_shuffles { 0.0 } else { time.of(Operator::Exchange) };
        let saved = if task_seconds > 0.0 { taken * PRICES.saved_share / task_seconds } else { 0.0 };
        let gain = |multiple: f64| 1.0 / (1.0 - (saved * multiple).min(PRICES.most_saved));
        let [low, high] = PRICES.range.map(gain);
        Self { low: low / PRICES.noise, likely: gain(1.0), high: high * PRICES.noise }
    }

    pub fn is_worthwhile_gain(self) -> bool {
        self.likely >= LEAST_WORTHWHILE_GAIN
    }

    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { low: change(self.low), likely: change(self.likely), high: change(self.high) }
    }
}

impl AddAssign for Range {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            low: self.low + other.low,
            likely: self.likely + other.likely,
            high: self.high + other.high,
        };
    }
}
