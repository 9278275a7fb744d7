//! Partitioning batches of rows into a map task's writer, for `NativeExchange.java`.

use std::sync::{Arc, Mutex, MutexGuard};

use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JIntArray};
use jni::sys::{jint, jlong};
use tungsten::sql::RowPartitioner;

use super::batch::{MAX_BATCH, receive};
use super::key::Codes;
use crate::exception::{Result, guarded};
use crate::handles::Handles;
use crate::lock::lock;
use crate::write::{MapWriter, WRITERS};

/// By the handle of a `NativeExchange`.
pub(super) static EXCHANGES: Handles<Exchange> = Handles::new();

pub(super) struct Exchange {
    partitioner: Mutex<RowPartitioner>,
    writer: Arc<MapWriter>,
}

impl Exchange {
    fn open(partitioner: RowPartitioner, writer: jlong) -> Result<jlong> {
        Ok(EXCHANGES.insert(Self { partitioner: Mutex::new(partitioner), writer: WRITERS.get(writer)? }))
    }

    /// Writes each row of a batch to its partition, and returns how many there were.
    fn write(&self, batch: &[u8]) -> Result<usize> {
        // A row of one field is the shortest that is common, and takes 20 bytes.
        let mut placed = Vec::with_capacity(batch.len() / 20);
        self.partitioner().partition(batch, &mut placed)?;
        self.writer.write(placed.iter().copied())?;
        Ok(placed.len())
    }

    /// Writes the batches that `next_batch` makes until one is empty, and returns how many rows there were.
    pub(super) fn write_all(&self, mut next_batch: impl FnMut(&mut [u8]) -> Result<usize>) -> Result<jlong> {
        let (mut batch, mut rows) = ([0; MAX_BATCH], 0);
        while let len @ 1.. = next_batch(&mut batch)? {
            rows += self.write(&batch[..len])? as jlong;
        }
        Ok(rows)
    }

    fn partitioner(&self) -> MutexGuard<'_, RowPartitioner> {
        lock(&self.partitioner)
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_byHash<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    writer: jlong,
    key: JIntArray<'a>,
    partitions: jint,
) -> jlong {
    guarded(&mut env, |env| {
        Exchange::open(RowPartitioner::hash(Codes::new(env, &key)?.key()?, partitions as u32)?, writer)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_byRange<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    writer: jlong,
    key: JIntArray<'a>,
    bounds: JByteArray<'a>,
) -> jlong {
    guarded(&mut env, |env| {
        let bounds = env.convert_byte_array(&bounds)?;
        Exchange::open(RowPartitioner::range(Codes::new(env, &key)?.key()?, &bounds)?, writer)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_inTurn(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    writer: jlong,
    partitions: jint,
    position: jint,
) -> jlong {
    guarded(&mut env, |_| Exchange::open(RowPartitioner::round_robin(partitions as u32, position)?, writer))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_write<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    exchange: jlong,
    rows: JByteArray<'a>,
    offset: jint,
    len: jint,
) -> jint {
    guarded(&mut env, |env| {
        receive(env, &rows, offset, len, |batch| Ok(EXCHANGES.get(exchange)?.write(batch)? as jint))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_skipRow(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    exchange: jlong,
) {
    guarded(&mut env, |_| EXCHANGES.get(exchange).map(|exchange| exchange.partitioner().skip_row()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_sql_NativeExchange_close(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    exchange: jlong,
) {
    guarded(&mut env, |_| {
        EXCHANGES.remove(exchange);
        Ok(())
    })
}
