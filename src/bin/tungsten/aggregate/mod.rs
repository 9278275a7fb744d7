//! `tungsten aggregate`: one row per key, with counts, sums, extremes and means.

mod measures;
mod printer;
mod state;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tungsten::{Aggregator, AggregatorBuilder, Pairs, SorterBuilder, TaskMemory};

use crate::job::{Job, count};
use crate::keys::Keys;
use crate::number::NumberOptions;
use crate::parts::{self, Merged, Meter, Part};
use crate::table::{Row, RowSink, TableOptions};
use measures::Measures;
use printer::Printer;
use state::States;

/// How many bytes of states are made at a time.
const STATES_SIZE: usize = 32 << 10;

/// Count, sum and average by key, exactly. Empty cells are skipped
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten aggregate orders.csv -k customer --count --sum total --sorted\n  \
    tungsten aggregate sales.csv -k region -k year --mean price --missing NA -o means.csv"
)]
pub struct Aggregate {
    /// A key column, by name or 1-based number. Repeat it for several
    #[arg(short, long = "key", value_name = "COLUMN", required = true)]
    keys: Vec<String>,

    #[command(flatten)]
    measures: Measures,

    /// Print keys in the order of their bytes [default: any order]
    #[arg(long)]
    sorted: bool,

    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    numbers: NumberOptions,

    #[command(flatten)]
    table: TableOptions,
}

impl Aggregate {
    pub fn run(self, job: Job) -> Result<()> {
        self.numbers.check()?;
        let (stats, groups) = job.with_table(&self.table, |table, resources| {
            let names =
                self.keys.iter().chain(self.measures.0.iter().filter_map(|measure| measure.column.as_ref()));
            let columns = names.map(|name| table.schema.column(name)).collect::<Result<Vec<_>>>()?;
            let states = States::new(&self.measures, &self.numbers);
            let mut printer = Printer::new(&table.schema, self.keys.len(), &columns, &states);
            let mut output = job.output_file(self.output.as_deref())?;

            let settings = job
                .options
                .temp_dirs
                .iter()
                .fold(Aggregator::builder(states.clone()), AggregatorBuilder::temp_dir);
            let settings = settings.background_spills(resources.has_spare_thread);
            let parts = table.scan(&columns, |_, task| {
                let (aggregator, keys, meter) = (settings.build(task)?, Keys::new(task)?, Meter::new(task));
                Ok(Aggregating { aggregator, keys, key_columns: self.keys.len(), states: &states, meter })
            })?;
            let Merged { mut pairs, task, mut stats, .. } =
                parts::merge(parts, resources, |task, parts| settings.merge(task, parts))?;

            let began = Instant::now();
            if self.sorted {
                job.progress.begin("sorting", None);
                let sorted = sort(&mut pairs, &parts::sorter(&job, resources), &task)?;
                stats.add_spills(&std::mem::replace(&mut pairs, sorted).metrics());
            }
            job.progress.follow(&mut output, None);
            printer.header(&mut output)?;
            let mut groups = 0;
            while let Some((key, state)) = pairs.next_pair()? {
                printer.row(key, state, &mut output)?;
                groups += 1;
            }
            stats.add_result(&pairs.metrics(), output.commit()?, began.elapsed());
            Ok((stats, groups))
        })?;
        job.finish(stats, &format!("aggregated into {}", count(groups, "group")))
    }
}

fn sort(pairs: &mut Pairs, settings: &SorterBuilder, task: &TaskMemory) -> Result<Pairs> {
    let mut sorter = settings.build(task)?;
    while let Some((key, state)) = pairs.next_pair()? {
        sorter.write(key, state)?;
    }
    Ok(sorter.finish()?)
}

/// One thread's rows. A single key column is its own key, and several are fields of a `KeyBuilder`.
struct Aggregating<'a> {
    aggregator: Aggregator,
    keys: Keys,
    key_columns: usize,
    states: &'a States,
    meter: Meter,
}

impl RowSink for Aggregating<'_> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.meter.count(rows);
        let (size, key_columns) = (self.states.size, self.key_columns);
        let mut write = |rows: &[Row<'_>], keys: &mut dyn Iterator<Item = &[u8]>| {
            for rows in rows.chunks((STATES_SIZE / size.max(1)).max(1)) {
                let mut values = vec![0; rows.len() * size];
                for (at, row) in rows.iter().enumerate() {
                    self.states.of_row(row, &row.values[key_columns..], &mut values[at * size..][..size])?;
                }
                self.aggregator.write_batch(
                    (0..rows.len()).zip(&mut *keys).map(|(at, key)| (key, &values[at * size..][..size])),
                )?;
            }
            Ok(())
        };
        if key_columns == 1 {
            return write(rows, &mut rows.iter().map(|row| row.values[0]));
        }
        let encode = |row: &Row<'_>, key: &mut tungsten::KeyBuilder| {
            row.values[..key_columns].iter().fold(key, |key, cell| key.bytes(cell));
            Ok(())
        };
        self.keys.encode(rows, encode, write)
    }

    fn finish(self) -> Result<Part> {
        drop(self.keys);
        Ok(self.meter.finish(self.aggregator.finish()?))
    }
}
