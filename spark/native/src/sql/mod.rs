//! The SQL operators, for the Java package `sql`.

mod batch;
mod exchange;
mod key;
mod sort;
