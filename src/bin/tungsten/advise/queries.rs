//! Adding up an application's stages by query. A job outside any SQL execution counts as a query of its own.

use std::collections::BTreeMap;

use super::events::JobStart;
use super::model::{Range, Time};
use super::operators::{Operator, Verdict};
use super::report::{Fallback, Query, Usage, shortened};
use super::roles::forget_oldest;
use super::settings::Settings;

/// Spark drops events when it is busy, so some queries never end. Beyond this many, the oldest is taken as ended.
const MOST_OPEN_QUERIES: usize = 1024;
const MOST_STAGES: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Execution(i64),
    Job(i64),
}

#[derive(Default)]
struct Open {
    /// How many queries began before it.
    number: u64,
    description: String,
    began: Option<f64>,
    usage: Usage,
    time: Time,
    ours: BTreeMap<Operator, u64>,
    fit: BTreeMap<Operator, u64>,
    unfit: Vec<Fallback>,
    /// The plug-in's own reasons, which take the place of those that a plan's text shows.
    reported: Vec<Fallback>,
}

#[derive(Default)]
pub struct Queries {
    /// How many to keep: those with the most task time.
    most: usize,
    begun: u64,
    open: BTreeMap<Key, Open>,
    by_stage: BTreeMap<i64, Key>,
    kept: Vec<Query>,
    /// How many have run any task.
    pub count: u64,
    /// What all of them leave to Spark.
    pub fallbacks: Vec<Fallback>,
}

impl Queries {
    pub fn keeping(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    pub fn begin(&mut self, key: Key, description: &str, millis: Option<f64>) {
        let description = shortened(description);
        self.open.insert(key, Open { number: self.begun, description, began: millis, ..Open::default() });
        self.begun += 1;
    }

    pub fn begin_job(&mut self, job: &JobStart) {
        let execution = job.execution().map(Key::Execution).filter(|key| self.open.contains_key(key));
        if execution.is_none() {
            self.begin(Key::Job(job.id), job.description(), job.millis);
        }
        self.by_stage
            .extend(job.stages.iter().map(|stage| (stage.id, execution.unwrap_or(Key::Job(job.id)))));
        forget_oldest(&mut self.by_stage, MOST_STAGES);
    }

    /// The operators of a plan replace those of the plan before.
    pub fn set_operators(&mut self, key: Key, operators: Vec<(Operator, Verdict)>, reported: Vec<Fallback>) {
        let Some(query) = self.open.get_mut(&key) else { return };
        (query.ours, query.fit, query.unfit) = Default::default();
        query.reported = reported;
        for (operator, verdict) in operators {
            match verdict {
                Verdict::Ours => *query.ours.entry(operator).or_default() += 1,
                Verdict::Fit => *query.fit.entry(operator).or_default() += 1,
                Verdict::Unfit(reason) => Fallback::of_nodes(1, operator, &reason).add_to(&mut query.unfit),
            }
        }
    }

    pub fn of_stage(&self, stage: i64) -> Option<Key> {
        self.by_stage.get(&stage).copied()
    }

    pub fn add_stage(&mut self, stage: i64, usage: Usage, time: Time) {
        if let Some(query) = self.of_stage(stage).and_then(|key| self.open.get_mut(&key)) {
            query.usage += usage;
            query.time += time;
        }
    }

    /// The oldest query, if too many are open.
    pub fn overdue(&self) -> Option<Key> {
        let open = Some(&self.open).filter(|open| open.len() > MOST_OPEN_QUERIES)?;
        let firsts = [open.first_key_value(), open.range(Key::Job(i64::MIN)..).next()];
        firsts.into_iter().flatten().min_by_key(|(_, query)| query.number).map(|(&key, _)| key)
    }

    /// `is_complete` says that the query ran to its end, so that its last plan is the final one.
    pub fn end(&mut self, key: Key, millis: Option<f64>, is_complete: bool, settings: &Settings) {
        let Some(mut query) = self.open.remove(&key).filter(|query| query.usage.tasks > 0) else { return };
        let (is_stock, mut fallbacks) = (!settings.has_tungsten, query.unfit);
        if settings.has_other_manager
            && let Some(count) = query.fit.remove(&Operator::Exchange)
        {
            Fallback::of_nodes(count, Operator::Exchange, "the shuffle manager is not Tungsten's")
                .add_to(&mut fallbacks);
        }
        if !is_stock && is_complete {
            for (&operator, &count) in &query.fit {
                Fallback::of_nodes(count, operator, "the plan does not show why").add_to(&mut fallbacks);
            }
        }
        if !is_stock && !query.reported.is_empty() {
            fallbacks = query.reported;
        }
        fallbacks.iter().for_each(|fallback| fallback.clone().add_to(&mut self.fallbacks));

        let (execution, job) = match key {
            Key::Execution(id) => (Some(id), None),
            Key::Job(id) => (None, Some(id)),
        };
        let gain = Range::of_gain(query.time, query.usage.task_seconds, settings.shuffle_obstacle.is_none());
        self.count += 1;
        self.kept.push(Query {
            number: query.number,
            execution,
            job,
            description: query.description,
            wall_seconds: millis.zip(query.began).map(|(end, start)| (end - start).max(0.0) / 1e3),
            usage: query.usage,
            operator_seconds: is_stock.then_some(query.time),
            gain: is_stock.then_some(gain),
            operators: if is_stock { query.fit } else { query.ours },
            fallbacks,
        });
        if self.kept.len() > self.most.saturating_mul(2) {
            self.rank();
        }
    }

    fn rank(&mut self) {
        self.kept.sort_by(|one, other| other.usage.task_seconds.total_cmp(&one.usage.task_seconds));
        self.kept.truncate(self.most);
    }

    /// Ends those that are open, and returns those that are kept, with the most task time first.
    pub fn finish(&mut self, settings: &Settings) -> Vec<Query> {
        while let Some(&key) = self.open.keys().next() {
            self.end(key, None, false, settings);
        }
        self.rank();
        std::mem::take(&mut self.kept)
    }
}
