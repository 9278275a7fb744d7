//! `tungsten join`: the rows of two tables that have the same key.
//!
//! One thread reads, since rows are printed as they are found and a second reader's rows are not known to
//! be whole rows until the first has reached them. Other threads spill, compress and write.

mod header;
mod ports;
mod printer;
mod reading;
mod sides;

use std::path::PathBuf;
use std::slice;
use std::time::Instant;

use anyhow::Result;
use tungsten::{JoinBuilder, JoinKind, JoinSide};

use crate::job::{Job, count};
use crate::output::OutputOptions;
use crate::stats::Stats;
use crate::table::{Column, Input, Mentions, Resources, Schema, Table};
use ports::{LongRows, Probing};
use printer::Printer;
use reading::{EmptyKeys, Side};
use sides::{SIDES, SidedOptions};

/// A row may take this part of the budget, which leaves room to merge both sides.
const ROW_DIVISOR: usize = 32;

/// What parsing the second table and encoding its keys reserve, however short its rows are.
const PROBE_BUFFERS: usize = 128 << 10;

/// Join two tables by key: the left columns, then the right ones without their keys
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Each flag of table input applies to one table alone with --left- or --right- before its name, as in \
    --right-no-header.\n\nExamples:\n  tungsten join orders.csv customers.csv -k customer=id --left -o named.csv\n  \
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

    /// A key column of both tables, or the left one's and the right one's. Keys match as bytes, or with :nocase regardless of letter case. Repeat it for several
    #[arg(short, long = "key", value_name = "COLUMN[=RIGHT_COLUMN][:nocase]", required = true)]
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

    /// Let an empty key match an empty key [default: it matches nothing, as a null in SQL]
    #[arg(long)]
    match_empty: bool,

    /// Print rows in the order of their keys' bytes, and then in input order [default: any order]
    #[arg(long)]
    sorted: bool,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    tables: SidedOptions,
}

