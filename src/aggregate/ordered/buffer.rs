//! One run in memory: a hash table. Where combining states would be wrong or would not pay, it only appends them.

use std::sync::Arc;

use super::runs::{PARTITIONS, Runs};
use super::{OrderedStates, TAGGED};
use crate::aggregate::DistinctCount;
use crate::aggregate::hasher::Hasher;
use crate::aggregate::table::Table;
use crate::error::Result;
use crate::memory::Reservation;
use crate::sort::SortBuffer;
use crate::spill::{self, Shortage};
use crate::store::{FrameBatch, Pair};
use crate::sync::{Mutex, lock};

/// Runs with this many states for each key are aggregated before more are written.
const MAX_REPEATS: u64 = 6;

/// What is known of the input that is being aggregated. With background spills, two buffers share it.
pub(super) struct Input {
    hasher: Hasher,
    max_run_records: u64,
    /// Whether the next run combines its states.
    combines: bool,
    spilled_states: u64,
    /// Counts the distinct spilled keys of the first partition, as a sample of all partitions.
    sample: DistinctCount,
    spilled_keys: u64,
}

impl Input {
    pub(super) fn new(hasher: Hasher, max_run_records: u64) -> Self {
        Self {
            hasher,
            max_run_records,
            combines: true,
            spilled_states: 0,
            sample: DistinctCount::new(),
            spilled_keys: 0,
        }
    }

    pub(super) fn runs_are_mostly_repeats(&self) -> bool {
        self.spilled_states > MAX_REPEATS * self.spilled_keys
    }
}

pub(super) struct RunBuffer {
    table: Table,
    input: Arc<Mutex<Input>>,
    is_associative: bool,
    combines: bool,
    /// The states that this run has taken, and the most that it may.
    taken: u64,
    limit: u64,
    /// Whether the table is the whole result, which a spill must keep in its order.
    is_result: bool,
}

impl RunBuffer {
    pub(super) fn new(states: &OrderedStates, page_size: usize, input: Arc<Mutex<Input>>) -> Self {
        Self {
            table: Table::new(states.combiner.clone(), Hasher::default(), page_size),
            input,
            is_associative: states.is_associative,
            combines: true,
            taken: 0,
            limit: 0,
            is_result: false,
        }
    }

    /// The size of the largest frame.
    pub(super) fn largest(&self) -> usize {
        self.table.largest()
    }

    /// Ends the filling of a run that is the whole result.
    pub(super) fn rewind(&mut self) {
        self.table.rewind();
        self.is_result = true;
    }

    /// Moves frames of the result to `out` until it is full.
    pub(super) fn drain(&mut self, out: &mut FrameBatch) {
        self.table.drain(out);
    }

    /// Updates the input's statistics from a run that is about to be spilled. Its first `sampled` frames are the first
    /// partition's.
    fn survey(&self, sampled: usize) {
        let input = &mut *lock(&self.input);
        self.table.frames(sampled).for_each(|frame| input.sample.add(frame.pair(TAGGED).key));
        input.spilled_states += self.table.len() as u64;
        input.spilled_keys = input.sample.estimate() * PARTITIONS as u64;
        // Finding a key in a large table costs about half as much as spilling a state and finding it in a small one.
        input.combines = self.is_associative && 2 * (self.table.len() as u64) < self.taken;
    }
}

impl spill::Buffer for RunBuffer {
    type Record<'a> = Pair<'a>;
    type Runs = Runs;

    fn insert(&mut self, pairs: &mut &[Pair<'_>], reserved: &mut Reservation) -> Result<Option<Shortage>> {
        if self.taken == 0 {
            let input = lock(&self.input);
            self.table.use_hasher(&input.hasher);
            (self.combines, self.limit) = (input.combines, input.max_run_records);
        }
        let offered = (self.limit - self.taken).min(pairs.len() as u64) as usize;
        let mut left = &pairs[..offered];
        let shortage = match self.combines {
            true => SortBuffer::insert(&mut self.table, &mut left, reserved)?,
            false => self.table.append(&mut left, reserved)?,
        };
        self.table.assert_fixed_states();
        let taken = offered - left.len();
        if self.taken == 0 && taken > 0 && !self.is_associative {
            lock(&self.input).combines = false;
        }
        (*pairs, self.taken) = (&pairs[taken..], self.taken + taken as u64);
        Ok(shortage.or((!pairs.is_empty()).then_some(Shortage::Capacity)))
    }

    fn size(&self) -> u64 {
        self.table.len() as u64
    }

    fn write_run(&mut self, runs: &mut Runs) -> Result<()> {
        if self.is_result {
            return runs.write_result(&mut self.table);
        }
        let lens = self.table.partition::<PARTITIONS>();
        self.survey(lens[0]);
        runs.write_partitions(&mut self.table, lens)
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        SortBuffer::reset(&mut self.table, reserved);
        (self.taken, self.is_result) = (0, false);
    }

    fn merge_runs(runs: &mut Runs, _: &mut Reservation) -> Result<usize> {
        runs.join_smallest()
    }
}
