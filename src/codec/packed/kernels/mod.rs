//! The loops that are written with vector instructions. Each has a portable twin that gives the same bytes.
#![allow(unsafe_code)]
#![cfg_attr(
    not(target_arch = "x86_64"),
    allow(unused_variables, unused_mut, reason = "some kernels are for x86 only")
)]

pub(super) mod bits;
pub(super) mod nibbles;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod shuffles;
pub(super) mod squeeze;
pub(super) mod transpose;

/// The byte kernels work on chunks of this many bytes, so that a `u64` is a chunk's mask.
pub(super) const LANES: usize = 64;
type Chunk = [u8; LANES];
