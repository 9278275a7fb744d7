//! `tungsten::arrow` beside what an engine on Arrow does today, on one thread. `docs/arrow.md` describes the tables.

mod measure;
mod shuffle;
mod sort;

use tungsten_datafusion::lineitem;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: bench [shuffle] [sort] [--scale FACTOR] [--rounds COUNT] [--views]";

fn main() -> Result<()> {
    let (mut tables, mut scale, mut rounds, mut as_views) = (vec![], 1.0, 3, false);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "shuffle" | "sort" => tables.push(argument),
            "--scale" => scale = arguments.next().ok_or(USAGE)?.parse()?,
            "--rounds" => rounds = arguments.next().ok_or(USAGE)?.parse::<std::num::NonZero<usize>>()?.get(),
            "--views" => as_views = true,
            _ => return Err(USAGE.into()),
        }
    }
    let table = lineitem(scale, as_views);
    let rows: usize = table.batches.iter().map(|batch| batch.num_rows()).sum();
    println!(
        "lineitem: {rows} rows in {} MB. Each time is the median of {rounds}.",
        table.size() / 1_000_000
    );
    let is_chosen = |name: &str| tables.is_empty() || tables.iter().any(|table| table == name);
    if is_chosen("shuffle") {
        shuffle::print_table(&table, rounds)?;
    }
    if is_chosen("sort") {
        sort::print_table(&table, rounds)?;
    }
    Ok(())
}
