use std::fs;
use std::path::Path;

use proptest::test_runner::{Config, RngSeed, TestRunner};
pub use tungsten::testing::{
    Concat, KeyedCase, Pair, Rng, awkward_pairs, borrowed, by_falling_length, concatenated,
};
use tungsten::{MemoryManager, Pairs, Tuning};

pub const MIB: usize = 1 << 20;

/// Checks a property of as many seeds. A failure names its seed.
pub fn for_seeds(cases: u32, property: impl Fn(&mut Rng)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&proptest::num::u64::ANY, |seed| {
        property(&mut Rng::new(seed));
        Ok(())
    });
    outcome.unwrap();
}

pub fn small_pages() -> Tuning {
    Tuning::detect().with_page_size(4096).unwrap()
}

pub fn pool(budget: usize, tuning: Tuning) -> MemoryManager {
    MemoryManager::builder().budget(budget).expected_tasks(1).tuning(tuning).build()
}

pub fn drain(records: &mut Pairs) -> Vec<Pair> {
    std::iter::from_fn(|| records.next_pair().unwrap().map(|(key, value)| (key.to_vec(), value.to_vec())))
        .collect()
}

pub fn numbered(count: u64, key: impl Fn(u64) -> u64) -> Vec<Pair> {
    (0..count).map(|at| (key(at).to_be_bytes().to_vec(), at.to_le_bytes().to_vec())).collect()
}

/// The files under a folder, and the unnamed ones of it that are still open.
pub fn files(folder: &Path) -> usize {
    let open = fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fs::read_link(fd.path()));
    named_files(folder) + open.filter(|target| target.starts_with(folder)).count()
}

fn named_files(folder: &Path) -> usize {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| if path.is_dir() { named_files(&path) } else { 1 }).sum()
}

/// A shuffle that only partitions, with default settings and no maps.
pub fn plain_case() -> KeyedCase {
    KeyedCase {
        maps: vec![],
        partitions: 5,
        combines: false,
        comparator: None,
        reduce_side_only: false,
        layout: Default::default(),
        codec: Default::default(),
        requests: 4,
        background: false,
        merge_width: usize::MAX,
        spill_after: u64::MAX,
        batch: 1000,
    }
}
