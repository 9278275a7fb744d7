//! The sort in a tenth of the table's size. Both sides run as plans, in a pool of DataFusion's.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion_execution::memory_pool::FairSpillPool;
use datafusion_physical_plan::ExecutionPlan;
use tungsten::arrow::BatchSorter;
use tungsten_datafusion::{Table, TungstenExec, Work, context, run, sort_exec};

use crate::Result;
use crate::measure::{Output, compare};

const KEYS: [&[&str]; 3] = [&["l_partkey"], &["l_comment"], &["l_shipmode", "l_shipdate", "l_extendedprice"]];

pub fn print_table(table: &Table, rounds: usize) -> Result<()> {
    let limit = table.size() / 10;
    let sort = |plan: Arc<dyn ExecutionPlan>, output: Output<'_>| -> Result<u64> {
        Ok(run(&plan, &context(FairSpillPool::new(limit))?, |batch| output(0, batch))? as u64)
    };
    println!(
        "\n| Sort in {} MB by | DataFusion, s | Ours, s | Speed-up | In CPU time | Spills, theirs and ours |",
        limit / 1_000_000
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for names in KEYS {
        let columns: Vec<_> = names.iter().map(|name| table.column(name)).collect();
        let keys: Vec<_> = columns.iter().map(|&column| (column, SortOptions::default())).collect();
        let work = Work::Sort(BatchSorter::builder(table.schema.clone(), &keys[..]));
        let [peer, ours] = compare(
            [&|output| sort(sort_exec(table.scan()?, &keys), output), &|output| {
                sort(TungstenExec::over(table.scan()?, work.clone())?, output)
            }],
            &columns,
            rounds,
        )?;
        println!("| `{}` | {} | {} and {} |", names.join("`, `"), ours.beside(peer), peer.count, ours.count);
    }
    Ok(())
}
