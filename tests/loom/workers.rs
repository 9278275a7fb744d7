//! The threads that fetch and merge ahead of a reader.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::testing::OrderedWorkers;
use tungsten::{CancelToken, Error};

use crate::check;

#[test]
fn jobs_come_back_done_and_in_order() {
    check(2, || {
        let work = |job: &mut u8| {
            *job += 10;
            Ok(())
        };
        let (mut workers, token) = (OrderedWorkers::new("", 2, work), CancelToken::new());
        (1..=2).for_each(|job| workers.submit(job).unwrap());
        assert_eq!(workers.take(&token).unwrap(), 11);
        workers.submit(3).unwrap();
        assert_eq!([(); 2].map(|()| workers.take(&token).unwrap()), [12, 13]);
    });
}

#[test]
fn a_failure_comes_in_its_turn_and_nothing_begins_after_it() {
    check(2, || {
        let begun = Arc::new(AtomicUsize::new(0));
        let counter = begun.clone();
        let work = move |_: &mut ()| {
            if counter.fetch_add(1, SeqCst) == 1 { Err(Error::caller("lost")) } else { Ok(()) }
        };
        let (mut workers, token) = (OrderedWorkers::new("", 1, work), CancelToken::new());
        (0..3).for_each(|_| workers.submit(()).unwrap());
        assert!(workers.take(&token).is_ok() && workers.take(&token).is_err());
        drop(workers);
        assert_eq!(begun.load(SeqCst), 2);
    });
}

#[test]
fn workers_that_are_dropped_at_any_moment_keep_no_job() {
    check(2, || {
        let (mut workers, job) = (OrderedWorkers::new("", 2, |_| Ok(())), Arc::new(()));
        (0..2).for_each(|_| workers.submit(job.clone()).unwrap());
        drop(workers);
        assert_eq!(Arc::strong_count(&job), 1);
    });
}
