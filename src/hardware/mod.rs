//! What the machine offers, and the sizes that follow from it.

mod caches;
mod cgroup;
mod cpu;
mod machine;
mod prefetch;
mod tuning;

pub(crate) use cpu::{Isa, Level};
pub use machine::{Hardware, HugePages};
pub(crate) use prefetch::{CACHE_LINE, prefetch};
pub use tuning::Tuning;
pub(crate) use tuning::{HUGE_PAGE, MAX_PAGE_SIZE};
