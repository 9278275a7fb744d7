//! Batches of rows cross JNI in Java arrays, and are copied at the border.
//!
//! An operator may call back into the JVM for memory, which it must not do while it has an array pinned. The copy
//! stays in the cache and costs little, and Java never holds an address that could be freed under it.

use bytemuck::{cast_slice, cast_slice_mut};
use jni::Env;
use jni::objects::JByteArray;
use jni::sys::jint;

use crate::exception::Result;

/// The most bytes in a batch, as in `RowSink.MAX_BATCH`.
pub(super) const MAX_BATCH: usize = 32 << 10;

/// Lends `take` a copy of the batch at `offset` in `array`.
pub(super) fn receive<T>(
    env: &Env<'_>,
    array: &JByteArray<'_>,
    offset: jint,
    len: jint,
    take: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let batch = &mut [0u8; MAX_BATCH][..len as usize];
    array.get_region(env, offset, cast_slice_mut(batch))?;
    take(batch)
}

/// Has `fill` make a batch, copies that to the start of `array`, and returns its length.
pub(super) fn send(
    env: &Env<'_>,
    array: &JByteArray<'_>,
    fill: impl FnOnce(&mut [u8]) -> Result<usize>,
) -> Result<jint> {
    let mut batch = [0u8; MAX_BATCH];
    let len = fill(&mut batch)?;
    array.set_region(env, 0, cast_slice(&batch[..len]))?;
    Ok(len as jint)
}
