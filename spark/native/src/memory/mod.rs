//! An executor's pool, and the one [`TaskMemory`] of each Spark task.

mod budget;
mod heap;
mod off_heap;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use jni::objects::{JClass, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned};
use tungsten::{CancelToken, MemoryManager, TaskMemory, Tuning};

use crate::exception::{Result, guarded};
use crate::handles::Handles;
use budget::SparkBudget;
use heap::Heap;
use off_heap::OffHeapAccount;

/// How long a task waits for the pool in vain. Those that hold the pool may be waiting in Spark for something that this
/// task holds, such as off-heap memory or the lock on a cached block that it computes.
const WAIT_LIMIT: Duration = Duration::from_secs(30);
/// A barrier task's limit is short, since tasks that wait for it at the barrier are the usual case.
const BARRIER_WAIT_LIMIT: Duration = Duration::from_secs(3);

static POOLS: Handles<MemoryManager> = Handles::new();
/// The open tasks, by `NativeTask.handle()`. A task's writer and operators are all built on the same entry.
pub(crate) static TASKS: Handles<Task> = Handles::new();

/// A Spark task's memory, which it dereferences to.
pub(crate) struct Task {
    memory: TaskMemory,
    /// `None` where the pool alone is the task's budget.
    budget: Option<Arc<SparkBudget>>,
}

impl Deref for Task {
    type Target = TaskMemory;

    fn deref(&self) -> &TaskMemory {
        &self.memory
    }
}

/// The paths in what `NativeTask.spillFolders()` returns.
pub(crate) fn spill_folders(
    env: &mut Env<'_>,
    folders: &JObjectArray<'_, JString<'_>>,
) -> Result<Vec<String>> {
    (0..folders.len(env)?)
        .map(|index| {
            let folder = folders.get_element(env, index)?;
            let path = folder.try_to_string(env)?;
            env.delete_local_ref(folder);
            Ok(path)
        })
        .collect()
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_openPool(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    bytes: jlong,
    task_slots: jint,
    block_size: jint,
) -> jlong {
    guarded(&mut env, |_| {
        let tuning = Tuning::detect();
        let tuning = if block_size == 0 { tuning } else { tuning.with_block_size(block_size as usize)? };
        let pool = MemoryManager::builder().budget(bytes as usize).expected_tasks(task_slots as usize);
        Ok(POOLS.insert(pool.tuning(tuning).build()))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_poolUsed(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    pool: jlong,
) -> jlong {
    guarded(&mut env, |_| Ok(POOLS.get(pool)?.used() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_closePool(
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
extern "system" fn Java_dev_tungsten_spark_jni_Native_openTask(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    pool: jlong,
    tasks: jint,
    heap_pages: JObject<'_>,
    consumer: JObject<'_>,
    off_heap_bytes: jlong,
    barrier: jboolean,
    encrypt_spills: jboolean,
) -> jlong {
    guarded(&mut env, |env| {
        let (pool, cancel) = (POOLS.get(pool)?, CancelToken::new());
        let wait_limit = if barrier { BARRIER_WAIT_LIMIT } else { WAIT_LIMIT };
        let member = || pool.task_builder().cancel_token(cancel.clone()).wait_limit(wait_limit);
        let mut task = member().encrypt_spills(encrypt_spills);
        task = task.expected_tasks(tasks as usize).compress_spills(true);
        if !heap_pages.is_null() {
            task = task.borrow_from(Arc::new(Heap::new(env, &heap_pages, cancel.clone())?));
        }
        let mut budget = None;
        if !consumer.is_null() {
            let off_heap = OffHeapAccount::new(env, &consumer, off_heap_bytes as usize / tasks as usize)?;
            let account = SparkBudget::new(&pool, member().build(), off_heap)?;
            task = task.charge_to(budget.insert(Arc::new(account)).clone());
        }
        Ok(TASKS.insert(Task { memory: task.build(), budget }))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_spill(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) {
    guarded(&mut env, |_| {
        if let Ok(task) = TASKS.get(task) {
            task.spill(usize::MAX)?;
            task.budget.iter().for_each(|budget| budget.move_to_pool());
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_returnHeap(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
    bytes: jlong,
) -> jlong {
    guarded(
        &mut env,
        |_| Ok(TASKS.get(task).map_or(Ok(0), |task| task.return_lent(bytes as usize))? as jlong),
    )
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_spilledBytes(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) -> jlong {
    guarded(&mut env, |_| Ok(TASKS.get(task)?.spilled_bytes() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_isOverShare(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) -> jboolean {
    guarded(&mut env, |_| Ok(TASKS.get(task).is_ok_and(|task| task.is_over_share())))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_cancel(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) {
    guarded(&mut env, |_| {
        if let Ok(task) = TASKS.get(task) {
            task.cancel_token().cancel();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_closeTask(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    task: jlong,
) {
    guarded(&mut env, |_| {
        TASKS.remove(task);
        Ok(())
    })
}
