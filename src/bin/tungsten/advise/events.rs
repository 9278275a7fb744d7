//! Reading a log's events, which are lines of JSON, and the fields of them that the advice needs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanBytes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::decode;
use super::find::Log;
use super::repair::repair_text;
use crate::failure::warn;
use crate::table::Resources;

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Spark event log{1}")]
pub struct NotALog(PathBuf, &'static str);

pub trait Listener {
    /// `name` is the event's class without its package.
    fn on_event(&mut self, name: &[u8], json: &[u8]) -> serde_json::Result<()>;
}

pub struct Reader<'a> {
    resources: &'a Resources,
    line: Vec<u8>,
    longest_line: usize,
}

impl<'a> Reader<'a> {
    pub fn new(resources: &'a Resources, longest_line: usize) -> Self {
        Self { resources, line: vec![], longest_line }
    }

    pub fn read(&mut self, log: &Log, listener: &mut impl Listener) -> Result<()> {
        let mut events = 0;
        for (index, file) in log.files.iter().enumerate() {
            let is_last = index + 1 == log.files.len();
            events += self.read_file(file, is_last, listener)?;
        }
        ensure!(events > 0, NotALog(log.path.clone(), ", or Spark has written no event to it yet"));
        Ok(())
    }

    /// Returns how many events there were. A log's last file may break off anywhere, since Spark may still be writing it.
    fn read_file(&mut self, path: &Path, is_last: bool, listener: &mut impl Listener) -> Result<u64> {
        let unreadable = || format!("cannot read {path:?}");
        let file = self.resources.progress.wrap_read(File::open(path).with_context(unreadable)?);
        let mut text = decode::text(file, self.longest_line).with_context(unreadable)?;
        let mut events = 0;
        for number in 1u64.. {
            self.resources.cancel.check()?;
            let is_whole = match self.next_line(&mut text) {
                Ok(_) if self.line.is_empty() => break,
                Err(error) if is_last && error.kind() == ErrorKind::UnexpectedEof => break,
                other => other.with_context(unreadable)?,
            };
            repair_text(&mut self.line);
            let json = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
            let is_understood = match event_name(json) {
                None if json.trim_ascii().is_empty() => continue,
                None if events == 0 && json.starts_with(b"PK") => {
                    bail!(NotALog(path.into(), "; unzip it first"))
                }
                None if events == 0 => bail!(NotALog(path.into(), "")),
                None => false,
                Some(_) if !is_whole => {
                    let limit = HumanBytes(self.longest_line as u64);
                    warn(&format!("{path:?} has events of over {limit}, which are left out; raise --memory"));
                    true
                }
                Some(name) => listener.on_event(name, json).is_ok(),
            };
            // The parser's own message is left out, because it may quote a secret.
            let broke_off = is_last && !json.ends_with(b"\n");
            ensure!(is_understood || broke_off, "line {number} of {path:?} is damaged; copy the log again");
            events += 1;
        }
        Ok(events)
    }

    /// Returns whether all of the line was kept.
    fn next_line(&mut self, text: &mut impl BufRead) -> std::io::Result<bool> {
        self.line.clear();
        let len = text.by_ref().take(self.longest_line as u64).read_until(b'\n', &mut self.line)?;
        let is_whole = len < self.longest_line || self.line.ends_with(b"\n");
        if !is_whole {
            text.skip_until(b'\n')?;
        }
        Ok(is_whole)
    }
}

/// Spark writes the name first, so most events need no parsing at all.
fn event_name(json: &[u8]) -> Option<&[u8]> {
    let mut pieces = json.split(|&byte| byte == b'"').map(<[u8]>::trim_ascii);
    match [pieces.next()?, pieces.next()?, pieces.next()?, pieces.next()?] {
        [b"{", b"Event", b":", name] => name.rsplit(|&byte| byte == b'.').next(),
        _ => None,
    }
}

#[derive(Deserialize)]
pub struct LogStart {
    #[serde(rename = "Spark Version")]
    pub version: String,
}

#[derive(Default, Deserialize)]
pub struct ApplicationStart {
    #[serde(rename = "App Name")]
    pub name: String,
    #[serde(rename = "App ID")]
    pub id: Option<String>,
    #[serde(rename = "Timestamp")]
    pub millis: Option<f64>,
}

#[derive(Deserialize)]
pub struct ApplicationEnd {
    #[serde(rename = "Timestamp")]
    pub millis: Option<f64>,
}

/// An executor was added, or was removed. Only the first has `info`.
#[derive(Deserialize)]
pub struct ExecutorEvent {
    #[serde(rename = "Executor ID")]
    pub id: String,
    #[serde(rename = "Timestamp")]
    pub millis: f64,
    #[serde(rename = "Executor Info")]
    pub info: Option<ExecutorInfo>,
}

