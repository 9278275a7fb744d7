//! A comparator or a combiner that panics or fails leaves nothing behind, wherever it is called.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::{Combiner, Count, Error, KeyOrder, Result, ShuffleManager, Sorter};

use crate::support::*;

/// Goes off at one call.
#[derive(Clone)]
struct Fuse {
    calls: Arc<AtomicUsize>,
    at: usize,
    panics: bool,
}

impl Fuse {
    fn burn(&self) -> Result<()> {
        match self.calls.fetch_add(1, SeqCst) == self.at {
            true if self.panics => resume_unwind(Box::new("fuse")),
            true => Err(Error::caller("fuse")),
            false => Ok(()),
        }
    }
}

impl Combiner for Fuse {
    fn initial_size(&self, value: &[u8]) -> usize {
        Count.initial_size(value)
    }
    fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        self.burn().and_then(|()| Count.create(state, value))
    }
    fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        self.burn().and_then(|()| Count.update(state, value))
    }
    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        self.burn().and_then(|()| Count.merge(state, later))
    }
}

#[test]
fn a_failure_at_any_point_of_a_map_commits_nothing() {
    let pairs = numbered(600, |at| at * 31 % 250);
    for (in_comparator, panics, background) in
        [(true, true, false), (true, true, true), (false, true, true), (false, false, false)]
    {
        let failures = (0..).step_by(53).take_while(|&at| {
            let (folder, memory) = (tempfile::tempdir().unwrap(), pool(4 * MIB, small_pages()));
            let (fuse, case) = (
                Fuse { calls: Arc::default(), at, panics },
                KeyedCase { maps: vec![pairs.clone()], ..plain_case() },
            );
            let spec = case
                .spec(folder.path())
                .spill_after_records(100)
                .merge_width(2)
                .background_spills(background);
            let spec = if in_comparator {
                spec.order(KeyOrder::by(move |a, b| fuse.burn().map(|()| a.cmp(b)).unwrap()))
            } else {
                spec.combiner(fuse)
            };
            let shuffle = ShuffleManager::new(folder.path()).register(spec).unwrap();
            match catch_unwind(AssertUnwindSafe(|| case.write(&shuffle, &memory.task(), 0))) {
                Ok(Ok(_)) => return false,
                Ok(Err(error)) => assert!(!panics && error.to_string() == "fuse"),
                Err(panic) => assert_eq!(panic.downcast_ref(), Some(&"fuse")),
            }
            assert!(memory.used() == 0 && files(folder.path()) == 0 && shuffle.report(0).is_none());
            true
        });
        assert!(failures.count() > 15);
    }
}

#[test]
fn a_sorter_whose_panic_was_caught_goes_no_further() {
    let memory = pool(4 * MIB, small_pages());
    let settings =
        Sorter::builder().order(KeyOrder::by(|_, _| resume_unwind(Box::new(())))).spill_after_records(2);
    let mut sorter = settings.build(&memory.task()).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| sorter.write_batch(borrowed(&numbered(3, |at| at))))).is_err());
    assert!(matches!(sorter.finish(), Err(Error::AlreadyFailed { .. })));
    assert_eq!(memory.used(), 0);
}

#[test]
fn a_misuse_that_would_give_wrong_groups_is_refused() {
    let (folder, task) = (tempfile::tempdir().unwrap(), pool(8 * MIB, small_pages()).task());
    let shuffle = ShuffleManager::new(&folder).register(plain_case().spec(folder.path())).unwrap();
    assert!(matches!(shuffle.reader(&task, 0..1).unwrap().groups(), Err(Error::InvalidArgument(_))));
    let written = Sorter::new(&task).unwrap().write_partitioned([(1, "key", "value")]);
    assert!(matches!(written, Err(Error::InvalidArgument(_))));
}
