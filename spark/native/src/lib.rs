//! The native half of the Spark plug-in, with a module for each Java package that calls it.
//!
//! The Java classes declare the exported functions and document them. Exporting a symbol is unsafe because its
//! name could clash with another. Ours cannot, since each has our Java package in its name.
#![allow(unsafe_code, reason = "exporting a symbol is unsafe")]

mod exception;
mod handles;
mod lock;
mod memory;
mod read;
mod sql;
mod write;

use jni::EnvUnowned;
use jni::objects::{JClass, JString};

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tungsten_spark_jni_Native_version<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
) -> JString<'a> {
    exception::guarded(&mut env, |env| Ok(env.new_string(env!("CARGO_PKG_VERSION"))?))
}
