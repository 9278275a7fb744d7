//! The sort, for `NativeSorter.java`.

use std::sync::{Mutex, MutexGuard};

use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JIntArray, JLongArray, JObjectArray, JString};
use jni::sys::{jint, jlong};
use tungsten::Sorter;
use tungsten::sql::{RowKeyEncoder, RowOrder, RowSorter, SortedRows};

use super::batch::{receive, send};
use super::exchange::EXCHANGES;
use super::key::Codes;
use crate::exception::{Failure, Result, guarded};
use crate::handles::Handles;
use crate::lock::lock;
use crate::memory::{TASKS, spill_folders};

static SORTS: Handles<Sort> = Handles::new();

/// Spills go through the task's memory, and never wait for this lock.
struct Sort(Mutex<Phase>);

#[derive(Default)]
enum Phase {
    Filling(Box<RowSorter>),
    Reading(Box<SortedRows>),
    #[default]
    Closed,
}

impl Phase {
    /// Ends the input, unless that is done.
    fn sorted(&mut self) -> Result<&mut SortedRows> {
        *self = match std::mem::take(self) {
            Self::Filling(sorter) => Self::Reading(Box::new(sorter.finish()?)),
            later => later,
        };
        match self {
            Self::Reading(sorted) => Ok(sorted),
            _ => Err(Failure::NotOpen),
        }
    }
}

impl Sort {
    fn lock(&self) -> MutexGuard<'_, Phase> {
        lock(&self.0)
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeSorter_open<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    task: jlong,
    key: JIntArray<'a>,
    spill_after_records: jlong,
    folders: JObjectArray<'a, JString<'a>>,
) -> jlong {
    guarded(&mut env, |env| {
        let order = if key.is_null() {
            RowOrder::Content
        } else {
            RowOrder::Key(RowKeyEncoder::new(Codes::new(env, &key)?.key()?))
        };
        let mut settings = Sorter::builder().spill_after_records(spill_after_records as u64);
        for folder in spill_folders(env, &folders)? {
            settings = settings.temp_dir(folder);
        }
        let sorter = RowSorter::new(&*TASKS.get(task)?, order, &settings)?;
        Ok(SORTS.insert(Sort(Mutex::new(Phase::Filling(Box::new(sorter))))))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeSorter_write<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    sort: jlong,
    rows: JByteArray<'a>,
    offset: jint,
    len: jint,
) -> jint {
    guarded(&mut env, |env| {
        receive(env, &rows, offset, len, |batch| match &mut *SORTS.get(sort)?.lock() {
            Phase::Filling(sorter) => Ok(sorter.write_batch(batch).map(|()| len)?),
            _ => Err(Failure::NotOpen),
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeSorter_read<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    sort: jlong,
    rows: JByteArray<'a>,
) -> jint {
    guarded(&mut env, |env| {
        let sort = SORTS.get(sort)?;
        send(env, &rows, |batch| Ok(sort.lock().sorted()?.next_batch(batch)?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeSorter_writeTo(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    sort: jlong,
    exchange: jlong,
) -> jlong {
    guarded(&mut env, |_| {
        let sort = SORTS.get(sort)?;
        EXCHANGES.get(exchange)?.write_all(|batch| Ok(sort.lock().sorted()?.next_batch(batch)?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeSorter_close<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    sort: jlong,
    figures: JLongArray<'a>,
) {
    guarded(&mut env, |env| {
        let phase = SORTS.remove(sort).map(|sort| std::mem::take(&mut *sort.lock()));
        if let Some(Phase::Reading(sorted)) = phase {
            let metrics = sorted.metrics();
            let values = [
                metrics.records,
                metrics.sort_time.as_nanos() as u64,
                metrics.peak_memory_bytes,
                metrics.spilled_bytes,
            ];
            figures.set_region(env, 0, &values.map(|value| value as i64))?;
        }
        Ok(())
    })
}
