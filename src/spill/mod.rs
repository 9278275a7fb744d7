//! The one way in which a writer, a sorter, an aggregator or a row store outgrows its memory.
//!
//! Each is a [`Buffer`] behind a [`Driver`]. The driver fills the buffer and asks the budget for what the
//! buffer lacks. When the budget refuses, the driver has the buffer written out as a run and fills it again.

mod background;
mod buffer;
mod driver;
mod latch;
mod metrics;
mod shared;
mod state;
mod threshold;

pub(crate) use buffer::{Buffer, Shortage};
pub(crate) use driver::Driver;
pub(crate) use latch::FailureLatch;
pub(crate) use metrics::SharedMetrics;
pub use metrics::SpillMetrics;
pub(crate) use state::{Limits, State};
