//! The hash aggregate, for `NativeAggregate.java`.

use std::sync::{Mutex, MutexGuard};

use jni::objects::{JByteArray, JClass, JIntArray, JLongArray, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};
use tungsten::Error;
use tungsten::sql::{
    AggregatedRows, DataType, Function, Input, Overflow, PartialAggregator, RowAggregator,
    RowAggregatorBuilder, Total,
};

use super::batch::{receive, send};
use super::exchange::EXCHANGES;
use super::key::Codes;
use crate::exception::{Failure, Result, guarded};
use crate::handles::Handles;
use crate::lock::lock;
use crate::memory::{TASKS, spill_folders};

static AGGREGATES: Handles<Aggregate> = Handles::new();

/// Spills go through the task's memory, and never wait for this lock.
struct Aggregate(Mutex<Phase>);

#[derive(Default)]
enum Phase {
    Partial(Box<PartialAggregator>),
    Filling(Box<RowAggregator>),
    Reading(Box<AggregatedRows>),
    #[default]
    Closed,
}

impl Phase {
    /// Fills `batch` with groups that are due, and returns their bytes.
    fn next_batch(&mut self, batch: &mut [u8]) -> Result<usize> {
        match self {
            Self::Partial(partial) => Ok(partial.next_batch(batch)?),
            Self::Filling(_) => Ok(0),
            Self::Reading(groups) => Ok(groups.next_batch(batch)?),
            Self::Closed => Err(Failure::NotOpen),
        }
    }
}

impl Aggregate {
    fn lock(&self) -> MutexGuard<'_, Phase> {
        lock(&self.0)
    }
}

/// The aggregation in the numbers that `Aggregation.java` and `AggregateFunctions.java` make.
fn aggregation(codes: &mut Codes) -> RowAggregatorBuilder {
    let schema: Vec<_> = (0..codes.number()).map(|_| codes.data_type()).collect();
    let keys: Vec<_> = (0..codes.number()).map(|_| codes.number()).collect();
    (0..codes.number()).fold(RowAggregator::builder(schema, keys), |builder, _| {
        let function = match codes.number() {
            0 => Function::Count,
            1 => Function::Sum(total(codes)),
            2 => Function::Average(total(codes)),
            3 => Function::Min,
            4 => Function::Max,
            5 => Function::First { ignore_nulls: codes.flag() },
            6 => Function::Last { ignore_nulls: codes.flag() },
            code => panic!("no function has the code {code}"),
        };
        let (kind, column) = (codes.number(), codes.number());
        builder.function(function, [Input::Rows, Input::Values(column), Input::Buffers(column)][kind])
    })
}

fn total(codes: &mut Codes) -> Total {
    let (layout, precision) = (codes.data_type(), codes.number() as u8);
    let overflow = [Overflow::Wrap, Overflow::Null, Overflow::Fail][codes.number()];
    match layout {
        _ if precision > 0 => Total::Decimal { precision },
        DataType::Int => Total::Int(overflow),
        DataType::Long => Total::Long(overflow),
        _ => Total::Double,
    }
}

/// Runs `step` on an open aggregate. An overflow goes to its Java `owner`, which throws Spark's own error.
fn with_phase<T>(
    env: &mut Env<'_>,
    owner: &JObject<'_>,
    aggregate: jlong,
    step: impl FnOnce(&Env<'_>, &mut Phase) -> Result<T>,
) -> Result<T> {
    let outcome = step(env, &mut AGGREGATES.get(aggregate)?.lock());
    if let Err(Failure::Engine(Error::Overflow { function, total, addend, .. })) = outcome {
        let arguments = [JValue::Int(function as jint), JValue::Long(total), JValue::Long(addend)];
        env.call_method(owner, jni_str!("overflowed"), jni_sig!("(IJJ)V"), &arguments)?;
    }
    outcome
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_open<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    task: jlong,
    codes: JIntArray<'a>,
    splits: jboolean,
    spill_after_records: jlong,
    folders: JObjectArray<'a, JString<'a>>,
) -> jlong {
    guarded(&mut env, |env| {
        let mut settings =
            aggregation(&mut Codes::new(env, &codes)?).spill_after_records(spill_after_records as u64);
        for folder in spill_folders(env, &folders)? {
            settings = settings.temp_dir(folder);
        }
        let task = TASKS.get(task)?;
        let phase = match splits {
            true => Phase::Partial(Box::new(settings.build_partial(&task)?)),
            false => Phase::Filling(Box::new(settings.build(&task)?)),
        };
        Ok(AGGREGATES.insert(Aggregate(Mutex::new(phase))))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_write<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    aggregate: jlong,
    rows: JByteArray<'a>,
    offset: jint,
    len: jint,
) -> jint {
    guarded(&mut env, |env| {
        with_phase(env, &owner, aggregate, |env, phase| {
            receive(env, &rows, offset, len, |mut batch| match phase {
                Phase::Partial(partial) => {
                    Ok(partial.write_some(&mut batch).map(|()| len - batch.len() as jint)?)
                }
                Phase::Filling(aggregator) => Ok(aggregator.write_batch(batch).map(|()| len)?),
                Phase::Reading(_) | Phase::Closed => Err(Failure::NotOpen),
            })
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_finish<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    aggregate: jlong,
) -> jint {
    guarded(&mut env, |env| {
        with_phase(env, &owner, aggregate, |_, phase| {
            *phase = match std::mem::take(phase) {
                Phase::Partial(mut partial) => {
                    partial.flush();
                    Phase::Partial(partial)
                }
                Phase::Filling(aggregator) => Phase::Reading(Box::new(aggregator.finish()?)),
                Phase::Reading(_) | Phase::Closed => return Err(Failure::NotOpen),
            };
            Ok(0)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_read<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    aggregate: jlong,
    rows: JByteArray<'a>,
) -> jint {
    guarded(&mut env, |env| {
        with_phase(env, &owner, aggregate, |env, phase| send(env, &rows, |batch| phase.next_batch(batch)))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_writeTo<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    aggregate: jlong,
    exchange: jlong,
) -> jlong {
    guarded(&mut env, |env| {
        with_phase(env, &owner, aggregate, |_, phase| {
            EXCHANGES.get(exchange)?.write_all(|batch| phase.next_batch(batch))
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeAggregate_close<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    aggregate: jlong,
    figures: JLongArray<'a>,
) {
    guarded(&mut env, |env| {
        let metrics =
            match AGGREGATES.remove(aggregate).map(|aggregate| std::mem::take(&mut *aggregate.lock())) {
                Some(Phase::Partial(partial)) => partial.metrics(),
                Some(Phase::Reading(groups)) => groups.metrics(),
                _ => return Ok(()),
            };
        let values = [metrics.records, metrics.peak_memory_bytes, metrics.spilled_bytes];
        Ok(figures.set_region(env, 0, &values.map(|value| value as i64))?)
    })
}
