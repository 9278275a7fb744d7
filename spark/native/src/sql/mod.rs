//! The SQL operators, for the Java package `sql`.

mod aggregate;
mod batch;
mod exchange;
mod key;
mod sort;
