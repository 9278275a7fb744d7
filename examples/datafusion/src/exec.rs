//! The plan node that sorts or aggregates each partition of its input with Tungsten.

use std::sync::Arc;
use std::{fmt, iter};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{TryStreamExt, stream};
use tungsten::TaskMemory;
use tungsten::arrow::{BatchAggregatorBuilder, BatchSorterBuilder, Batches};

use crate::budget::task_in;

#[derive(Clone, Debug)]
pub enum Work {
    Sort(BatchSorterBuilder),
    Aggregate(BatchAggregatorBuilder),
}

impl Work {
    async fn run(self, task: TaskMemory, input: SendableRecordBatchStream) -> Result<Batches> {
        match self {
            Self::Sort(settings) => {
                let mut sorter = settings.build(&task).map_err(external)?;
                feed(input, |batch| sorter.write(batch)).await?;
                sorter.finish().map_err(external)
            }
            Self::Aggregate(settings) => {
                let mut aggregator = settings.build(&task).map_err(external)?;
                feed(input, |batch| aggregator.write(batch)).await?;
                aggregator.finish().map_err(external)
            }
        }
    }

    fn schema(&self, input: SchemaRef) -> Result<SchemaRef> {
        match self {
            Self::Sort(_) => Ok(input),
            Self::Aggregate(settings) => settings.schema().map_err(external),
        }
    }
}

async fn feed(
    mut input: SendableRecordBatchStream,
    mut write: impl FnMut(&RecordBatch) -> tungsten::Result<()>,
) -> Result<()> {
    while let Some(batch) = input.try_next().await? {
        write(&batch).map_err(external)?;
    }
    Ok(())
}

fn external(error: tungsten::Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

#[derive(Debug)]
pub struct TungstenExec {
    work: Work,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl TungstenExec {
    pub fn over(input: Arc<dyn ExecutionPlan>, work: Work) -> Result<Arc<dyn ExecutionPlan>> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(work.schema(input.schema())?),
            Partitioning::UnknownPartitioning(input.properties().partitioning.partition_count()),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        Ok(Arc::new(Self { work, input, properties: Arc::new(properties), metrics: <_>::default() }))
    }
}

impl ExecutionPlan for TungstenExec {
    fn name(&self) -> &str {
        "TungstenExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Self::over(children[0].clone(), self.work.clone())
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let task = task_in(context.memory_pool(), self.properties.partitioning.partition_count());
        let spills = MetricBuilder::new(&self.metrics).spill_count(partition);
        let result = self.work.clone().run(task, self.input.execute(partition, context)?);
        let batches = stream::once(result).map_ok(move |mut batches| {
            spills.add(batches.metrics().spill.spills as usize);
            stream::iter(iter::from_fn(move || batches.next_batch().map_err(external).transpose()))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.try_flatten())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for TungstenExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.work {
            Work::Sort(_) => "TungstenExec: sort",
            Work::Aggregate(_) => "TungstenExec: aggregate",
        })
    }
}