impl Join {
    pub fn run(self, mut job: Job) -> Result<()> {
        job.plan_output(&self.output);
        let mut inputs = job.find_inputs(&[self.left_path.clone(), self.right_path.clone()])?;
        inputs.iter_mut().zip(SIDES).for_each(|(input, side)| input.side = Some(side));
        // An input that is compressed or piped may need a decoder, so each such input gets a thread's share of memory.
        let decoders = inputs.iter().filter(|input| input.text_size().is_none()).count().max(1);
        let resources = Resources {
            threads: 1,
            has_spare_thread: job.most_threads() > 1,
            max_row: job.budget / ROW_DIVISOR,
            ..job.resources(decoders)
        };
        let (task, began) = (resources.task(), Instant::now());
        job.progress.begin("joining", inputs.iter().map(|input| input.size).sum());
        let (options, mentions) = (&self.tables.0, self.mentions());
        let open = |at: usize| {
            Table::open(slice::from_ref(&inputs[at]), &options[at], &mentions[at], &resources, &task)
        };
        let (left, right) = (open(0)?, open(1)?);
        let (left_keys, right_keys) = self.key_columns(&left.schema, &right.schema)?;

        let (output, prints_right) = (job.output_file(&self.output)?, !self.semi && !self.anti);
        job.progress.make_way_for(&output);
        let (conversion, schemas) =
            (self.output.conversion(left.schema.dialect), [left.schema.clone(), right.schema.clone()]);
        let folds_case = left_keys.iter().any(|key| key.canonical.is_some());
        let long_rows = LongRows { max_row: resources.max_row, folds_case };
        let side = |at: usize, table, keys| Side {
            table,
            keys,
            empty_keys: self.empty_keys()[at],
            checks_width: prints_right && options[at].ragged,
            long_rows,
        };
        let (left, right) = (side(0, left, left_keys), side(1, right, right_keys));
        let mut printer = Printer::new(output, conversion, [&left, &right], prints_right);

        let build_side = self.build_side(&inputs[0], &inputs[1], job.budget);
        let settings = tungsten::Join::builder(self.kind()).build_side(build_side).sorted(self.sorted);
        // A hash table that marks which of its rows have matched cannot spill once it is probed, so it leaves room for
        // the longest row.
        let is_pinned = self.full || (build_side == JoinSide::Left && self.kind() != JoinKind::Inner);
        let settings = settings.leave_free(long_rows.room_for(if is_pinned { resources.max_row } else { 0 }));
        let settings = job.options.temp_dirs.iter().fold(settings, JoinBuilder::temp_dir);
        let mut join = settings.background_spills(resources.has_spare_thread).build(&task)?;
        let (build, probe) = if build_side == JoinSide::Left { (left, right) } else { (right, left) };
        let mut rows = build.read(&task, &mut join)?;
        let for_buffers = task.try_reserve(if self.sorted { 0 } else { PROBE_BUFFERS })?;
        let mut join = join.probe()?;
        drop(for_buffers);
        printer.header(&schemas[0], &schemas[1])?;
        rows += probe.read(&task, &mut Probing { join: &mut join, printer: &mut printer })?;

        let (mut stats, reading) = (Stats::new(1), began.elapsed());
        stats.strategy = Some(if self.sorted { "merge" } else { "hash" });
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

    /// What becomes of the left rows with an empty key, and of the right ones.
    fn empty_keys(&self) -> [EmptyKeys; 2] {
        match self.kind() {
            _ if self.match_empty => [EmptyKeys::Match; 2],
            JoinKind::Full => [EmptyKeys::Mark(0), EmptyKeys::Mark(1)],
            JoinKind::Left | JoinKind::Anti => [EmptyKeys::Keep, EmptyKeys::Drop],
            _ => [EmptyKeys::Drop; 2],
        }
    }

    /// The side to hash: the right one, which keeps the left rows in order, unless only the left may fit.
    fn build_side(&self, left: &Input, right: &Input, budget: usize) -> JoinSide {
        // A compressed file is taken to be a fifth of its text, and a pipe to be as large as the budget.
        let size =
            |input: &Input| input.text_size().or(input.size.map(|size| 5 * size)).unwrap_or(budget as u64);
        let is_right_small = size(right) <= size(left).max(budget as u64 / 16);
        if self.sorted || is_right_small { JoinSide::Right } else { JoinSide::Left }
    }

    /// The names that the keys may give to the left columns, and to the right ones.
    fn mentions(&self) -> [Mentions; 2] {
        let readings = || self.keys.iter().flat_map(|key| splits(key).chain([(&key[..], &key[..])]));
        [Mentions::new(readings().map(|(left, _)| left)), Mentions::new(readings().map(|(_, right)| right))]
    }

    /// The key columns of each side. A name that the left header has as typed is not split at its `=`.
    fn key_columns(&self, left: &Schema, right: &Schema) -> Result<(Vec<Column>, Vec<Column>)> {
        let is_left_name = |text: &str| left.has_name(left.strip_suffix(text, ":nocase").unwrap_or(text));
        let columns = |key: &String| {
            let split = splits(key).find(|(name, _)| is_left_name(name)).or_else(|| splits(key).next());
            let (left_name, right_name) = split.filter(|_| !is_left_name(key)).unwrap_or((key, key));
            let (left, right) = (left.key(left_name)?, right.key(right_name)?);
            // `:nocase` on either name is meant for both.
            let canonical = left.canonical.clone().or(right.canonical.clone());
            Ok((Column { canonical: canonical.clone(), ..left }, Column { canonical, ..right }))
        };
        self.keys.iter().map(columns).collect()
    }
}

/// Each way to read `key` as `LEFT=RIGHT`.
fn splits(key: &str) -> impl Iterator<Item = (&str, &str)> {
    key.match_indices('=').map(|(at, _)| (&key[..at], &key[at + 1..]))
}
