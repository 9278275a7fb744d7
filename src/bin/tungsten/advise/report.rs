//! What `advise` prints. Users' scripts read the JSON keys, so none is ever renamed or removed.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::Path;

use serde::Serialize;

use super::model::{Range, Time, Work};
use super::operators::Operator;

/// A reason may name a user's function, so their number is unbounded. Later ones count as "other reasons".
const MOST_FALLBACKS: usize = 20;
const LONGEST_TEXT: usize = 300;

/// The start of a text from a log, on one line.
pub fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).map(|c| if c == '\n' { ' ' } else { c }).collect()
}

#[derive(Default, Serialize)]
pub struct Report {
    pub applications: Vec<Advice>,
    pub problems: Vec<Problem>,
    pub fleet: Fleet,
}

/// The totals of all applications.
#[derive(Default, Serialize)]
pub struct Fleet {
    pub applications: u64,
    pub wall_seconds: f64,
    pub core_hours: f64,
    pub task_seconds: f64,
    /// The runs without Tungsten that it would be worth it for, and what it would save them.
    pub worthwhile: u64,
    pub saved_task_seconds: Range,
}

/// What some tasks used.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub tasks: u64,
    pub task_seconds: f64,
    pub cpu_seconds: f64,
    pub shuffle_bytes: u64,
    pub spilled_bytes: u64,
}

#[derive(Serialize)]
pub struct Query {
    /// Its place in the order in which queries began.
    #[serde(skip)]
    pub number: u64,
    /// The id of a SQL execution, or else that of a job outside any.
    pub execution: Option<i64>,
    pub job: Option<i64>,
    pub description: String,
    pub wall_seconds: Option<f64>,
    #[serde(flatten)]
    pub usage: Usage,
    pub operator_seconds: Option<Time>,
    pub gain: Option<Range>,
    /// The nodes that Tungsten took, or would take.
    pub operators: BTreeMap<Operator, u64>,
    pub fallbacks: Vec<Fallback>,
}

#[derive(Serialize)]
pub struct Advice {
    pub log: String,
    pub name: String,
    pub id: Option<String>,
    pub spark_version: Option<String>,
    pub finished: bool,
    /// Whether Tungsten was on. If it was, nothing is estimated.
    pub tungsten: bool,
    pub wall_seconds: Option<f64>,
    /// The cores of its executors, times the hours for which it held them.
    pub core_hours: Option<f64>,
    #[serde(flatten)]
    pub usage: Usage,
    pub missing_tasks: u64,
    /// The task time in shuffles and in the operators that Tungsten would take, in all and for each.
    pub boundary_seconds: Option<f64>,
    pub operator_seconds: Option<Time>,
    pub gain: Option<Range>,
    pub worthwhile: Option<bool>,
    pub work: Option<Work>,
    pub taken: Option<Taken>,
    pub fallbacks: Vec<Fallback>,
    pub query_count: u64,
    pub queries: Vec<Query>,
    pub skewed_stages: Vec<Skew>,
    pub spilling_stages: Vec<Spill>,
    pub settings: Vec<String>,
    pub notes: Vec<String>,
}

/// What the plug-in reported.
#[derive(Serialize)]
pub struct Taken {
    pub setup: String,
    pub shuffles: u64,
    pub sorts: u64,
    pub exchanges: u64,
    pub aggregates: u64,
    pub joins: u64,
    pub join_filters: u64,
    pub windows: u64,
    pub top_ns: u64,
    pub map_tasks: u64,
    pub sort_tasks: u64,
    pub aggregate_tasks: u64,
    pub spilled_bytes: u64,
}

#[derive(Clone, Serialize)]
pub struct Fallback {
    pub count: u64,
    pub what: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Skew {
    pub stage: i64,
    pub name: String,
    /// The records of the task that read the most, over the mean of the others.
    pub ratio: f64,
    /// That task's time.
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Spill {
    pub stage: i64,
    pub name: String,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Problem {
    log: String,
    pub problem: String,
}

impl Fallback {
    pub fn new(count: u64, what: &str, reason: &str) -> Self {
        Self { count, what: shortened(what), reason: shortened(reason) }
    }

    pub fn of_nodes(count: u64, operator: Operator, reason: &str) -> Self {
        Self::new(count, &format!("{}s", operator.noun()), reason)
    }

    pub fn add_to(self, all: &mut Vec<Self>) {
        let is_same = |other: &Self, this: &Self| other.what == this.what && other.reason == this.reason;
        let has_room = all.len() < MOST_FALLBACKS || all.iter().any(|other| is_same(other, &self));
        let this = if has_room { self } else { Self { reason: "other reasons".into(), ..self } };
        match all.iter_mut().find(|other| is_same(other, &this)) {
            Some(other) => other.count += this.count,
            None => all.push(this),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.task_seconds += other.task_seconds;
        self.cpu_seconds += other.cpu_seconds;
        self.shuffle_bytes = self.shuffle_bytes.saturating_add(other.shuffle_bytes);
        self.spilled_bytes = self.spilled_bytes.saturating_add(other.spilled_bytes);
    }
}

impl Problem {
    pub fn new(log: &Path, error: &anyhow::Error) -> Self {
        Self { log: log.to_string_lossy().into(), problem: format!("{error:#}") }
    }
}

impl Report {
    pub fn add(&mut self, advice: Advice) {
        let (fleet, seconds) = (&mut self.fleet, advice.usage.task_seconds);
        fleet.applications += 1;
        fleet.wall_seconds += advice.wall_seconds.unwrap_or(0.0);
        fleet.core_hours += advice.core_hours.unwrap_or(0.0);
        fleet.task_seconds += seconds;
        if let Some(gain) = advice.gain.filter(|gain| gain.is_worthwhile_gain()) {
            fleet.worthwhile += 1;
            fleet.saved_task_seconds += gain.map(|gain| seconds - seconds / gain);
        }
        self.applications.push(advice);
    }

    /// Puts the most time in shuffles and operators first, and runs with Tungsten last.
    pub fn rank(&mut self) {
        let key = |advice: &Advice| advice.boundary_seconds.unwrap_or(-1.0);
        self.applications.sort_by(|one, other| key(other).total_cmp(&key(one)));
    }
}

impl Advice {
    /// The memory that it takes, and its share of the output, which may be held twice while that grows.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + 4 * serde_json::to_vec_pretty(self).map_or(0, |json| json.len())
    }
}
