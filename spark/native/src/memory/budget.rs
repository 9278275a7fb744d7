//! Spark's `TaskMemoryManager` as a task's budget.

use jni::objects::{Global, JObject};
use jni::strings::JNIStr;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use tungsten::Budget;

use crate::exception::Result;

pub(crate) struct SparkBudget {
    jvm: JavaVM,
    /// An `OffHeapConsumer`.
    consumer: Global<JObject<'static>>,
    expected_share: usize,
}

impl SparkBudget {
    pub(crate) fn new(env: &Env<'_>, consumer: &JObject<'_>, expected_share: usize) -> Result<Self> {
        Ok(Self { jvm: env.get_java_vm()?, consumer: env.new_global_ref(consumer)?, expected_share })
    }

    /// The methods keep their exceptions on the Java side. If the call itself fails, nothing was granted.
    fn call(&self, method: &JNIStr, bytes: usize) -> usize {
        let bytes = JValue::Long(bytes.try_into().unwrap_or(i64::MAX));
        let call =
            |env: &mut Env<'_>| env.call_method(&self.consumer, method, jni_sig!("(J)J"), &[bytes])?.j();
        self.jvm.attach_current_thread(call).unwrap_or(0) as usize
    }
}

impl Budget for SparkBudget {
    fn acquire(&self, bytes: usize) -> usize {
        self.call(jni_str!("grant"), bytes)
    }

    fn release(&self, bytes: usize) {
        self.call(jni_str!("takeBack"), bytes);
    }

    fn expected_share(&self) -> usize {
        self.expected_share
    }
}
