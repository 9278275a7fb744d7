//! Handing jobs to threads that work ahead of their reader, and taking them back in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use crate::cancel::{CancelToken, TICK};
use crate::error::{Error, Result};
use crate::sync::{Condvar, Mutex, lock, thread, wait, wait_timeout};

type Work<J> = dyn Fn(&mut J) -> Result<()> + Send + Sync;
/// How the work on a job ended, or its panic.
type Outcome = std::thread::Result<Result<()>>;

/// Worker threads, started as jobs are submitted, whose results are taken in the order of submission.
///
/// They begin no job after one has failed. They never drop a job, since that could call the budget.
pub struct OrderedWorkers<J> {
    queue: Arc<Queue<J>>,
    name: &'static str,
    most: usize,
    threads: Vec<thread::JoinHandle<()>>,
}

struct Queue<J> {
    work: Box<Work<J>>,
    jobs: Mutex<Jobs<J>>,
    submitted: Condvar,
    done: Condvar,
}

struct Jobs<J> {
    waiting: VecDeque<J>,
    /// The jobs that a thread has begun, oldest first. An entry is `None` until its job has ended.
    begun: VecDeque<Option<(J, Outcome)>>,
    /// How many have left the front of `begun`.
    taken: usize,
    stopped: bool,
}

impl<J: Send + 'static> OrderedWorkers<J> {
    /// Up to `most` threads. A single one does the jobs in order.
    pub fn new(
        name: &'static str,
        most: usize,
        work: impl Fn(&mut J) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let jobs = Jobs { waiting: VecDeque::new(), begun: VecDeque::new(), taken: 0, stopped: false };
        let queue = Queue {
            work: Box::new(work),
            jobs: Mutex::new(jobs),
            submitted: Condvar::new(),
            done: Condvar::new(),
        };
        Self { queue: Arc::new(queue), name, most, threads: vec![] }
    }

    /// Queues a job, and starts another thread if there are fewer than the most.
    pub fn submit(&mut self, job: J) -> Result<()> {
        if self.threads.len() < self.most {
            let queue = self.queue.clone();
            let spawned = thread::Builder::new().name(self.name.into()).spawn(move || queue.serve());
            self.threads.push(spawned.map_err(Error::no_thread)?);
        }
        lock(&self.queue.jobs).waiting.push_back(job);
        self.queue.submitted.notify_one();
        Ok(())
    }

    /// Waits for the oldest job. Its error or panic becomes the caller's, who must then take no more.
    pub fn take(&mut self, cancel: &CancelToken) -> Result<J> {
        let mut jobs = lock(&self.queue.jobs);
        let (job, outcome) = loop {
            cancel.check()?;
            match jobs.begun.front_mut().and_then(Option::take) {
                Some(done) => break done,
                None => jobs = wait_timeout(&self.queue.done, jobs, TICK).0,
            }
        };
        jobs.begun.pop_front();
        jobs.taken += 1;
        drop(jobs);
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)).map(|()| job)
    }
}

impl<J> Queue<J> {
    fn serve(&self) {
        let mut jobs = lock(&self.jobs);
        while !jobs.stopped {
            let Some(mut job) = jobs.waiting.pop_front() else {
                jobs = wait(&self.submitted, jobs);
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
impl<J> Drop for OrderedWorkers<J> {
    fn drop(&mut self) {
        lock(&self.queue.jobs).stopped = true;
        self.queue.submitted.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
