//! What "in order" means: by a prefix, if there is one, and then by key.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use crate::store::KeyPrefix;

type Comparator = dyn Fn(&[u8], &[u8]) -> Ordering + Send + Sync;

/// An order of keys. The default compares their bytes.
///
/// That is several times quicker than a comparator, and [`KeyBuilder`](crate::KeyBuilder) makes it fit
/// numbers, descending columns and composite keys.
#[derive(Clone, Default)]
pub struct KeyOrder(Option<Arc<Comparator>>);

impl KeyOrder {
    /// Byte by byte, as `[u8]` compares.
    pub fn bytes() -> Self {
        Self(None)
    }

    /// By a total order of the caller's. If it panics, the work is dropped whole and the panic goes on.
    pub fn by(comparator: impl Fn(&[u8], &[u8]) -> Ordering + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(comparator)))
    }

    /// The same, but keys are equal only if their bytes are, so that equal bytes lie together.
    pub(crate) fn then_by_bytes(&self) -> Self {
        match self.0.clone() {
            Some(comparator) => Self::by(move |a, b| comparator(a, b).then_with(|| a.cmp(b))),
            None => Self(None),
        }
    }

    #[inline]
    pub(crate) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.0.as_ref().map_or_else(|| a.cmp(b), |comparator| comparator(a, b))
    }
}

impl fmt::Debug for KeyOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "KeyOrder::by(..)" } else { "KeyOrder::bytes()" })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Order {
    pub(crate) prefix: KeyPrefix,
    pub(crate) keys: KeyOrder,
}

impl Order {
    #[inline(always)]
    pub(crate) fn is_bytewise(&self) -> bool {
        self.keys.0.is_none()
    }

    /// Compares two keys with their prefixes.
    #[inline]
    pub(crate) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let Some(comparator) = &self.keys.0 else { return a.cmp(b) };
        let (a, b) = (a.split_at(self.prefix.len()), b.split_at(self.prefix.len()));
        a.0.cmp(b.0).then_with(|| comparator(a.1, b.1))
    }
}

/// How many bytes `a` and `b` share at their start.
#[inline(always)]
pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        match u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            0 => shared += 8,
            bits => return shared + bits.trailing_zeros() as usize / 8,
        }
    }
    shared + a[shared..].iter().zip(&b[shared..]).take_while(|(a, b)| a == b).count()
}
