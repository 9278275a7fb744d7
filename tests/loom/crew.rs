//! The threads that fetch and merge ahead of a reader.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::{CancelToken, Error, check};

#[path = "../../src/memory/crew.rs"]
mod shipped;

use shipped::Crew;

#[test]
fn jobs_come_back_done_and_in_order() {
    check(|| {
        let work = |job: &mut u8| {
            *job += 10;
            Ok(())
        };
        let (mut crew, token) = (Crew::new("", 2, work), CancelToken::new());
        (1..=2).for_each(|job| crew.give(job).unwrap());
        assert_eq!(crew.take(&token).unwrap(), 11);
        crew.give(3).unwrap();
        assert_eq!([(); 2].map(|()| crew.take(&token).unwrap()), [12, 13]);
    });
}

#[test]
fn a_failure_comes_in_its_turn_and_nothing_begins_after_it() {
    check(|| {
        let begun = Arc::new(AtomicUsize::new(0));
        let counter = begun.clone();
        let work = move |_: &mut ()| {
            if counter.fetch_add(1, SeqCst) == 1 { Err(Error("lost".into())) } else { Ok(()) }
        };
        let (mut crew, token) = (Crew::new("", 1, work), CancelToken::new());
        (0..3).for_each(|_| crew.give(()).unwrap());
        assert!(crew.take(&token).is_ok() && crew.take(&token).is_err());
        drop(crew);
        assert_eq!(begun.load(SeqCst), 2);
    });
}

#[test]
fn a_crew_that_is_dropped_at_any_moment_keeps_no_job() {
    check(|| {
        let (mut crew, job) = (Crew::new("", 2, |_| Ok(())), Arc::new(()));
        (0..2).for_each(|_| crew.give(job.clone()).unwrap());
        drop(crew);
        assert_eq!(Arc::strong_count(&job), 1);
    });
}
