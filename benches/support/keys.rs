//! Keyed inputs, and the jobs that are timed on them.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tungsten::testing::Rng;
use tungsten::{
    Aggregator, Count, HashPartitioner, Join, JoinKind, Joined, Layout, MemoryManager, Pairs, ShuffleManager,
    ShuffleSpec, Sorter,
};

pub const RECORDS: usize = 10_000_000;
const VALUE: usize = 8;

#[derive(Clone, Copy, Debug)]
pub enum KeyShape {
    /// 16 random bytes.
    Uniform,
    /// The same, where the key of rank r comes with a chance of about 1/r.
    Zipf,
    /// Rising 16-byte numbers.
    Sorted,
    /// 48 shared bytes, and then 16 random ones.
    CommonPrefix,
}

/// Keys of one length, each followed by an 8-byte value.
pub struct KeyedInput {
    arena: Vec<u8>,
    key_len: usize,
}

impl KeyShape {
    pub const ALL: [Self; 4] = [Self::Uniform, Self::Zipf, Self::Sorted, Self::CommonPrefix];

    /// `RECORDS` pairs with keys out of `distinct` possible ones.
    pub fn pairs(self, distinct: usize) -> KeyedInput {
        let prefix: &[u8] = if matches!(self, Self::CommonPrefix) {
            b"s3://warehouse/tables/orders/year=2026/month=12/"
        } else {
            b""
        };
        let (mut rng, mut arena) = (Rng::new(7), vec![]);
        for at in 0..RECORDS {
            let rank = match self {
                Self::Uniform | Self::CommonPrefix => rng.below(distinct),
                Self::Zipf => (distinct as f64).powf(rng.word() as f64 / u64::MAX as f64) as usize,
                Self::Sorted => at * distinct.min(RECORDS) / RECORDS,
            };
            let key = if matches!(self, Self::Sorted) {
                (rank as u128).to_be_bytes().into()
            } else {
                Rng::new(rank as u64).bytes(16)
            };
            arena.extend([prefix, &key, &at.to_le_bytes()].concat());
        }
        KeyedInput { arena, key_len: prefix.len() + 16 }
    }
}

impl KeyedInput {
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.arena.chunks_exact(self.key_len + VALUE).map(|pair| pair.split_at(self.key_len))
    }
}

pub fn timed(job: impl FnOnce()) -> Duration {
    let began = Instant::now();
    job();
    began.elapsed()
}

/// What every contender does with each pair of its result.
#[inline(always)]
fn visit(key: &[u8], value: &[u8]) -> u8 {
    key[key.len() - 1] ^ value[0]
}

fn read(mut records: Pairs) {
    let mut sum = 0;
    while let Some((key, value)) = records.next_pair().unwrap() {
        sum ^= visit(key, value);
    }
    black_box(sum);
}

pub fn sort(pairs: &KeyedInput, memory: &MemoryManager) -> Duration {
    timed(|| {
        let mut sorter = Sorter::new(&memory.task()).unwrap();
        sorter.write_batch(pairs.iter()).unwrap();
        read(sorter.finish().unwrap());
    })
}

/// It sorts slices of the input where it lies, so unlike ours it copies nothing in.
pub fn sort_unstable(pairs: &KeyedInput) -> Duration {
    timed(|| {
        let mut slices: Vec<_> = pairs.arena.chunks_exact(pairs.key_len + VALUE).collect();
        slices.sort_unstable_by_key(|pair| &pair[..pair.len() - VALUE]);
        black_box(
            slices.iter().fold(0, |sum, pair| sum ^ visit(&pair[..pairs.key_len], &pair[pairs.key_len..])),
        );
    })
}

/// Joins the first `rows` pairs with as many of the next.
pub fn join(pairs: &KeyedInput, rows: usize, sorted: bool, memory: &MemoryManager) -> Duration {
    timed(|| {
        let (mut join, mut sum) =
            (Join::builder(JoinKind::Inner).sorted(sorted).build(&memory.task()).unwrap(), 0);
        let mut emit = |row: Joined<'_>| -> tungsten::Result<()> {
            sum ^= visit(row.key, row.right.unwrap());
            Ok(())
        };
        join.write_batch(pairs.iter().take(rows)).unwrap();
        let mut join = join.probe().unwrap();
        join.write_batch(pairs.iter().skip(rows).take(rows), &mut emit).unwrap();
        join.finish(&mut emit).unwrap();
        black_box(sum);
    })
}

pub fn aggregate(pairs: &KeyedInput, memory: &MemoryManager) -> Duration {
    timed(|| {
        let mut counts = Aggregator::new(&memory.task(), Count).unwrap();
        counts.write_batch(pairs.iter()).unwrap();
        read(counts.finish().unwrap());
    })
}

/// The time, and the bytes of its table and keys, without what the allocator adds.
pub fn hashbrown(pairs: &KeyedInput) -> (Duration, usize) {
    let mut counts = hashbrown::HashMap::<Vec<u8>, u64>::new();
    let time = timed(|| {
        pairs.iter().for_each(|(key, _)| *counts.entry_ref(key).or_default() += 1);
        black_box(counts.iter().fold(0, |sum, (key, count)| sum ^ visit(key, &count.to_le_bytes())));
    });
    (time, counts.allocation_size() + counts.len() * pairs.key_len)
}

/// One map into 200 partitions.
pub fn map_side(pairs: &KeyedInput, memory: &MemoryManager, combine: bool) -> Duration {
    let (folder, spec) = (tempfile::tempdir().unwrap(), ShuffleSpec::new(1, HashPartitioner::new(200)));
    let shuffle = ShuffleManager::new(folder.path())
        .register(if combine { spec.combiner(tungsten::Max) } else { spec })
        .unwrap();
    timed(|| {
        let mut writer = shuffle.writer(&memory.task(), 0).unwrap();
        writer.write_batch(pairs.iter()).unwrap();
        assert_eq!(writer.commit().unwrap().stopped_combining, combine);
    })
}

/// 100 maps and then 1,000 readers, one after another. Returns their times, the files and the peak memory.
pub fn layout(pairs: &KeyedInput, layout: Layout) -> ([Duration; 2], usize, usize) {
    let (folder, memory) = (tempfile::tempdir().unwrap(), super::jobs::pool(64 << 20));
    let manager = ShuffleManager::with_memory(folder.path(), 1 << 30);
    let shuffle = manager
        .register(ShuffleSpec::new(100, HashPartitioner::new(1000)).layout(layout).fetch_limits(0, 0))
        .unwrap();
    let mut input = pairs.iter();
    let write = timed(|| {
        for map in 0..100 {
            let mut writer = shuffle.writer(&memory.task(), map).unwrap();
            writer.write_batch(input.by_ref().take(RECORDS / 100)).unwrap();
            writer.commit().unwrap();
        }
    });
    let read = timed(|| {
        for partition in 0..1000 {
            let mut reader = shuffle.reader(&memory.task(), partition..partition + 1).unwrap();
            while black_box(reader.next_pair().unwrap()).is_some() {}
        }
    });
    (
        [write, read],
        std::fs::read_dir(folder.path().join("shuffle_0")).unwrap().count(),
        memory.peak() + manager.peak(),
    )
}
