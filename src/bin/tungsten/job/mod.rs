//! One run of a subcommand: its memory and threads, and its report.

mod options;
mod progress;

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanCount};
use nix::sys::resource::{Resource, getrlimit};
use serde::Serialize;
use tungsten::{Hardware, MemoryManager, Tuning};

use crate::failure::{NoThread, escape_controls_in_json, print_notes, say, usage};
use crate::interrupt;
use crate::output::{COMPRESSOR_SIZE, OutputFile, OutputOptions};
use crate::refusal::Retry;
use crate::stats::Stats;
use crate::table::{Input, Inputs, Malformed, Mentions, Resources, Table};
pub use options::JobOptions;
use progress::Progress;

/// With less memory or input than this, another thread costs more than it gives.
const MEMORY_PER_THREAD: usize = 4 << 20;
const INPUT_PER_THREAD: u64 = 1 << 20;
const MAX_THREADS: usize = 256;
/// What a thread maps, though it uses little of it: its stack, and an arena of glibc's allocator.
const ADDRESS_SPACE_PER_THREAD: usize = 136 << 20;

pub struct Job {
    pub options: JobOptions,
    pub budget: usize,
    pub progress: Progress,
    most_threads: usize,
    /// How many threads compress the output, if it is compressed.
    compressors: usize,
    /// The pool of the latest attempt at the job, whose peak goes into the statistics.
    memory: RefCell<Option<MemoryManager>>,
    /// This file is opened first, so that a wrong path does not show only after the work.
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
        let address_space = usize::try_from(getrlimit(Resource::RLIMIT_AS)?.0).unwrap_or(usize::MAX);
        let budget = options.memory.unwrap_or(Tuning::detect().default_budget().min(address_space / 4));
        let mappable_threads = (address_space - budget.min(address_space / 2)) / ADDRESS_SPACE_PER_THREAD;
        let threads = options.threads.map_or(Hardware::detect().cpus, usize::from);
        Ok(Self {
            budget,
            most_threads: threads.min(mappable_threads).clamp(1, MAX_THREADS),
            compressors: 1,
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
    pub fn protect(&self, path: &Path) -> Result<()> {
        if self.stats_file.as_ref().is_some_and(|stats| stats.would_change(path)) {
            return Err(usage(format!("--stats would change {path:?}; give it a file elsewhere")));
        }
        Ok(())
    }

    /// Takes the memory for compressing the output, up to an eighth, out of the budget. One compressor fits
    /// in what the process may use beyond the budget.
    pub fn plan_output(&mut self, output: &OutputOptions) {
        if output.compression().is_some() {
            self.compressors = self.most_threads.min(1 + self.budget / 8 / COMPRESSOR_SIZE);
            self.budget -= (self.compressors - 1) * COMPRESSOR_SIZE;
        }
    }

    /// The file that `-o` names, or else standard output.
    pub fn output_file(&self, output: &OutputOptions) -> Result<OutputFile> {
        output.path.as_deref().map_or(Ok(()), |path| self.protect(path))?;
        let mut file = OutputFile::create(output.path.as_deref(), self.options.sync)?;
        match output.compression() {
            Some(compression) => file.compress(compression, self.compressors)?,
            None if self.most_threads > 1 => file.write_in_background(),
            None => {}
        }
        Ok(file)
    }

    pub fn most_threads(&self) -> usize {
        self.most_threads
    }

    /// The limit on a row, with one thread.
    pub fn longest_row(&self) -> usize {
        self.budget / 8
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
            // With several threads the limit on a row is lower, which leaves room to merge their results.
            max_row: if threads == 1 { self.longest_row() } else { self.budget / (32 * threads) },
            cancel: interrupt::token(),
            progress: self.progress.bar.clone(),
        }
    }

    pub fn find_inputs(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        paths.iter().try_for_each(|path| self.protect(path))?;
        let inputs = paths.iter().map(|path| Input::find(path)).collect::<Result<Vec<_>>>()?;
        if inputs.iter().filter(|input| input.is_stdin()).count() > 1 {
            return Err(usage("standard input can be read only once; give `-` once"));
        }
        Ok(inputs)
    }

    /// Runs `work` on the table, of whose columns the command `mentions` some. If a row is too long for one of
    /// several threads, or the system will not start them, runs it again on one.
    pub fn with_table<T>(
        &self,
        inputs: &Inputs,
        mentions: &Mentions,
        mut work: impl FnMut(Table<'_>, &Resources) -> Result<T>,
    ) -> Result<T> {
        let (options, inputs) = (&inputs.options, self.find_inputs(&inputs.paths)?);
        let size: Option<u64> = inputs.iter().map(|input| input.size).sum();
        let share = inputs.iter().map(Input::least_share).fold(MEMORY_PER_THREAD, usize::max);
        let is_divisible = inputs.iter().any(|input| input.is_divisible(options.encoding));
        let threads = self
            .most_threads()
            .min(if is_divisible { usize::MAX } else { inputs.len() })
            .min(self.budget / share)
            .min((size.unwrap_or(0) / INPUT_PER_THREAD) as usize)
            .max(1);
        let mut attempt = |resources: Resources| {
            self.progress.begin("reading", size);
            work(Table::open(&inputs, options, mentions, &resources, &resources.task())?, &resources)
        };
        attempt(self.resources(threads)).or_else(|error| match Malformed::retry_of(&error) {
            Some(Retry::OnOneThread) if threads > 1 => attempt(self.resources(1)),
            _ if error.is::<NoThread>() && threads > 1 => {
                attempt(Resources { has_spare_thread: false, ..self.resources(1) })
            }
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

    /// Ends a job whose output is a report. `failure` is returned even if nobody reads the report, since a closed
    /// pipe is no error and must not hide it.
    pub fn print_report(
        self,
        report: &(impl Serialize + Display),
        as_json: bool,
        failure: Option<String>,
    ) -> Result<()> {
        let mut output = OutputFile::create(None, false)?;
        self.progress.follow(&mut output, None);
        let text = if as_json {
            escape_controls_in_json(&serde_json::to_string_pretty(report)?)
        } else {
            report.to_string()
        };
        let written = output.write_row(text.as_bytes()).and_then(|()| output.commit());
        let mut stats = Stats::of_output(written.as_ref().map_or(0, |&bytes| bytes));
        stats.add_time("read", self.began.elapsed());
        self.write_stats(&mut stats)?;
        failure.map_or(written.map(drop), |message| Err(anyhow::Error::msg(message)))
    }

    /// Ends the job with a summary too, in which `outcome` says what became of the rows.
    pub fn finish(self, mut stats: Stats, outcome: &str) -> Result<()> {
        let (quiet, began) = (self.options.quiet, self.began);
        self.write_stats(&mut stats)?;
        if !quiet {
            print_notes();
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
