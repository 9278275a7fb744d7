//! Partitions that are ranges of keys, with bounds from a sample.

use std::hash::BuildHasher;

use super::Partitioner;
use crate::sort::KeyOrder;

/// A uniform reservoir sample of the keys that it is shown, whatever their order. The same keys give the same sample.
///
/// The keys that it keeps are on the heap, outside any budget. About 100 per partition balance well.
#[derive(Clone, Debug)]
pub struct KeySample {
    kept: Vec<Vec<u8>>,
    capacity: usize,
    seen: u64,
}

impl KeySample {
    /// Keeps up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        Self { kept: vec![], capacity, seen: 0 }
    }

    /// Shows it one more key.
    pub fn add(&mut self, key: &[u8]) {
        self.seen += 1;
        let draw = foldhash::quality::FixedState::default().hash_one(self.seen) % self.seen;
        if self.kept.len() < self.capacity {
            self.kept.push(key.to_vec());
        } else if let Some(replaced) = self.kept.get_mut(draw as usize) {
            key.clone_into(replaced);
        }
    }
}

/// Gives each partition a range of keys, so that sorted partitions are in one total order.
///
/// The ranges hold about as many keys each. Equal keys stay together, so some may be empty.
#[derive(Clone, Debug)]
pub struct RangePartitioner {
    partitions: u32,
    order: KeyOrder,
    /// Each partition's highest key, but for the last one's.
    bounds: Vec<Vec<u8>>,
}

impl RangePartitioner {
    /// Takes bounds from `samples`, such as one per input. Each counts for as many keys as it was shown.
    pub fn new(partitions: u32, order: KeyOrder, samples: impl IntoIterator<Item = KeySample>) -> Self {
        let weigh = |sample: KeySample| {
            let weight = sample.seen as f64 / sample.kept.len() as f64;
            sample.kept.into_iter().map(move |key| (key, weight))
        };
        let mut keys: Vec<_> = samples.into_iter().flat_map(weigh).collect();
        keys.sort_by(|a, b| order.compare(&a.0, &b.0));
        let step = keys.iter().map(|(_, weight)| weight).sum::<f64>() / f64::from(partitions);
        let (mut bounds, mut below) = (Vec::<Vec<u8>>::new(), 0.0);
        for (key, weight) in keys {
            below += weight;
            let due = below >= step * (bounds.len() + 1) as f64 && bounds.len() + 1 < partitions as usize;
            if due && bounds.last().is_none_or(|last| order.compare(last, &key).is_lt()) {
                bounds.push(key);
            }
        }
        Self { partitions, order, bounds }
    }
}

impl Partitioner for RangePartitioner {
    fn partitions(&self) -> u32 {
        self.partitions
    }

    fn partition(&self, key: &[u8]) -> u32 {
        self.bounds.partition_point(|bound| self.order.compare(bound, key).is_lt()) as u32
    }
}
