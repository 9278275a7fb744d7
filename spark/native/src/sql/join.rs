//! The join, as `JoinSpec.scala` describes it.

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{Global, JByteArray, JObject};
use jni::sys::jint;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use serde::Deserialize;
use tungsten::sql::{Condition, DataType, JoinColumn, JoinStrategy, Operator, Role, RowBatch, RowJoin, Rows};
use tungsten::{Error, JoinKind};

use super::Context;
use super::key::Key;
use crate::exception::{Failure, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Join {
    kind: JoinKind,
    left: Side,
    right: Side,
    strategy: JoinStrategy,
    columns: Vec<JoinColumn>,
    has_condition: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Side {
    schema: Vec<DataType>,
    key: Key,
}

impl Join {
    pub(super) fn open(self, Context { task, spill, owner }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let [left, right] =
            [self.left, self.right].map(|side| side.key.build().map(|key| (side.schema, key)));
        let settings =
            RowJoin::builder(self.kind, left?, right?).strategy(self.strategy).columns(self.columns);
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        let condition = self.has_condition.then(|| -> Result<Box<dyn Condition>> {
            let (jvm, pipeline) = (owner.env.get_java_vm()?, owner.env.new_global_ref(owner.pipeline)?);
            Ok(Box::new(SparksCondition { jvm, pipeline, operator: owner.operator, array: None }))
        });
        Ok(Box::new(
            settings.spill_after_records(spill.after_records).build_with(condition.transpose()?, task)?,
        ))
    }
}

/// Has the JVM test candidates, in an array that holds the rows and then a byte for each. That byte is the row's role
/// on the way there, and whether it has passed on the way back.
struct SparksCondition {
    jvm: JavaVM,
    pipeline: Global<JObject<'static>>,
    operator: jint,
    array: Option<(Global<JByteArray<'static>>, usize)>,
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
