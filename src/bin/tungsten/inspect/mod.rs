//! `tungsten inspect`: what the map outputs in a folder hold, and whether they are sound.

mod executors;
mod find;
mod report;
mod survey;

use std::path::PathBuf;

use anyhow::Result;

use crate::job::{Job, count};
use report::Report;
use survey::Surveyor;

/// Show the maps, partitions and skew of a shuffle folder, or of a Spark executor's local directory
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten inspect out --verify\n  tungsten inspect /mnt/spark-local --json"
)]
pub struct Inspect {
    /// A folder with map outputs in it, or in folders below it. Give all local directories of an executor
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Read every byte, and check it against its checksum
    #[arg(long)]
    verify: bool,

    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, job: Job) -> Result<()> {
        self.paths.iter().try_for_each(|path| job.protect(path))?;
        let resources = job.resources(1);
        let task = resources.task();
        let mut found = find::shuffles(&self.paths, &task)?;
        executors::join_folders(&mut found.shuffles);
        if self.verify {
            job.progress.begin("verifying", Some(found.data_bytes));
        }
        let mut surveyor = Surveyor::new(&resources, &task, self.verify)?;
        let shuffles = found
            .shuffles
            .iter()
            .map(|(key, shuffle)| surveyor.survey(key, shuffle))
            .collect::<Result<_>>()?;
        let report = Report {
            shuffles,
            verified: self.verify,
            problem_count: surveyor.problem_count,
            problems: surveyor.problems,
        };

        let failure =
            format!("found {}; write those map outputs again", count(report.problem_count, "problem"));
        job.print_report(&report, self.json, (report.problem_count > 0).then_some(failure))
    }
}
