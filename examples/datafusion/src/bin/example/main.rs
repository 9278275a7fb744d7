//! Runs this query with Tungsten's operators in a small pool of DataFusion's, and again with DataFusion's own.
//!
//! ```sql
//! SELECT l_orderkey, l_shipmode, count(l_partkey), sum(l_extendedprice), avg(l_discount), max(l_comment)
//! FROM lineitem GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2
//! ```

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{SortOptions, concat_batches};
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{FairSpillPool, UnboundedMemoryPool};
use datafusion_functions_aggregate::average::avg_udaf;
use datafusion_functions_aggregate::count::count_udaf;
use datafusion_functions_aggregate::min_max::max_udaf;
use datafusion_functions_aggregate::sum::sum_udaf;
use datafusion_physical_expr::aggregate::AggregateExprBuilder;
use datafusion_physical_expr::expressions::col;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use tungsten::arrow::{Aggregate, BatchAggregator, BatchSorter};
use tungsten_datafusion::{Table, TungstenExec, Work, context, lineitem, run, sort_exec};

const POOL_SIZE: usize = 16 << 20;
const GROUP_BY: [&str; 2] = ["l_orderkey", "l_shipmode"];
const ASCENDING: SortOptions = SortOptions { descending: false, nulls_first: false };
const DESCENDING: SortOptions = SortOptions { descending: true, nulls_first: true };
const ORDER_BY: [(usize, SortOptions); 3] = [(3, DESCENDING), (0, ASCENDING), (1, ASCENDING)];

fn main() -> Result<()> {
    let table = lineitem(0.05, true);
    let (plan, small_pool) = (with_tungsten(&table)?, context(FairSpillPool::new(POOL_SIZE))?);
    let (result, most_reserved) = collect(&plan, &small_pool)?;
    let (expected, _) = collect(&with_datafusion(&table)?, &context(UnboundedMemoryPool::default())?)?;
    assert!(result.columns() == expected.columns(), "the results differ");

    let spills =
        [plan.children()[0], &plan].map(|node| node.metrics().and_then(|it| it.spill_count()).unwrap_or(0));
    assert!(spills.iter().all(|&spills| spills > 0), "both operators spill");
    assert!(most_reserved > 0 && small_pool.memory_pool().reserved() == 0, "the pool is charged, and repaid");
    println!(
        "{} groups, the same as DataFusion's. In a pool of {} MiB the aggregate spilled {} times and the sort {}.",
        result.num_rows(),
        POOL_SIZE >> 20,
        spills[0],
        spills[1]
    );
    Ok(())
}

fn with_tungsten(table: &Table) -> Result<Arc<dyn ExecutionPlan>> {
    let aggregator = BatchAggregator::builder(table.schema.clone(), GROUP_BY.map(|name| table.column(name)))
        .aggregate("items", Aggregate::Count(table.column("l_partkey")))
        .aggregate("price", Aggregate::Sum(table.column("l_extendedprice")))
        .aggregate("discount", Aggregate::Average(table.column("l_discount")))
        .aggregate("comment", Aggregate::Max(table.column("l_comment")));
    let groups = TungstenExec::over(table.scan()?, Work::Aggregate(aggregator))?;
    let sorter = BatchSorter::builder(groups.schema(), ORDER_BY);
    TungstenExec::over(groups, Work::Sort(sorter))
}

fn with_datafusion(table: &Table) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = &table.schema;
    let keys = GROUP_BY.iter().map(|&name| Ok((col(name, schema)?, name.into()))).collect::<Result<_>>()?;
    let functions = [
        (count_udaf(), "l_partkey"),
        (sum_udaf(), "l_extendedprice"),
        (avg_udaf(), "l_discount"),
        (max_udaf(), "l_comment"),
    ];
    let functions = functions.into_iter().map(|(function, column)| {
        AggregateExprBuilder::new(function, vec![col(column, schema)?])
            .schema(schema.clone())
            .alias(column)
            .build()
            .map(Arc::new)
    });
    let (keys, functions) = (PhysicalGroupBy::new_single(keys), functions.collect::<Result<Vec<_>>>()?);
    let no_filters = vec![None; functions.len()];
    let groups = AggregateExec::try_new(
        AggregateMode::Single,
        keys,
        functions,
        no_filters,
        table.scan()?,
        schema.clone(),
    )?;
    Ok(sort_exec(Arc::new(groups), &ORDER_BY))
}

/// The plan's result, and the most that its pool had reserved when a batch came.
fn collect(plan: &Arc<dyn ExecutionPlan>, context: &Arc<TaskContext>) -> Result<(RecordBatch, usize)> {
    let (mut batches, mut most_reserved) = (vec![], 0);
    run(plan, context, |batch| {
        most_reserved = most_reserved.max(context.memory_pool().reserved());
        batches.push(batch);
    })?;
    Ok((concat_batches(&plan.schema(), &batches)?, most_reserved))
}
