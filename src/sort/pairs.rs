//! The result of a sort or an aggregation, read a pair at a time.

use std::fmt;

use super::external::{Merge, ReadAhead, SharedMetrics};
use super::{BatchSource, Cursor, MergeRules, Order, SpillMetrics};
use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::spill::FailureLatch;
use crate::store::{Frame, FrameBatch, KeyPrefix};

/// How many buffers a thread that reads ahead may have filled.
const BUFFERS_AHEAD: usize = 8;

/// Keys and values, lent one pair at a time.
///
/// What is still in memory is spilled if the task needs the room. Memory and files go as soon as the
/// last pair is read, or this is dropped. After an error every later call fails too.
pub struct Pairs {
    pub(super) cursor: Cursor,
    pub(super) order: Order,
    pub(super) task: TaskMemory,
    metrics: Vec<SharedMetrics>,
    partition: u32,
    failure: FailureLatch,
}

impl Pairs {
    pub(super) fn new(cursor: Cursor, order: Order, task: &TaskMemory, metrics: Vec<SharedMetrics>) -> Self {
        Self { cursor, order, task: task.clone(), metrics, partition: 0, failure: FailureLatch::default() }
    }

    /// The pairs of `source`, as they come.
    pub(crate) fn unordered(source: Box<dyn BatchSource>, frames: FrameBatch) -> Self {
        let task = frames.task().clone();
        Self::new(Cursor::new(source, frames), Order::default(), &task, vec![])
    }

    /// One result out of `parts` that are each in the order of `rules`.
    pub(crate) fn merge(mut parts: Vec<Self>, rules: &MergeRules, task: &TaskMemory) -> Result<Self> {
        if parts.iter().any(|part| part.order.prefix != rules.order.prefix) {
            return Err(Error::InvalidArgument("only results of one builder can be merged by it".into()));
        }
        parts.iter_mut().try_for_each(Self::load)?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let lists = task.reserve(parts.len() * Merge::SOURCE_COST, "a merge of results")?;
        let metrics = parts.iter().flat_map(|part| part.metrics.clone()).collect();
        let merge =
            Merge::new(parts.into_iter().map(|part| part.cursor).collect(), rules.clone(), Some(lists))?;
        Ok(Self::new(
            Cursor::new(Box::new(merge), FrameBatch::allocate(task)?),
            rules.order.clone(),
            task,
            metrics,
        ))
    }

    /// The next key and its value. They last until the next call, which may reuse their memory:
    ///
    /// ```compile_fail,E0499
    /// fn stale(mut pairs: tungsten::Pairs) -> bool {
    ///     pairs.next_pair().unwrap() == pairs.next_pair().unwrap()
    /// }
    /// ```
    #[inline]
    pub fn next_pair(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        self.load()?;
        let Some(frame) = self.cursor.pop() else { return Ok(None) };
        let (prefix, key) = frame.key().split_at(self.order.prefix.len());
        if self.order.prefix == KeyPrefix::Partition {
            self.partition = partition_in(prefix);
        }
        Ok(Some((key, frame.value())))
    }

    /// Lends the next keys and values to `take` until it returns false, and keeps the pair that it refused.
    #[inline]
    pub(crate) fn take_while(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> bool) -> Result<()> {
        let prefix = self.order.prefix.len();
        loop {
            self.load()?;
            let is_taken = |frame: &Frame<'_>| take(&frame.key()[prefix..], frame.value());
            let taken = Frame::all(self.cursor.loaded()).take_while(is_taken).map(Frame::size).sum();
            if taken == 0 || !self.cursor.skip(taken) {
                return Ok(());
            }
        }
    }

    /// The next frames, which stay the next until they are [skipped](Self::skip_frames). There are none at the end.
    pub(crate) fn loaded_frames(&mut self) -> Result<&[u8]> {
        self.load().map(|()| self.cursor.loaded())
    }

    /// Moves past whole frames of `len` bytes together.
    pub(crate) fn skip_frames(&mut self, len: usize) {
        self.cursor.skip(len);
    }

    /// The partition of the last pair, if the sort was [by partition](crate::SorterBuilder::by_partition). Else 0.
    pub fn partition(&self) -> u32 {
        self.partition
    }

    /// Moves the merging to a thread of its own, which works ahead of the reader. Each of its eight
    /// buffers grows to hold the largest pair.
    pub fn read_ahead(mut self) -> Result<Self> {
        let buffers = (0..BUFFERS_AHEAD).map(|_| FrameBatch::allocate(&self.task)).collect::<Result<_>>()?;
        self.cursor.wrap_source(|source| Ok(Box::new(ReadAhead::start(source, buffers)?)))?;
        Ok(self)
    }

    /// The figures of the sort or aggregation, so far.
    pub fn metrics(&self) -> SpillMetrics {
        self.metrics.iter().fold(SpillMetrics::default(), |sum, metrics| sum + metrics.get())
    }

    /// Counts the work of an earlier step in [`metrics`](Self::metrics).
    pub(crate) fn after(mut self, earlier: SpillMetrics) -> Self {
        let metrics = SharedMetrics::default();
        metrics.update(|metrics| *metrics = SpillMetrics { records: 0, ..earlier });
        self.metrics.push(metrics);
        self
    }

    /// The next keys and values, many at a time. `None` at the end.
    pub(crate) fn next_batch(&mut self) -> Result<Option<impl Iterator<Item = (&[u8], &[u8])>>> {
        let prefix = self.order.prefix.len();
        Ok(self.next_frames()?.map(|all| all.map(move |frame| (&frame.key()[prefix..], frame.value()))))
    }

    fn next_frames(&mut self) -> Result<Option<impl Iterator<Item = Frame<'_>>>> {
        self.load()?;
        let frames = self.cursor.pop_loaded();
        Ok((!frames.is_empty()).then(|| Frame::all(frames)))
    }

    /// The partition of the next pair of a sort by partition, once [`load`](Self::load) has found it.
    #[inline]
    pub(crate) fn next_partition(&self) -> Option<u32> {
        self.cursor.front().map(|frame| partition_in(frame.key()))
    }

    #[inline(always)]
    pub(crate) fn load(&mut self) -> Result<()> {
        if self.cursor.front().is_some() { Ok(()) } else { self.failure.run(|| self.cursor.load()) }
    }
}

#[inline(always)]
fn partition_in(key: &[u8]) -> u32 {
    u32::from_be_bytes(*key.first_chunk().expect("the key starts with its partition"))
}

impl fmt::Debug for Pairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pairs").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
