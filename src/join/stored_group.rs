//! The build side's values of one key, which a merge join reads again for each probe value of that key.

use crate::error::{Error, Result};
use crate::memory::{MemoryBlock, TaskMemory};
use crate::sort::{Sorter, SorterBuilder, SpillMetrics};

const LENGTH: usize = size_of::<usize>();
/// The buffer takes this part of the task's share, up to the size after it.
const SHARE_DIVISOR: usize = 16;
const MAX_BUFFER: usize = 16 << 20;

pub(super) struct StoredGroup<'a> {
    settings: &'a SorterBuilder,
    task: &'a TaskMemory,
    key: MemoryBlock,
    key_len: usize,
    /// The first values, each after its length.
    buffer: MemoryBlock,
    used: usize,
    /// The values that the buffer had no room for. A sorter of equal keys keeps their order, and can spill.
    overflow: Option<Sorter>,
    /// What spilling the overflows has taken.
    pub(super) metrics: SpillMetrics,
}

impl<'a> StoredGroup<'a> {
    pub(super) fn new(settings: &'a SorterBuilder, task: &'a TaskMemory) -> Result<Self> {
        let size = (task.expected_share() / SHARE_DIVISOR).min(MAX_BUFFER);
        let buffer = match task.try_allocate(size)? {
            Some(buffer) => buffer,
            None => task.allocate(0, "the values of a key")?,
        };
        let key = task.allocate(0, "a key")?;
        Ok(Self { settings, task, key, key_len: 0, buffer, used: 0, overflow: None, metrics: <_>::default() })
    }

    /// Drops the values, and starts on those of `key`.
    pub(super) fn begin(&mut self, key: &[u8]) -> Result<()> {
        (self.used, self.overflow, self.key_len) = (0, None, key.len());
        if key.len() > self.key.len() {
            self.key = self.task.allocate(key.len(), "a key")?;
        }
        self.key[..key.len()].copy_from_slice(key);
        Ok(())
    }

    pub(super) fn key(&self) -> &[u8] {
        &self.key[..self.key_len]
    }

    pub(super) fn push(&mut self, value: &[u8]) -> Result<()> {
        let end = self.used + LENGTH + value.len();
        if self.overflow.is_none() && end <= self.buffer.len() {
            let (length, room) = self.buffer[self.used..end].split_at_mut(LENGTH);
            length.copy_from_slice(&value.len().to_ne_bytes());
            room.copy_from_slice(value);
            self.used = end;
            return Ok(());
        }
        match &mut self.overflow {
            Some(overflow) => overflow.write([], value),
            None => self.overflow.insert(self.settings.build(self.task)?).write([], value),
        }
    }

    /// Visits the values in order.
    ///
    /// A sorter's result can be read only once, so the overflow is copied to a new sorter on the way.
    /// That costs one write for each row that the join yields from it.
    pub(super) fn for_each<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.task.cancel_token().check()?;
        let mut rest = &self.buffer[..self.used];
        while let Some((length, after)) = rest.split_first_chunk() {
            let value;
            (value, rest) = after.split_at(usize::from_ne_bytes(*length));
            visit(value)?;
        }
        let Some(overflow) = self.overflow.take() else { return Ok(()) };
        let mut copy = self.settings.build(self.task)?;
        let mut values = overflow.finish()?;
        while let Some((_, value)) = values.next_pair()? {
            visit(value)?;
            copy.write([], value)?;
        }
        let mut metrics = values.metrics();
        metrics.records = 0;
        (self.overflow, self.metrics) = (Some(copy), self.metrics + metrics);
        Ok(())
    }
}
