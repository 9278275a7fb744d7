//! Pages on the JVM's heap, which `HeapPages.java` lends.
//!
//! A page is a Java array, and bytes are only copied to and from it. So native code never has its address, and the
//! collector may move it at any time.
//!
//! The references here are weak, and `PageKeeper.java` decides whether the collector may free the pages. A copy that
//! finds its page gone cancels the task. No wrong bytes can come of it: a run of batches fails its checksum, and any
//! other bytes that were read are next written to a file, which a cancelled task cannot do.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{Global, JByteArray, JObject, Weak};
use jni::sys::jint;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use tungsten::{CancelToken, Lender, LentPage};

use crate::exception::Result;

/// As in `HeapPages.PAGE_SIZE`.
const PAGE_SIZE: usize = 124 << 10;

pub(super) struct Heap(Arc<Account>);

struct Account {
    jvm: JavaVM,
    pages: Global<JObject<'static>>,
    cancel: CancelToken,
}

struct Page {
    array: Weak<JByteArray<'static>>,
    account: Arc<Account>,
}

impl Heap {
    pub(super) fn new(env: &Env<'_>, pages: &JObject<'_>, cancel: CancelToken) -> Result<Self> {
        Ok(Self(Arc::new(Account { jvm: env.get_java_vm()?, pages: env.new_global_ref(pages)?, cancel })))
    }
}

impl Lender for Heap {
    fn page_size(&self) -> usize {
        PAGE_SIZE
    }

    /// If the call itself fails, nothing was lent.
    fn lend(&self) -> Option<Box<dyn LentPage>> {
        let call = |env: &mut Env<'_>| -> jni::errors::Result<_> {
            let array = env.call_method(&self.0.pages, jni_str!("lend"), jni_sig!("()[B"), &[])?.l()?;
            if array.is_null() {
                Ok(None)
            } else {
                env.new_weak_ref(env.cast_local::<JByteArray<'_>>(array)?).map(Some)
            }
        };
        let array = self.0.jvm.attach_current_thread(call).ok()??;
        Some(Box::new(Page { array, account: self.0.clone() }))
    }

    fn has_room_to_spare(&self) -> bool {
        let call = |env: &mut Env<'_>| {
            env.call_method(&self.0.pages, jni_str!("hasRoomToSpare"), jni_sig!("()Z"), &[])?.z()
        };
        self.0.jvm.attach_current_thread(call).unwrap_or(false)
    }
}

impl Page {
    fn copy(&self, copy: impl FnOnce(&mut Env<'_>, &JByteArray<'_>) -> jni::errors::Result<()>) {
        let call = |env: &mut Env<'_>| match self.array.upgrade_local(env)? {
            Some(array) => copy(env, &array),
            None => {
                self.account.cancel.cancel();
                Ok(())
            }
        };
        self.account.jvm.attach_current_thread(call).expect("a copy stays inside its page");
    }
}

impl LentPage for Page {
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.copy(|env, array| array.set_region(env, offset as jint, cast_slice(bytes)));
    }

    fn read(&self, offset: usize, buffer: &mut [u8]) {
        self.copy(|env, array| array.get_region(env, offset as jint, cast_slice_mut(buffer)));
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let call = |env: &mut Env<'_>| {
            let array = self.array.upgrade_local(env)?.unwrap_or_default();
            let array = [JValue::Object(&array)];
            env.call_method(&self.account.pages, jni_str!("takeBack"), jni_sig!("([B)V"), &array).map(drop)
        };
        // If the call fails, the page's charge is released when the task ends.
        let _ = self.account.jvm.attach_current_thread(call);
    }
}
