//! The application's key for I/O encryption, on its way from Java.

use bytemuck::cast_slice_mut;
use jni::Env;
use jni::objects::JByteArray;
use tungsten::EncryptionKey;
use zeroize::Zeroizing;

use crate::exception::Result;

/// Returns `None` for null. The one copy of the key's bytes that this makes is wiped.
pub(super) fn from_java(env: &Env<'_>, key: &JByteArray<'_>) -> Result<Option<EncryptionKey>> {
    if key.is_null() {
        return Ok(None);
    }
    let mut bytes = Zeroizing::new(vec![0u8; key.len(env)?]);
    key.get_region(env, 0, cast_slice_mut(&mut bytes))?;
    Ok(Some(EncryptionKey::new(&bytes)?))
}
