//! Keys and values through the public API: sorting, aggregating, and shuffles that do both.

mod aggregate;
mod callers;
mod fetch;
mod join;
mod layouts;
mod shuffle;
mod sort;
mod support;
mod top;
