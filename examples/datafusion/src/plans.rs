//! Building and running DataFusion's own plans.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryPool;
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::sorts::sort::SortExec;
use futures::TryStreamExt;

pub fn context(pool: impl MemoryPool) -> Result<Arc<TaskContext>> {
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(pool)).build_arc()?;
    Ok(Arc::new(TaskContext::default().with_runtime(runtime)))
}

pub fn sort_exec(input: Arc<dyn ExecutionPlan>, keys: &[(usize, SortOptions)]) -> Arc<dyn ExecutionPlan> {
    let schema = input.schema();
    let key = |&(at, options): &(usize, _)| {
        PhysicalSortExpr::new(Arc::new(Column::new(schema.field(at).name(), at)), options)
    };
    Arc::new(SortExec::new(LexOrdering::new(keys.iter().map(key)).expect("there is a key"), input))
}

/// Runs a plan of one partition on this thread, and passes its batches to `take`. Returns how often its root spilled.
pub fn run(
    plan: &Arc<dyn ExecutionPlan>,
    context: &Arc<TaskContext>,
    mut take: impl FnMut(RecordBatch),
) -> Result<usize> {
    tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
        let mut batches = plan.execute(0, context.clone())?;
        while let Some(batch) = batches.try_next().await? {
            take(batch);
        }
        Ok(plan.metrics().and_then(|metrics| metrics.spill_count()).unwrap_or(0))
    })
}
