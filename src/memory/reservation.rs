//! Granted bytes as an owned value.

use std::fmt;

use super::TaskMemory;
use crate::error::Result;

/// Bytes that a task's budget has granted. They go back when this is dropped.
///
/// Hold one for memory that is allocated elsewhere, such as inside a codec or an operator's own table.
///
/// ```
/// let task = tungsten::MemoryManager::new(1000).task();
/// let mut table = task.reserve(600, "a table")?;
/// assert!(table.try_grow(400)? && !table.try_grow(1)?);
/// let index = table.split(300);
/// drop(table);
/// assert_eq!((index.bytes(), task.used()), (300, 300));
/// # Ok::<(), tungsten::Error>(())
/// ```
#[must_use = "the bytes go back to the budget when the reservation is dropped"]
pub struct Reservation {
    /// The handle that the bytes were asked for through. Growth is asked for through it too.
    pub(super) memory: TaskMemory,
    pub(super) bytes: usize,
}

impl Reservation {
    /// How many bytes are held.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn task(&self) -> &TaskMemory {
        &self.memory
    }

    /// Adds bytes that the work cannot do without, as [`TaskMemory::reserve`] grants them.
    pub fn grow(&mut self, bytes: usize, purpose: &'static str) -> Result<()> {
        self.memory.reserve(bytes, purpose).map(|more| self.merge(more))
    }

    /// Adds bytes if [`TaskMemory::try_reserve`] grants them. False tells the caller to spill.
    pub fn try_grow(&mut self, bytes: usize) -> Result<bool> {
        Ok(self.memory.try_reserve(bytes)?.map(|more| self.merge(more)).is_some())
    }

    /// Charges for a list of large rows or keys, which cannot spill and is under 1% of the bytes that it lists.
    ///
    /// The work goes on if the budget refuses. The charge ends at an eighth of the share, to leave room for spilling.
    pub(crate) fn charge_for_list(&mut self, bytes: usize) -> Result<()> {
        match bytes.min((self.memory.expected_share() / 8).saturating_sub(self.bytes)) {
            0 => Ok(()),
            bytes => self.try_grow(bytes).map(drop),
        }
    }

    /// Moves `bytes` into a reservation of their own. Dropping that gives them back to the budget.
    ///
    /// # Panics
    /// If fewer bytes are held.
    pub fn split(&mut self, bytes: usize) -> Self {
        self.bytes = self.bytes.checked_sub(bytes).expect("a part is no larger than the whole");
        Self { memory: self.memory.clone(), bytes }
    }

    /// Takes over the bytes of another reservation.
    ///
    /// # Panics
    /// If it is another task's.
    pub fn merge(&mut self, mut other: Self) {
        assert!(std::sync::Arc::ptr_eq(&self.memory.task, &other.memory.task), "reservations of two tasks");
        self.bytes += std::mem::take(&mut other.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.memory.task.release(self.bytes);
        }
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reservation").field(&self.bytes).finish()
    }
}
