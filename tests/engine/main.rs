//! The library through its public API and its seams. One binary, since linking is the slow part.

mod arbiter;
mod commit;
mod compaction;
mod damage;
mod encryption;
mod fan_out;
mod field_widths;
mod leaks;
mod memory;
mod model;
mod reentry;
mod spills;
mod stored;
mod support;
mod tiers;
