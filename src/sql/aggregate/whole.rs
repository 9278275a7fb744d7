//! Rows into an ordered aggregator, and its groups out as rows.

use std::sync::Arc;

use super::packing::Packing;
use crate::aggregate::{OrderedAggregator, OrderedGroups, OrderedStates};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::blocking::{Filling, Reading};
use crate::sql::key::LongKeys;
use crate::sql::row::{RowBatch, Rows};
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FrameBatch};

pub(super) struct WholeInput {
    packing: Arc<Packing>,
    groups: OrderedAggregator,
    pub(super) long_keys: LongKeys,
    /// Packed rows on their way into the table.
    packed: FrameBatch,
}

pub(super) struct WholeOutput {
    packing: Arc<Packing>,
    groups: OrderedGroups,
    long_keys: LongKeys,
}

impl WholeInput {
    /// Waits for the minimum memory.
    pub(super) fn new(packing: &Packing, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let packing = Arc::new(packing.numbered());
        let states = OrderedStates {
            combiner: packing.clone(),
            is_associative: packing.is_associative(),
            len: packing.state_len(),
            longest_key: packing.longest_key(),
        };
        let groups = OrderedAggregator::new(states, spill, task)?;
        Ok(Self {
            packing,
            groups,
            long_keys: LongKeys::new(task, spill)?,
            packed: FrameBatch::allocate(task)?,
        })
    }

    /// Takes a packed key and a state without a row number, and appends `number`, which must be below those of later rows.
    pub(super) fn write_part(&mut self, key: &[u8], state: &[u8], number: u64) -> Result<()> {
        let size = Frame::size_for(key.len(), self.packing.state_len())?;
        if self.packed.is_full_for(size) {
            self.flush()?;
        }
        let (of_state, of_number) =
            Frame::begin(self.packed.extend(size)?, &[], key).split_at_mut(state.len());
        of_state.copy_from_slice(state);
        of_number.copy_from_slice(&number.to_be_bytes());
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.groups.write(self.packed.bytes()).map(|()| self.packed.clear())
    }
}

impl Filling for WholeInput {
    type Reading = WholeOutput;

    fn write(&mut self, rows: &mut Rows<'_>, count: &mut u64) -> Result<()> {
        while !rows.is_empty() {
            self.packing.pack(rows, &mut self.packed, &mut self.long_keys, count)?;
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<WholeOutput> {
        self.flush()?;
        let Self { packing, groups, long_keys, packed } = self;
        drop(packed);
        Ok(WholeOutput { packing, groups: groups.finish()?, long_keys })
    }
}

impl Reading for WholeOutput {
    fn fill(&mut self, out: &mut RowBatch) -> Result<()> {
        self.groups.take_while(
            #[inline(always)]
            |key, state| self.packing.unpack(key, state, &self.long_keys, out),
        )
    }

    fn metrics(&self) -> SpillMetrics {
        self.groups.metrics() + self.long_keys.metrics()
    }
}
