//! Reading the groups of an ordered aggregation, out of its table or out of its partitions' results.

use std::sync::Arc;

use super::buffer::RunBuffer;
use super::runs::PARTITIONS;
use crate::error::Result;
use crate::memory::Reservation;
use crate::sort::{BatchSource, Cursor};
use crate::spill::Driver;
use crate::storage::runs::{RunPlace, SortedRunReader};
use crate::store::FrameBatch;

/// Where the groups are read from. The batch given to `fill` must have room for the largest frame.
pub(super) enum Groups {
    InTable(Arc<Driver<RunBuffer>>),
    /// The rest of a table whose memory the task needed.
    Spilled(SortedRunReader),
    Merged(Box<ByNumber>),
}

impl BatchSource for Groups {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        let driver = match self {
            Self::InTable(driver) => driver,
            Self::Spilled(reader) => return reader.fill(out),
            Self::Merged(merge) => return merge.fill(out),
        };
        driver.yield_to_other_tasks()?;
        let rest = driver.with(|state| {
            state.with_runs(|buffer, _, runs| {
                buffer.drain(out);
                Ok(runs.take().pop())
            })
        })?;
        let Some(rest) = rest else { return Ok(()) };
        *self = Self::Spilled(rest.last_reader());
        self.fill(out)
    }
}

const ENDED: u64 = u64::MAX;

/// Merges runs by the numbers that their frames end in.
pub(super) struct ByNumber {
    sources: Vec<(Cursor, RunPlace)>,
    /// A leaf is a source's next number and then its index, and a parent is the lesser of its children. The root is at 1.
    tree: [u64; 2 * PARTITIONS],
}

impl ByNumber {
    pub(super) fn new(sources: Vec<(Cursor, RunPlace)>) -> Result<Self> {
        assert!(sources.len() <= PARTITIONS, "each partition has one result");
        let mut merge = Self { sources, tree: [ENDED; _] };
        (0..merge.sources.len()).try_for_each(|index| merge.load(index))?;
        Ok(merge)
    }

    /// Frees the buffers and the runs of a merge that has ended.
    pub(super) fn free_into(self, reserved: &mut Reservation) {
        for (source, place) in self.sources {
            source.frames.free_into(reserved);
            place.discard();
        }
    }

    /// Enters the next frame of a source in the tree.
    #[inline(always)]
    fn load(&mut self, index: usize) -> Result<()> {
        let source = &mut self.sources[index].0;
        source.load()?;
        let number = source.front().and_then(|frame| frame.bytes().last_chunk().copied());
        let mut least =
            number.map_or(ENDED, |number| u64::from_be_bytes(number) * PARTITIONS as u64 + index as u64);
        let mut node = PARTITIONS + index % PARTITIONS;
        for _ in 0..PARTITIONS.ilog2() {
            self.tree[node] = least;
            (least, node) = (least.min(self.tree[node ^ 1]), node / 2);
        }
        self.tree[1] = least;
        Ok(())
    }
}

impl BatchSource for ByNumber {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        while self.tree[1] != ENDED {
            let index = self.tree[1] as usize % PARTITIONS;
            let source = &mut self.sources[index].0;
            if !out.try_push(source.front().expect("the winner has a frame")) {
                assert!(!out.is_empty(), "the batch has room for any frame");
                break;
            }
            source.pop();
            self.load(index)?;
        }
        Ok(())
    }
}
