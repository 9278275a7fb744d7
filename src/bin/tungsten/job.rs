//! What every subcommand shares: its flags, its memory and threads, its progress and its report.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use tungsten::{Hardware, MemoryManager, Tuning};

use crate::failure::{say, usage};
use crate::output::OutputFile;
use crate::stats::Stats;
use crate::table::{Input, Malformed, Resources, Table, TableOptions};
use crate::{interrupt, size};

/// With less memory or input than this, another thread costs more than it gives.
const MEMORY_PER_THREAD: usize = 4 << 20;
const INPUT_PER_THREAD: u64 = 1 << 20;
const MAX_THREADS: usize = 256;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Any command")]
pub struct JobOptions {
    /// The most memory to use, such as 256m or 4g [default: a quarter of what the process may use]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size::budget)]
    memory: Option<usize>,

    /// The most threads to use [default: one per CPU]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Where to spill. Repeat it to spread spills over disks [default: $TMPDIR, else /tmp]
    #[arg(long = "temp-dir", global = true, value_name = "DIR")]
    pub temp_dirs: Vec<PathBuf>,

    /// Write figures about the run to this file, as JSON
    #[arg(long, global = true, value_name = "FILE")]
    stats: Option<PathBuf>,

    /// Print no progress and no summary
    #[arg(short, long, global = true)]
    quiet: bool,

    /// Replace what tungsten wrote to the output folder before. Other files stay
    #[arg(long, global = true)]
    pub overwrite: bool,

    /// Make the output survive a power cut
    #[arg(long, global = true)]
    pub sync: bool,
}

pub struct Job {
    pub options: JobOptions,
    pub budget: usize,
    /// The pool of the latest attempt.
    memory: RefCell<Option<MemoryManager>>,
    /// Opened first, so that a wrong path does not show only after the work.
    stats_file: Option<OutputFile>,
    progress: ProgressBar,
    began: Instant,
}

impl Job {
    pub fn new(options: JobOptions) -> Result<Self> {
        interrupt::survive_size_limit()?;
        for folder in &options.temp_dirs {
            tempfile::tempfile_in(folder)
                .with_context(|| format!("cannot spill to --temp-dir {folder:?}"))?;
        }
        // The bar hides by itself when standard error is not a terminal.
        let progress = if options.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Ok(Self {
            budget: options.memory.unwrap_or(Tuning::detect().default_budget()),
            stats_file: options
                .stats
                .as_deref()
                .map(|path| OutputFile::create(Some(path), options.sync))
                .transpose()?,
            progress: progress.with_finish(indicatif::ProgressFinish::AndClear),
            memory: RefCell::default(),
            began: Instant::now(),
            options,
        })
    }

    /// Refuses a `--stats` that would replace this input or output.
    pub fn spare(&self, path: &Path) -> Result<()> {
        if self.stats_file.as_ref().is_some_and(|stats| stats.would_replace(path)) {
            return Err(usage(format!("--stats would replace {path:?}; give it a file of its own")));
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
            progress: self.progress.clone(),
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
            self.begin_phase("reading", size);
            work(Table::open(&inputs, options, &resources)?, &resources)
        };
        attempt(threads).or_else(|error| match error.downcast_ref::<Malformed>() {
            Some(malformed) if malformed.too_long && threads > 1 => attempt(1),
            _ => Err(error),
        })
    }

    /// Starts the bar again, for a phase that will count this many bytes.
    pub fn begin_phase(&self, name: &'static str, bytes: Option<u64>) {
        let template = match bytes {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            None => "{msg} {bytes}, {bytes_per_sec}",
        };
        self.progress.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.progress.set_length(bytes.unwrap_or(0));
        self.progress.reset();
        self.progress.set_message(name);
    }

    /// Has the bar follow `output`, or takes it off a terminal that rows are about to be printed to.
    pub fn begin_writing(&self, output: &mut OutputFile, bytes: Option<u64>) {
        self.begin_phase("writing", bytes);
        output.show_on(self.progress.clone());
        if output.is_terminal() {
            self.progress.finish_and_clear();
            self.progress.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
    }

    /// Ends the job, and writes the statistics if they were asked for.
    pub fn write_stats(self, stats: &mut Stats) -> Result<()> {
        self.progress.finish_and_clear();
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
