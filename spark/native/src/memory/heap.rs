//! Pages on the JVM's heap, which `HeapPages.java` lends.
//!
//! A page is a Java array, and bytes are only copied to and from it. So native code never has its address, and the
//! collector may move it at any time.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{Global, JByteArray, JObject};
use jni::sys::jint;
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use tungsten::{Lender, LentPage};

use crate::exception::Result;

/// As in `HeapPages.PAGE_SIZE`.
const PAGE_SIZE: usize = 124 << 10;

pub(super) struct Heap(Arc<Account>);

struct Account {
    jvm: JavaVM,
    pages: Global<JObject<'static>>,
}

struct Page {
    array: Global<JByteArray<'static>>,
    account: Arc<Account>,
}

impl Heap {
    pub(super) fn new(env: &Env<'_>, pages: &JObject<'_>) -> Result<Self> {
        Ok(Self(Arc::new(Account { jvm: env.get_java_vm()?, pages: env.new_global_ref(pages)? })))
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
                env.new_cast_global_ref::<JByteArray<'_>>(array).map(Some)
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

impl LentPage for Page {
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        let copy = |env: &mut Env<'_>| self.array.set_region(env, offset as jint, cast_slice(bytes));
        self.account.jvm.attach_current_thread(copy).expect("a copy stays inside its page");
    }

    fn read(&self, offset: usize, buffer: &mut [u8]) {
        let copy = |env: &mut Env<'_>| self.array.get_region(env, offset as jint, cast_slice_mut(buffer));
        self.account.jvm.attach_current_thread(copy).expect("a copy stays inside its page");
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let array = [JValue::Object(&self.array)];
        let call = |env: &mut Env<'_>| {
            env.call_method(&self.account.pages, jni_str!("takeBack"), jni_sig!("([B)V"), &array).map(drop)
        };
        // If the call fails, the page's charge is released when the task ends.
        let _ = self.account.jvm.attach_current_thread(call);
    }
}
