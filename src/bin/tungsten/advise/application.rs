//! Adding up one application's events, in memory that does not grow with their number.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indicatif::HumanBytes;
use serde_json::from_slice;

use super::clock::Clock;
use super::events::{
    ApplicationEnd, ApplicationStart, ExecutionEnd, JobEnd, JobStart, Listener, LogStart, StageEvent, TaskEnd,
};
use super::find::Log;
use super::model::{Range, Time, Work};
use super::plan::Plan;
use super::queries::{Key, Queries};
use super::report::{Advice, Fallback, Skew, Spill, Usage, shortened};
use super::roles::Roles;
use super::settings::Settings;
use super::stage::Stage;
use crate::job::count;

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
    clock: Clock,
    roles: Roles,
    queries: Queries,
    open_stages: BTreeMap<i64, Stage>,

    usage: Usage,
    time: Time,
    work: Work,
    map_stages: u64,
    missing_tasks: u64,
    largest_spill: f64,
    skews: Vec<Skew>,
    spills: Vec<Spill>,
}

impl Listener for Application {
    fn on_event(&mut self, name: &[u8], json: &[u8]) -> serde_json::Result<()> {
        match name {
            b"SparkListenerTaskEnd" => {
                let task: TaskEnd<'_> = from_slice(json)?;
                self.clock.advance(task.info.finished);
                self.open_stages.entry(task.stage).or_default().add(&task, &self.roles);
            }
            b"SparkListenerStageSubmitted" => {
                let stage = from_slice::<StageEvent>(json)?.info;
                self.open_stages.entry(stage.id).or_default().name = shortened(&stage.name);
            }
            b"SparkListenerStageCompleted" => {
                let stage = from_slice::<StageEvent>(json)?.info;
                let missing = self.open_stages.entry(stage.id).or_default().missing_tasks(&stage);
                self.missing_tasks = self.missing_tasks.saturating_add(missing);
                self.close(stage.id);
            }
            b"SparkListenerJobStart" => self.queries.begin_job(&from_slice::<JobStart>(json)?),
            b"SparkListenerJobEnd" => {
                let job: JobEnd = from_slice(json)?;
                self.end_query(Key::Job(job.id), job.millis, true);
            }
            b"SparkListenerSQLExecutionStart" | b"SparkListenerSQLAdaptiveExecutionUpdate" => {
                let mut plan = Plan::read(json)?;
                let key = Key::Execution(plan.execution);
                if name.ends_with(b"Start") {
                    self.queries.begin(key, &plan.description, plan.millis);
                }
                let reported = std::mem::take(&mut plan.fallbacks);
                self.queries.set_operators(key, self.roles.learn(plan), reported);
            }
            b"SparkListenerSQLExecutionEnd" => {
                let end: ExecutionEnd = from_slice(json)?;
                self.end_query(Key::Execution(end.id), end.millis, end.error.is_none_or(|it| it.is_empty()));
            }
            b"SparkListenerExecutorAdded" | b"SparkListenerExecutorRemoved" => {
                self.clock.on_executor(from_slice(json)?)
            }
            b"SparkListenerLogStart" | b"DBCEventLoggingListenerMetadata" => {
                self.version = Some(shortened(&from_slice::<LogStart>(json)?.version))
            }
            b"SparkListenerEnvironmentUpdate" => {
                // Spark posts an update whenever a jar or a file is added, and those lack Tungsten's report.
                let settings = Settings::of(&from_slice(json)?);
                if settings.taken.is_some() || self.settings.taken.is_none() {
                    self.settings = settings;
                }
            }
            b"SparkListenerApplicationStart" => {
                self.start = from_slice(json)?;
                self.clock.start = self.start.millis;
            }
            b"SparkListenerApplicationEnd" => {
                self.clock.advance(from_slice::<ApplicationEnd>(json)?.millis);
                self.is_finished = true;
            }
            _ => {}
        }
        self.close_all_but(MOST_OPEN_STAGES);
        if let Some(key) = self.queries.overdue() {
            self.queries.end(key, None, false, &self.settings);
        }
        Ok(())
    }
}

impl Application {
    pub fn keeping(queries: usize) -> Self {
        Self { queries: Queries::keeping(queries), ..Self::default() }
    }

    fn end_query(&mut self, key: Key, millis: Option<f64>, is_complete: bool) {
        self.clock.advance(millis);
        // A stage that is still open has lost the event of its completion, or was cancelled and completes later.
        let own: Vec<_> =
            self.open_stages.iter().filter(|(id, _)| self.queries.of_stage(**id) == Some(key)).collect();
        for (&id, stage) in own {
            self.queries.add_stage(id, stage.usage, stage.work.time(stage.usage.task_seconds));
        }
        self.queries.end(key, millis, is_complete, &self.settings);
    }

