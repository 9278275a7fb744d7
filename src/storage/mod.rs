//! Stored bytes: files, the runs that are spilled to them, and map outputs. Each part uses only those before it.

pub(crate) mod file;
pub(crate) mod output;
pub(crate) mod runs;
