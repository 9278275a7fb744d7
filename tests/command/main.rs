//! The `tungsten` command, run as users run it.
#![cfg(feature = "cli")]

mod advise;
mod aggregate;
mod damage;
mod docs;
mod equality;
mod examples;
mod folders;
mod hardship;
mod inputs;
mod inspect;
mod join;
mod layouts;
mod long_rows;
mod misreading;
mod notation;
mod outputs;
mod process;
mod shuffle;
mod sort;
mod split;
mod stored;
mod support;
