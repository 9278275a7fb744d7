//! The hash of a key.

use std::hash::{BuildHasher, Hasher as _};

use super::slots::TAG_BITS;
use crate::sort::{KeyOrder, Order};
use crate::store::KeyPrefix;

/// Seeded at random, so that keys cannot be crafted against it and no two levels of a job share it.
#[derive(Clone, Default)]
pub(super) struct Hasher {
    seed: foldhash::quality::RandomState,
    /// A hash function that a test puts in place of the seeded one.
    pub(super) replacement: Option<fn(&[u8]) -> u64>,
}

impl Hasher {
    /// The order of a table's runs: by tag and then by key. Its prefix holds a hash of the seed, so that runs of
    /// different seeds can be told apart.
    pub(super) fn order(&self) -> Order {
        Order { prefix: KeyPrefix::Hash(self.seed.hash_one(0)), keys: KeyOrder::bytes() }
    }

    #[inline(always)]
    pub(super) fn tag(&self, key: &[u8]) -> u32 {
        let seeded = || {
            let mut hasher = self.seed.build_hasher();
            hasher.write(key);
            hasher.finish()
        };
        (self.replacement.map_or_else(seeded, |hash| hash(key)) >> (u64::BITS - TAG_BITS)) as u32
    }
}
