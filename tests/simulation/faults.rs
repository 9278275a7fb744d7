//! What goes wrong in one run, on the disk and in the budget.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tungsten::testing::{Faults, Operation, Rng, ScriptedBudget};
use tungsten::{CancelToken, Error, Result, TaskBuilder, TaskMemory};

/// The one fault of a run that may fail it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    None,
    Error,
    /// Every write from then on fails.
    FullDisk,
    Cancel,
}

/// How often, in 16 times, each lesser fault happens.
#[derive(Clone, Copy, Default)]
pub struct Odds {
    /// A transfer is short or interrupted.
    short_transfer: usize,
    /// A request for memory is refused, or half of it is.
    refusal: usize,
    /// A request for memory makes the task spill.
    forced_spill: usize,
}

pub struct FaultPlan {
    rng: Mutex<Rng>,
    has_ended: AtomicBool,
    operations: AtomicUsize,
    /// What happens at which file operation.
    failure: (Failure, usize),
    odds: Odds,
    has_many_consumers: bool,
    cancel: CancelToken,
}

impl FaultPlan {
    pub fn new(seed: u64, failure: (Failure, usize), odds: Odds) -> Self {
        let (rng, cancel) = (Mutex::new(Rng::new(seed)), CancelToken::new());
        Self {
            rng,
            has_ended: false.into(),
            operations: 0.into(),
            failure,
            odds,
            has_many_consumers: false,
            cancel,
        }
    }

    /// Its failure comes within so many file `operations`, and more often early than late.
    pub fn random(rng: &mut Rng, operations: usize) -> Self {
        let failure = rng.pick(&[Failure::None, Failure::Error, Failure::FullDisk, Failure::Cancel]);
        let at = rng.below(operations) >> rng.below(5);
        let [short_transfer, refusal, forced_spill] = [(); 3].map(|()| rng.pick(&[0, 0, 1, 6]));
        Self::new(rng.word(), (failure, at), Odds { short_transfer, refusal, forced_spill })
    }

    /// For a task whose consumers spill one another, even where no spill is forced.
    pub fn with_many_consumers(self) -> Self {
        Self { has_many_consumers: true, ..self }
    }

    /// From now on nothing goes wrong.
    pub fn end(&self) {
        self.has_ended.store(true, SeqCst);
    }

    /// The file operations so far.
    pub fn operations(&self) -> usize {
        self.operations.load(SeqCst)
    }

    /// Counts a step of the workload as an operation at which it may be cancelled, since it may need no file.
    pub fn before_step(&self) {
        if self.failure.0 == Failure::Cancel {
            self.next_operation();
        }
    }

    /// Runs `work` in a task of the pool, or of a budget of `limit` that refuses, halves and forces spills.
    pub fn attempt<T>(
        self: &Arc<Self>,
        task: TaskBuilder,
        limit: usize,
        work: impl FnOnce(&TaskMemory) -> Result<T>,
    ) -> Result<T> {
        let token = if self.has_ended.load(SeqCst) { CancelToken::new() } else { self.cancel.clone() };
        let (task, budget) = (task.cancel_token(token), ScriptedBudget::new(limit));
        let is_scripted = self.odds.refusal + self.odds.forced_spill > 0;
        let task = if is_scripted { task.charge_to(budget.clone()) } else { task }.build();
        let (plan, victim) = (self.clone(), task.clone());
        budget.on_request(move |bytes| {
            if plan.chance(plan.odds.forced_spill) {
                // A spill that fails fails its consumer, which then reports it.
                let _ = victim.spill(usize::MAX);
            }
            if plan.chance(plan.odds.refusal) { bytes / 2 * plan.below(2) } else { bytes }
        });
        let outcome = work(&task);
        budget.on_request(|bytes| bytes);
        assert_eq!((task.used(), budget.held()), (0, 0));
        outcome.inspect_err(|error| assert!(self.explains(error), "{error:?}"))
    }

    pub fn explains(&self, error: &Error) -> bool {
        match error {
            Error::Io { .. } => self.failure.0 == Failure::Error,
            Error::DiskFull { .. } => self.failure.0 == Failure::FullDisk,
            Error::Cancelled => self.failure.0 == Failure::Cancel,
            Error::BudgetTooSmall { .. } => self.odds.refusal > 0,
            // A consumer says so if its spill failed during another's request. That error can come first where a long
            // value is copied between two stores: the target's request spills the source, which is still being read.
            Error::AlreadyFailed { .. } => {
                self.failure.0 != Failure::None && (self.odds.forced_spill > 0 || self.has_many_consumers)
            }
            _ => false,
        }
    }

    fn below(&self, limit: usize) -> usize {
        self.rng.lock().unwrap().below(limit)
    }

    fn chance(&self, odds: usize) -> bool {
        !self.has_ended.load(SeqCst) && self.below(16) < odds
    }

    /// Returns the operation's number, and cancels the task if this is the one for that.
    fn next_operation(&self) -> usize {
        let number = self.operations.fetch_add(1, SeqCst);
        if self.failure == (Failure::Cancel, number) {
            self.cancel.cancel();
        }
        number
    }
}

impl Faults for FaultPlan {
    fn before(&self, operation: Operation, file: Option<&std::fs::File>, len: usize) -> io::Result<usize> {
        let (number, (failure, at)) = (self.next_operation(), self.failure);
        let needs_space = matches!(operation, Operation::Create | Operation::Write | Operation::Copy);
        match failure {
            _ if self.has_ended.load(SeqCst) => {}
            Failure::Error if number == at => return Err(io::Error::from_raw_os_error(libc::EIO)),
            Failure::FullDisk if number >= at && needs_space => return Err(io::ErrorKind::StorageFull.into()),
            _ => {}
        }
        match file.is_some() && self.chance(self.odds.short_transfer) {
            true if self.below(4) == 0 => Err(io::ErrorKind::Interrupted.into()),
            true => Ok(1 + self.below(len)),
            false => Ok(len),
        }
    }
}