    fn close_all_but(&mut self, stages: usize) {
        while self.open_stages.len() > stages
            && let Some(&oldest) = self.open_stages.keys().next()
        {
            self.close(oldest);
        }
    }

    fn close(&mut self, id: i64) {
        let Some(stage) = self.open_stages.remove(&id) else { return };
        let time = stage.work.time(stage.usage.task_seconds);
        self.queries.add_stage(id, stage.usage, time);
        self.usage += stage.usage;
        self.time += time;
        self.work += stage.work;
        self.map_stages += u64::from(stage.writes_shuffle);
        self.largest_spill = self.largest_spill.max(stage.largest_spill);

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
        let shuffles = obstacle
            .filter(|_| self.map_stages > 0)
            .map(|reason| Fallback::new(self.map_stages, "shuffles", reason));
        shuffles.into_iter().chain(self.queries.fallbacks.iter().cloned()).collect()
    }

    fn notes_on_log(&self, log: &Log) -> Vec<String> {
        let missing = format!(
            "The log lacks {}, whose time is in no figure here. Spark drops events when its queue is full; raise \
            spark.scheduler.listenerbus.eventqueue.capacity.",
            count(self.missing_tasks, "task")
        );
        let notes = [
            (log.lacks_parts, "Some of the log's numbered files are missing."),
            (self.missing_tasks > 0, &missing),
            (!self.is_finished, "The log is unfinished, so the figures cover the tasks that have ended."),
            (
                log.is_compacted,
                "The history server has compacted the log, so some finished jobs are missing.",
            ),
            (self.line().is_some_and(|line| line < OLDEST_SPARK), "Tungsten needs Spark 3.5 or later."),
            (
                self.settings.has_tungsten && self.settings.taken.is_none(),
                "Tungsten was on, but the log has no report of it.",
            ),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }

    pub fn advice(mut self, log: &Log) -> Advice {
        self.close_all_but(0);
        let queries = self.queries.finish(&self.settings);
        let (is_stock, mut notes) = (!self.settings.has_tungsten, self.notes_on_log(log));
        let gain = |takes_shuffles| Range::of_gain(self.time, self.usage.task_seconds, takes_shuffles);
        let (gain, full_gain) = (gain(self.settings.shuffle_obstacle.is_none()), gain(true));
        let is_worthwhile = !is_stock || gain.is_worthwhile_gain();
        if is_stock && self.settings.has_other_manager && self.map_stages > 0 {
            notes.push(format!(
                "Keep your shuffle manager. Its shuffles gain nothing, so the likely gain is {:.2}x, where Tungsten's \
                manager would give {:.2}x.",
                gain.likely, full_gain.likely
            ));
        }
        let is_spark_3 = self.line().is_some_and(|(major, _)| major == 3);
        let mut settings = if is_worthwhile { self.settings.advice(is_spark_3) } else { vec![] };
        if !is_stock && self.settings.taken.as_ref().is_some_and(|taken| taken.spilled_bytes > 0) {
            match self.settings.memory.to_hold(self.largest_spill, self.clock.most_cores) {
                Some(setting) => settings.push(setting),
                None => notes.push(format!(
                    "One task spilled {}, which is too much to hold. Split the stages that spilled into more tasks.",
                    HumanBytes(self.largest_spill as u64)
                )),
            }
        }
        Advice {
            log: log.path.to_string_lossy().into(),
            name: shortened(&self.start.name),
            id: self.start.id.as_deref().map(shortened),
            finished: self.is_finished,
            tungsten: !is_stock,
            wall_seconds: self.clock.wall_seconds(),
            core_hours: self.clock.core_hours(),
            usage: self.usage,
            missing_tasks: self.missing_tasks,
            boundary_seconds: is_stock.then_some(self.time.total()),
            operator_seconds: is_stock.then_some(self.time),
            gain: is_stock.then_some(gain),
            worthwhile: is_stock.then_some(is_worthwhile),
            work: is_stock.then_some(self.work),
            fallbacks: if is_stock { self.expected_fallbacks() } else { self.settings.fallbacks },
            taken: self.settings.taken.filter(|_| !is_stock),
            query_count: self.queries.count,
            queries,
            skewed_stages: self.skews,
            spilling_stages: self.spills,
            settings,
            notes,
            spark_version: self.version,
        }
    }
}
