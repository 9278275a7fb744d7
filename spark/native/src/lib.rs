//! The native half of the Spark plug-in. `Native.java` declares these functions, and documents them.
#![allow(unsafe_code, reason = "exporting a symbol is unsafe")]

mod batch;
mod budget;
mod decode;
mod exception;
mod handles;
mod row_checksum;
mod task;

use std::sync::Arc;

use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JLongArray, JObject, JObjectArray, JString, ReleaseMode};
use jni::sys::{jboolean, jint, jlong};
use tungsten::{Codec, Format, MemoryManager, ShuffleWriter, Tuning};

use budget::SparkBudget;
use exception::guarded;
use handles::Handles;
use task::MapTask;

static POOLS: Handles<MemoryManager> = Handles::new();
static TASKS: Handles<MapTask> = Handles::new();

// SAFETY, for each export below: the names are in our own Java package, so no other symbol has them.

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_version<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
) -> JString<'a> {
    guarded(&mut env, |env| Ok(env.new_string(env!("CARGO_PKG_VERSION"))?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_openPool(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    bytes: jlong,
    tasks: jint,
    block_size: jint,
) -> jlong {
    guarded(&mut env, |_| {
        let tuning = Tuning::detect();
        let tuning = if block_size == 0 { tuning } else { tuning.with_block_size(block_size as usize)? };
        let pool = MemoryManager::builder().budget(bytes as usize).expected_tasks(tasks as usize);
        Ok(POOLS.insert(pool.tuning(tuning).build()))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_poolUsed(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    pool: jlong,
) -> jlong {
    guarded(&mut env, |_| Ok(POOLS.get(pool)?.used() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_closePool(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    pool: jlong,
) {
    guarded(&mut env, |_| {
        POOLS.remove(pool);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_openTask(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    pool: jlong,
    consumer: JObject<'_>,
    expected_share: jlong,
) -> jlong {
    guarded(&mut env, |env| {
        let mut task = POOLS.get(pool)?.task_builder();
        if !consumer.is_null() {
            task = task.charge_to(Arc::new(SparkBudget::new(env, &consumer, expected_share as usize)?));
        }
        Ok(TASKS.insert(MapTask::new(task.build())))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_start<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    task: jlong,
    partitions: jint,
    codec: JString<'a>,
    level: jint,
    checksum: JString<'a>,
    spill_after_records: jlong,
    spill_after_bytes: jlong,
    sync: jboolean,
    folders: JObjectArray<'a, JString<'a>>,
    row_checksums: jboolean,
    batch_size: jint,
) -> jlong {
    guarded(&mut env, |env| {
        let format = Format::new(partitions as u32)?
            .with_codec(codec.try_to_string(env)?.parse()?)
            .with_checksum(checksum.try_to_string(env)?.parse()?);
        let mut settings = ShuffleWriter::builder(format)
            .compression_level(level)
            .spill_after_records(spill_after_records as u64)
            .spill_after_bytes(spill_after_bytes as u64)
            .sync(sync);
        for index in 0..folders.len(env)? {
            let folder = folders.get_element(env, index)?;
            settings = settings.temp_dir(folder.try_to_string(env)?);
            env.delete_local_ref(folder);
        }
        let batch = TASKS.get(task)?.start(&settings, format, row_checksums, batch_size as usize)?;
        Ok(batch.expose_provenance() as jlong)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_write(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
    len: jint,
) {
    guarded(&mut env, |_| TASKS.get(task)?.write(len as usize))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_finish<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    task: jlong,
    path: JString<'a>,
    lengths: JLongArray<'a>,
    checksums: JLongArray<'a>,
    figures: JLongArray<'a>,
) {
    guarded(&mut env, |env| {
        let path = path.try_to_string(env)?;
        let outcome = TASKS.get(task)?.finish(path.as_ref(), |first, some_lengths, some_checksums| {
            lengths.set_region(env, first as jint, some_lengths)?;
            Ok(checksums.set_region(env, first as jint, some_checksums)?)
        })?;
        Ok(figures.set_region(env, 0, &outcome)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_spill(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
    only_if_over_share: jboolean,
) -> jlong {
    guarded(&mut env, |_| match TASKS.get(task) {
        Ok(task) if !only_if_over_share || task.memory.is_over_share() => {
            Ok(task.memory.spill(usize::MAX)? as jlong)
        }
        _ => Ok(0),
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_cancel(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) {
    guarded(&mut env, |_| {
        if let Ok(task) = TASKS.get(task) {
            task.memory.cancel_token().cancel();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_closeTask(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) {
    guarded(&mut env, |_| {
        if let Some(task) = TASKS.remove(task) {
            task.close();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_Native_decode<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    packed: jboolean,
    buffer: JByteArray<'a>,
    start: jint,
    end: jint,
    output: jint,
) -> jlong {
    guarded(&mut env, |env| {
        // SAFETY: the array is one stream's own, and nothing calls the JVM or waits until it is released.
        let mut elements = unsafe { buffer.get_elements_critical(env, ReleaseMode::CopyBack) }?;
        let (stored, out) = bytemuck::cast_slice_mut(&mut elements).split_at_mut(output as usize);
        let codec = if packed { Codec::Packed } else { Codec::Lz4 };
        decode::decode(codec, &stored[start as usize..end as usize], out)
    })
}
