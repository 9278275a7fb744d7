//! One run of a subcommand: its memory and threads, and its report.

mod options;
mod progress;

use std::cell::RefCell;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanCount};
use tungsten::{Hardware, MemoryManager, Tuning};

use crate::failure::{say, usage};
use crate::interrupt;
use crate::output::OutputFile;
use crate::stats::Stats;
use crate::table::{Input, Malformed, Resources, Table, TableOptions};
pub use options::JobOptions;
use progress::Progress;

/// With less memory or input than this, another thread costs more than it gives.
const MEMORY_PER_THREAD: usize = 4 << 20;
const INPUT_PER_THREAD: u64 = 1 << 20;
const MAX_THREADS: usize = 256;

pub struct Job {
    pub options: JobOptions,
    pub budget: usize,
    pub progress: Progress,
    /// The pool of the latest attempt.
    memory: RefCell<Option<MemoryManager>>,
    /// Opened first, so that a wrong path does not show only after the work.
    stats_file: Option<OutputFile>,
    began: Instant,
}

impl Job {
    pub fn new(options: JobOptions) -> Result<Self> {
        interrupt::survive_size_limit()?;
        for folder in &options.temp_dirs {
            tempfile::tempfile_in(folder)
                .with_context(|| format!("cannot spill to --temp-dir {folder:?}"))?;
        }
        Ok(Self {
            budget: options.memory.unwrap_or(Tuning::detect().default_budget()),
            stats_file: options
                .stats
                .as_deref()
                .map(|path| OutputFile::create(Some(path), options.sync))
                .transpose()?,
            progress: Progress::new(options.quiet),
            memory: RefCell::default(),
            began: Instant::now(),
            options,
        })
    }

    /// Refuses a `--stats` that would change this input or output, be it a file or a folder.
    pub fn spare(&self, path: &Path) -> Result<()> {
        if self.stats_file.as_ref().is_some_and(|stats| stats.would_change(path)) {
            return Err(usage(format!("--stats would change {path:?}; give it a file elsewhere")));
        }
        Ok(())
    }

    /// The file that `-o` names, or else standard output.
    pub fn output_file(&self, path: Option<&Path>) -> Result<OutputFile> {
        path.map_or(Ok(()), |path| self.spare(path))?;
        OutputFile::create(path, self.options.sync)
    }

    pub fn most_threads(&self) -> usize {
        self.options.threads.map_or(Hardware::detect().cpus, usize::from).min(MAX_THREADS)
    }

    /// The whole budget, as one pool for this many threads.
    pub fn resources(&self, threads: usize) -> Resources {
        let memory = MemoryManager::builder().budget(self.budget).expected_tasks(threads).build();
        self.memory.replace(Some(memory.clone()));
        let has_spare_thread = self.most_threads() >= 2 * threads;
        Resources {
            memory,
            threads,
            has_spare_thread,
            cancel: interrupt::token(),
            progress: self.progress.bar.clone(),
        }
    }

    /// Runs `work` on the table. If a row is too long for one of several threads, runs it again on one.
    pub fn with_table<T>(
        &self,
        options: &TableOptions,
        work: impl Fn(Table<'_>, &Resources) -> Result<T>,
    ) -> Result<T> {
        options.paths.iter().try_for_each(|path| self.spare(path))?;
        let inputs = options.paths.iter().map(|path| Input::find(path)).collect::<Result<Vec<_>>>()?;
        if inputs.iter().filter(|input| input.is_stdin()).count() > 1 {
            return Err(usage("standard input can be read only once; give `-` once"));
        }
        let size: Option<u64> = inputs.iter().map(|input| input.size).sum();
        let share = inputs.iter().map(Input::least_share).fold(MEMORY_PER_THREAD, usize::max);
        let is_divisible = inputs.iter().any(|input| input.is_divisible(options.encoding));
        let threads = self
            .most_threads()
            .min(if is_divisible { usize::MAX } else { inputs.len() })
            .min(self.budget / share)
            .min((size.unwrap_or(0) / INPUT_PER_THREAD) as usize)
            .max(1);
        let attempt = |threads| {
            let resources = self.resources(threads);
            self.progress.begin("reading", size);
            work(Table::open(&inputs, options, &resources)?, &resources)
        };
        attempt(threads).or_else(|error| match error.downcast_ref::<Malformed>() {
            Some(malformed) if malformed.too_long && threads > 1 => attempt(1),
            _ => Err(error),
        })
    }

    /// Ends the job, and writes the statistics if they were asked for.
    pub fn write_stats(self, stats: &mut Stats) -> Result<()> {
        self.progress.bar.finish_and_clear();
        stats.close(self.began.elapsed(), self.memory.take().map_or(0, |memory| memory.peak()));
        let Some(mut file) = self.stats_file else { return Ok(()) };
        file.write_row(&serde_json::to_vec_pretty(&stats)?)?;
        file.commit().map(drop)
    }

    /// Ends the job with a summary too, in which `outcome` says what became of the rows.
    pub fn finish(self, mut stats: Stats, outcome: &str) -> Result<()> {
        let (quiet, began) = (self.options.quiet, self.began);
        self.write_stats(&mut stats)?;
        if !quiet {
            say(&format!(
                "{} {outcome} in {:.2} s, with {} and {} of memory",
                count(stats.records, "row"),
                began.elapsed().as_secs_f64(),
                count(stats.spills, "spill"),
                HumanBytes(stats.peak_memory_bytes),
            ));
        }
        Ok(())
    }
}

/// Such as "1 row" or "2,000 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}
