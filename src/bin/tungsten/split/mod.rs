//! `tungsten split`: rows into files, by the hash of their key or by its value.
//!
//! The rows are sorted by their file first, so one file is open at a time however many there are.

mod names;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tungsten::{KeyBuilder, KeyReader, Selection};

use crate::job::{Job, count};
use crate::keys::KeyFormat;
use crate::output::{Conversion, FileList, OutputFolder, OutputFormat};
use crate::parts::{Merged, sort_rows};
use crate::shuffle::partition_of;
use crate::table::{Inputs, Mentions, Row};
use names::{Namer, caseless_stem};

/// Split rows into files, each with the header
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  tungsten split orders.csv -k customer -n 200 -o parts\n  \
    tungsten split orders.csv -k country --by-value -o countries")]
#[command(group = clap::ArgGroup::new("how").required(true))]
pub struct Split {
    /// The key column, by name or 1-based number, or a slice of one such as day[0:7]. With :nocase, letter case is ignored
    #[arg(short, long, value_name = "COLUMN")]
    key: String,

    /// Make this many files, up to 1,000,000. A row goes where `shuffle` would send it
    #[arg(short = 'n', long, group = "how", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    partitions: Option<u32>,

    /// Make a file for each value, named after it
    #[arg(long, group = "how")]
    by_value: bool,

    /// The folder to write: new or empty, unless --overwrite is given
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Convert the rows to this format [default: that of the input]
    #[arg(long, value_enum, ignore_case = true)]
    output_format: Option<OutputFormat>,

    #[command(flatten)]
    inputs: Inputs,
}

impl KeyFormat for Split {
    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()> {
        match self.partitions {
            Some(partitions) => key.u64(partition_of(row, partitions).into()),
            None => key.bytes(caseless_stem(row.values[0], scratch)).bytes(row.values[0]),
        };
        Ok(())
    }
}

impl Split {
    pub fn run(self, job: Job) -> Result<()> {
        job.protect(&self.output)?;
        let (stats, files) =
            job.with_table(&self.inputs, &Mentions::new([&self.key]), |table, resources| {
                let (column, header) = (table.schema.key(&self.key)?, table.schema.header.clone());
                let conversion = Conversion::new(table.schema.dialect, self.output_format);
                let (mut namer, folder) = (
                    Namer::new(table.input(), conversion),
                    OutputFolder::claim(&self.output, &self.inputs.paths, &job.options)?,
                );
                let Merged { pairs, bytes, mut stats, .. } =
                    sort_rows(&job, table, resources, &[column], &self, Selection::all())?;

                let (began, mut groups) = (Instant::now(), pairs.groups()?);
                job.progress.begin("writing", Some(bytes));
                let mut list = FileList::create(
                    &folder.staging(),
                    header,
                    conversion,
                    job.options.sync,
                    resources.progress.clone(),
                )?;
                let put_empty_files = |list: &mut FileList, namer: &Namer, until: u64| {
                    (list.files..until)
                        .try_for_each(|partition| list.add(&namer.partition(partition), |_| Ok(())))
                };
                while let Some(key) = groups.next_key()? {
                    let mut key = KeyReader::new(key);
                    let name = if self.by_value {
                        namer.value(&key.bytes().and_then(|_| key.bytes()).expect("we encoded the key"))
                    } else {
                        put_empty_files(&mut list, &namer, key.u64().expect("we encoded the key"))?;
                        namer.partition(list.files)
                    };
                    list.add(&name, |file| {
                        while let Some(row) = groups.next_value()? {
                            conversion.write_row(row, file)?;
                        }
                        Ok(())
                    })?;
                }
                put_empty_files(&mut list, &namer, self.partitions.unwrap_or(0).into())?;
                let (files, bytes) = list.finish()?;
                folder.commit()?;
                stats.add_result(&groups.metrics(), bytes, began.elapsed());
                Ok((stats, files))
            })?;
        job.finish(stats, &format!("split into {}", count(files, "file")))
    }
}
