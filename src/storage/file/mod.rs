//! Files that are read and written by position, whose errors name them and whose faults a test can inject.

mod appender;
mod cipher;
mod disk;
mod disk_file;
mod faults;
mod target;

pub(super) use appender::Appender;
pub(super) use cipher::CIPHER_BUFFER;
pub(crate) use disk::Disk;
pub(super) use disk::removal;
pub(crate) use disk_file::DiskFile;
pub use faults::{Faults, Operation};
pub(crate) use target::Target;
