//! `tungsten sort`: rows in the order of their keys.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tungsten::KeyBuilder;

use crate::job::Job;
use crate::number::NumberOptions;
use crate::parts::{Merged, SortKey, sort_rows};
use crate::table::{Row, Schema, TableOptions};

/// Sort rows by key. Equal keys keep their order, and an empty cell is the lowest value
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten sort orders.csv -k customer -k total:num:desc -o sorted.csv\n  \
    tungsten sort words.txt.gz -k 1 --unique --memory 256m"
)]
pub struct Sort {
    /// A key column, by name or 1-based number. It is compared by its bytes, or with :num as a number. Repeat it for several
    #[arg(short, long = "key", value_name = "COLUMN[:num][:desc]", required = true)]
    keys: Vec<String>,

    /// Keep only the first row of each key
    #[arg(short, long)]
    unique: bool,

    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    numbers: NumberOptions,

    #[command(flatten)]
    table: TableOptions,
}

struct Field<'a> {
    name: &'a str,
    numeric: bool,
    descending: bool,
}

impl<'a> Field<'a> {
    /// Takes off the suffixes, unless they are part of a column's name.
    fn parse(name: &'a str, schema: &Schema) -> Self {
        let mut field = Self { name, numeric: false, descending: false };
        while !schema.names().any(|known| known == field.name.as_bytes()) {
            field = match field.name.rsplit_once(':') {
                Some((name, "num")) => Self { name, numeric: true, ..field },
                Some((name, "desc")) => Self { name, descending: true, ..field },
                _ => break,
            };
        }
        field
    }
}

struct Fields<'a>(Vec<Field<'a>>, &'a NumberOptions);

impl SortKey for Fields<'_> {
    fn is_the_cell(&self) -> bool {
        matches!(self.0[..], [Field { numeric: false, descending: false, .. }])
    }

    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()> {
        for (field, &cell) in self.0.iter().zip(row.values) {
            scratch.clear();
            if field.numeric {
                self.1.read(cell, field.name, row)?.inspect(|number| number.put_sort_key(scratch));
            }
            if field.descending { key.descending() } else { &mut *key }.bytes(if field.numeric {
                scratch
            } else {
                cell
            });
        }
        Ok(())
    }
}

impl Sort {
    pub fn run(self, job: Job) -> Result<()> {
        self.numbers.check()?;
        let stats = job.with_table(&self.table, |table, resources| {
            let fields =
                Fields(self.keys.iter().map(|key| Field::parse(key, &table.schema)).collect(), &self.numbers);
            let columns =
                fields.0.iter().map(|field| table.schema.column(field.name)).collect::<Result<Vec<_>>>()?;
            let (header, mut output) =
                (table.schema.header.clone(), job.output_file(self.output.as_deref())?);
            let Merged { mut pairs, bytes, mut stats, .. } =
                sort_rows(&job, table, resources, &columns, &fields)?;

            let began = Instant::now();
            job.progress.follow(&mut output, (!self.unique).then_some(bytes));
            header.map_or(Ok(()), |header| output.write_row(&header))?;
            let is_the_cell = fields.is_the_cell();
            let metrics = if self.unique {
                let mut groups = pairs.groups()?;
                while groups.next_key()?.is_some() {
                    match groups.next_value()?.expect("a group has a row") {
                        [] if is_the_cell => output.write_row(groups.key())?,
                        row => output.write_row(row)?,
                    }
                }
                groups.metrics()
            } else {
                while let Some((key, row)) = pairs.next_pair()? {
                    output.write_row(if row.is_empty() && is_the_cell { key } else { row })?;
                }
                pairs.metrics()
            };
            stats.add_result(&metrics, output.commit()?, began.elapsed());
            Ok(stats)
        })?;
        job.finish(stats, "sorted")
    }
}
