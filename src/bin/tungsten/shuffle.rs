//! `tungsten shuffle`: rows to Spark's map outputs, by the hash of their key.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tungsten::{Codec, Format, Framing, MapOutput, MapStatus, ShuffleWriter, SqlHash};

use crate::job::{Job, count};
use crate::manifest::Manifest;
use crate::output::OutputFolder;
use crate::stats::Stats;
use crate::table::{Inputs, Mentions, Row, RowSink};

/// Partition rows by key into a folder of Spark map outputs
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  tungsten shuffle orders.csv -k customer -n 2000 -o out --memory 64m")]
pub struct Shuffle {
    /// A key column, by name or 1-based number, with :nocase regardless of letter case. Repeat it for several
    #[arg(short, long = "key", value_name = "COLUMN", required = true)]
    keys: Vec<String>,

    /// How many partitions, up to 16,777,216
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u32).range(1..=i64::from(Format::MAX_PARTITIONS)))]
    partitions: u32,

    /// The folder to write: new or empty, unless --overwrite is given
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// How partitions are compressed
    #[arg(long, default_value = "lz4", ignore_case = true, value_parser = codecs())]
    codec: Codec,

    #[command(flatten)]
    inputs: Inputs,
}

fn codecs() -> impl TypedValueParser<Value = Codec> {
    PossibleValuesParser::new(Codec::ALL.iter().map(|codec| codec.name())).try_map(|name| name.parse())
}

impl Shuffle {
    pub fn run(self, job: Job) -> Result<()> {
        job.protect(&self.output)?;
        let format =
            Format::new(self.partitions)?.with_codec(self.codec).with_framing(Framing::LengthPrefixed);
        let settings = ShuffleWriter::builder(format).sync(job.options.sync);
        let settings =
            job.options.temp_dirs.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        let stats = job.with_table(&self.inputs, &Mentions::new(&self.keys), |table, resources| {
            let settings = settings.clone().background_spills(resources.has_spare_thread);
            let keys = self.keys.iter().map(|key| table.schema.key(key)).collect::<Result<Vec<_>>>()?;
            let (schema, folder) =
                (table.schema.clone(), OutputFolder::claim(&self.output, &self.inputs.paths, &job.options)?);
            let maps = table.scan(&keys, |span, task| {
                let output = MapOutput::new(folder.staging(), 0, span as u64);
                Ok(Map {
                    writer: settings.build(task)?,
                    output,
                    partitions: self.partitions,
                    began: Instant::now(),
                })
            })?;

            let mut stats = Stats::new(maps.len());
            let mut statuses = vec![];
            for (number, (status, time)) in (0..).zip(maps) {
                stats.add_writer(&status.metrics, time);
                statuses.push(renumber(status, &folder.staging(), number)?);
            }
            Manifest::new(format, &keys, schema, &statuses)?.save(&folder.staging(), job.options.sync)?;
            folder.commit()?;
            Ok(stats)
        })?;
        job.finish(stats, &format!("shuffled into {}", count(self.partitions.into(), "partition")))
    }
}

/// Where Spark SQL would send the row if its key columns were strings.
pub fn partition_of(row: &Row<'_>, partitions: u32) -> u32 {
    row.values.iter().fold(SqlHash::new(), |hash, value| hash.bytes(value)).partition(partitions)
}

/// One thread's rows, on their way to one map output.
struct Map {
    writer: ShuffleWriter,
    output: MapOutput,
    partitions: u32,
    began: Instant,
}

impl RowSink for Map {
    type Output = (MapStatus, Duration);

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        Ok(self.writer.write_batch(rows.iter().map(|row| (partition_of(row, self.partitions), row.text)))?)
    }

    fn finish(self) -> Result<Self::Output> {
        Ok((self.writer.commit(&self.output)?, self.began.elapsed()))
    }
}

/// Numbers the map outputs without gaps. A thread that started in the middle of a row is discarded, and leaves a gap.
fn renumber(mut status: MapStatus, folder: &Path, number: u64) -> Result<MapStatus> {
    let files =
        |map: &MapOutput| [map.data_path(), map.index_path(), map.checksum_path(status.format.checksum())];
    let output = MapOutput::new(folder, 0, number);
    for (from, to) in files(&status.output).into_iter().zip(files(&output)) {
        fs::rename(from, &to).with_context(|| format!("cannot write {to:?}"))?;
    }
    status.output = output;
    Ok(status)
}
