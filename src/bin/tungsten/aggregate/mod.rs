//! `tungsten aggregate`: one row per key, with counts, sums, extremes and means.

mod grouping;
mod keys;
mod measures;
mod ordering;
mod printer;
mod state;

use std::time::Instant;

use anyhow::Result;
use tungsten::{Selection, TopSorter};

use crate::job::{Job, count};
use crate::notation::{self, NotationOptions};
use crate::output::OutputOptions;
use crate::parts::{self, Merged};
use crate::table::{Canonical, Inputs, Mentions};
use keys::GroupKey;
use measures::MeasureOptions;
use ordering::GroupOrder;
use printer::Printer;
use state::StateLayout;

/// Count, sum and average by key, exactly. Empty cells are skipped
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten aggregate orders.csv -k customer --count --sum total --sorted\n  \
    tungsten aggregate orders.csv -k customer --sum total --order-by sum_total:desc --limit 10\n  \
    tungsten aggregate orders.csv -k 'day[0:7]' --count-distinct customer\n  \
    tungsten aggregate sales.csv -k region -k year --mean price --missing NA -o means.csv"
)]
pub struct Aggregate {
    /// A key column, by name or 1-based number, or a slice of one such as day[0:7]. With :nocase or :date, other spellings of a value are one key. Repeat it for several [default: one row of totals]
    #[arg(short, long = "key", value_name = "COLUMN[:nocase|:date]")]
    keys: Vec<String>,

    #[command(flatten)]
    measures: MeasureOptions,

    /// Print keys in the order of their bytes, or of their dates [default: any order]
    #[arg(long)]
    sorted: bool,

    /// Print rows in the order of this column of the output, and then of their keys. Repeat it for several
    #[arg(long, value_name = "OUTPUT_COLUMN[:desc]")]
    order_by: Vec<String>,

    /// Print only the first N rows, in the order of --order-by or else of their keys
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    notation: NotationOptions,

    #[command(flatten)]
    inputs: Inputs,
}

impl Aggregate {
    /// Whether ordered output is sorted by this key with no suffix but `:desc`, so that its values decide the comparison.
    fn orders_by(&self, key: &str) -> bool {
        self.order_by.is_empty() || self.order_by.iter().any(|it| it.trim_end_matches(":desc") == key)
    }

    pub fn run(self, mut job: Job) -> Result<()> {
        job.plan_output(&self.output);
        let selection = Selection::all().limit(self.limit);
        let is_ordered = self.sorted || self.limit.is_some() || !self.order_by.is_empty();
        let mentions = Mentions::new(self.keys.iter().chain(self.measures.columns()));
        let (stats, groups) = notation::with_table(
            &job,
            &self.inputs,
            &mentions,
            &self.notation,
            |table, resources, notations| {
                let mut measures = self.measures.resolve(&table, notations, !self.keys.is_empty())?;
                let keys =
                    self.keys.iter().map(|key| GroupKey::resolve(key, &table, notations, &mut measures));
                let mut keys = keys.collect::<Result<Vec<_>>>()?;
                // Keys of ISO dates are checked during the scan, so that a date in another form is refused with its line.
                for key in
                    keys.iter_mut().filter(|key| is_ordered && key.is_open && self.orders_by(&key.name))
                {
                    key.column.canonical =
                        notations.iso_dates(&table, &key.column, &key.name).map(Canonical::IsoDate);
                }
                let layout = StateLayout::new(measures);
                let mut printer = Printer::new(
                    &table.schema,
                    &keys,
                    &layout,
                    self.output.conversion(table.schema.dialect),
                )?;
                let order = if is_ordered && self.order_by.is_empty() {
                    GroupOrder::by_keys(&keys, &table, notations)?
                } else {
                    GroupOrder::by_columns(&self.order_by, &keys, &printer, &table, notations)?
                };
                let mut output = job.output_file(&self.output)?;
                let mut groups = grouping::group_rows(&job, table, resources, &keys, &layout)?;

                let began = Instant::now();
                if is_ordered {
                    job.progress.begin("sorting", None);
                    let sorter = TopSorter::new(&parts::sorter(&job, resources), selection, &groups.task)?;
                    groups = order.sort(&job, groups, &printer, sorter)?;
                }
                let Merged { pairs, mut stats, .. } = groups;
                job.progress.follow(&mut output, None);
                printer.schema.header.as_ref().map_or(Ok(()), |header| output.write_row(header))?;
                let (mut pairs, mut printed) = (pairs.select(selection)?, 0);
                while let Some((key, value)) = pairs.next_pair()? {
                    let (key, state) = if is_ordered { GroupOrder::group(key, value) } else { (key, value) };
                    printer.row(key, state, &mut output)?;
                    printed += 1;
                }
                let metrics = pairs.metrics();
                drop(pairs);
                // As in SQL, a table without rows still has a row of totals.
                if keys.is_empty() && printed == 0 && printer.schema.width > 0 && self.limit != Some(0) {
                    printer.row(&[], &layout.empty, &mut output)?;
                    printed = 1;
                }
                stats.add_result(&metrics, output.commit()?, began.elapsed());
                Ok((stats, printed))
            },
        )?;
        job.finish(stats, &format!("aggregated into {}", count(groups, "group")))
    }
}
