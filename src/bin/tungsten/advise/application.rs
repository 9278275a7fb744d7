//! Adding up one application's events, in memory that does not grow with their number.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::from_slice;

use super::events::{ApplicationStart, Listener, LogStart, StageEvent, TaskEnd};
use super::find::Log;
use super::model::{Gain, Work};
use super::plan::Roles;
use super::report::{Advice, Fallback, Skew, Spill, shortened};
use super::settings::Settings;
use super::stage::Stage;

/// Spark drops events when it is busy, so some stages never complete. Beyond this many, the oldest is taken as complete.
const MOST_OPEN_STAGES: usize = 4096;
const STAGES_NAMED: usize = 5;
const OLDEST_SPARK: (u32, u32) = (3, 5);

#[derive(Default)]
pub struct Application {
    start: ApplicationStart,
    version: Option<String>,
    is_finished: bool,
    settings: Settings,
    roles: Roles,
    open_stages: BTreeMap<i64, Stage>,

    task_seconds: f64,
    /// The time in shuffles, sorts and aggregates, and the part of it that Tungsten would take.
    boundary_seconds: f64,
    taken_seconds: f64,
    work: Work,
    map_stages: u64,
    stages_with_aggregates_left: u64,
    skews: Vec<Skew>,
    spills: Vec<Spill>,
}

impl Listener for Application {
    fn on_event(&mut self, name: &[u8], json: &[u8]) -> serde_json::Result<()> {
        match name {
            b"SparkListenerTaskEnd" => {
                let task: TaskEnd<'_> = from_slice(json)?;
                self.open_stages.entry(task.stage).or_default().add(&task, &self.roles);
            }
            b"SparkListenerStageSubmitted" => {
                let stage = from_slice::<StageEvent>(json)?.info;
                self.open_stages.entry(stage.id).or_default().name = shortened(&stage.name);
            }
            b"SparkListenerStageCompleted" => self.close(from_slice::<StageEvent>(json)?.info.id),
            b"SparkListenerSQLExecutionStart" | b"SparkListenerSQLAdaptiveExecutionUpdate" => {
                self.roles.learn(json)?
            }
            b"SparkListenerLogStart" => {
                self.version = Some(shortened(&from_slice::<LogStart>(json)?.version))
            }
            b"SparkListenerEnvironmentUpdate" => {
                // Spark posts an update whenever a jar or a file is added, and those lack Tungsten's report.
                let settings = Settings::of(&from_slice(json)?);
                if settings.taken.is_some() || self.settings.taken.is_none() {
                    self.settings = settings;
                }
            }
            b"SparkListenerApplicationStart" => self.start = from_slice(json)?,
            b"SparkListenerApplicationEnd" => self.is_finished = true,
            _ => {}
        }
        self.close_all_but(MOST_OPEN_STAGES);
        Ok(())
    }
}

impl Application {
    fn close_all_but(&mut self, stages: usize) {
        while self.open_stages.len() > stages
            && let Some(&oldest) = self.open_stages.keys().next()
        {
            self.close(oldest);
        }
    }

    fn close(&mut self, id: i64) {
        let Some(stage) = self.open_stages.remove(&id) else { return };
        let taken =
            if self.settings.shuffle_obstacle.is_some() { stage.work.without_shuffles() } else { stage.work };
        self.task_seconds += stage.seconds;
        self.boundary_seconds += stage.work.seconds(stage.seconds);
        self.taken_seconds += taken.seconds(stage.seconds);
        self.work += stage.work;
        self.map_stages += u64::from(stage.writes_shuffle);
        self.stages_with_aggregates_left += u64::from(stage.has_aggregate_left_to_spark);

        self.skews.extend(stage.skew(id));
        self.skews.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
        self.skews.truncate(STAGES_NAMED);
        self.spills.extend(stage.spill(id));
        self.spills.sort_by_key(|spill| Reverse(spill.bytes));
        self.spills.truncate(STAGES_NAMED);
    }

    /// Spark's major and minor version.
    fn line(&self) -> Option<(u32, u32)> {
        let mut numbers = self.version.as_ref()?.split('.').map(|number| number.parse().ok());
        Some((numbers.next()??, numbers.next()??))
    }

    fn expected_fallbacks(&self) -> Vec<Fallback> {
        let codec = "without packed, Tungsten lacks the codec in spark.io.compression.codec";
        let obstacle = self.settings.shuffle_obstacle.or(self.settings.has_unknown_codec.then_some(codec));
        let shuffles = obstacle.map(|reason| Fallback::new(self.map_stages, "shuffles", reason));
        let aggregates = Fallback::new(
            self.stages_with_aggregates_left,
            "aggregating stages",
            "Tungsten lacks a function of theirs, or Spark aggregates them by sorting",
        );
        shuffles.into_iter().chain([aggregates]).filter(|fallback| fallback.count > 0).collect()
    }

    pub fn advice(mut self, log: &Log) -> Advice {
        self.close_all_but(0);
        let (line, is_stock) = (self.line(), !self.settings.has_tungsten);
        let notes = [
            (log.lacks_parts, "Some of the log's numbered files are missing."),
            (!self.is_finished, "The log is unfinished, so the figures cover the tasks that have ended."),
            (
                log.is_compacted,
                "The history server has compacted the log, so some finished jobs are missing.",
            ),
            (line.is_some_and(|line| line < OLDEST_SPARK), "Tungsten needs Spark 3.5 or later."),
            (!is_stock && self.settings.taken.is_none(), "Tungsten was on, but the log has no report of it."),
        ];
        Advice {
            log: log.path.to_string_lossy().into(),
            name: shortened(&self.start.name),
            id: self.start.id.as_deref().map(shortened),
            finished: self.is_finished,
            tungsten: !is_stock,
            task_seconds: self.task_seconds,
            boundary_seconds: is_stock.then_some(self.boundary_seconds),
            gain: is_stock.then(|| Gain::estimate(self.taken_seconds, self.task_seconds)),
            work: is_stock.then_some(self.work),
            settings: self.settings.advice(line.is_some_and(|(major, _)| major == 3)),
            fallbacks: if is_stock { self.expected_fallbacks() } else { self.settings.fallbacks },
            taken: self.settings.taken.filter(|_| !is_stock),
            skewed_stages: self.skews,
            spilling_stages: self.spills,
            notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
            spark_version: self.version,
        }
    }
}
