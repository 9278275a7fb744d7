//! Joining sources partition by partition.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::SegmentWriter;
use crate::error::Result;

/// Records in partition order: a spilled run, or those still in memory.
pub(crate) trait Partitioned {
    /// The lowest partition that still has bytes.
    fn partition(&self) -> Option<u32>;

    /// Adds all bytes of that partition to the open segment, and moves on to the next.
    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()>;
}

/// Walks the non-empty partitions of some sources. Work follows their segments, not the partition count.
pub(super) struct RawMerge<'a> {
    sources: Vec<&'a mut dyn Partitioned>,
    /// Each source's next partition. Ties go to the earlier source, which keeps arrival order.
    fronts: BinaryHeap<Reverse<(u32, u32)>>,
}

impl<'a> RawMerge<'a> {
    /// `sources` are oldest first.
    pub(super) fn new(sources: Vec<&'a mut dyn Partitioned>) -> Self {
        let fronts =
            (0..).zip(&sources).filter_map(|(index, source)| Some(Reverse((source.partition()?, index))));
        Self { fronts: fronts.collect(), sources }
    }

    pub(super) fn partition(&self) -> Option<u32> {
        self.fronts.peek().map(|Reverse((partition, _))| *partition)
    }

    /// Adds what each source has of `partition`, the lowest, to the open segment.
    pub(super) fn write_partition(&mut self, partition: u32, out: &mut SegmentWriter<'_>) -> Result<()> {
        while let Some(mut front) = self.fronts.peek_mut().filter(|front| front.0.0 == partition) {
            let source = &mut self.sources[front.0.1 as usize];
            source.write_partition(out)?;
            match source.partition() {
                Some(next) => front.0.0 = next,
                None => drop(PeekMut::pop(front)),
            }
        }
        Ok(())
    }
}
