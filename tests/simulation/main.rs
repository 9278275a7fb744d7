//! Fault simulation. A seed gives a workload, and faults in storage and in the budget.
//!
//! Every attempt ends in a plain model's result or in a typed error that leaves nothing behind, and a second
//! attempt without faults then succeeds. `make soak SEEDS=7..8` replays a seed. Where a workload has
//! threads of its own, the seed fixes all but their schedule.

mod faults;
mod model;
mod pipeline;
mod plan;
mod seeds;
mod shuffle;
#[allow(dead_code, unused_imports, reason = "the tests of keys and values use the rest")]
#[path = "../keyed/support.rs"]
mod support;
