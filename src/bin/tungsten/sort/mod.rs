//! `tungsten sort`: rows in the order of their keys.

mod unique_by;

use std::time::Instant;

use anyhow::Result;
use tungsten::{KeyBuilder, Selection};

use crate::job::Job;
use crate::keys::KeyFormat;
use crate::notation::{self, NotationOptions, Notations};
use crate::order::{Comparison, OrderField, OrderSpec};
use crate::output::OutputOptions;
use crate::parts::{Merged, sort_rows};
use crate::table::{Column, Inputs, Mentions, Row, Table};

/// Sort rows by key. Equal keys keep their order, and an empty cell is the lowest value
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  tungsten sort orders.csv -k customer -k total:num:desc -o sorted.csv\n  \
    tungsten sort orders.csv -k total:num:desc --limit 10\n  \
    tungsten sort orders.csv -k day:desc --unique-by customer -o latest.csv.gz\n  \
    tungsten sort words.txt.gz --unique --memory 256m"
)]
pub struct Sort {
    /// A key column, by name or 1-based number, or a slice of one such as day[0:7]. It is compared as dates if it holds dates, and else by its bytes. :text and :date choose between those, :num compares numbers, and with :natural file2 comes before file10. Repeat it for several [default: the whole row]
    #[arg(short, long = "key", value_name = "COLUMN[:num|:date|:natural|:text][:nocase][:desc]")]
    keys: Vec<String>,

    /// Keep only the first row of each key
    #[arg(short, long)]
    unique: bool,

    /// For each value of this column, keep only the row that the sort puts first. Repeat it for several
    #[arg(long, value_name = "COLUMN[:nocase|:date]", conflicts_with = "unique")]
    unique_by: Vec<String>,

    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    notation: NotationOptions,

    #[command(flatten)]
    inputs: Inputs,
}

/// The sort's key. With no fields it is the whole row.
struct SortKey {
    fields: Vec<OrderField>,
    /// Whether the key is one cell, or the row, as it is.
    is_borrowed: bool,
}

impl SortKey {
    fn new(sort: &Sort, table: &Table<'_>, notations: &mut Notations) -> Result<Self> {
        let mut fields = vec![];
        for key in &sort.keys {
            let spec = OrderSpec::parse(key, &table.schema)?;
            let comparison = spec.comparison(table, &spec.column, notations)?;
            fields.push(spec.into_field(comparison));
        }
        if fields.is_empty() && !table.schema.dialect.has_one_spelling() {
            fields.push(OrderField::ascending(Column::of_rows(), Comparison::Bytes));
        }
        // `--unique-by` appends to the key, which therefore needs the end marks of an encoded one.
        let is_borrowed =
            fields.len() <= 1 && fields.iter().all(OrderField::is_plain) && sort.unique_by.is_empty();
        Ok(Self { fields, is_borrowed })
    }
}

impl KeyFormat for SortKey {
    #[inline]
    fn borrow<'a>(&self, row: &Row<'a>) -> Option<&'a [u8]> {
        self.is_borrowed.then(|| if self.fields.is_empty() { row.text } else { row.values[0] })
    }

    #[inline]
    fn encode(&self, row: &Row<'_>, key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<()> {
        if self.fields.is_empty() {
            key.bytes(row.text);
        }
        let mut fields = self.fields.iter().zip(row.values);
        fields.try_for_each(|(field, cell)| field.encode(cell, key, scratch)).map_err(|it| row.reject(it))
    }

    #[inline]
    fn cells_size(&self, row: &Row<'_>) -> usize {
        let sizes = self.fields.iter().zip(row.values).map(|(field, cell)| field.size_for(cell));
        if self.fields.is_empty() { row.text.len() } else { sizes.sum() }
    }
}

impl Sort {
    pub fn run(self, mut job: Job) -> Result<()> {
        job.plan_output(&self.output);
        let selection = Selection::all().limit(self.limit).unique(self.unique);
        let mentions = Mentions::new(self.keys.iter().chain(&self.unique_by));
        let stats = notation::with_table(
            &job,
            &self.inputs,
            &mentions,
            &self.notation,
            |table, resources, notations| {
                let key = SortKey::new(&self, &table, notations)?;
                let mut columns: Vec<_> = key.fields.iter().map(|field| field.column.clone()).collect();
                for wanted in &self.unique_by {
                    columns.push(notations.key(&table, wanted)?);
                }
                let (header, conversion) =
                    (table.schema.header.clone(), self.output.conversion(table.schema.dialect));
                let mut output = job.output_file(&self.output)?;
                let Merged { pairs, bytes, mut stats, .. } = if self.unique_by.is_empty() {
                    sort_rows(&job, table, resources, &columns, &key, selection)?
                } else {
                    unique_by::sort_rows(&job, table, resources, &columns, &key, selection)?
                };

                let began = Instant::now();
                let prints_all = !self.unique && self.unique_by.is_empty() && self.limit.is_none();
                job.progress.follow(&mut output, prints_all.then_some(bytes));
                header.map_or(Ok(()), |header| conversion.write_row(&header, &mut output))?;
                let (mut pairs, is_borrowed) = (pairs.select(selection)?, key.is_borrowed);
                while let Some((key, row)) = pairs.next_pair()? {
                    conversion
                        .write_row(if row.is_empty() && is_borrowed { key } else { row }, &mut output)?;
                }
                let metrics = pairs.metrics();
                drop(pairs);
                stats.add_result(&metrics, output.commit()?, began.elapsed());
                Ok(stats)
            },
        )?;
        job.finish(stats, "sorted")
    }
}
