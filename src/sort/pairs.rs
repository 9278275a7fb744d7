//! The result of a sort or an aggregation, read a pair at a time.

use std::fmt;

use super::external::{Merge, ReadAhead, Tally};
use super::{Cursor, Feed, Frame, Frames, Head, Merging, Order, SpillMetrics};
use crate::memory::TaskMemory;
use crate::{Error, Result};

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
    tallies: Vec<Tally>,
    partition: u32,
    failure: Option<String>,
}

impl Pairs {
    pub(super) fn new(cursor: Cursor, order: Order, task: &TaskMemory, tallies: Vec<Tally>) -> Self {
        Self { cursor, order, task: task.clone(), tallies, partition: 0, failure: None }
    }

    /// The pairs of `feed`, as they come.
    pub(crate) fn unordered(feed: Box<dyn Feed>, frames: Frames) -> Self {
        let task = frames.task().clone();
        Self::new(Cursor::new(feed, frames), Order::default(), &task, vec![])
    }

    /// One result out of `parts` that are each in the order of `merging`.
    pub(crate) fn merge(mut parts: Vec<Self>, merging: &Merging, task: &TaskMemory) -> Result<Self> {
        if parts.iter().any(|part| part.order.head != merging.order.head) {
            return Err(Error::InvalidArgument("only results of one builder can be merged by it".into()));
        }
        parts.iter_mut().try_for_each(Self::load)?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let lists = task.reserve(parts.len() * Merge::SOURCE_COST, "a merge of results")?;
        let tallies = parts.iter().flat_map(|part| part.tallies.clone()).collect();
        let merge =
            Merge::new(parts.into_iter().map(|part| part.cursor).collect(), merging.clone(), Some(lists))?;
        Ok(Self::new(
            Cursor::new(Box::new(merge), Frames::allocate(task)?),
            merging.order.clone(),
            task,
            tallies,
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
        let (head, key) = frame.key().split_at(self.order.head.len());
        if self.order.head == Head::Partition {
            self.partition = partition_in(head);
        }
        Ok(Some((key, frame.value())))
    }

    /// The pair that [`next_pair`](Self::next_pair) will return.
    #[inline]
    pub(crate) fn peek(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        self.load()?;
        Ok(self.cursor.front().map(|frame| (&frame.key()[self.order.head.len()..], frame.value())))
    }

    /// The partition of the last pair, if the sort was [by partition](crate::SorterBuilder::by_partition). Else 0.
    pub fn partition(&self) -> u32 {
        self.partition
    }

    /// Moves the merging to a thread of its own, which works ahead of the reader. Each of its eight
    /// buffers grows to hold the largest pair.
    pub fn read_ahead(mut self) -> Result<Self> {
        let buffers = (0..BUFFERS_AHEAD).map(|_| Frames::allocate(&self.task)).collect::<Result<_>>()?;
        self.cursor.wrap_feed(|feed| Ok(Box::new(ReadAhead::start(feed, buffers)?)))?;
        Ok(self)
    }

    /// What it took to get here.
    pub fn metrics(&self) -> SpillMetrics {
        self.tallies.iter().fold(SpillMetrics::default(), |sum, tally| sum + tally.update(|metrics| *metrics))
    }

    /// Counts the work of an earlier step in [`metrics`](Self::metrics).
    pub(crate) fn after(mut self, earlier: SpillMetrics) -> Self {
        let tally = Tally::default();
        tally.update(|metrics| *metrics = SpillMetrics { records: 0, ..earlier });
        self.tallies.push(tally);
        self
    }

    /// The next keys and values, many at a time. `None` at the end.
    pub(crate) fn next_batch(&mut self) -> Result<Option<impl Iterator<Item = (&[u8], &[u8])>>> {
        self.load()?;
        let (head, frames) = (self.order.head.len(), self.cursor.pop_loaded());
        Ok((!frames.is_empty())
            .then(|| Frame::all(frames).map(move |frame| (&frame.key()[head..], frame.value()))))
    }

    /// The partition of the next pair of a sort by partition, once [`load`](Self::load) has found it.
    #[inline]
    pub(crate) fn next_partition(&self) -> Option<u32> {
        self.cursor.front().map(|frame| partition_in(frame.key()))
    }

    #[inline(always)]
    pub(crate) fn load(&mut self) -> Result<()> {
        if self.cursor.front().is_some() { Ok(()) } else { self.refill() }
    }

    fn refill(&mut self) -> Result<()> {
        if self.cursor.is_broken() {
            return Err(Error::already_failed(self.failure.as_deref().unwrap_or_default()));
        }
        self.cursor.load().inspect_err(|error| self.failure = Some(error.to_string()))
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
