//! `tungsten advise`: from Spark's event logs, which applications would gain, and what Tungsten took of those it ran in.

mod application;
mod decode;
mod events;
mod find;
mod lzf;
mod model;
mod plan;
mod report;
mod settings;
mod stage;

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::failure::warn;
use crate::job::{Job, count};
use application::Application;
use events::{NotALog, Reader};
use report::{Problem, Report};

/// Rank Spark applications by what Tungsten would gain them, or show what it took, from their event logs
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten advise /var/log/spark/events\n  tungsten advise app-1234.zstd --json"
)]
pub struct Advise {
    /// An event log, the folder of a rolling one, or a folder with many of either
    #[arg(value_name = "EVENT_LOG_OR_FOLDER", required = true)]
    paths: Vec<PathBuf>,

    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Advise {
    pub fn run(self, job: Job) -> Result<()> {
        self.paths.iter().try_for_each(|path| job.protect(path))?;
        let resources = job.resources(1);
        let task = resources.task();
        let logs = find::logs(&self.paths)?;
        job.progress.begin("reading", Some(logs.iter().map(|log| log.bytes).sum()));

        // Parsing a line may take several times its size.
        let mut reader = Reader::new(&resources, (job.budget / 16).max(1 << 20));
        let (mut report, mut charges) = (Report::default(), vec![]);
        for log in &logs {
            let mut application = Application::default();
            match reader.read(log, &mut application) {
                Ok(()) => {
                    let advice = application.advice(log);
                    charges.push(task.reserve(advice.footprint(), "the report")?);
                    report.applications.push(advice);
                }
                Err(error) if error.is::<tungsten::Error>() => return Err(error),
                Err(error) if error.is::<NotALog>() && !log.was_named => warn(&format!("{error}")),
                Err(error) => report.problems.push(Problem::new(&log.path, &error)),
            }
        }
        match (&report.applications[..], &report.problems[..]) {
            ([], []) => bail!("there are no event logs there; name the folder that spark.eventLog.dir gives"),
            ([], [only]) => bail!("{}", only.problem),
            _ => report.rank(),
        }

        let unread = count(report.problems.len() as u64, "log");
        let failure = format!("{unread} could not be read; the report names each");
        job.print_report(&report, self.json, (!report.problems.is_empty()).then_some(failure))
    }
}
