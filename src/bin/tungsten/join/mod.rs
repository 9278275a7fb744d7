//! `tungsten join`: the rows of two tables that have the same key.
//!
//! One thread reads, since rows are printed as they are found and a second reader's rows are not known to
//! be whole rows until the first has reached them. Other threads spill, compress and write.

mod printer;

use std::path::PathBuf;
use std::slice;
use std::time::Instant;

use anyhow::Result;
use tungsten::{JoinBuilder, JoinKind, JoinSide, TaskMemory};

use crate::job::{Job, count};
use crate::keys::{KeyEncoder, LeadingValues};
use crate::output::OutputOptions;
use crate::stats::Stats;
use crate::table::{Column, Input, Resources, Role, Row, RowSink, Schema, Table, TableOptions};
use printer::Printer;

/// A row may take this part of the budget, which leaves room to merge both sides.
const ROW_DIVISOR: usize = 32;

/// Join two tables by key: the left columns, then the right ones without their keys
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten join orders.csv customers.csv -k customer=id --left -o named.csv\n  \
    tungsten join customers.csv orders.csv -k id=customer --anti"
)]
#[command(group = clap::ArgGroup::new("kind"))]
pub struct Join {
    /// The left table. `-` is standard input
    #[arg(value_name = "LEFT")]
    left_path: PathBuf,

    /// The right table
    #[arg(value_name = "RIGHT")]
    right_path: PathBuf,

    /// A key column of both tables, or the left one's and the right one's. Keys match as bytes. Repeat it for several
    #[arg(short, long = "key", value_name = "COLUMN[=RIGHT_COLUMN]", required = true)]
    keys: Vec<String>,

    /// Also print left rows that have no match
    #[arg(long, group = "kind")]
    left: bool,

    /// Also print rows of either table that have no match
    #[arg(long, group = "kind")]
    full: bool,

    /// Print only the left rows that have a match, once each
    #[arg(long, group = "kind")]
    semi: bool,

    /// Print only the left rows that have no match
    #[arg(long, group = "kind")]
    anti: bool,

    /// Print rows in the order of their keys' bytes, and then in input order [default: any order]
    #[arg(long)]
    sorted: bool,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    table: TableOptions,
}

impl Join {
    pub fn run(self, mut job: Job) -> Result<()> {
        job.plan_output(&self.output);
        let inputs = job.find_inputs(&[self.left_path.clone(), self.right_path.clone()])?;
        // Each input may need a decoder, so the memory is planned as for two threads.
        let decoders = inputs.iter().filter(|input| input.text_size().is_none()).count().max(1);
        let resources = Resources {
            threads: 1,
            has_spare_thread: job.most_threads() > 1,
            max_row: job.budget / ROW_DIVISOR,
            ..job.resources(decoders)
        };
        let (task, began) = (resources.task(), Instant::now());
        job.progress.begin("joining", inputs.iter().map(|input| input.size).sum());
        let open = |input| Table::open(slice::from_ref(input), &self.table, &resources, &task);
        let (left, right) = (open(&inputs[0])?, open(&inputs[1])?);
        let (left_keys, right_keys) = self.key_columns(&left.schema, &right.schema)?;

        let (output, prints_right) = (job.output_file(&self.output)?, !self.semi && !self.anti);
        job.progress.make_way_for(&output);
        let (conversion, schemas) =
            (self.output.conversion(left.schema.dialect), [left.schema.clone(), right.schema.clone()]);
        let sides = [(&schemas[0], &left_keys[..]), (&schemas[1], &right_keys[..])];
        let mut printer = Printer::new(output, conversion, sides, prints_right, self.table.ragged);

        let build_side = self.build_side(&inputs[0], &inputs[1], job.budget);
        let settings = tungsten::Join::builder(self.kind()).build_side(build_side).sorted(self.sorted);
        let settings = job.options.temp_dirs.iter().fold(settings, JoinBuilder::temp_dir);
        let mut join = settings.background_spills(resources.has_spare_thread).build(&task)?;
        let (left, right) = ((left, left_keys), (right, right_keys));
        let (build, probe) = if build_side == JoinSide::Left { (left, right) } else { (right, left) };
        let checks_width = prints_right && self.table.ragged;
        let mut rows =
            read(build, checks_width, &task, |rows, keys| Ok(join.write_batch(pairs(rows, keys))?))?;
        let mut join = join.probe()?;
        printer.header(&schemas[0], &schemas[1])?;
        rows += read(probe, checks_width, &task, |rows, keys| {
            join.write_batch(pairs(rows, keys), |row| printer.row(row))
        })?;

        let (mut stats, reading) = (Stats::new(1), began.elapsed());
        stats.strategy = Some(if join.is_hashed() { "hash" } else { "merge" });
        let metrics = join.finish(|row| printer.row(row))?;
        stats.add_reading(rows, &metrics, reading);
        stats.add_result(&metrics, printer.output.commit()?, began.elapsed() - reading);
        job.finish(stats, &format!("joined into {}", count(printer.rows, "row")))
    }

