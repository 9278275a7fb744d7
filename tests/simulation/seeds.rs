//! Running a workload for each seed of a range, and counting what happened.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

use tungsten::testing::Rng;

/// Runs one seed, and names what happened in it.
pub type Workload = fn(&mut Rng) -> Vec<&'static str>;

/// In how many of the seeds each thing happened.
pub fn simulate(workload: Workload, seeds: Range<u64>) -> BTreeMap<&'static str, u64> {
    let mut counts = BTreeMap::new();
    for seed in seeds {
        let events = catch_unwind(|| workload(&mut Rng::new(seed)))
            .unwrap_or_else(|_| panic!("replay it with `make soak SEEDS={seed}..{}`", seed + 1));
        events.into_iter().for_each(|event| *counts.entry(event).or_default() += 1);
    }
    counts
}

/// Runs the range in the variable `SEEDS`. It reports in steps, so that a run which is stopped shows how far it came.
pub fn soak(workload: Workload) {
    const STEP: u64 = 50_000;
    let seeds = std::env::var("SEEDS").unwrap();
    let [first, end] =
        <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|seed| seed.parse::<u64>().unwrap());
    for start in (first..end).step_by(STEP as usize) {
        let seeds = start..end.min(start + STEP);
        println!(
            "{} {seeds:?}: {:?}",
            std::thread::current().name().unwrap(),
            simulate(workload, seeds.clone())
        );
    }
}
