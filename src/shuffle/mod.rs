//! The shuffle itself: where a record goes, writing a map task's output, and reading partitions back.

mod keyed;
mod partition;
mod reader;
mod sinks;
mod status;
mod writer;

pub use keyed::{MapReport, MapWriter, ReduceReader, Shuffle, ShuffleManager, ShuffleSpec, WriterKind};
pub use partition::{HashPartitioner, JavaHash, KeySample, Partitioner, RangePartitioner, SqlHash};
#[cfg(feature = "arrow")]
pub(crate) use reader::framed_size;
pub use reader::{ReadMetrics, ReaderBuilder, ShuffleReader};
pub use sinks::{Layout, PendingOutput, Sink};
pub use status::{MapStatus, Strategy, WriteMetrics};
pub use writer::{ShuffleWriter, WriterBuilder};
