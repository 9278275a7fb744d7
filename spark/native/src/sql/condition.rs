//! A join's further condition, which `JoinCondition.scala` evaluates.

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{Global, JByteArray, JObject};
use jni::sys::jint;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use tungsten::Error;
use tungsten::sql::{Condition, Role, RowBatch, Rows};

use crate::exception::{Failure, Result};

/// Has the JVM test candidates, in an array that holds the rows and then a byte for each. That byte is the row's role
/// on the way there, and whether it has passed on the way back.
pub(super) struct SparksCondition {
    jvm: JavaVM,
    pipeline: Global<JObject<'static>>,
    operator: jint,
    array: Option<(Global<JByteArray<'static>>, usize)>,
}

impl SparksCondition {
    /// For the operator with this number in the Java object `pipeline`.
    pub(super) fn new(env: &Env<'_>, pipeline: &JObject<'_>, operator: jint) -> Result<Self> {
        Ok(Self { jvm: env.get_java_vm()?, pipeline: env.new_global_ref(pipeline)?, operator, array: None })
    }
}

impl Condition for SparksCondition {
    fn test(&mut self, rows: Rows<'_>, roles: &[Role], passes: &mut [u8]) -> tungsten::Result<usize> {
        let call = |env: &mut Env<'_>| -> Result<usize> {
            let (size, mut written) = (rows.size(), 0);
            if self.array.as_ref().is_none_or(|(_, len)| *len < size + roles.len()) {
                let len = (size + roles.len()).max(2 * RowBatch::CAPACITY);
                let array = env.new_byte_array(len)?;
                self.array = Some((env.new_global_ref(array)?, len));
            }
            let array = &self.array.as_ref().expect("the array has been made").0;
            rows.read(|piece| {
                array.set_region(env, written, cast_slice(piece)).map_err(Error::caller)?;
                written += piece.len() as jint;
                Ok(())
            })?;
            array.set_region(env, written, cast_slice(roles))?;
            let numbers = [self.operator, written, roles.len() as jint].map(JValue::Int);
            let arguments = [numbers[0], JValue::Object(array), numbers[1], numbers[2]];
            let tested =
                env.call_method(&self.pipeline, jni_str!("test"), jni_sig!("(I[BII)I"), &arguments)?.i()?;
            array.get_region(env, written, cast_slice_mut(&mut passes[..tested as usize]))?;
            Ok(tested as usize)
        };
        self.jvm.attach_current_thread(call).map_err(Failure::into_engine_error)
    }
}
