//! The map side after combining: pairs go to their partitions, and through the key sort if the maps sort.

use std::sync::Arc;

use crate::aggregate::{Combiner, create_state};
use crate::error::Result;
use crate::memory::copy_short;
use crate::shuffle::{Partitioner, PendingOutput, ShuffleWriter, WriteMetrics};
use crate::sort::{Pairs, Sorter, SpillMetrics};
use crate::storage::runs::{Partitioned, SegmentWriter};
use crate::store::{Frame, FrameBatch};

pub(super) struct Stage {
    pub(super) partitioner: Arc<dyn Partitioner>,
    /// A frame is a map output's record, length prefix and all, so the writer takes these as opaque bytes.
    pub(super) frames: FrameBatch,
    pub(super) sorter: Option<Sorter>,
    pub(super) writer: ShuffleWriter,
    pub(super) records: u64,
}

impl Stage {
    /// Takes pairs. With a `combiner`, each value first becomes a state of its own.
    pub(super) fn write<'a>(
        &mut self,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        combiner: Option<&dyn Combiner>,
    ) -> Result<()> {
        for (key, value) in pairs {
            let size = Frame::size_for(
                key.len(),
                combiner.map_or(value.len(), |combiner| combiner.initial_size(value)),
            )?;
            if self.frames.is_full_for(size) {
                self.flush()?;
            }
            let room = Frame::begin(self.frames.extend(size)?, &[], key);
            match combiner {
                Some(combiner) => create_state(combiner, room, value)?,
                None => copy_short(room, value),
            }
            self.records += 1;
        }
        Ok(())
    }

    /// Has `store` keep the output. Returns its answer, and the figures of the writer and of the sort.
    pub(super) fn finish(
        mut self,
        store: impl FnOnce(PendingOutput<'_>) -> Result<bool>,
    ) -> Result<(bool, WriteMetrics, SpillMetrics)> {
        self.flush()?;
        drop(self.frames);
        let mut sorted = self.sorter.map(|sorter| Sorted::new(sorter.finish()?)).transpose()?;
        let mut metrics = None;
        let source = sorted.as_mut().map(|sorted| sorted as &mut dyn Partitioned);
        let first = store(PendingOutput { writer: self.writer, sorted: source, metrics: &mut metrics })?;
        let metrics = WriteMetrics { records: self.records, ..metrics.unwrap_or_default() };
        Ok((first, metrics, sorted.map(|sorted| sorted.0.metrics()).unwrap_or_default()))
    }

    fn flush(&mut self) -> Result<()> {
        let frames =
            Frame::all(self.frames.bytes()).map(|frame| (self.partitioner.partition(frame.key()), frame));
        match &mut self.sorter {
            None => self.writer.write_batch(frames.map(|(partition, frame)| (partition, frame.bytes())))?,
            Some(sorter) => {
                let (partitions, mut highest) = (self.partitioner.partitions(), 0);
                let frames = frames.inspect(|(partition, _)| highest = highest.max(*partition));
                sorter.write_partitioned(
                    frames.map(|(partition, frame)| (partition, frame.key(), frame.value())),
                )?;
                crate::error::check_range("a key's partition", highest, 0..=partitions - 1)?;
            }
        }
        self.frames.clear();
        Ok(())
    }
}

/// Pairs in the order of their partitions, as the one run of a writer.
struct Sorted(Pairs);

impl Sorted {
    fn new(mut pairs: Pairs) -> Result<Self> {
        pairs.load().map(|()| Self(pairs))
    }
}

impl Partitioned for Sorted {
    fn partition(&self) -> Option<u32> {
        self.0.next_partition()
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let partition = self.partition();
        while self.partition() == partition {
            let (key, value) = self.0.next_pair()?.expect("a partition was announced");
            out.write(&Frame::header(key.len(), value.len()))?;
            out.write(key)?;
            out.write(value)?;
            self.0.load()?;
        }
        Ok(())
    }
}
