//! Tungsten under DataFusion: a node for its plans, charged to its memory pool.

mod budget;
mod exec;
mod lineitem;
mod plans;

pub use exec::{TungstenExec, Work};
pub use lineitem::{Table, lineitem};
pub use plans::{context, run, sort_exec};
