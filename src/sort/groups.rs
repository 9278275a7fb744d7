//! Reading sorted pairs a key at a time.

use std::cmp::Ordering;
use std::fmt;

use super::{Pairs, SpillMetrics};
use crate::error::Result;
use crate::store::{Frame, FrameBatch};

/// Each key once, and then its values one by one, so that a group may be larger than memory.
///
/// ```
/// let mut sorter = tungsten::Sorter::new(&tungsten::MemoryManager::new(1 << 20).task())?;
/// sorter.write_batch([("W", "tungsten"), ("Sn", "tin"), ("W", "wolfram")])?;
/// let (mut groups, mut sizes) = (sorter.finish()?.groups()?, vec![]);
/// while groups.next_key()?.is_some() {
///     let mut size = 0;
///     while groups.next_value()?.is_some() {
///         size += 1;
///     }
///     sizes.push((groups.key().to_vec(), size));
/// }
/// assert_eq!(sizes, [(b"Sn".to_vec(), 1), (b"W".to_vec(), 2)]);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Groups {
    pairs: Pairs,
    /// The current key, with its prefix.
    key: FrameBatch,
    open: bool,
}

impl Pairs {
    /// The same pairs, with those of one key as a group.
    pub fn groups(self) -> Result<Groups> {
        Ok(Groups { key: FrameBatch::allocate(&self.task)?, open: false, pairs: self })
    }
}

impl Groups {
    /// Passes over what is left of the current group, and returns the next one's key.
    pub fn next_key(&mut self) -> Result<Option<&[u8]>> {
        while self.next_value()?.is_some() {}
        self.open = false;
        self.key.clear();
        let Some(first) = self.pairs.cursor.front() else { return Ok(None) };
        self.key.extend(first.key().len())?.copy_from_slice(first.key());
        self.open = true;
        Ok(Some(self.key()))
    }

    /// The current group's key. Under a comparator it is that of the group's first pair.
    pub fn key(&self) -> &[u8] {
        self.key.bytes().get(self.pairs.order.prefix.len()..).unwrap_or_default()
    }

    /// The current group's next value.
    #[inline]
    pub fn next_value(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.next_pair()?.map(|(_, value)| value))
    }

    /// The current group's next value, with its own key.
    #[inline]
    pub fn next_pair(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        self.pairs.load()?;
        let belongs =
            |frame: Frame<'_>| self.pairs.order.compare(frame.key(), self.key.bytes()) == Ordering::Equal;
        if !(self.open && self.pairs.cursor.front().is_some_and(belongs)) {
            return Ok(None);
        }
        self.pairs.next_pair()
    }

    /// The figures of the sort or aggregation, so far.
    pub fn metrics(&self) -> SpillMetrics {
        self.pairs.metrics()
    }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Groups").field("pairs", &self.pairs).finish_non_exhaustive()
    }
}
