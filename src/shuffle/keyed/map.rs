//! The map side of a keyed shuffle: combine while that pays, then sort if asked, then partition.

use std::fmt;

use super::Shuffle;
use super::stage::Stage;
use crate::aggregate::Aggregator;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::shuffle::{ShuffleWriter, WriteMetrics};
use crate::sort::{Sorter, SpillMetrics};
use crate::spill::FailureLatch;
use crate::storage::output::Framing;
use crate::store::FrameBatch;

/// Combining stops after this many pairs in a row, if fewer than `LEAST_REPEATS` found their key in memory.
const WINDOW: usize = 128 << 10;
const LEAST_REPEATS: usize = WINDOW / 64;

/// What one attempt at a map did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MapReport {
    /// The pairs that it was given. `write.records` is how many were left after combining.
    pub pairs: u64,
    /// Whether keys were so nearly distinct that combining stopped.
    pub stopped_combining: bool,
    /// Whether an earlier attempt had committed first. The output is then that attempt's.
    pub superseded: bool,
    /// The figures of combining.
    pub combine: SpillMetrics,
    /// The figures of the key sort.
    pub sort: SpillMetrics,
    /// The figures of partitioning and writing.
    pub write: WriteMetrics,
}

/// One attempt at a map of a [`Shuffle`]. A key with its value must fit the task's memory.
///
/// After any error it has given up its memory and files, and cannot commit. Dropping it publishes nothing.
pub struct MapWriter {
    /// `None` after a failure.
    work: Option<Box<Work>>,
    failure: FailureLatch,
}

struct Work {
    shuffle: Shuffle,
    map: usize,
    aggregator: Option<Aggregator>,
    /// The pairs of this window, and how many of them had a new key.
    window: (usize, usize),
    stage: Stage,
    report: MapReport,
}

impl MapWriter {
    pub(super) fn new(shuffle: Shuffle, task: &TaskMemory, map: usize) -> Result<Self> {
        let (spec, kind) = (&shuffle.0.spec, shuffle.writer_kind());
        let combining = spec.combiner.clone().filter(|_| kind.combines()).map(|it| spec.aggregator(it));
        let sorting = spec
            .key_order()
            .filter(|_| kind.sorts())
            .map(|it| Sorter::builder().spilling(&spec.spill).order(it).by_partition());
        let mut writing = ShuffleWriter::builder(shuffle.0.format.with_framing(Framing::Opaque));
        writing.spill = spec.spill.clone();

        // All minimums are granted at once, so that tasks take turns and none waits while it holds a part.
        let writer_share = |share| if kind.sorts() { 0 } else { share };
        let (share, mut reserved) = task.reserve_minimum("a map writer", |share| {
            combining.as_ref().map_or(0, |it| it.config().minimum(task.tuning(), share / 2))
                + sorting.as_ref().map_or(0, |it| it.config().minimum(task.tuning(), share / 2))
                + writing.minimum(task, writer_share(share))
                + task.tuning().batch_size(share)
        })?;
        let batch_size = task.tuning().batch_size(share);
        let stage = Stage {
            partitioner: spec.partitioner.clone(),
            frames: FrameBatch::new(batch_size, batch_size, task, &mut reserved)?,
            sorter: sorting.map(|it| it.build_from(task, share / 2, &mut reserved)).transpose()?,
            writer: writing.build_from(task, writer_share(share), &mut reserved)?,
            records: 0,
        };
        let aggregator = combining.map(|it| it.build_from(task, share / 2, &mut reserved)).transpose()?;
        let work = Work { shuffle, map, aggregator, window: (0, 0), stage, report: MapReport::default() };
        Ok(Self { work: Some(Box::new(work)), failure: FailureLatch::default() })
    }

    /// Copies one pair in. [`write_batch`](Self::write_batch) is quicker for many.
    pub fn write(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.step(|work| match &mut work.aggregator {
            Some(aggregator) => aggregator.write_one(key, value).and_then(|new| work.judge(1, new)),
            None => work.pass_on([(key, value)].into_iter()),
        })
    }

    /// Copies keys and values in.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        let mut pairs = pairs.into_iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
        self.step(|work| {
            while let Some(aggregator) = &mut work.aggregator {
                let (wanted, mut taken) = (WINDOW - work.window.0, 0);
                let new = aggregator.write_counting(pairs.by_ref().take(wanted).inspect(|_| taken += 1))?;
                work.judge(taken, new)?;
                if taken < wanted {
                    return Ok(());
                }
            }
            work.pass_on(pairs)
        })
    }

    /// Hands the output to the shuffle's sink, whole. If an earlier attempt has done so, its output stays.
    pub fn commit(mut self) -> Result<MapReport> {
        let mut work = self.failure.run(|| Ok(self.work.expect("no step has failed")))?;
        work.end_combining()?;
        let Work { shuffle, map, stage, report, .. } = *work;
        let (first, write, sort) = stage.finish(|data| shuffle.sink()?.store(map, data))?;
        let report = MapReport { superseded: !first, write, sort, ..report };
        shuffle.record(map, report);
        Ok(report)
    }

    /// The work is put back only if the step succeeds, so that an error or a panic drops all of it.
    #[inline]
    fn step(&mut self, step: impl FnOnce(&mut Work) -> Result<()>) -> Result<()> {
        self.failure.run(|| {
            let mut work = self.work.take().expect("no step has failed");
            step(&mut work).map(|()| self.work = Some(work))
        })
    }
}

impl Work {
    fn judge(&mut self, pairs: usize, new_keys: usize) -> Result<()> {
        self.report.pairs += pairs as u64;
        self.window = (self.window.0 + pairs, self.window.1 + new_keys);
        if self.window.0 == WINDOW && WINDOW - std::mem::take(&mut self.window).1 < LEAST_REPEATS {
            self.report.stopped_combining = true;
            self.end_combining()?;
        }
        Ok(())
    }

    fn pass_on<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
        let combiner = self.shuffle.0.spec.combiner.as_deref().filter(|_| self.report.stopped_combining);
        let before = self.stage.records;
        self.stage.write(pairs, combiner)?;
        self.report.pairs += self.stage.records - before;
        Ok(())
    }

    fn end_combining(&mut self) -> Result<()> {
        let Some(aggregator) = self.aggregator.take() else { return Ok(()) };
        let mut states = aggregator.finish()?;
        while let Some(batch) = states.next_batch()? {
            self.stage.write(batch, None)?;
        }
        self.report.combine = states.metrics();
        Ok(())
    }
}

impl fmt::Debug for MapWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapWriter").finish_non_exhaustive()
    }
}
