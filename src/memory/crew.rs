//! Handing jobs to threads that work ahead of their reader, and taking them back in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use crate::cancel::TICK;
use crate::sync::{Condvar, Mutex, lock, thread, wait, wait_timeout};
use crate::{CancelToken, Error, Result};

type Work<J> = dyn Fn(&mut J) -> Result<()> + Send + Sync;
/// How the work on a job ended, or its panic.
type Outcome = std::thread::Result<Result<()>>;

/// Threads that start as jobs come. They begin no job after one has failed, and never drop one.
pub(crate) struct Crew<J> {
    board: Arc<Board<J>>,
    name: &'static str,
    most: usize,
    threads: Vec<thread::JoinHandle<()>>,
}

struct Board<J> {
    work: Box<Work<J>>,
    jobs: Mutex<Jobs<J>>,
    given: Condvar,
    done: Condvar,
}

struct Jobs<J> {
    waiting: VecDeque<J>,
    /// Oldest first. An entry is `None` while a thread has it.
    begun: VecDeque<Option<(J, Outcome)>>,
    /// How many have left the front of `begun`.
    taken: usize,
    stopped: bool,
}

impl<J: Send + 'static> Crew<J> {
    /// Up to `most` threads. A single one does the jobs in order.
    pub(crate) fn new(
        name: &'static str,
        most: usize,
        work: impl Fn(&mut J) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let jobs = Jobs { waiting: VecDeque::new(), begun: VecDeque::new(), taken: 0, stopped: false };
        let board = Board {
            work: Box::new(work),
            jobs: Mutex::new(jobs),
            given: Condvar::new(),
            done: Condvar::new(),
        };
        Self { board: Arc::new(board), name, most, threads: vec![] }
    }

    pub(crate) fn give(&mut self, job: J) -> Result<()> {
        if self.threads.len() < self.most {
            let board = self.board.clone();
            let spawned = thread::Builder::new().name(self.name.into()).spawn(move || board.serve());
            self.threads.push(spawned.map_err(Error::no_thread)?);
        }
        lock(&self.board.jobs).waiting.push_back(job);
        self.board.given.notify_one();
        Ok(())
    }

    /// Waits for the oldest job given. Its error or panic becomes the caller's, who then takes no more.
    pub(crate) fn take(&mut self, cancel: &CancelToken) -> Result<J> {
        let mut jobs = lock(&self.board.jobs);
        let (job, outcome) = loop {
            cancel.check()?;
            match jobs.begun.front_mut().and_then(Option::take) {
                Some(done) => break done,
                None => jobs = wait_timeout(&self.board.done, jobs, TICK).0,
            }
        };
        jobs.begun.pop_front();
        jobs.taken += 1;
        drop(jobs);
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)).map(|()| job)
    }
}

impl<J> Board<J> {
    fn serve(&self) {
        let mut jobs = lock(&self.jobs);
        while !jobs.stopped {
            let Some(mut job) = jobs.waiting.pop_front() else {
                jobs = wait(&self.given, jobs);
                continue;
            };
            let number = jobs.taken + jobs.begun.len();
            jobs.begun.push_back(None);
            drop(jobs);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(&mut job)));
            jobs = lock(&self.jobs);
            jobs.stopped |= !matches!(outcome, Ok(Ok(())));
            let place = number - jobs.taken;
            jobs.begun[place] = Some((job, outcome));
            self.done.notify_one();
        }
    }
}

/// Waits for the jobs that have begun.
impl<J> Drop for Crew<J> {
    fn drop(&mut self) {
        lock(&self.board.jobs).stopped = true;
        self.board.given.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
