//! One keyed shuffle under any settings, checked against a plain model: a `BTreeMap` and a stable sort.

use std::collections::BTreeMap;
use std::path::Path;

use super::Rng;
use crate::aggregate::{Addition, Combiner};
use crate::codec::Codec;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::shuffle::{HashPartitioner, Layout, Partitioner, ReduceReader, Shuffle, ShuffleSpec};
use crate::sort::KeyOrder;

/// A key and a value.
pub type Pair = (Vec<u8>, Vec<u8>);

/// Joins a key's values. It grows, and does not commute, so it shows any value that is lost or out of order.
pub struct Concat;

impl Combiner for Concat {
    fn initial_size(&self, value: &[u8]) -> usize {
        value.len() + 1
    }

    fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        assert!(state.iter().all(|&byte| byte == 0));
        self.update(state, value)
    }

    fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        self.merge(state, &[value, b";"].concat())
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        let end = state.len() - later.len();
        assert!(state[end..].iter().all(|&byte| byte == 0));
        state[end..].copy_from_slice(later);
        Ok(())
    }

    fn growth(&self, _: &[u8], addition: Addition<'_>) -> usize {
        match addition {
            Addition::Value(value) => value.len() + 1,
            Addition::State(later) => later.len(),
        }
    }
}

/// What [`Concat`] makes of `pairs`, by key.
pub fn concatenated<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Vec<Pair> {
    let mut states = BTreeMap::<_, Vec<u8>>::new();
    for (key, value) in pairs {
        states.entry(key.clone()).or_default().extend(value.iter().chain(b";"));
    }
    states.into_iter().collect()
}

/// Pairs with up to `distinct` keys of awkward kinds: prefixes of each other, zeros, long shared stretches.
pub fn awkward_pairs(rng: &mut Rng, count: usize, distinct: usize) -> Vec<Pair> {
    let stems = [0, 0, 3, 7, 8, 9, 10, 11, 20, 45].map(|len| vec![b'k'; len]);
    let (only_stem, alphabet) =
        (rng.below(3 * stems.len()), rng.pick(&[&[0, 1][..], &[0, b'a', b'k', 0xFF]]));
    let mut key = |_| {
        let mut key = stems.get(only_stem).unwrap_or(&stems[rng.below(stems.len())]).clone();
        key.extend((0..rng.below(24)).map(|_| rng.pick(alphabet)));
        key
    };
    let keys: Vec<_> = (0..distinct).map(&mut key).collect();
    (0..count)
        .map(|at| (keys[rng.below(distinct)].clone(), at.to_string().repeat(rng.below(3)).into_bytes()))
        .collect()
}

pub fn borrowed(pairs: &[Pair]) -> impl Iterator<Item = (&[u8], &[u8])> {
    pairs.iter().map(|(key, value)| (&key[..], &value[..]))
}

/// An order under which different keys are equal.
pub fn by_falling_length(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    b.len().cmp(&a.len())
}

#[derive(Clone, Debug)]
pub struct KeyedCase {
    /// Each map's input.
    pub maps: Vec<Vec<Pair>>,
    pub partitions: u32,
    pub combines: bool,
    /// Whether there is an order, and if so whether it is [`by_falling_length`].
    pub comparator: Option<bool>,
    pub reduce_side_only: bool,
    pub layout: Layout,
    pub codec: Codec,
    pub requests: usize,
    pub background: bool,
    pub merge_width: usize,
    pub spill_after: u64,
    /// Pairs per call. With 1 they are written singly.
    pub batch: usize,
}

impl KeyedCase {
    pub fn generate(rng: &mut Rng, most_pairs: usize) -> Self {
        let (maps, count, distinct) = (1 + rng.below(4), rng.below(most_pairs), rng.pick(&[1, 30, 3000]));
        let pairs = awkward_pairs(rng, count, distinct);
        let mut maps: Vec<_> =
            (0..maps).map(|map| pairs[map * count / maps..(map + 1) * count / maps].to_vec()).collect();
        if rng.below(4) == 0 {
            maps[0].push((rng.bytes(5000), rng.bytes(9000)));
        }
        Self {
            maps,
            partitions: rng.pick(&[1, 3, 40]),
            combines: rng.pick(&[false, true]),
            comparator: rng.pick(&[None, Some(false), Some(true)]),
            reduce_side_only: rng.pick(&[false, false, true]),
            layout: rng.pick(Layout::ALL),
            codec: rng.pick(Codec::ALL),
            requests: rng.pick(&[0, 1, 4]),
            background: rng.pick(&[false, true]),
            merge_width: rng.pick(&[2, 3, 1000]),
            spill_after: rng.pick(&[
                most_pairs as u64 / 60 + 1,
                most_pairs as u64 / 8 + 1,
                u64::MAX,
                u64::MAX,
            ]),
            batch: rng.pick(&[1, 7, 1000]),
        }
    }

    pub fn spec(&self, temp: &Path) -> ShuffleSpec {
        let mut spec = ShuffleSpec::new(self.maps.len(), HashPartitioner::new(self.partitions))
            .layout(self.layout)
            .codec(self.codec)
            .fetch_limits(self.requests, 48 << 20)
            .temp_dir(temp)
            .background_spills(self.background)
            .merge_width(self.merge_width)
            .spill_after_records(self.spill_after);
        if self.combines {
            spec = spec.combiner(Concat);
        }
        if let Some(comparator) = self.comparator {
            spec = spec.order(if comparator { KeyOrder::by(by_falling_length) } else { KeyOrder::bytes() });
        }
        if self.reduce_side_only { spec.reduce_side_only() } else { spec }
    }

    pub fn write(
        &self,
        shuffle: &Shuffle,
        task: &TaskMemory,
        map: usize,
    ) -> Result<crate::shuffle::MapReport> {
        let mut writer = shuffle.writer(task, map)?;
        for batch in self.maps[map].chunks(self.batch) {
            match batch {
                [(key, value)] => writer.write(key, value)?,
                _ => writer.write_batch(borrowed(batch))?,
            }
        }
        writer.commit()
    }

    /// Reads all partitions. Panics unless it fails or gives the model's pairs.
    pub fn read(&self, shuffle: &Shuffle, task: &TaskMemory) -> Result<ReduceReader> {
        let (mut reader, mut pairs) = (shuffle.reader(task, 0..self.partitions)?, vec![]);
        while let Some((key, value)) = reader.next_pair()? {
            pairs.push((key.to_vec(), value.to_vec()));
        }
        if self.combines && self.comparator.is_none() {
            pairs.sort();
        }
        assert!(pairs == self.expected(), "the pairs differ");
        Ok(reader)
    }

    fn expected(&self) -> Vec<Pair> {
        let mut pairs = self.maps.concat();
        pairs.sort_by_key(|pair| HashPartitioner::new(self.partitions).partition(&pair.0));
        if self.combines {
            pairs = concatenated(&pairs);
        }
        match self.comparator {
            Some(true) => pairs.sort_by(|a, b| by_falling_length(&a.0, &b.0)),
            Some(false) => pairs.sort_by(|a, b| a.0.cmp(&b.0)),
            None => {}
        }
        pairs
    }
}