#[derive(Deserialize)]
pub struct ExecutorInfo {
    #[serde(rename = "Total Cores")]
    pub cores: f64,
}

#[derive(Deserialize)]
pub struct JobStart {
    #[serde(rename = "Job ID")]
    pub id: i64,
    #[serde(rename = "Submission Time")]
    pub millis: Option<f64>,
    #[serde(rename = "Stage Infos", default)]
    pub stages: Vec<StageInfo>,
    #[serde(rename = "Properties")]
    properties: Option<JobProperties>,
}

#[derive(Deserialize)]
struct JobProperties {
    #[serde(rename = "spark.sql.execution.id")]
    execution: Option<String>,
    #[serde(rename = "spark.job.description")]
    description: Option<String>,
}

impl JobStart {
    pub fn execution(&self) -> Option<i64> {
        self.properties.as_ref()?.execution.as_ref()?.parse().ok()
    }

    /// As in Spark's UI, a job without a description goes by the name of its last stage.
    pub fn description(&self) -> &str {
        let given = self.properties.as_ref().and_then(|properties| properties.description.as_deref());
        given.or_else(|| Some(&self.stages.iter().max_by_key(|stage| stage.id)?.name)).unwrap_or("")
    }
}

#[derive(Deserialize)]
pub struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: i64,
    #[serde(rename = "Completion Time")]
    pub millis: Option<f64>,
}

#[derive(Deserialize)]
pub struct ExecutionEnd {
    #[serde(rename = "executionId")]
    pub id: i64,
    #[serde(rename = "time")]
    pub millis: Option<f64>,
    #[serde(rename = "errorMessage")]
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct EnvironmentUpdate {
    #[serde(rename = "Spark Properties")]
    pub properties: BTreeMap<String, Option<String>>,
}

/// A stage was submitted, or has completed.
#[derive(Deserialize)]
pub struct StageEvent {
    #[serde(rename = "Stage Info")]
    pub info: StageInfo,
}

#[derive(Deserialize)]
pub struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: i64,
    #[serde(rename = "Stage Name")]
    pub name: String,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: i64,
    #[serde(rename = "Number of Tasks", default)]
    pub tasks: u64,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct TaskEnd<'a> {
    #[serde(rename = "Stage ID")]
    pub stage: i64,
    #[serde(rename = "Task Info", borrow)]
    pub info: TaskInfo<'a>,
    /// A task that was lost with its executor has none.
    #[serde(rename = "Task Metrics")]
    pub metrics: Option<TaskMetrics>,
}

#[derive(Deserialize)]
pub struct TaskInfo<'a> {
    #[serde(rename = "Accumulables", borrow, default)]
    pub accumulators: Vec<Accumulator<'a>>,
    #[serde(rename = "Finish Time")]
    pub finished: Option<f64>,
    #[serde(rename = "Failed", default)]
    pub has_failed: bool,
    #[serde(rename = "Killed", default)]
    pub was_killed: bool,
}

#[derive(Deserialize)]
pub struct Accumulator<'a> {
    #[serde(rename = "ID")]
    pub id: i64,
    #[serde(rename = "Name", borrow)]
    name: Option<&'a RawValue>,
    #[serde(rename = "Update", borrow)]
    update: Option<&'a RawValue>,
}

impl Accumulator<'_> {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.is_some_and(|json| json.get().trim_matches('"') == name)
    }

    /// What the task added. A SQL metric is a number in quotes.
    pub fn update(&self) -> f64 {
        self.update.and_then(|json| json.get().trim_matches('"').parse::<u64>().ok()).unwrap_or(0) as f64
    }
}

/// The numbers are floats so that no sum of them overflows.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskMetrics {
    #[serde(rename = "Executor Run Time")]
    pub millis: f64,
    #[serde(rename = "Executor CPU Time")]
    pub cpu_nanos: f64,
    #[serde(rename = "Memory Bytes Spilled")]
    pub spilled_memory: f64,
    #[serde(rename = "Disk Bytes Spilled")]
    pub spilled_bytes: f64,
    #[serde(rename = "Shuffle Write Metrics")]
    pub written: Written,
    #[serde(rename = "Shuffle Read Metrics")]
    pub fetched: Fetched,
    #[serde(rename = "Input Metrics")]
    pub scanned: Fetched,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Written {
    #[serde(rename = "Shuffle Bytes Written")]
    pub bytes: f64,
    #[serde(rename = "Shuffle Records Written")]
    pub records: f64,
    #[serde(rename = "Shuffle Write Time")]
    pub nanos: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fetched {
    #[serde(rename = "Total Records Read", alias = "Records Read")]
    pub records: f64,
}