    fn kind(&self) -> JoinKind {
        let flags = [
            (self.left, JoinKind::Left),
            (self.full, JoinKind::Full),
            (self.semi, JoinKind::Semi),
            (self.anti, JoinKind::Anti),
        ];
        flags.into_iter().find(|(is_given, _)| *is_given).map_or(JoinKind::Inner, |(_, kind)| kind)
    }

    /// The side to hash: the right one, which keeps the left rows in order, unless only the left may fit.
    fn build_side(&self, left: &Input, right: &Input, budget: usize) -> JoinSide {
        // A compressed file is taken to be a fifth of its text, and a pipe to be as large as the budget.
        let size =
            |input: &Input| input.text_size().or(input.size.map(|size| 5 * size)).unwrap_or(budget as u64);
        let is_right_small = size(right) <= size(left).max(budget as u64 / 16);
        if self.sorted || is_right_small { JoinSide::Right } else { JoinSide::Left }
    }

    /// The key columns of each side. A name that both headers have as typed is not split at its `=`.
    fn key_columns(&self, left: &Schema, right: &Schema) -> Result<(Vec<Column>, Vec<Column>)> {
        let columns = |key: &String| {
            let mut splits = key.match_indices('=').map(|(at, _)| (&key[..at], &key[at + 1..]));
            let split = splits.clone().find(|(name, _)| left.has_name(name)).or_else(|| splits.next());
            let (ours, theirs) = split.filter(|_| !left.has_name(key)).unwrap_or((key, key));
            Ok((left.column(ours, Role::Key)?, right.column(theirs, Role::Key)?))
        };
        self.keys.iter().map(columns).collect()
    }
}

fn pairs<'a>(rows: &'a [Row<'a>], keys: &'a [&'a [u8]]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    keys.iter().zip(rows).map(|(&key, row)| (key, row.text))
}

/// Passes all rows of a table to `write`, with their keys. Returns how many there were.
fn read(
    (table, columns): (Table<'_>, Vec<Column>),
    checks_width: bool,
    task: &TaskMemory,
    write: impl FnMut(&[Row<'_>], &[&[u8]]) -> Result<()> + Send,
) -> Result<u64> {
    let (key, ragged) = (LeadingValues(columns.len()), checks_width.then(|| table.schema.clone()));
    let mut sink = Some(Reading { encoder: KeyEncoder::new(&key, task)?, ragged, write, rows: 0 });
    Ok(table.scan(&columns, |_, _| Ok(sink.take().expect("one thread reads")))?.into_iter().sum())
}

struct Reading<'a, W> {
    encoder: KeyEncoder<'a, LeadingValues>,
    /// The schema, if rows may have cells beyond it. The output has no column for those.
    ragged: Option<Schema>,
    write: W,
    rows: u64,
}

impl<W: FnMut(&[Row<'_>], &[&[u8]]) -> Result<()> + Send> RowSink for Reading<'_, W> {
    type Output = u64;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        if let Some(schema) = &self.ragged
            && let Some(row) = rows
                .iter()
                .find(|row| schema.dialect.cells(row.text).skip(schema.width).any(|it| !it.is_empty()))
        {
            return Err(row
                .reject("the row has more cells than the table has columns; add them to the header".into()));
        }
        self.rows += rows.len() as u64;
        self.encoder.encode(rows, &mut self.write)
    }

    fn finish(self) -> Result<u64> {
        Ok(self.rows)
    }
}
