//! The highest keys of ranges, and the search for a key among them.

use std::ops::Range;

/// Encoded keys in rising order. A search compares their first bytes as numbers, and whole keys only on a tie.
#[derive(Clone, Debug, Default)]
pub(super) struct Bounds {
    prefixes: Vec<u64>,
    keys: Vec<Vec<u8>>,
}

impl Bounds {
    pub(super) fn push(&mut self, key: &[u8]) {
        self.prefixes.push(prefix(key));
        self.keys.push(key.to_vec());
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    /// Cuts each key to `len` bytes. Returns what was cut off, with the bound's number.
    pub(super) fn truncate_keys(&mut self, len: usize) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let long = self.keys.iter_mut().enumerate().filter(move |(_, key)| key.len() > len);
        long.map(move |(number, key)| (number, key.split_off(len)))
    }

    /// How many bounds are below `key`.
    #[inline]
    pub(super) fn below(&self, key: &[u8]) -> usize {
        let prefix = prefix(key);
        let mut below = self.prefixes.partition_point(|&bound| bound < prefix);
        if self.prefixes.get(below) == Some(&prefix) {
            below += self.keys[below..].partition_point(|bound| bound.as_slice() < key);
        }
        below
    }

    /// The numbers of the bounds that equal `key`.
    pub(super) fn equal_to(&self, key: &[u8]) -> Range<usize> {
        self.below(key)..self.keys.partition_point(|bound| bound.as_slice() <= key)
    }
}

/// The first eight bytes of a key, padded with zeros. It never falls as keys rise.
#[inline(always)]
fn prefix(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(&word) => u64::from_be_bytes(word),
        None => key.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    }
}
