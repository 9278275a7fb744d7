//! TPC-H's `lineitem`, generated in memory.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date32Array, Decimal128Array, Int32Array, Int64Array, RecordBatch, StringArray, StringViewArray,
};
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::streaming::{PartitionStream, StreamingTableExec};
use tpchgen::generators::{LineItem, LineItemGenerator};

#[derive(Clone, Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Table {
    pub fn column(&self, name: &str) -> usize {
        self.schema.index_of(name).expect("the table has the column")
    }

    /// The memory that its arrays take.
    pub fn size(&self) -> usize {
        self.batches.iter().map(RecordBatch::get_array_memory_size).sum()
    }

    pub fn scan(&self) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(StreamingTableExec::try_new(
            self.schema.clone(),
            vec![Arc::new(self.clone())],
            None,
            [],
            false,
            None,
        )?))
    }
}

impl PartitionStream for Table {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = futures::stream::iter(self.batches.clone().into_iter().map(Ok));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}

/// About 6M rows times `scale`, in batches of 8,192. Strings are views if `as_views` says so.
pub fn lineitem(scale: f64, as_views: bool) -> Table {
    let (mut items, mut batches) = (LineItemGenerator::new(scale, 1, 1).into_iter().peekable(), vec![]);
    while items.peek().is_some() {
        batches.push(batch_of(&Vec::from_iter(items.by_ref().take(8192)), as_views));
    }
    Table { schema: batch_of(&[], as_views).schema(), batches }
}

fn batch_of<'a>(items: &[LineItem<'a>], as_views: bool) -> RecordBatch {
    let longs =
        |of: fn(&LineItem) -> i64| Arc::new(Int64Array::from_iter_values(items.iter().map(of))) as ArrayRef;
    let dates =
        |of: fn(&LineItem) -> i32| Arc::new(Date32Array::from_iter_values(items.iter().map(of))) as ArrayRef;
    let cents = |of: fn(&LineItem) -> i64| {
        let values = Decimal128Array::from_iter_values(items.iter().map(|item| of(item).into()));
        Arc::new(values.with_precision_and_scale(15, 2).expect("that is a decimal type")) as ArrayRef
    };
    let texts = |of: fn(&LineItem<'a>) -> &'a str| match as_views {
        true => Arc::new(StringViewArray::from_iter_values(items.iter().map(of))) as ArrayRef,
        false => Arc::new(StringArray::from_iter_values(items.iter().map(of))),
    };
    let mut columns = [
        ("l_orderkey", longs(|item| item.l_orderkey)),
        ("l_partkey", longs(|item| item.l_partkey)),
        ("l_suppkey", longs(|item| item.l_suppkey)),
        ("l_linenumber", Arc::new(Int32Array::from_iter_values(items.iter().map(|item| item.l_linenumber)))),
        ("l_quantity", cents(|item| 100 * item.l_quantity)),
        ("l_extendedprice", cents(|item| item.l_extendedprice.0)),
        ("l_discount", cents(|item| item.l_discount.0)),
        ("l_tax", cents(|item| item.l_tax.0)),
        ("l_returnflag", texts(|item| item.l_returnflag)),
        ("l_linestatus", texts(|item| item.l_linestatus)),
        ("l_shipdate", dates(|item| item.l_shipdate.to_unix_epoch())),
        ("l_commitdate", dates(|item| item.l_commitdate.to_unix_epoch())),
        ("l_receiptdate", dates(|item| item.l_receiptdate.to_unix_epoch())),
        ("l_shipinstruct", texts(|item| item.l_shipinstruct)),
        ("l_shipmode", texts(|item| item.l_shipmode)),
        ("l_comment", texts(|item| item.l_comment)),
    ];
    // Spare capacity would count towards the table's size, and against DataFusion's limit.
    columns.iter_mut().for_each(|(_, array)| arrow::array::Array::shrink_to_fit(array));
    RecordBatch::try_from_iter(columns).expect("the columns have one length")
}
