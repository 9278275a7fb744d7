//! The rows of a hash join whose build side does not fit, stored by partition.
//!
//! The whole build side is stored first, so the size of each partition is known. The first few, as many as fit, are
//! *resident*: they are loaded into a table, which their probe rows probe as they come. Only the other probe rows are stored.

use std::hash::BuildHasher;

use super::hash_table::LOOKUP_BATCH;
use super::key_filter::KeyFilter;
use super::resources::Resources;
use super::{JoinSide, Rules};
use crate::error::Result;
use crate::memory::for_each_slice;
use crate::spill::{SharedMetrics, SpillMetrics};
use crate::store::{Frame, FrameBatch, FramesSize, PartitionReader, PartitionWriter};

pub(super) struct Overflow {
    build_side: JoinSide,
    /// It takes the build side, and then the probe side. After that there is none.
    writer: Option<PartitionWriter>,
    /// The readers of the left side and of the right one. Each is empty until its side has ended.
    sides: [PartitionReader; 2],
    pub(super) partitions: usize,
    /// How many partitions are resident.
    pub(super) resident: usize,
    filter: Option<KeyFilter>,
    /// The frames that were read last.
    batch: FrameBatch,
    metrics: SharedMetrics,
}

/// The seed is fixed, so that a join which runs again in the same memory gives its rows in the same order. Keys that
/// are chosen to share a partition only get that partition sorted.
#[inline(always)]
fn hash(key: &[u8]) -> u64 {
    foldhash::quality::FixedState::with_seed(74).hash_one(key)
}

/// The partition comes from bits 24 to 31 of the hash, since the `KeyFilter` uses all the others.
#[inline(always)]
fn partition_of(hash: u64, partitions: usize) -> usize {
    (hash >> 24) as usize & (partitions - 1)
}

impl Overflow {
    pub(super) fn new(rules: Rules, resources: &mut Resources) -> Result<Self> {
        let task = resources.task.clone();
        let (share, mut reserved) = resources.take(|share| PartitionWriter::cost(task.tuning(), share))?;
        let writer = PartitionWriter::new(&resources.spill, &task, share, &mut reserved)?;
        Ok(Self {
            build_side: rules.build_side,
            sides: <_>::default(),
            partitions: writer.partitions(),
            resident: 0,
            filter: KeyFilter::try_new((share / 32).min(64 << 20), &task)?,
            batch: writer.buffer(&task, &mut reserved)?,
            metrics: writer.metrics(),
            writer: Some(writer),
        })
    }

    /// Stores frames of the build side.
    pub(super) fn store<'a>(&mut self, frames: impl Iterator<Item = Frame<'a>>) -> Result<()> {
        let (filter, partitions) = (&mut self.filter, self.partitions);
        let placed = frames.map(|frame| {
            let hash = hash(frame.key());
            filter.iter_mut().for_each(|filter| filter.insert(hash));
            (partition_of(hash, partitions), frame.bytes())
        });
        let writer = self.writer.as_ref().expect("the build side comes first");
        for_each_slice(placed, |placed| placed.1, |slice| writer.write(slice))
    }

    /// Ends the side that is being stored.
    pub(super) fn end(&mut self, side: JoinSide) -> Result<()> {
        self.sides[side as usize] = self.writer.as_ref().expect("each side ends once").take_reader()?;
        if side != self.build_side {
            (self.writer, self.filter) = (None, None);
        }
        // The buffer grows now, before a table takes the memory.
        self.batch.clear();
        self.batch.make_room(self.sides[side as usize].buffer_size())
    }

    /// `keys` are those of the first `frames`. Sets a key to `None` if its partition is not resident. Its frame is then
    /// stored for that partition's table, and flagged in `stored`, unless the filter rules out a match.
    pub(super) fn divert(
        &mut self,
        frames: &[u8],
        keys: &mut [Option<&[u8]>],
        stored: &mut [bool],
    ) -> Result<()> {
        let mut hashes = [0; LOOKUP_BATCH];
        for (own, key) in hashes.iter_mut().zip(keys.iter().flatten()) {
            *own = hash(key);
            self.filter.iter().for_each(|filter| filter.prefetch(*own));
        }
        let (mut placed, mut len) = ([(0, &[][..]); LOOKUP_BATCH], 0);
        for (((key, is_stored), hash), frame) in
            keys.iter_mut().zip(stored).zip(hashes).zip(Frame::all(frames))
        {
            let partition = partition_of(hash, self.partitions);
            if partition >= self.resident {
                (*key, *is_stored) = (None, self.filter.as_mut().is_none_or(|filter| filter.may_hold(hash)));
                placed[len] = (partition, frame.bytes());
                len += usize::from(*is_stored);
            }
        }
        self.filter.take_if(|filter| !filter.pays());
        self.writer.as_ref().expect("the probe side has not ended").write(&placed[..len])
    }

    /// Makes no partition resident, so that all are read again.
    pub(super) fn evict(&mut self) {
        self.resident = 0;
        self.sides[self.build_side as usize].rewind();
    }

    pub(super) fn size(&self, side: JoinSide, partition: usize) -> FramesSize {
        self.sides[side as usize].size(partition)
    }

    /// Reads the next frames of a partition, and returns false if it has none. Partitions are read whole, and in order.
    pub(super) fn read(&mut self, side: JoinSide, partition: usize) -> Result<bool> {
        self.batch.task().cancel_token().check()?;
        self.sides[side as usize].read(partition, &mut self.batch)
    }

    /// The frames that were read last.
    pub(super) fn frames(&self) -> &[u8] {
        self.batch.bytes()
    }

    /// Passes all frames of a partition to `take`, a batch at a time.
    pub(super) fn read_all(
        &mut self,
        side: JoinSide,
        partition: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while self.read(side, partition)? {
            take(self.frames())?;
        }
        Ok(())
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.metrics.get()
    }
}
