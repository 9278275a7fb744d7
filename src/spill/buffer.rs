//! What the spill driver asks of the records in memory.

use crate::error::Result;
use crate::memory::Reservation;

/// Why a buffer cannot take the next record.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shortage {
    /// The buffer's reservation needs this many more bytes.
    Memory(usize),
    /// The buffer has reached a limit that more memory would not lift, such as a full page table.
    Capacity,
    /// The buffer asks to be [compacted](Buffer::compact).
    Compaction,
}

impl Shortage {
    /// The memory that `reserved` lacks to pay `cost`, if it lacks any.
    pub(crate) fn of(cost: usize, reserved: &Reservation) -> Option<Self> {
        (cost > reserved.bytes()).then(|| Self::Memory(cost - reserved.bytes()))
    }
}

/// The records of one run, while they are in memory.
///
/// Unless it says otherwise, a method runs under the driver's lock, so it must not call the budget. Dropping a block
/// does call it, so a buffer allocates out of the reservation that it is given, and frees its blocks back into that.
/// The methods with a default are refinements that most buffers do without.
pub(crate) trait Buffer: Send + 'static {
    type Record<'a>: Copy;
    /// The runs written so far, with all that writing another needs.
    type Runs: Send + 'static;

    /// Takes records from the front of `records`, each whole or not at all, until one does not fit.
    fn insert(
        &mut self,
        records: &mut &[Self::Record<'_>],
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>>;

    /// How much the buffer holds, in any unit that grows with its memory.
    fn size(&self) -> u64;

    /// Sorts the records and writes them as the newest run. It may be called on a background thread.
    fn write_run(&mut self, runs: &mut Self::Runs) -> Result<()>;

    /// Empties the buffer, and frees its memory into `reserved`.
    fn reset(&mut self, reserved: &mut Reservation);

    /// Writes a record that the empty buffer cannot take as a run of its own. If this returns false, as
    /// it does by default, the driver waits for the memory instead.
    fn write_oversize(_record: Self::Record<'_>, _runs: &mut Self::Runs) -> Result<bool> {
        Ok(false)
    }

    /// Makes room by turning the records into a run that stays in memory. It runs outside the lock, so the
    /// runs may ask the budget for that memory. Returns how much all runs now hold.
    fn compact(&mut self, _runs: &mut Self::Runs, _reserved: &mut Reservation) -> Result<usize> {
        Ok(0)
    }

    /// Spills the runs that [`compact`](Self::compact) made, and frees their memory into `reserved`.
    fn spill_compacted(&mut self, _runs: &mut Self::Runs, _reserved: &mut Reservation) -> Result<()> {
        Ok(())
    }

    /// Merges some runs into one once there are [`Limits::runs`](super::Limits::runs), and returns how many are left.
    /// A buffer that cannot merge yet returns a lower count, and is called again when that has grown to the limit.
    /// It runs outside the lock, and may add to `reserved` from the budget.
    fn merge_runs(_runs: &mut Self::Runs, _reserved: &mut Reservation) -> Result<usize> {
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::Shortage;

    #[test]
    fn only_what_the_reservation_lacks_is_asked_for() {
        let reserved = crate::memory::MemoryManager::new(100).task().reserve(100, "a test").unwrap();
        assert!(matches!(
            [100, 101].map(|cost| Shortage::of(cost, &reserved)),
            [None, Some(Shortage::Memory(1))]
        ));
    }
}
