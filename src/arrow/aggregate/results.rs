//! Each aggregate's result, from the buffers that the aggregator gives.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, DecimalType, Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, Decimal128Array, Float64Array, Int64Array, RecordBatch, RecordBatchOptions,
    new_null_array,
};
use arrow_buffer::i256;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};

use super::function::Plan;
use crate::arrow::operator::Results;
use crate::error::{Error, Result};
use crate::sql::{Function, Total};

pub(super) struct Groups {
    schema: SchemaRef,
    keys: usize,
    plans: Vec<Plan>,
}

impl Groups {
    pub(super) fn new(mut fields: Vec<FieldRef>, plans: Vec<Plan>) -> Self {
        let keys = fields.len();
        fields.extend(plans.iter().map(|plan| Arc::new(plan.result.clone())));
        Self { schema: Arc::new(Schema::new(fields)), keys, plans }
    }

    fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> RecordBatch {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
            .expect("the plans gave the schema")
    }
}

impl Results for Groups {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn of(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let (keys, mut buffers) = rows.columns().split_at(self.keys);
        let mut columns = keys.to_vec();
        for plan in &self.plans {
            let buffer = buffers.split_off(..plan.buffer.len()).expect("each plan has its buffer");
            columns.push(result(plan, buffer).ok_or_else(|| {
                Error::InvalidArgument(format!(
                    "{:?} has more digits than {} holds; cast its column to a higher precision or to Float64",
                    plan.result.name(),
                    plan.result.data_type()
                ))
            })?);
        }
        Ok(self.batch(columns, rows.num_rows()))
    }

    fn of_no_rows(&self) -> Option<RecordBatch> {
        let empty = |plan: &Plan| match plan.function {
            Function::Count => Arc::new(Int64Array::from(vec![0])),
            _ => new_null_array(plan.result.data_type(), 1),
        };
        (self.keys == 0).then(|| self.batch(self.plans.iter().map(empty).collect(), 1))
    }
}

/// `None` if a decimal has too many digits. The aggregator then gives a null total.
fn result(plan: &Plan, buffer: &[ArrayRef]) -> Option<ArrayRef> {
    let (first, result_type) = (&buffer[0], plan.result.data_type());
    Some(match plan.function {
        Function::Sum(Total::Decimal { .. }) | Function::Average(Total::Decimal { .. })
            if first.null_count() > 0 =>
        {
            return None;
        }
        Function::Sum(Total::Decimal { .. }) => {
            let (totals, is_empty) = (first.as_primitive::<Decimal128Type>(), buffer[1].as_boolean());
            let nulls = Some((!is_empty.values()).into());
            Arc::new(Decimal128Array::new(totals.values().clone(), nulls).with_data_type(result_type.clone()))
        }
        Function::Sum(_) if *result_type == DataType::UInt64 => {
            Arc::new(first.as_primitive::<Int64Type>().unary::<_, UInt64Type>(|total| total as u64))
        }
        Function::Average(Total::Decimal { .. }) => {
            Arc::new(decimal_means(first.as_primitive(), buffer[1].as_primitive(), result_type)?)
        }
        Function::Average(_) => {
            let (totals, counts) =
                (first.as_primitive::<Float64Type>(), buffer[1].as_primitive::<Int64Type>());
            let means = totals.values().iter().zip(counts.values());
            Arc::new(Float64Array::from_iter(
                means.map(|(total, &count)| (count > 0).then(|| total / count as f64)),
            ))
        }
        Function::CollectList { .. } => first.as_struct().column(0).clone(),
        _ => first.clone(),
    })
}

fn decimal_means(
    totals: &Decimal128Array,
    counts: &Int64Array,
    mean_type: &DataType,
) -> Option<Decimal128Array> {
    let &DataType::Decimal128(precision, scale) = mean_type else {
        unreachable!("the mean of decimals is one")
    };
    let factor = i256::from(10_i64.pow((scale - totals.scale()).max(0) as u32));
    let means = totals.values().iter().zip(counts.values()).map(|(&total, &count)| {
        if count == 0 {
            return Some(None);
        }
        let mean = (i256::from_i128(total) * factor / i256::from(count)).to_i128()?;
        Decimal128Type::is_valid_decimal_precision(mean, precision).then_some(Some(mean))
    });
    Some(means.collect::<Option<Decimal128Array>>()?.with_data_type(mean_type.clone()))
}
