//! The run that is being filled, the memory that it holds, and when it ends.
//!
//! A run is the records of one buffer, in order. It ends at a record limit, when the buffer is at its capacity
//! or at the threshold for a background spill, or when the memory budget refuses more. A buffer may also ask to
//! be compacted: its records are then encoded into a run that stays in memory until the next spill.
//!
//! The methods run under the driver's lock, where the budget must not be called, so they return the memory that
//! they free. Only `merge_runs` and `compact` call the budget, and they run outside the lock.

use std::mem;

use super::background::BackgroundSpill;
use super::buffer::{Buffer, Shortage};
use super::threshold::SpillThreshold;
use crate::error::{Error, Result};
use crate::memory::Reservation;
use crate::sync::MutexGuard;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// A run ends after this many records.
    pub(crate) run_records: u64,
    /// When there are this many runs, some are [merged](Buffer::merge_runs) before the next begins.
    pub(crate) runs: usize,
}

/// Why [`State::insert`] returned.
pub(super) enum Progress {
    Done,
    /// A run has ended, and this memory can go back to the budget.
    Freed(Reservation),
    /// The driver must call `merge_runs` before more records are taken.
    TooManyRuns,
    /// The driver must call `compact` before more records are taken.
    NeedsCompaction,
    /// The buffer needs this many more bytes from the budget.
    Needs(usize),
}

pub(crate) struct State<B: Buffer> {
    pub(crate) buffer: B,
    /// The runs, and with background spills a second buffer. The two buffers swap places after each run.
    background: BackgroundSpill<(B::Runs, Option<B>)>,
    /// The buffer size at which a run is spilled in the background. `None` without a second buffer.
    threshold: Option<SpillThreshold>,
    limits: Limits,
    run_records: u64,
    run_count: usize,
    /// Bytes that the budget has granted and no buffer has spent yet.
    pub(crate) reserved: Reservation,
    /// The size of `reserved` at the start. A spill leaves this much, so that the next run can begin.
    floor: usize,
    /// What has been granted beyond the floor, whether it is spent or not, and the most that has been.
    spillable: usize,
    peak_spillable: usize,
    /// The part of `spillable` that compacted runs hold.
    compacted: usize,
}

impl<B: Buffer> State<B> {
    /// With a `second` buffer, runs are spilled in the background once memory has run out.
    pub(crate) fn new(
        buffer: B,
        second: Option<B>,
        runs: B::Runs,
        limits: Limits,
        floor: Reservation,
    ) -> Self {
        Self {
            buffer,
            threshold: second.is_some().then(SpillThreshold::new),
            background: BackgroundSpill::new((runs, second)),
            limits,
            run_records: 0,
            run_count: 0,
            floor: floor.bytes(),
            reserved: floor,
            spillable: 0,
            peak_spillable: 0,
            compacted: 0,
        }
    }

    /// The bytes that a spill would free.
    pub(super) fn spillable(&self) -> usize {
        self.spillable
    }

    pub(crate) fn peak_spillable(&self) -> usize {
        self.peak_spillable
    }

    pub(crate) fn has_spilled(&self) -> bool {
        self.run_count > 0
    }

    /// Waits for a background spill to end, and lends the buffer, the unspent memory and the runs.
    pub(crate) fn with_runs<T>(
        &mut self,
        step: impl FnOnce(&mut B, &mut Reservation, &mut B::Runs) -> Result<T>,
    ) -> Result<T> {
        step(&mut self.buffer, &mut self.reserved, &mut self.background.wait()?.0)
    }

