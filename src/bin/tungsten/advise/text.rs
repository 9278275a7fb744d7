//! The reports as plain text, and the phrases that the page shares with them.

use std::fmt::{self, Display, Formatter};

use indicatif::{HumanBytes, HumanCount};

use super::compare::{Comparison, Pair};
use super::model::Range;
use super::report::{Advice, Fallback, Fleet, Problem, Query, Report, Skew, Spill, Taken, Usage};
use crate::failure::escape_controls;
use crate::job::count;

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn hours(hours: f64) -> String {
    format!("{hours:.*}", if hours < 1.0 { 3 } else { 1 })
}

pub fn or_unknown(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or("unknown".into(), show)
}

pub fn gain(gain: Range) -> String {
    if gain.is_worthwhile_gain() {
        format!("{:.2}x to {:.2}x", gain.low, gain.high)
    } else {
        "not worth it".into()
    }
}

/// The names of the figures that `changes` gives.
pub const CHANGES: [&str; 4] = ["wall time", "task time", "shuffled", "spilled"];

/// Each figure of two runs, as in "4.0 s -> 2.0 s (2.00x)".
pub fn changes(before: (Option<f64>, Usage), after: (Option<f64>, Usage)) -> [String; 4] {
    let time = |before: Option<f64>, after: Option<f64>| {
        let ratio = before.zip(after).filter(|&(before, after)| before > 0.0 && after > 0.0);
        let ratio = ratio.map(|(before, after)| format!(" ({:.2}x)", before / after)).unwrap_or_default();
        format!("{} -> {}{ratio}", or_unknown(before, duration), or_unknown(after, duration))
    };
    let bytes = |before, after| format!("{} -> {}", HumanBytes(before), HumanBytes(after));
    [
        time(before.0, after.0),
        time(Some(before.1.task_seconds), Some(after.1.task_seconds)),
        bytes(before.1.shuffle_bytes, after.1.shuffle_bytes),
        bytes(before.1.spilled_bytes, after.1.spilled_bytes),
    ]
}

fn fate(has_tungsten: bool) -> &'static str {
    if has_tungsten { "left to Spark" } else { "would fall back" }
}

impl Display for Fallback {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.what, HumanCount(self.count), self.reason)
    }
}

impl Query {
    /// The id by which Spark's UI lists it.
    pub fn label(&self) -> String {
        match self.execution {
            Some(id) => format!("query {id}"),
            None => format!("job {}", self.job.unwrap_or_default()),
        }
    }

    /// Lines that say which operators Tungsten took or would take, and which stay with Spark.
    pub fn findings(&self) -> Vec<String> {
        let has_tungsten = self.gain.is_none();
        let operators: Vec<_> =
            self.operators.iter().map(|(operator, &nodes)| count(nodes, operator.noun())).collect();
        let verb = if has_tungsten { "taken" } else { "would be taken" };
        let taken = (!operators.is_empty()).then(|| format!("{verb}: {}", operators.join(", ")));
        let left = self.fallbacks.iter().map(|fallback| format!("{}: {fallback}", fate(has_tungsten)));
        taken.into_iter().chain(left).collect()
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (wall, tasks) = (or_unknown(self.wall_seconds, duration), duration(self.usage.task_seconds));
        write!(f, "  {}, {:?}: wall time {wall}, task time {tasks}", self.label(), self.description)?;
        self.gain.iter().try_for_each(|&range| write!(f, ", {}", gain(range)))?;
        self.findings().iter().try_for_each(|finding| write!(f, "\n    {finding}"))
    }
}

impl Taken {
    fn findings(&self) -> [String; 2] {
        let counts = [
            (self.shuffles, "shuffle"),
            (self.sorts, "sort"),
            (self.exchanges, "exchange"),
            (self.aggregates, "aggregate"),
            (self.joins, "join"),
            (self.join_filters, "join filter"),
            (self.windows, "window"),
            (self.top_ns, "top-N"),
            (self.map_tasks, "map task"),
            (self.sort_tasks, "sorting task"),
            (self.aggregate_tasks, "aggregating task"),
        ];
        let some: Vec<_> =
            counts.into_iter().filter(|it| it.0 > 0).map(|(number, noun)| count(number, noun)).collect();
        let counts = if some.is_empty() { "nothing".into() } else { some.join(", ") };
        [format!("ran with {}", self.setup), format!("taken: {counts}")]
    }
}

