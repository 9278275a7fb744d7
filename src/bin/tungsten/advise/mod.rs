//! `tungsten advise`: from Spark's event logs, which applications would gain, and what Tungsten took of those it ran in.

mod application;
mod calls;
mod clock;
mod compare;
mod decode;
mod events;
mod find;
mod lzf;
mod model;
mod operators;
mod page;
mod plan;
mod queries;
mod reasons;
mod repair;
mod report;
mod roles;
mod settings;
mod sizing;
mod stage;
mod text;

use std::fmt::Display;
use std::path::PathBuf;
use std::{panic, slice, thread};

use anyhow::{Result, bail};

use crate::failure::{NoThread, usage, warn};
use crate::job::{Job, count};
use crate::output::OutputFile;
use crate::table::Resources;
use application::Application;
use compare::Comparison;
use events::{NotALog, Reader};
use find::Log;
use page::Page;
use report::{Problem, Report};

/// What a query of either run may take of the budget in a comparison.
const MEMORY_PER_COMPARED_QUERY: usize = 32 << 10;

/// Rank Spark applications and their queries by what Tungsten would gain them, or compare two runs, from their event logs
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  tungsten advise /var/log/spark/events --html report.html\n  \
    tungsten advise app-1234.zstd --json\n  tungsten advise --before app-1234.zstd --after app-1235.zstd")]
pub struct Advise {
    /// An event log, the folder of a rolling one, or a folder with many of either
    #[arg(value_name = "EVENT_LOG_OR_FOLDER", required_unless_present_any = ["before", "after"])]
    paths: Vec<PathBuf>,

    /// The first of two runs to compare by query
    #[arg(long, value_name = "LOG", requires = "after", conflicts_with_all = ["paths", "queries"])]
    before: Option<PathBuf>,

    /// The second of them
    #[arg(long, value_name = "LOG", requires = "before", conflicts_with_all = ["paths", "queries"])]
    after: Option<PathBuf>,

    /// How many queries to show of each application: those with the most task time
    #[arg(long, value_name = "N", default_value_t = 10)]
    queries: usize,

    /// Also write the report as one page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Advise {
    pub fn run(self, job: Job) -> Result<()> {
        self.paths.iter().chain(&self.before).chain(&self.after).try_for_each(|path| job.protect(path))?;
        let page = self.html.as_deref().map(|path| page::create(path, &job)).transpose()?;
        match self.before.as_ref().zip(self.after.as_ref()) {
            Some((before, after)) => {
                let logs = [only_log("--before", before)?, only_log("--after", after)?];
                let report = read(&job, &logs, job.budget / MEMORY_PER_COMPARED_QUERY)?;
                if let Some(first) = report.problems.first() {
                    bail!("{}", first.problem);
                }
                let Ok([before, after]) = <[_; 2]>::try_from(report.applications) else {
                    bail!("there is no event log to compare; give --before and --after one each");
                };
                let comparison = Comparison::new(before, after);
                write_page(page, Page(&comparison))?;
                job.print_report(&comparison, self.json, None)
            }
            None => {
                let mut report = read(&job, &find::logs(&self.paths)?, self.queries)?;
                match (&report.applications[..], &report.problems[..]) {
                    ([], []) => {
                        bail!("there are no event logs there; name the folder that spark.eventLog.dir gives")
                    }
                    ([], [only]) => bail!("{}", only.problem),
                    _ => report.rank(),
                }
                write_page(page, Page(&report))?;
                let unread = count(report.problems.len() as u64, "log");
                let failure = format!("{unread} could not be read; the report names each");
                job.print_report(&report, self.json, (!report.problems.is_empty()).then_some(failure))
            }
        }
    }
}

fn only_log(flag: &str, path: &PathBuf) -> Result<Log> {
    let logs = <[_; 1]>::try_from(find::logs(slice::from_ref(path))?).map_err(|logs| {
        usage(format!("{flag} takes one run, but {path:?} has {}; name one", count(logs.len() as u64, "log")))
    })?;
    let [log] = logs;
    Ok(log)
}

fn write_page(file: Option<OutputFile>, page: impl Display) -> Result<()> {
    let Some(mut file) = file else { return Ok(()) };
    file.write(page.to_string().as_bytes())?;
    file.commit().map(drop)
}

/// Reads on a thread of its own, since `ulimit -s` may leave the main one too little stack for a deep plan.
fn read(job: &Job, logs: &[Log], queries: usize) -> Result<Report> {
    let resources = job.resources(1);
    job.progress.begin("reading", Some(logs.iter().map(|log| log.bytes).sum()));
    // Parsing a line may take several times its size.
    let longest_line = (job.budget / 16).max(1 << 20);
    thread::scope(|scope| {
        let work = || read_all(&resources, longest_line, logs, queries);
        let reader = thread::Builder::new().stack_size(plan::STACK_SIZE).spawn_scoped(scope, work);
        reader.map_err(NoThread)?.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

fn read_all(resources: &Resources, longest_line: usize, logs: &[Log], queries: usize) -> Result<Report> {
    let (task, mut reader) = (resources.task(), Reader::new(resources, longest_line));
    let (mut report, mut charges) = (Report::default(), vec![]);
    for log in logs {
        let mut application = Application::keeping(queries);
        match reader.read(log, &mut application) {
            Ok(()) => {
                let advice = application.advice(log);
                charges.push(task.reserve(advice.footprint(), "the report")?);
                report.add(advice);
            }
            Err(error) if error.is::<tungsten::Error>() => return Err(error),
            Err(error) if error.is::<NotALog>() && !log.was_named => warn(&format!("{error}")),
            Err(error) => report.problems.push(Problem::new(&log.path, &error)),
        }
    }
    Ok(report)
}
