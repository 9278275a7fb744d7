//! A hardware-aware memory and shuffle engine.
//!
//! Records live as bytes in budgeted pages, packed 64-bit pointers are radix-sorted in their place, and
//! spills merge without being decoded. The files are Apache Spark's.
//!
//! ```
//! use tungsten::{Format, Framing, MapOutput, MemoryManager, ShuffleReader, ShuffleWriter};
//!
//! # let folder = tempfile::tempdir()?;
//! let task = MemoryManager::new(64 << 20).task();
//! let format = Format::new(200)?.with_framing(Framing::LengthPrefixed);
//! let output = MapOutput::new(folder.path(), 0, 0);
//!
//! let mut writer = ShuffleWriter::new(&task, format)?;
//! writer.write_batch([(7, "tungsten"), (3, "tin"), (7, "wolfram")])?;
//! writer.commit(&output)?;
//!
//! let mut reader = ShuffleReader::open(&task, format, [output], 7..8)?;
//! assert_eq!(reader.next_record()?, Some((7, &b"tungsten"[..])));
//! assert_eq!(reader.next_record()?, Some((7, &b"wolfram"[..])));
//! assert_eq!(reader.next_record()?, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Set a memory limit | [`MemoryManager`], or [`Budget`] for an engine's own pool |
//! | Keep runs in a host's idle memory, off the disk | [`Lender`] |
//! | Partition opaque records | [`ShuffleWriter`] and [`ShuffleReader`] |
//! | Shuffle keys and values, combining or ordering them | [`ShuffleManager`] |
//! | Sort or group more than fits in memory | [`Sorter`] and [`KeyBuilder`] |
//! | Find its first pairs | [`TopSorter`] |
//! | Aggregate it | [`Aggregator`] and [`Combiner`] |
//! | Sort, partition or aggregate Spark SQL's rows | [`sql`] |
//! | Shuffle, sort or aggregate Arrow's record batches | `arrow`, with the feature of that name |
//! | Join two inputs by key | [`Join`] |
//! | Move blocks over a transport of your own | [`transport`] |

mod aggregate;
#[cfg(feature = "arrow")]
pub mod arrow;
mod cancel;
mod codec;
mod error;
mod hardware;
mod join;
mod memory;
mod shuffle;
mod sort;
mod spill;
pub mod sql;
mod storage;
mod store;
mod sync;
#[cfg(feature = "unstable-testing")]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod testing;

pub use aggregate::{
    Addition, Aggregator, AggregatorBuilder, Combiner, Count, Max, Min, SlotValue, StateSlot, Sum,
};
pub use cancel::CancelToken;
pub use codec::{Checksum, Codec, EncryptionKey};
pub use error::{Error, Result};
pub use hardware::{Hardware, HugePages, Tuning};
pub use join::{Join, JoinBuilder, JoinKind, JoinProbe, JoinSide, Joined};
pub use memory::{
    Allocator, Budget, Consumer, Lender, LentPage, MemoryBlock, MemoryManager, MemoryManagerBuilder,
    Reservation, TaskBuilder, TaskMemory,
};
pub use shuffle::{
    HashPartitioner, JavaHash, KeySample, Layout, MapReport, MapStatus, MapWriter, Partitioner,
    RangePartitioner, ReadMetrics, ReaderBuilder, ReduceReader, Shuffle, ShuffleManager, ShuffleReader,
    ShuffleSpec, ShuffleWriter, SqlHash, Strategy, WriteMetrics, WriterBuilder, WriterKind,
};
pub use sort::{
    Groups, KeyBuilder, KeyOrder, KeyReader, Pairs, SelectedPairs, Selection, Sorter, SorterBuilder,
    TopSorter,
};
pub use spill::SpillMetrics;
pub use storage::output::{Format, Framing, MapOutput};

/// For an engine that keeps structures of its own in a task's memory, at 8 bytes per address.
pub mod pages {
    pub use crate::memory::{Address, Page, PageTable};
}

/// For an engine that stores or moves map outputs by itself.
pub mod transport {
    pub use crate::shuffle::{PendingOutput, Sink};
    pub use crate::storage::output::{Block, BlockSource, Piece};
    pub use crate::storage::runs::Segment;
}

/// What the Spark plug-in and the command need beyond the API. Like all that is hidden from the docs, it may change
/// in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::codec::{CorruptStream, DecodeStep, Decompressor};
    pub use crate::memory::{return_large_heap_blocks, with_overdraft};
}

/// The README's Rust examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;

#[cfg(all(doctest, feature = "arrow"))]
#[doc = include_str!("../docs/arrow.md")]
struct ArrowManual;