    /// Takes records from the front of `records` for as long as it can, and adds the buffer's growth to
    /// `added`. `granted` is the memory that the budget gave in answer to the last `Progress::Needs`.
    pub(super) fn insert(
        &mut self,
        records: &mut &[B::Record<'_>],
        granted: &mut Option<Reservation>,
        added: &mut u64,
    ) -> Result<Progress> {
        if let Some(granted) = granted.take() {
            self.spillable += granted.bytes();
            self.peak_spillable = self.peak_spillable.max(self.spillable);
            self.reserved.merge(granted);
        }
        while !records.is_empty() {
            if self.run_count >= self.limits.runs {
                return Ok(Progress::TooManyRuns);
            }
            let (room, size) = (self.limits.run_records - self.run_records, self.buffer.size());
            if room == 0 {
                return self.end_run_on_disk().map(Progress::Freed);
            }
            if self.threshold.is_some_and(|threshold| threshold.is_reached(size)) {
                return self.end_run().map(Progress::Freed);
            }
            let offered = room.min(records.len() as u64) as usize;
            let mut left = &records[..offered];
            let shortage = self.buffer.insert(&mut left, &mut self.reserved)?;
            *records = &records[offered - left.len()..];
            *added += self.buffer.size() - size;
            self.run_records += (offered - left.len()) as u64;
            match shortage {
                None => {}
                Some(Shortage::Memory(bytes)) => return Ok(Progress::Needs(bytes)),
                Some(Shortage::Compaction) => return Ok(Progress::NeedsCompaction),
                Some(Shortage::Capacity) if self.run_records > 0 => {
                    return self.end_run_on_disk().map(Progress::Freed);
                }
                Some(Shortage::Capacity) => {
                    return self.handle_refusal(records)?.map(Progress::Freed).ok_or(Error::PageTableFull);
                }
            }
        }
        Ok(Progress::Done)
    }

    /// Makes progress without more memory, by the first of these that applies: spilling compacted runs,
    /// waiting for the background spill, spilling, or writing the next record unbuffered. `None` if none does.
    pub(super) fn handle_refusal(&mut self, records: &mut &[B::Record<'_>]) -> Result<Option<Reservation>> {
        if self.compacted > 0 {
            return self.spill_compacted().map(|()| Some(self.take_surplus()));
        }
        if !self.background.is_running() && self.run_records == 0 {
            let written = B::write_oversize(records[0], &mut self.background.wait()?.0)?;
            *records = &records[usize::from(written)..];
            return Ok(written.then(|| self.take_surplus()));
        }
        if let Some(threshold) = &mut self.threshold {
            threshold.refused(self.buffer.size());
        }
        if !self.background.is_running() {
            return self.spill().map(Some);
        }
        drop(self.finish_background()?);
        Ok(Some(self.take_surplus()))
    }

    /// Writes the buffer as a run on this thread, and returns all memory above the floor.
    pub(crate) fn spill(&mut self) -> Result<Reservation> {
        self.write_run()?;
        let freed = self.take_surplus();
        debug_assert_eq!(self.spillable, 0, "a buffer frees all that it has spent");
        Ok(freed)
    }

    /// Drops the records, for a buffer whose owner has dropped its runs. Returns all memory above the floor.
    pub(crate) fn clear(&mut self) -> Reservation {
        self.buffer.reset(&mut self.reserved);
        (self.run_records, self.run_count) = (0, 0);
        self.take_surplus()
    }

    /// Shortens the list of runs. It calls the budget.
    pub(super) fn merge_runs(&mut self) -> Result<()> {
        self.write_run()?;
        self.run_count = B::merge_runs(&mut self.background.wait()?.0, &mut self.reserved)?;
        self.spillable = self.reserved.bytes() - self.floor;
        Ok(())
    }

    /// Has the buffer turn its records into a run in memory. It calls the budget.
    pub(super) fn compact(&mut self) -> Result<()> {
        let compacted = self.with_runs(|buffer, reserved, runs| buffer.compact(runs, reserved))?;
        self.spillable = self.spillable - mem::replace(&mut self.compacted, compacted) + compacted;
        self.peak_spillable = self.peak_spillable.max(self.spillable);
        drop(self.take_surplus());
        Ok(())
    }

    fn spill_compacted(&mut self) -> Result<()> {
        if mem::take(&mut self.compacted) == 0 {
            return Ok(());
        }
        self.with_runs(|buffer, reserved, runs| buffer.spill_compacted(runs, reserved))
    }

    /// Ends a run that has reached a record or capacity limit. Like Spark's spill thresholds, those limits ask for a
    /// spill to disk, so no pages are borrowed meanwhile.
    fn end_run_on_disk(&mut self) -> Result<Reservation> {
        let task = self.reserved.task().clone();
        task.without_borrowing(|| self.end_run())
    }

    /// Spills a run that has reached a limit, in the background if there is a second buffer.
    fn end_run(&mut self) -> Result<Reservation> {
        self.spill_compacted()?;
        let Some(mut full) = self.finish_background()?.1.take() else { return self.spill() };
        mem::swap(&mut self.buffer, &mut full);
        self.threshold.iter_mut().for_each(|threshold| threshold.spill_began(full.size()));
        self.background.wait()?.1 = Some(full);
        (self.run_records, self.run_count) = (0, self.run_count + 1);
        self.background.start(|(runs, full)| full.as_mut().map_or(Ok(()), |full| full.write_run(runs)))?;
        Ok(self.take_surplus())
    }

    fn write_run(&mut self) -> Result<()> {
        self.spill_compacted()?;
        drop(self.finish_background()?);
        if mem::take(&mut self.run_records) > 0 {
            self.buffer.write_run(&mut self.background.wait()?.0)?;
            self.run_count += 1;
        }
        self.buffer.reset(&mut self.reserved);
        Ok(())
    }

    /// Waits for the background spill, and frees the buffer that it wrote.
    fn finish_background(&mut self) -> Result<MutexGuard<'_, (B::Runs, Option<B>)>> {
        let mut parts = self.background.wait()?;
        parts.1.iter_mut().for_each(|written| written.reset(&mut self.reserved));
        self.threshold.iter_mut().for_each(SpillThreshold::spill_ended);
        Ok(parts)
    }

    /// Splits off the unspent memory that the state does not need for its floor. What the buffers have spent counts
    /// towards the floor.
    fn take_surplus(&mut self) -> Reservation {
        let surplus = self.reserved.bytes().min(self.spillable);
        self.spillable -= surplus;
        self.reserved.split(surplus)
    }
}
