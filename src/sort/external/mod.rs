//! More pairs than memory: filling a [`Buffer`], spilling it as sorted runs, and merging those.
//!
//! The sorter and the aggregator are this machinery around different buffers.

mod buffer;
mod feed;
mod key_buffer;
mod merge;
mod metrics;
mod read_ahead;
mod recipe;
mod resident;
mod runs;
mod state;
mod stretch_buffer;

use std::sync::Arc;

pub(crate) use buffer::{Buffer, Lack};
pub(crate) use feed::{Cursor, Feed};
pub(super) use key_buffer::KeyBuffer;
pub(super) use merge::Merge;
pub(crate) use merge::{Fold, Merging};
pub use metrics::SpillMetrics;
pub(super) use metrics::Tally;
pub(super) use read_ahead::ReadAhead;
pub(crate) use recipe::Recipe;
use resident::Resident;
use state::{Progress, State};
pub(super) use stretch_buffer::StretchBuffer;

use super::{Frames, Head, Pair, Pairs};
use crate::Result;
use crate::memory::{Consumer, Reservation, Shared, TaskMemory, for_each_slice};

pub(crate) struct External<B: Buffer> {
    shared: Arc<Shared<State<B>>>,
    /// The handle that is refused when this is the task's largest consumer.
    own: TaskMemory,
    /// The handle that makes the largest consumer spill, whichever it is.
    task: TaskMemory,
    merging: Merging,
    /// For reading the result: the caller's buffer, and one for a fold to read from.
    outputs: [Frames; 2],
    records: u64,
}

impl<B: Buffer> External<B> {
    /// Builds out of `funds`, which hold the recipe's minimum for `share`. `buffer` is given the page size.
    pub(crate) fn new(
        recipe: &Recipe,
        task: &TaskMemory,
        share: usize,
        funds: &mut Reservation,
        buffer: impl Fn(usize, Reservation) -> B,
    ) -> Result<Self> {
        let plan = recipe.plan(task.tuning(), share);
        let mut funds = funds.split(plan.minimum());
        let mut frames = || Frames::new(plan.block_size, plan.block_size, task, &mut funds);
        let outputs = [frames()?, frames()?];
        let buffers = [(); 2].map(|()| buffer(plan.page_size, funds.split(0)));
        let (shared, own) = Shared::register(State::new(recipe, plan, buffers, task, funds)?, task);
        Ok(Self { shared, own, task: task.clone(), merging: recipe.merging.clone(), outputs, records: 0 })
    }

    pub(crate) fn head(&self) -> Head {
        self.merging.order.head
    }

    /// Takes pairs in. Returns how many frames they added, which is fewer if some were combined.
    pub(crate) fn write_all<'a>(&mut self, pairs: impl Iterator<Item = Pair<'a>>) -> Result<usize> {
        let mut added = 0;
        for_each_slice(pairs, |pair| pair.key, |slice| self.write(slice).map(|new| added += new))?;
        Ok(added)
    }

    /// Like [`write_all`](Self::write_all), for a few.
    pub(crate) fn write(&mut self, pairs: &[Pair<'_>]) -> Result<usize> {
        self.records += pairs.len() as u64;
        self.insert(pairs).inspect_err(|error| self.shared.fail(error))
    }

    fn insert(&self, mut pairs: &[Pair<'_>]) -> Result<usize> {
        self.task.cancel_token().check()?;
        if self.task.is_over_share() {
            self.shared.spill()?;
        }
        let (mut granted, mut added) = (None, 0);
        loop {
            match self.shared.with(|state| state.insert(&mut pairs, granted.take(), &mut added))? {
                Progress::Done => return Ok(added),
                Progress::RunComplete => drop(self.shared.with(State::end_run)?),
                Progress::TooManyRuns => self.shared.apart(State::merge_some_runs)?,
                Progress::Needs(bytes) => {
                    granted = self.own.try_fund(bytes)?;
                    if granted.is_none() && self.shared.with(State::make_way)?.is_none() {
                        granted = Some(self.task.reserve(bytes, "a large record")?);
                    }
                }
            }
        }
    }

    /// Ends the input. If nothing was spilled, the result stays in memory, where it can still be.
    pub(crate) fn finish(self) -> Result<Pairs> {
        let Self { shared, task, merging, outputs: [mut output, input], records, .. } = self;
        let (tally, largest) = shared.with(|state| state.sort(records))?;
        output.make_room(largest)?;
        let feed: Box<dyn Feed> = if !shared.with(State::is_resident)? {
            Box::new(shared.close()?.into_merge(&mut output)?)
        } else if merging.fold.is_some() && !B::FOLDS {
            Box::new(Merge::new(
                vec![Cursor::new(Box::new(Resident::InMemory(shared)), input)],
                merging.clone(),
                None,
            )?)
        } else {
            Box::new(Resident::InMemory(shared))
        };
        Ok(Pairs::new(Cursor::new(feed, output), merging.order, &task, vec![tally]))
    }
}
