//! The reduce side of a keyed shuffle: fetch, then aggregate if asked, then sort or merge if asked.

use std::ops::Range;
use std::sync::Arc;

use super::shuffle::Registration;
use crate::aggregate::{Combiner, States};
use crate::error::{Error, Result};
use crate::memory::{TaskMemory, copy_short};
use crate::shuffle::{ReadMetrics, ShuffleReader, Sink};
use crate::sort::{BatchSource, Fold, Groups, Pairs, Sorter, SpillMetrics};
use crate::store::{Frame, FrameBatch};
use crate::sync::{Mutex, lock};

/// Some partitions of a [`Shuffle`](super::Shuffle), lent one pair at a time.
///
/// With no combiner and no order, they come partition by partition, map by map, and as written.
/// An order holds across all the partitions read.
#[derive(Debug)]
pub struct ReduceReader {
    pairs: Pairs,
    fetched: Arc<Mutex<ReadMetrics>>,
    keys_lie_together: bool,
}

impl ReduceReader {
    pub(super) fn open(
        shuffle: &Registration,
        sink: Arc<dyn Sink>,
        task: &TaskMemory,
        maps: Range<usize>,
        partitions: Range<u32>,
    ) -> Result<Self> {
        let (spec, kind) = (&shuffle.spec, shuffle.spec.writer_kind());
        let mut reading = ShuffleReader::builder(shuffle.format);
        if let Some((requests, bytes)) = spec.fetch {
            reading = reading.max_requests(requests).max_bytes_ahead(bytes);
        }
        let states = spec.combiner.clone().map(|combiner| Arc::new(States(combiner)));
        // Sorted outputs have equal keys side by side once merged, and need no table.
        let aggregating = match &states {
            Some(states) if kind.combines() => {
                Some(states.clone() as Arc<dyn Combiner>).filter(|_| !kind.sorts())
            }
            _ => spec.combiner.clone(),
        };
        let aggregating = aggregating.map(|combiner| spec.aggregator(combiner));
        let sorting = spec.key_order().map(|order| Sorter::builder().spilling(&spec.spill).order(order));
        let sorting = sorting
            .map(|it| if kind.sorts() { it.presorted(states.map(|it| it as Arc<dyn Fold>)) } else { it });

        // All minimums are granted at once, so that tasks take turns and none waits while it holds a part.
        let (share, mut reserved) = task.reserve_minimum("a reduce reader", |share| {
            aggregating.as_ref().map_or(0, |it| it.config().minimum(task.tuning(), share / 2))
                + sorting.as_ref().map_or(0, |it| it.config().minimum(task.tuning(), share / 2))
                + reading.minimum(task, share, maps.len(), partitions.len())
                + task.tuning().batch_size(share)
        })?;
        let aggregator = aggregating.map(|it| it.build_from(task, share / 2, &mut reserved)).transpose()?;
        let sorter = sorting.map(|it| it.build_from(task, share / 2, &mut reserved)).transpose()?;
        let batch_size = task.tuning().batch_size(share);
        let frames = FrameBatch::new(batch_size, batch_size, task, &mut reserved)?;
        let reader = reading.open_from(task, share, reserved, sink, maps, partitions)?;
        let fetched = Arc::new(Mutex::default());
        let mut pairs = Pairs::unordered(Box::new(Fetched { reader, metrics: fetched.clone() }), frames);

        let keys_lie_together = aggregator.is_some() || sorter.is_some();
        if let Some(mut aggregator) = aggregator {
            while let Some(batch) = pairs.next_batch()? {
                aggregator.write_batch(batch)?;
            }
            drop(pairs);
            pairs = aggregator.finish()?;
        }
        if let Some(mut sorter) = sorter {
            while let Some(batch) = pairs.next_batch()? {
                sorter.write_batch(batch)?;
            }
            let earlier = pairs.metrics();
            drop(pairs);
            pairs = sorter.finish()?.after(earlier);
        }
        Ok(Self { pairs, fetched, keys_lie_together })
    }

    /// The next key, and its value or state.
    #[inline]
    pub fn next_pair(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        self.pairs.next_pair()
    }

    /// The same pairs, with those of one key as a group. The shuffle must have an order or a combiner.
    pub fn groups(self) -> Result<Groups> {
        if !self.keys_lie_together {
            return Err(Error::InvalidArgument(
                "this shuffle leaves a key's pairs apart; give its spec an order".into(),
            ));
        }
        self.pairs.groups()
    }

    /// What has been fetched so far.
    pub fn read_metrics(&self) -> ReadMetrics {
        *lock(&self.fetched)
    }

    /// What aggregating and sorting took.
    pub fn spill_metrics(&self) -> SpillMetrics {
        self.pairs.metrics()
    }
}

/// The records of map outputs, as frames.
struct Fetched {
    reader: ShuffleReader,
    metrics: Arc<Mutex<ReadMetrics>>,
}

impl BatchSource for Fetched {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        while self.reader.next_size()?.is_some_and(|size| !out.is_full_for(size)) {
            let (_, record) = self.reader.next_record()?.expect("it has a size");
            let Some((key, value)) = Frame::parse_record(record) else {
                return Err(self.reader.damaged("a record is not a key and a value"));
            };
            copy_short(Frame::begin(out.extend(Frame::size_for(key.len(), value.len())?)?, &[], key), value);
        }
        *lock(&self.metrics) = self.reader.metrics();
        Ok(())
    }
}
