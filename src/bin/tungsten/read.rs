//! `tungsten read`: the rows of a shuffle folder, partition by partition.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use tungsten::ShuffleReader;

use crate::failure::usage;
use crate::job::{Job, count};
use crate::manifest::{self, Manifest};
use crate::output::OutputOptions;
use crate::stats::Stats;
use crate::table::Syntax;

/// Print the rows of a shuffle folder: partitions in order, and each one's rows in input order
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  tungsten read out -p 7\n  tungsten read out -p 0..100 -o first.csv")]
pub struct Read {
    /// A folder that `tungsten shuffle` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// One partition, counted from 0, or those from FROM up to but not including UNTIL [default: all]
    #[arg(short, long = "partition", value_name = "N|FROM..UNTIL", value_parser = partitions)]
    partitions: Option<Range<u32>>,

    #[command(flatten)]
    output: OutputOptions,
}

fn partitions(text: &str) -> Result<Range<u32>, &'static str> {
    let range = match text.split_once("..") {
        Some((from, until)) => from.parse().ok().zip(until.parse().ok()),
        None => text.parse().ok().map(|only: u32| (only, only.saturating_add(1))),
    };
    range
        .filter(|(from, until)| from <= until)
        .map(|(from, until)| from..until)
        .ok_or("give 7, or a rising range such as 0..100")
}

impl Read {
    pub fn run(self, mut job: Job) -> Result<()> {
        job.plan_output(&self.output);
        let (manifest, began) = (Manifest::load(&self.folder)?, Instant::now());
        job.protect(&self.folder)?;
        let format = manifest.shuffle_format()?;
        let all = 0..format.partitions();
        let wanted = self.partitions.unwrap_or(all.clone());
        if wanted.end > all.end {
            return Err(usage(format!(
                "{:?} has partitions 0 to {}; choose among those with -p",
                self.folder,
                all.end - 1
            )));
        }
        let resources = job.resources(1);
        let mut reader =
            ShuffleReader::open(&resources.task(), format, manifest.outputs(&self.folder), wanted.clone())?;
        if let Some((file, problem)) = manifest.mismatches(&self.folder)?.first() {
            bail!("{file:?} is damaged: {problem}; run `tungsten shuffle` again");
        }

        if manifest.dialect.is_none() && self.output.output_format.is_some() {
            return Err(usage(format!(
                "{:?} does not record how its rows are written; run `tungsten shuffle` again to use --output-format",
                self.folder
            )));
        }
        let conversion = self.output.conversion(manifest.dialect.unwrap_or(Syntax::Lines.into()));
        let mut output = job.output_file(&self.output)?;
        let mut own =
            manifest.files(&self.folder)?.into_iter().chain([self.folder.join(manifest::FILE_NAME)]);
        if let Some(file) = own.find(|file| output.would_change(file)) {
            return Err(usage(format!("-o would replace {file:?}, which is being read; name another file")));
        }
        job.progress.follow(&mut output, (wanted == all).then(|| manifest.text_bytes()));
        if let Some(header) = manifest.header() {
            conversion.write_row(&header, &mut output)?;
        }
        let mut records = 0;
        while let Some((_, row)) = reader.next_record()? {
            conversion.write_row(row, &mut output)?;
            records += 1;
        }
        ensure!(
            wanted != all || records == manifest.records(),
            "{:?} holds {records} rows, and its manifest says {}; run `tungsten shuffle` again",
            self.folder,
            manifest.records()
        );

        let mut stats = Stats::new(1);
        (stats.records, stats.output_bytes) = (records, output.commit()?);
        stats.add_time("read", began.elapsed());
        job.finish(stats, &format!("read from {}", count(wanted.len() as u64, "partition")))
    }
}
