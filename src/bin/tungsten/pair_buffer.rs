//! Collecting pairs that are made one at a time into batches, inside the budget.

use anyhow::Result;
use tungsten::{Aggregator, Pairs, Reservation, TaskMemory, TopSorter};

const BUFFER_SIZE: usize = 16 << 10;
const MAX_PAIRS: usize = 256;

/// Takes keys and values, a batch at a time.
pub trait PairSink {
    fn write_batch<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()>;

    fn finish(self) -> Result<Pairs>;
}

impl PairSink for Aggregator {
    fn write_batch<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
        Ok(self.write_batch(pairs)?)
    }

    fn finish(self) -> Result<Pairs> {
        Ok(self.finish()?)
    }
}

impl PairSink for TopSorter {
    fn write_batch<'a>(&mut self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<()> {
        Ok(self.write_batch(pairs)?)
    }

    fn finish(self) -> Result<Pairs> {
        Ok(self.finish_part()?)
    }
}

pub struct PairBuffer<S> {
    sink: S,
    task: TaskMemory,
    /// The waiting keys and values, back to back.
    bytes: Vec<u8>,
    /// Where each waiting pair starts, where its value starts, and where it ends.
    bounds: Vec<[usize; 3]>,
    _charge: Reservation,
}

impl<S: PairSink> PairBuffer<S> {
    pub fn new(sink: S, task: &TaskMemory) -> Result<Self> {
        let charge = task.reserve(BUFFER_SIZE + MAX_PAIRS * size_of::<[usize; 3]>(), "a batch of pairs")?;
        let (bytes, bounds) = (Vec::with_capacity(BUFFER_SIZE), Vec::with_capacity(MAX_PAIRS));
        Ok(Self { sink, task: task.clone(), bytes, bounds, _charge: charge })
    }

    /// Adds a pair of at most `size` bytes. `encode` appends its key and its value, and returns the key's length.
    #[inline(always)]
    pub fn push(&mut self, size: usize, encode: impl FnOnce(&mut Vec<u8>) -> Result<usize>) -> Result<()> {
        if self.bytes.len() + size > BUFFER_SIZE || self.bounds.len() == MAX_PAIRS {
            self.flush()?;
            if size > BUFFER_SIZE {
                let _charge = self.task.reserve(size, "a long row")?;
                let mut bytes = Vec::with_capacity(size);
                let key_len = encode(&mut bytes)?;
                return self.sink.write_batch(std::iter::once(bytes.split_at(key_len)));
            }
        }
        let start = self.bytes.len();
        let key_len = encode(&mut self.bytes)?;
        self.bounds.push([start, start + key_len, self.bytes.len()]);
        Ok(())
    }

    /// Adds a pair whose key and value are each made of parts.
    #[inline(always)]
    pub fn push_parts(&mut self, key: &[&[u8]], value: &[&[u8]]) -> Result<()> {
        let len = |parts: &[&[u8]]| parts.iter().map(|part| part.len()).sum::<usize>();
        self.push(len(key) + len(value), |bytes| {
            key.iter().for_each(|part| bytes.extend_from_slice(part));
            value.iter().for_each(|part| bytes.extend_from_slice(part));
            Ok(len(key))
        })
    }

    /// Passes on what is waiting, and lends the sink for pairs that need no copy.
    pub fn sink(&mut self) -> Result<&mut S> {
        self.flush()?;
        Ok(&mut self.sink)
    }

    /// Passes on what is waiting, and returns the sink.
    pub fn finish(mut self) -> Result<S> {
        self.flush()?;
        Ok(self.sink)
    }

    fn flush(&mut self) -> Result<()> {
        let pair = |[start, value, end]: [usize; 3]| (&self.bytes[start..value], &self.bytes[value..end]);
        self.sink.write_batch(self.bounds.drain(..).map(pair))?;
        self.bytes.clear();
        Ok(())
    }
}
