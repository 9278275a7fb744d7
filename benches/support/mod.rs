//! The inputs and the timed jobs that the benchmarks share.
#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod input;
pub mod jobs;
pub mod keys;
pub mod window;
