//! Keyed shuffles with any writer, layout and codec, on one task or several.

use std::sync::Arc;

use tungsten::{Layout, Shuffle, ShuffleManager};

use crate::faults::{Failure, FaultPlan, Odds};
use crate::seeds;
use crate::support::*;

/// Holds the minimum of any writer or reader, zstd's window included.
const BUDGET: usize = 4 * MIB;

/// Runs the workload, with its maps side by side if `parallel`. Returns how many attempts failed.
fn run(case: &KeyedCase, faults: &Arc<FaultPlan>, parallel: bool) -> usize {
    let (folder, memory) = (tempfile::tempdir().unwrap(), pool(BUDGET, small_pages()));
    let manager = ShuffleManager::with_memory(&folder, 400_000);
    let hash = |key: &[u8]| u64::from(crc32fast::hash(key)) << 32;
    let shuffle: Shuffle =
        manager.register(case.spec(folder.path()).hash(hash).faults(faults.clone())).unwrap();
    let write = |map| faults.attempt(memory.task_builder(), BUDGET, |task| case.write(&shuffle, task, map));
    let read = || faults.attempt(memory.task_builder(), BUDGET, |task| case.read(&shuffle, task).map(drop));

    let maps = 0..case.maps.len();
    let written: Vec<_> = match parallel {
        true => std::thread::scope(|scope| {
            let threads: Vec<_> = maps.clone().map(|map| scope.spawn(move || write(map).is_ok())).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        }),
        false => maps.clone().map(|map| write(map).is_ok()).collect(),
    };
    let failed: Vec<_> = maps.filter(|&map| !written[map]).collect();
    assert!(failed.iter().all(|&map| shuffle.report(map).is_none()));
    if case.layout == Layout::Indexed {
        assert_eq!(files(folder.path()), 3 * (written.len() - failed.len()), "there is a half commit");
    }
    let failures = failed.len() + usize::from(failed.is_empty() && read().is_err());

    faults.end();
    failed.iter().for_each(|&map| assert!(!write(map).unwrap().superseded));
    if failures > 0 {
        read().unwrap();
    }
    assert!(manager.unregister(shuffle.id()).unwrap());
    assert_eq!((memory.used(), manager.used(), files(folder.path())), (0, 0, 0));
    failures
}

fn workload(rng: &mut Rng) -> Vec<&'static str> {
    let (case, faults) = (KeyedCase::generate(rng, 400), Arc::new(FaultPlan::random(rng, 400)));
    if run(&case, &faults, rng.below(4) == 0) > 0 { vec!["recovered"] } else { vec![] }
}

#[test]
fn a_quick_set_of_seeds() {
    assert!((100..400).contains(&seeds::simulate(workload, 0..500)["recovered"]));
}

#[test]
#[ignore = "`make soak` runs it"]
fn soak() {
    seeds::soak(workload);
}

#[test]
fn the_nth_file_operation_fails_for_every_n() {
    for (turn, &layout) in Layout::ALL.iter().enumerate() {
        let case = KeyedCase {
            maps: vec![numbered(60, |at| at * 7 % 40); 2],
            combines: turn % 2 == 1,
            comparator: (turn >= 2).then_some(false),
            layout,
            requests: 0,
            merge_width: 2,
            spill_after: 20,
            ..plain_case()
        };
        let fails = |&at: &usize| {
            run(&case, &Arc::new(FaultPlan::new(0, (Failure::Error, at), Odds::default())), false) > 0
        };
        let operations = (0..).take_while(fails).count();
        let no_faults = Arc::new(FaultPlan::new(0, (Failure::None, 0), Odds::default()));
        assert_eq!((run(&case, &no_faults, false), operations), (0, no_faults.operations()), "{layout:?}");
    }
}
