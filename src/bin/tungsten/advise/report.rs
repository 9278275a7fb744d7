//! What `advise` prints. Users' scripts read the JSON keys, so none is ever renamed or removed.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use super::model::{Gain, Work};
use crate::failure::escape_controls;
use crate::job::count;

const LONGEST_TEXT: usize = 300;

/// The start of a text from a log, on one line.
pub fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).map(|c| if c == '\n' { ' ' } else { c }).collect()
}

#[derive(Default, Serialize)]
pub struct Report {
    pub applications: Vec<Advice>,
    pub problems: Vec<Problem>,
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
    pub task_seconds: f64,
    /// The task time in shuffles, sorts and aggregates.
    pub boundary_seconds: Option<f64>,
    pub gain: Option<Gain>,
    pub work: Option<Work>,
    pub taken: Option<Taken>,
    pub fallbacks: Vec<Fallback>,
    pub skewed_stages: Vec<Skew>,
    pub spilling_stages: Vec<Spill>,
    pub settings: Vec<String>,
    pub notes: Vec<&'static str>,
}

/// What the plug-in reported.
#[derive(Serialize)]
pub struct Taken {
    pub setup: String,
    pub shuffles: u64,
    pub sorts: u64,
    pub exchanges: u64,
    pub aggregates: u64,
    pub map_tasks: u64,
    pub sort_tasks: u64,
    pub aggregate_tasks: u64,
    pub spilled_bytes: u64,
}

#[derive(Serialize)]
pub struct Fallback {
    pub count: u64,
    what: String,
    reason: String,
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
}

impl Problem {
    pub fn new(log: &Path, error: &anyhow::Error) -> Self {
        Self { log: log.to_string_lossy().into(), problem: format!("{error:#}") }
    }
}

impl Report {
    /// Puts the most time in shuffles, sorts and aggregates first, and runs with Tungsten last.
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

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = self.spark_version.as_deref().unwrap_or("of unknown version");
        writeln!(f, "{:?} on Spark {version}, in {:?}", self.name, self.log)?;
        write!(f, "  task time: {}", duration(self.task_seconds))?;
        if let (Some(seconds), Some(Gain { low, high, .. })) = (self.boundary_seconds, &self.gain) {
            writeln!(f, ", about {} of it in shuffles, sorts and aggregates", duration(seconds))?;
            write!(f, "  estimated gain: {low:.1}x to {high:.1}x")?;
        }
        writeln!(f)?;
        self.taken.iter().try_for_each(|taken| write!(f, "{taken}"))?;
        let fate = if self.tungsten { "left to Spark" } else { "would fall back" };
        for Fallback { count, what, reason } in &self.fallbacks {
            writeln!(f, "  {fate}: {what} ({}): {reason}", HumanCount(*count))?;
        }
        for Skew { stage, name, ratio, seconds } in &self.skewed_stages {
            let time = duration(*seconds);
            writeln!(
                f,
                "  skewed: stage {stage}, {name:?}: one task read {ratio:.0}x the others' mean, in {time}"
            )?;
        }
        for Spill { stage, name, bytes } in &self.spilling_stages {
            writeln!(f, "  spilled: stage {stage}, {name:?}: {}", HumanBytes(*bytes))?;
        }
        self.settings.iter().try_for_each(|setting| writeln!(f, "  set: {setting}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))
    }
}

impl Display for Taken {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.shuffles, "shuffle"),
            (self.sorts, "sort"),
            (self.exchanges, "exchange"),
            (self.aggregates, "aggregate"),
            (self.map_tasks, "map task"),
            (self.sort_tasks, "sorting task"),
            (self.aggregate_tasks, "aggregating task"),
        ];
        writeln!(f, "  ran with {}", self.setup)?;
        writeln!(f, "  taken: {}", counts.map(|(number, noun)| count(number, noun)).join(", "))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (rank, advice) in (1..).zip(&self.applications) {
            writeln!(f, "{rank}. {}", escape_controls(&advice.to_string()))?;
        }
        for Problem { problem, .. } in &self.problems {
            writeln!(f, "not read: {}", escape_controls(problem))?;
        }
        write!(f, "{}", count(self.applications.len() as u64, "application"))
    }
}
