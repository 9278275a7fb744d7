//! Decoding blocks for `BlockDecoder.java`, in its own array.

use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, ReleaseMode};
use jni::sys::{jboolean, jint, jlong};
use tungsten::Codec;
use tungsten::internal::{DecodeStep, Decompressor};

use crate::exception::{Failure, Result, guarded};

/// Decodes the whole blocks of `stored` that `out` has room for.
///
/// Returns, from the high bits down: the bytes produced in 32 bits, those consumed in 31, and whether an end mark came last.
fn decode(codec: Codec, stored: &[u8], out: &mut [u8]) -> Result<i64> {
    let (mut decompressor, mut read, mut written) = (Decompressor::new(codec)?, 0, 0);
    while let DecodeStep::Advanced { consumed, produced } =
        decompressor.step(&stored[read..], &mut out[written..]).map_err(Failure::Corrupt)?
    {
        (read, written) = (read + consumed, written + produced);
    }
    Ok((written as i64) << 32 | (read as i64) << 1 | i64::from(read > 0 && decompressor.at_end()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_decode<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    packed: jboolean,
    buffer: JByteArray<'a>,
    start: jint,
    end: jint,
    output: jint,
    output_end: jint,
) -> jlong {
    guarded(&mut env, |env| {
        // SAFETY: the array is one reader's own, and nothing calls the JVM or waits until it is released.
        let mut elements = unsafe { buffer.get_elements_critical(env, ReleaseMode::CopyBack) }?;
        let (stored, out) =
            bytemuck::cast_slice_mut(&mut elements[..output_end as usize]).split_at_mut(output as usize);
        let codec = if packed { Codec::Packed } else { Codec::Lz4 };
        decode(codec, &stored[start as usize..end as usize], out)
    })
}
