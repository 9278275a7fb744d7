//! A task's account with Spark's off-heap memory, which `OffHeapConsumer.java` keeps.

use jni::objects::{Global, JObject};
use jni::strings::JNIStr;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};

use crate::exception::Result;

pub(super) struct OffHeapAccount {
    jvm: JavaVM,
    consumer: Global<JObject<'static>>,
    /// Spark's off-heap memory, divided by the tasks that run at once.
    pub(super) expected_share: usize,
}

impl OffHeapAccount {
    pub(super) fn new(env: &Env<'_>, consumer: &JObject<'_>, expected_share: usize) -> Result<Self> {
        Ok(Self { jvm: env.get_java_vm()?, consumer: env.new_global_ref(consumer)?, expected_share })
    }

    /// Whether the task has given its memory up for another, and must ask only for what it cannot do without.
    pub(super) fn is_yielding(&self) -> bool {
        let call = |env: &mut Env<'_>| {
            env.call_method(&self.consumer, jni_str!("isYielding"), jni_sig!("()Z"), &[])?.z()
        };
        self.jvm.attach_current_thread(call).unwrap_or(false)
    }

    /// Returns the bytes that Spark grants, which may be fewer. Spark may first have its own operators spill.
    pub(super) fn acquire(&self, bytes: usize) -> usize {
        self.call(jni_str!("grant"), bytes)
    }

    pub(super) fn release(&self, bytes: usize) {
        if bytes > 0 {
            self.call(jni_str!("takeBack"), bytes);
        }
    }

    /// The methods keep their exceptions on the Java side. If the call itself fails, nothing was granted.
    fn call(&self, method: &JNIStr, bytes: usize) -> usize {
        let bytes = JValue::Long(bytes.try_into().unwrap_or(i64::MAX));
        let call =
            |env: &mut Env<'_>| env.call_method(&self.consumer, method, jni_sig!("(J)J"), &[bytes])?.j();
        self.jvm.attach_current_thread(call).unwrap_or(0) as usize
    }
}
