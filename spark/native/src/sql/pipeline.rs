//! The five calls through which `NativePipeline.java` drives any tree of operators.
//!
//! Rows cross in Java arrays, and are copied at the border. An operator may call back into the JVM for memory, which
//! it must not do while it has an array pinned. The copy stays in the cache and costs little, and Java never holds an
//! address that could be freed under it.
//!
//! Memory that an operator must have is overdrawn if the pool refuses it. Spark's code in its place could give other
//! digits or another order, so whether an operator is native must not depend on what other tasks hold.

use std::sync::Mutex;

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{JByteArray, JClass, JLongArray, JObject, JString};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};
use serde::Deserialize;
use tungsten::Error;
use tungsten::internal::with_overdraft;
use tungsten::sql::{Metrics, Operator, Pipeline, ReadAt, RowBatch, Rows, Step};

use super::condition::SparksCondition;
use super::{Context, Description, Spill};
use crate::exception::{Failure, Result, guarded};
use crate::handles::Handles;
use crate::lock::lock;
use crate::memory::TASKS;

/// Each holds `None` once closed. Spills go through the task's memory, and never wait for this lock.
static PIPELINES: Handles<Mutex<Option<Open>>> = Handles::new();

struct Open {
    pipeline: Pipeline,
    /// The copy of a batch that is being pushed.
    input: Vec<u8>,
    /// The root's rows. They stay here until Java has an array that holds them.
    output: RowBatch,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    operator: Description,
    number: jint,
    spill: Spill,
}

/// One large row, which stays on the JVM's heap while an operator reads it in pieces.
struct InArray<'a, 'local> {
    env: &'a Env<'local>,
    array: &'a JByteArray<'local>,
    offset: jint,
    len: usize,
}

impl ReadAt for InArray<'_, '_> {
    fn size(&self) -> usize {
        self.len
    }

    fn read_at(&self, buffer: &mut [u8], position: usize) -> tungsten::Result<()> {
        self.array
            .get_region(self.env, self.offset + position as jint, cast_slice_mut(buffer))
            .map_err(Error::caller)
    }
}

/// Runs `step` on an open pipeline. An overflow goes to its Java `owner`, which throws Spark's own error.
fn with_open<'local, T>(
    env: &mut Env<'local>,
    owner: &JObject<'_>,
    handle: jlong,
    step: impl FnOnce(&Env<'local>, &mut Open) -> Result<T>,
) -> Result<T> {
    let (outcome, operator) = {
        let shared = PIPELINES.get(handle)?;
        let mut guard = lock(&shared);
        let open = guard.as_mut().ok_or(Failure::NotOpen)?;
        (with_overdraft(true, || step(env, open)), open.pipeline.current_operator())
    };
    if let Err(Failure::Engine(Error::Overflow { function, total, addend, .. })) = outcome {
        let arguments = [
            JValue::Int(operator as jint),
            JValue::Int(function as jint),
            JValue::Long(total),
            JValue::Long(addend),
        ];
        env.call_method(owner, jni_str!("overflowed"), jni_sig!("(IIJJ)V"), &arguments)?;
    }
    outcome
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_run_NativePipeline_open<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    task: jlong,
    handle: jlong,
    port: jint,
    request: JString<'a>,
) -> jlong {
    guarded(&mut env, |env| {
        let request = request.try_to_string(env)?;
        let mut json = serde_json::Deserializer::from_str(&request);
        // A key's type may be nested as deeply as Spark allows.
        json.disable_recursion_limit();
        let Request { operator, number, spill } =
            Request::deserialize(&mut json).expect("the JVM describes an operator rightly");
        let condition = &|| Ok(Box::new(SparksCondition::new(env, &owner, number)?) as _);
        let task = TASKS.get(task)?;
        let operator = with_overdraft(true, || operator.open(&Context { task: &task, spill, condition }))?;
        if handle != 0 {
            return with_open(env, &owner, handle, |_, open| {
                Ok(open.pipeline.connect(port as usize, operator).map(|_| handle)?)
            });
        }
        let input = vec![0; RowBatch::CAPACITY];
        Ok(PIPELINES.insert(Mutex::new(Some(Open {
            pipeline: Pipeline::new(operator),
            input,
            output: <_>::default(),
        }))))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_run_NativePipeline_push<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    handle: jlong,
    port: jint,
    array: JByteArray<'a>,
    offset: jint,
    len: jint,
) -> jint {
    guarded(&mut env, |env| {
        with_open(env, &owner, handle, |env, Open { pipeline, input, .. }| {
            let large = InArray { env, array: &array, offset, len: len as usize };
            let mut rows = match input.get_mut(..len as usize) {
                Some(copy) => {
                    array.get_region(env, offset, cast_slice_mut(copy)).map(|()| Rows::new(copy))?
                }
                None => Rows::in_pieces(&large),
            };
            pipeline.push(port as usize, &mut rows)?;
            Ok(len - rows.size() as jint)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_run_NativePipeline_end<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    handle: jlong,
    port: jint,
) -> jint {
    guarded(&mut env, |env| {
        with_open(env, &owner, handle, |_, open| Ok(open.pipeline.end(port as usize).map(|()| 0)?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_run_NativePipeline_poll<'a>(
    mut env: EnvUnowned<'a>,
    owner: JObject<'a>,
    handle: jlong,
    array: JByteArray<'a>,
) -> jlong {
    guarded(&mut env, |env| {
        with_open(env, &owner, handle, |env, Open { pipeline, output, .. }| {
            match if output.is_empty() { pipeline.poll(output)? } else { Step::Rows } {
                Step::Done => return Ok(0),
                Step::NeedsInput(port) => return Ok(!(port as jlong)),
                Step::Rows => {}
            }
            let (size, mut written) = (output.rows().size(), 0);
            if size <= array.len(env)? {
                output.rows().read(|piece| {
                    array.set_region(env, written, cast_slice(piece)).map_err(Error::caller)?;
                    written += piece.len() as jint;
                    Ok(())
                })?;
                output.clear();
            }
            Ok(size as jlong)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_run_NativePipeline_close<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    handle: jlong,
    figures: JLongArray<'a>,
) {
    guarded(&mut env, |env| {
        let Some(open) = PIPELINES.remove(handle).and_then(|shared| lock(&shared).take()) else {
            return Ok(());
        };
        let values: Vec<_> = open.pipeline.metrics_by_operator().flat_map(figures_of).collect();
        drop(open);
        Ok(figures.set_region(env, 0, &values)?)
    })
}

/// In the order of the fields of `Figures.java`.
fn figures_of(Metrics { rows_in, rows_out, spill, input_time, .. }: Metrics) -> [jlong; 6] {
    let [sort_nanos, input_nanos] = [spill.sort_time, input_time].map(|time| time.as_nanos() as u64);
    [rows_in, rows_out, sort_nanos, spill.peak_memory_bytes, spill.spilled_bytes, input_nanos]
        .map(|figure| figure as jlong)
}
