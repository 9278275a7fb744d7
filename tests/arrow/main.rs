//! Batches of every type through `tungsten::arrow`, against Arrow's own kernels.

mod aggregate;
mod data;
mod limits;
mod shuffle;
mod sort;
