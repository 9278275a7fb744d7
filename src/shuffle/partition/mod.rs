//! Which partition a key belongs to.

mod range;
mod spark;

pub use range::{KeySample, RangePartitioner};
pub use spark::{JavaHash, SqlHash};

/// Sends equal keys to the same partition, in every task.
pub trait Partitioner: Send + Sync + 'static {
    /// How many partitions there are: from 1 to 2^24.
    fn partitions(&self) -> u32;

    /// The key's partition, counted from 0.
    fn partition(&self, key: &[u8]) -> u32;
}

/// Sends a key where Spark SQL sends a binary column: see [`SqlHash`].
#[derive(Clone, Copy, Debug)]
pub struct HashPartitioner(u32);

impl HashPartitioner {
    /// Spreads keys over this many partitions.
    pub fn new(partitions: u32) -> Self {
        Self(partitions)
    }
}

impl Partitioner for HashPartitioner {
    fn partitions(&self) -> u32 {
        self.0
    }

    fn partition(&self, key: &[u8]) -> u32 {
        SqlHash::new().bytes(key).partition(self.0)
    }
}