impl Advice {
    /// The lines of an application's report, other than its times and its queries.
    pub fn findings(&self) -> Vec<String> {
        let skewed = |Skew { stage, name, ratio, seconds }: &Skew| {
            let time = duration(*seconds);
            format!("skewed: stage {stage}, {name:?}: one task read {ratio:.0}x the others' mean, in {time}")
        };
        let spilled = |Spill { stage, name, bytes }: &Spill| {
            format!("spilled: stage {stage}, {name:?}: {}", HumanBytes(*bytes))
        };
        (self.taken.iter().flat_map(Taken::findings))
            .chain(self.fallbacks.iter().map(|fallback| format!("{}: {fallback}", fate(self.tungsten))))
            .chain(self.skewed_stages.iter().map(skewed))
            .chain(self.spilling_stages.iter().map(spilled))
            .chain(self.settings.iter().map(|setting| format!("set: {setting}")))
            .chain(self.notes.iter().cloned())
            .collect()
    }

    /// Says how many queries are not shown, if any.
    pub fn omission(&self) -> Option<String> {
        let omitted = self.query_count - self.queries.len() as u64;
        (omitted > 0).then(|| format!("and {} more with less task time; see --queries", HumanCount(omitted)))
    }

    fn write_summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = self.spark_version.as_deref().unwrap_or("of unknown version");
        writeln!(f, "{:?} on Spark {}, in {:?}", self.name, escape_controls(version), self.log)?;
        let (wall, held) = (or_unknown(self.wall_seconds, duration), or_unknown(self.core_hours, hours));
        write!(
            f,
            "  wall time: {wall}, core hours: {held}, task time: {}",
            duration(self.usage.task_seconds)
        )?;
        if let (Some(seconds), Some(range)) = (self.boundary_seconds, self.gain) {
            writeln!(f, ", about {} of it in shuffles and operators", duration(seconds))?;
            if range.is_worthwhile_gain() {
                write!(f, "  estimated gain: {}", gain(range))?;
            } else {
                write!(f, "  Not worth it: too little of its time is in work that Tungsten would take.")?;
            }
        }
        writeln!(f)?;
        self.findings().iter().try_for_each(|finding| writeln!(f, "  {}", escape_controls(finding)))
    }
}

impl Fleet {
    pub fn saving(&self) -> Option<String> {
        let (low, high) = (duration(self.saved_task_seconds.low), duration(self.saved_task_seconds.high));
        (self.worthwhile > 0).then(|| {
            format!("{} would save {low} to {high} of task time", count(self.worthwhile, "application"))
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (rank, advice) in (1..).zip(&self.applications) {
            write!(f, "{rank}. ")?;
            advice.write_summary(f)?;
            advice
                .queries
                .iter()
                .try_for_each(|query| writeln!(f, "{}", escape_controls(&query.to_string())))?;
            advice.omission().iter().try_for_each(|omission| writeln!(f, "  {omission}"))?;
            writeln!(f)?;
        }
        for Problem { problem, .. } in &self.problems {
            writeln!(f, "not read: {}", escape_controls(problem))?;
        }
        let Fleet { applications, wall_seconds, core_hours, task_seconds, .. } = self.fleet;
        let (wall, held, tasks) = (duration(wall_seconds), hours(core_hours), duration(task_seconds));
        write!(
            f,
            "{}: wall time {wall}, core hours {held}, task time {tasks}",
            count(applications, "application")
        )?;
        self.fleet.saving().iter().try_for_each(|saving| write!(f, "\n{saving}, by a rough estimate"))
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let listed = |before, after| {
            let figures = CHANGES.iter().zip(changes(before, after));
            figures.map(|(name, change)| format!("  {name}: {change}\n")).collect::<String>()
        };
        for (title, run) in [("before", &self.before), ("after", &self.after)] {
            write!(f, "{title}: ")?;
            run.write_summary(f)?;
            writeln!(f)?;
        }
        for pair in &self.queries {
            writeln!(f, "{:?}", pair.description)?;
            if let (Some(before), Some(after)) = (&pair.before, &pair.after) {
                f.write_str(&listed((before.wall_seconds, before.usage), (after.wall_seconds, after.usage)))?;
            }
            pair.findings().iter().try_for_each(|finding| writeln!(f, "  {}", escape_controls(finding)))?;
        }
        let (before, after) = (&self.before, &self.after);
        write!(
            f,
            "\nin all\n{}",
            listed((before.wall_seconds, before.usage), (after.wall_seconds, after.usage))
        )?;
        write!(f, "  core hours: {}", self.core_hours())?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl Comparison {
    pub fn core_hours(&self) -> String {
        [&self.before, &self.after].map(|run| or_unknown(run.core_hours, hours)).join(" -> ")
    }
}

impl Pair {
    /// The findings of the later run's query, after a note if only one run has the query.
    pub fn findings(&self) -> Vec<String> {
        let lone = |side, query: &Query| {
            format!("only {side}, with a task time of {}", duration(query.usage.task_seconds))
        };
        match (&self.before, &self.after) {
            (Some(_), Some(after)) => after.findings(),
            (None, Some(after)) => [vec![lone("after", after)], after.findings()].concat(),
            (before, None) => before.iter().map(|before| lone("before", before)).collect(),
        }
    }
}
