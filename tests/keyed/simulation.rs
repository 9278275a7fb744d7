//! Fault simulation. A seed gives a workload, and faults in storage and in the budget.
//!
//! Every attempt ends in the model's pairs or in a typed error that leaves nothing behind, and a second
//! attempt without faults then succeeds. `make soak SEEDS=7..8` replays a seed. Where a workload has
//! threads of its own, the seed fixes all but their schedule.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tungsten::testing::{Faults, Operation, ScriptedBudget};
use tungsten::{CancelToken, Error, Layout, MemoryManager, Result, Shuffle, ShuffleManager, TaskMemory};

use crate::support::*;

/// Holds the minimum of any writer or reader, zstd's window included.
const BUDGET: usize = 4 * MIB;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Blow {
    None,
    Error,
    /// Every write from then on fails.
    FullDisk,
    Cancel,
}

/// What goes wrong in one run.
struct Weather {
    rng: Mutex<Rng>,
    calm: AtomicBool,
    operations: AtomicUsize,
    /// What happens at which file operation.
    blow: (Blow, usize),
    /// In 16: how often a transfer is short or interrupted, a request is refused, and one forces a spill.
    odds: [usize; 3],
    cancel: CancelToken,
}

impl Weather {
    fn new(rng: &mut Rng, blow: (Blow, usize), odds: [usize; 3]) -> Arc<Self> {
        let rng = Mutex::new(Rng::new(rng.word()));
        Arc::new(Self {
            rng,
            calm: false.into(),
            operations: 0.into(),
            blow,
            odds,
            cancel: CancelToken::new(),
        })
    }

    fn below(&self, limit: usize) -> usize {
        self.rng.lock().unwrap().below(limit)
    }

    fn chance(&self, kind: usize) -> bool {
        !self.calm.load(SeqCst) && self.below(16) < self.odds[kind]
    }

    /// Runs `work` in a task of the pool, or of a budget that refuses, halves and forces spills.
    fn attempt<T>(
        self: &Arc<Self>,
        memory: &MemoryManager,
        work: impl FnOnce(&TaskMemory) -> Result<T>,
    ) -> Result<T> {
        let token = if self.calm.load(SeqCst) { CancelToken::new() } else { self.cancel.clone() };
        let (builder, budget) = (memory.task_builder().cancel_token(token), ScriptedBudget::new(BUDGET));
        let task = if self.odds[1..] == [0, 0] {
            builder.build()
        } else {
            builder.charge_to(budget.clone()).build()
        };
        let (weather, victim) = (self.clone(), task.clone());
        budget.on_request(move |bytes| {
            if weather.chance(2) {
                // A spill that fails fails its consumer, which then reports it.
                let _ = victim.spill(usize::MAX);
            }
            if weather.chance(1) { bytes / 2 * weather.below(2) } else { bytes }
        });
        let outcome = work(&task);
        budget.on_request(|bytes| bytes);
        assert_eq!((task.used(), budget.held()), (0, 0));
        outcome.inspect_err(|error| assert!(self.explains(error), "{error:?}"))
    }

    fn explains(&self, error: &Error) -> bool {
        match error {
            Error::Io { .. } => self.blow.0 == Blow::Error,
            Error::DiskFull { .. } => self.blow.0 == Blow::FullDisk,
            Error::Cancelled => self.blow.0 == Blow::Cancel,
            Error::BudgetTooSmall { .. } => self.odds[1] > 0,
            Error::AlreadyFailed { .. } => self.blow.0 != Blow::None && self.odds[2] > 0,
            _ => false,
        }
    }
}

impl Faults for Weather {
    fn before(&self, operation: Operation, file: Option<&std::fs::File>, len: usize) -> io::Result<usize> {
        let (number, (blow, at)) = (self.operations.fetch_add(1, SeqCst), self.blow);
        match blow {
            _ if self.calm.load(SeqCst) => {}
            Blow::Error if number == at => return Err(io::Error::from_raw_os_error(libc::EIO)),
            Blow::FullDisk
                if number >= at
                    && matches!(operation, Operation::Create | Operation::Write | Operation::Copy) =>
            {
                return Err(io::ErrorKind::StorageFull.into());
            }
            Blow::Cancel if number == at => self.cancel.cancel(),
            _ => {}
        }
        match file.is_some() && self.chance(0) {
            true if self.below(4) == 0 => Err(io::ErrorKind::Interrupted.into()),
            true => Ok(1 + self.below(len)),
            false => Ok(len),
        }
    }
}

/// Runs the workload, with its maps side by side if `parallel`. Returns how many attempts failed.
fn run(case: &KeyedCase, weather: &Arc<Weather>, parallel: bool) -> usize {
    let (folder, memory) = (tempfile::tempdir().unwrap(), pool(BUDGET, small_pages()));
    let manager = ShuffleManager::with_memory(&folder, 400_000);
    let hash = |key: &[u8]| u64::from(crc32fast::hash(key)) << 32;
    let shuffle: Shuffle =
        manager.register(case.spec(folder.path()).hash(hash).faults(weather.clone())).unwrap();
    let write = |map| weather.attempt(&memory, |task| case.write(&shuffle, task, map));
    let read = || weather.attempt(&memory, |task| case.read(&shuffle, task).map(drop));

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

    weather.calm.store(true, SeqCst);
    failed.iter().for_each(|&map| assert!(!write(map).unwrap().superseded));
    if failures > 0 {
        read().unwrap();
    }
    assert!(manager.unregister(shuffle.id()).unwrap());
    assert_eq!((memory.used(), manager.used(), files(folder.path())), (0, 0, 0));
    failures
}

/// Returns how many of the seeds had an attempt that failed.
fn simulate(seeds: Range<u64>) -> usize {
    let fails = |&seed: &u64| {
        let rng = &mut Rng::new(seed);
        let case = KeyedCase::generate(rng, 400);
        let blow = (
            rng.pick(&[Blow::None, Blow::Error, Blow::FullDisk, Blow::Cancel]),
            rng.below(400) >> rng.below(5),
        );
        let odds = [(); 3].map(|()| rng.pick(&[0, 0, 1, 6]));
        let (weather, parallel) = (Weather::new(rng, blow, odds), rng.below(4) == 0);
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&case, &weather, parallel)));
        outcome.unwrap_or_else(|_| panic!("replay it with `make soak SEEDS={seed}..{}`", seed + 1)) > 0
    };
    seeds.filter(fails).count()
}

#[test]
fn a_quick_set_of_seeds() {
    assert!((100..400).contains(&simulate(0..500)));
}

#[test]
#[ignore = "`make soak` runs it"]
fn soak() {
    let seeds = std::env::var("SEEDS").unwrap();
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|seed| seed.parse().unwrap());
    let middle = u64::midpoint(first, end);
    let other_half = std::thread::spawn(move || simulate(middle..end));
    let failed = simulate(first..middle) + other_half.join().unwrap();
    println!("{} seeds, of which {failed} met a typed error and then recovered", end - first);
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
        let fails =
            |&at: &usize| run(&case, &Weather::new(&mut Rng::new(0), (Blow::Error, at), [0; 3]), false) > 0;
        let operations = (0..).take_while(fails).count();
        let calm = Weather::new(&mut Rng::new(0), (Blow::None, 0), [0; 3]);
        assert_eq!((run(&case, &calm, false), operations), (0, calm.operations.load(SeqCst)), "{layout:?}");
    }
}
