//! Reading a result that is in memory. If the task needs that memory, the rest is read from a spill.

use super::{BatchSource, SortBuffer};
use crate::error::Result;
use crate::spill::Driver;
use crate::storage::runs::SortedRunReader;
use crate::store::FrameBatch;

pub(super) enum Resident<B: SortBuffer> {
    InMemory(Driver<B>),
    Spilled(SortedRunReader),
}

impl<B: SortBuffer> BatchSource for Resident<B> {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        loop {
            let driver = match self {
                Self::InMemory(driver) => driver,
                Self::Spilled(reader) => return reader.fill(out),
            };
            driver.yield_to_other_tasks()?;
            let drained = driver.with(|state| {
                if !state.has_spilled() {
                    return Ok((state.buffer.drain(out), None));
                }
                state.with_runs(|_, _, runs| Ok((None, runs.list.last().cloned())))
            });
            match drained? {
                (_, Some(run)) => *self = Self::Spilled(run.last_reader()),
                (Some(size), None) if out.is_empty() => out.make_room(size)?,
                _ => return Ok(()),
            }
        }
    }
}
