//! The library as it ships, built over loom's locks and threads and run in every interleaving.

mod arbiter;
mod chunks;
mod pool;
mod spill;
mod workers;

use loom::thread::{Builder, JoinHandle};

/// Loom's own stacks are too small for the engine.
fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 16).spawn(work).unwrap()
}

/// Runs `model` with up to `preemptions` forced switches between its threads.
/// `LOOM_MAX_PREEMPTIONS` overrides that, for a longer search.
fn check(preemptions: usize, model: impl Fn() + Clone + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 100_000;
    builder.check(move || spawn(model.clone()).join().unwrap());
}
