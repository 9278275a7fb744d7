//! The map side, for `NativeWriter.java`.

mod batch;
mod key;
mod map_writer;
mod row_checksum;

use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JLongArray, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use tungsten::internal::with_overdraft;
use tungsten::{Codec, Format, ShuffleWriter};

use crate::exception::guarded;
use crate::handles::Handles;
use crate::memory::{TASKS, spill_folders};
pub(crate) use map_writer::MapWriter;
use map_writer::{Column, Extras};

/// The open writers, by `NativeWriter.handle()`.
pub(crate) static WRITERS: Handles<MapWriter> = Handles::new();

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_openWriter<'a>(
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
    plain_lengths: jboolean,
    uses_spare_heap: jboolean,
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
            .use_spare_room(uses_spare_heap)
            .sync(sync);
        for folder in spill_folders(env, &folders)? {
            settings = settings.temp_dir(folder);
        }
        let extras = Extras { batch_size: batch_size as usize, row_checksums, plain_lengths };
        let task = TASKS.get(task)?;
        let open = || MapWriter::open(&task, &settings, format, extras);
        // Spark cannot write a packed shuffle in our place, however little room the pool has.
        Ok(WRITERS.insert(with_overdraft(format.codec() == Codec::Packed, open)?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_batchAddress(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    writer: jlong,
) -> jlong {
    guarded(&mut env, |_| Ok(WRITERS.get(writer)?.batch_address()?.expose_provenance() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_write(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    writer: jlong,
    len: jint,
) -> jint {
    guarded(&mut env, |_| WRITERS.get(writer)?.write_batch(len as usize).map(|()| len))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_finish<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    writer: jlong,
    path: JString<'a>,
    key: JByteArray<'a>,
    lengths: JLongArray<'a>,
    checksums: JLongArray<'a>,
    plain_lengths: JLongArray<'a>,
    figures: JLongArray<'a>,
) -> jlong {
    guarded(&mut env, |env| {
        let path = path.try_to_string(env)?;
        let key = key::from_java(env, &key)?;
        let [file_len, outcome @ ..] =
            WRITERS.get(writer)?.finish(path.as_ref(), key.as_ref(), |column, first, values| {
                let array = match column {
                    Column::Lengths => &lengths,
                    Column::Checksums => &checksums,
                    Column::PlainLengths => &plain_lengths,
                };
                Ok(array.set_region(env, first as jint, values)?)
            })?;
        figures.set_region(env, 0, &outcome)?;
        Ok(file_len)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_closeWriter(
    mut env: EnvUnowned<'_>,
    _: JClass<'_>,
    writer: jlong,
) {
    guarded(&mut env, |_| {
        if let Some(writer) = WRITERS.remove(writer) {
            writer.close();
        }
        Ok(())
    })
}
