//! The hybrid hash join.
//!
//! ```text
//! build side fits    -> one table, which the probe side streams past
//! it does not        -> stored by partition; as many as fit are probed at once, and the others one by one
//! a partition's smaller side does not fit, as with a hot key -> both its sides are sorted, and merged at the end
//! ```

use std::mem;

use super::JoinSide;
use super::hash_table::{HashTable, Headroom};
use super::kind::{Alone, Rules};
use super::matcher::{Inputs, Progress, Sink};
use super::overflow::Overflow;
use super::probe::Probe;
use super::resources::Resources;
use super::sort_merge::SortMerge;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FramesSize, Place};

pub(crate) struct HashJoin {
    rules: Rules,
    /// Whether to keep the row order of Spark's hash join: a probe row's matches come newest first, and a table that is
    /// being probed is never evicted.
    keeps_order: bool,
    headroom: Headroom,
    resources: Resources,
    phase: Phase,
    overflow: Option<Overflow>,
    /// The partitions that were too large for a table.
    sorted: Option<SortMerge>,
    /// The metrics of the tables, and of the overflow once it has been dropped.
    metrics: SpillMetrics,
}

enum Phase {
    /// The table is empty once there is an overflow.
    Building(HashTable),
    /// The probe side's input probes the table as it comes.
    Streaming(Probe),
    /// A stored partition probes its table. The frames before `offset` in the overflow's batch are done.
    Reading {
        probe: Probe,
        partition: usize,
        offset: usize,
    },
    /// The table is scanned for the rows that are yielded without a partner, such as an outer join's unmatched ones.
    Scanning {
        probe: Probe,
        next_partition: usize,
    },
    Merging,
    Done,
}

impl HashJoin {
    /// It may wait for its minimum memory.
    pub(crate) fn new(
        rules: Rules,
        keeps_order: bool,
        headroom: Headroom,
        spill: &SpillSettings,
        task: &TaskMemory,
    ) -> Result<Self> {
        let resources = Resources::reserve(task, spill)?;
        let phase = Phase::Building(HashTable::new(task, headroom)?);
        Ok(Self {
            rules,
            keeps_order,
            headroom,
            resources,
            phase,
            overflow: None,
            sorted: None,
            metrics: <_>::default(),
        })
    }

    /// Whether the whole build side is in one table.
    pub(crate) fn is_in_memory(&self) -> bool {
        self.overflow.is_none()
    }

    /// Yields rows until the sink is full or the side that it reads runs out. It reads the build side to its end first.
    #[inline]
    pub(crate) fn run(&mut self, inputs: &mut Inputs<'_>, sink: &mut impl Sink) -> Result<Progress> {
        let (build_side, probe_side) = (self.rules.build_side, self.rules.probe_side());
        loop {
            self.resources.task.cancel_token().check()?;
            match &mut self.phase {
                Phase::Building(_) => match &mut inputs[build_side as usize] {
                    Some([]) => return Ok(Progress::Needs(build_side)),
                    Some(frames) => self.build(mem::take(frames))?,
                    None => return self.end_build().map(|()| Progress::Built),
                },
                Phase::Streaming(probe) => match &mut inputs[probe_side as usize] {
                    Some([]) => {
                        if self.resources.task.is_over_share() {
                            self.evict()?;
                        }
                        return Ok(Progress::Needs(probe_side));
                    }
                    Some(frames) => {
                        if !probe.run(frames, self.overflow.as_mut(), sink)? {
                            return Ok(Progress::Full);
                        }
                    }
                    None => {
                        self.headroom = self.headroom.at_least(0);
                        self.overflow.iter_mut().try_for_each(|overflow| overflow.end(probe_side))?;
                        self.scan(self.overflow.as_ref().map_or(0, |overflow| overflow.resident));
                    }
                },
                Phase::Reading { probe, partition, offset } => {
                    let overflow = self.overflow.as_mut().expect("partitions are read from the overflow");
                    let mut frames = &overflow.frames()[*offset..];
                    let has_room = probe.run(&mut frames, None, sink)?;
                    *offset = if has_room { 0 } else { overflow.frames().len() - frames.len() };
                    if !has_room {
                        return Ok(Progress::Full);
                    } else if !overflow.read(probe.rules.probe_side(), *partition)? {
                        let next_partition = *partition + 1;
                        self.scan(next_partition);
                    }
                }
                Phase::Scanning { probe, next_partition } => {
                    if !probe.finish(sink)? {
                        return Ok(Progress::Full);
                    }
                    let partition = *next_partition;
                    // The old table is dropped before the next one asks for memory.
                    self.phase = Phase::Done;
                    self.phase = self.next_table(partition)?;
                }
                Phase::Merging => return self.sorted.as_mut().expect("there are sorted rows").run(sink),
                Phase::Done => return Ok(Progress::Done),
            }
        }
    }

    /// Notes that a candidate's build row has a match.
    pub(crate) fn mark(&mut self, build_row: u64) {
        match (&mut self.phase, &mut self.sorted) {
            (Phase::Streaming(probe) | Phase::Reading { probe, .. } | Phase::Scanning { probe, .. }, _) => {
                probe.table.mark(Place(build_row));
            }
            (_, sorted) => sorted.iter_mut().for_each(|sorted| sorted.merge().mark(build_row)),
        }
    }

    /// Yields no more pairs for the probe row at which the last run stopped.
    pub(crate) fn skip_partners(&mut self) {
        match (&mut self.phase, &mut self.sorted) {
            (Phase::Streaming(probe) | Phase::Reading { probe, .. }, _) => probe.skip_partners(),
            (_, sorted) => sorted.iter_mut().for_each(|sorted| sorted.merge().skip_partners()),
        }
    }

    pub(crate) fn metrics(&self) -> SpillMetrics {
        let parts =
            [self.overflow.as_ref().map(Overflow::metrics), self.sorted.as_ref().map(SortMerge::metrics)];
        parts.into_iter().flatten().fold(self.metrics, |sum, part| sum + part)
    }

    fn build(&mut self, frames: &[u8]) -> Result<()> {
        if let (Phase::Building(table), None) = (&mut self.phase, &self.overflow) {
            let size = FramesSize::of(frames);
            let is_allowed = (table.len() + size.frames) as u64 <= self.resources.spill.max_run_records;
            if is_allowed && !self.resources.task.is_over_share() && table.try_make_room(size)? {
                return table.push(frames);
            }
            self.evict()?;
        }
        self.overflow.as_mut().expect("the table has overflowed").store(Frame::all(frames))
    }

    /// Starts the overflow with the rows of a table.
    fn store(&mut self, table: HashTable) -> Result<()> {
        self.count(&table);
        let overflow = self.overflow.insert(Overflow::new(self.rules, &mut self.resources)?);
        table.drain(|frames| overflow.store(frames))
    }

    fn end_build(&mut self) -> Result<()> {
        let Phase::Building(mut table) = mem::replace(&mut self.phase, Phase::Done) else { return Ok(()) };
        if let Some(overflow) = &mut self.overflow {
            let side = self.rules.build_side;
            overflow.end(side)?;
            while overflow.resident < overflow.partitions
                && table.len() as u64 <= self.resources.spill.max_run_records
                && table.try_make_room(overflow.size(side, overflow.resident))?
            {
                overflow.read_all(side, overflow.resident, |frames| table.push(frames))?;
                overflow.resident += 1;
            }
        }
        self.phase = Phase::Streaming(self.index(table, self.rules)?);
        Ok(())
    }

    /// Frees the table that is being built or that the input probes, between two batches, and leaves its rows to the
    /// overflow. A table that is being probed stays if it records which rows have matched, or if the join keeps its order.
    pub(super) fn evict(&mut self) -> Result<()> {
        let empty = || HashTable::new(&self.resources.task, self.headroom);
        let may_go = !self.keeps_order && self.rules.build == Alone::Never;
        match (&mut self.phase, &mut self.overflow) {
            (Phase::Building(table), None) => {
                let table = mem::replace(table, empty()?);
                self.store(table)?;
            }
            (Phase::Streaming(probe), Some(overflow)) if may_go && probe.table.len() > 0 => {
                probe.table = empty()?;
                overflow.evict();
            }
            (Phase::Streaming(probe), None) if may_go && probe.table.len() > 0 => {
                let table = mem::replace(&mut probe.table, empty()?);
                self.store(table)?;
                self.overflow.iter_mut().try_for_each(|overflow| overflow.end(self.rules.build_side))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn scan(&mut self, next_partition: usize) {
        if let Phase::Streaming(probe) | Phase::Reading { probe, .. } =
            mem::replace(&mut self.phase, Phase::Done)
        {
            self.phase = Phase::Scanning { probe, next_partition };
        }
    }

    /// Makes a table of the first partition from `first` on that fits in one. The others go to be sorted.
    fn next_table(&mut self, first: usize) -> Result<Phase> {
        let Some(overflow) = &mut self.overflow else { return Ok(Phase::Done) };
        for partition in first..overflow.partitions {
            let cost = |side| HashTable::cost(overflow.size(side, partition));
            // A condition's candidates must come in the order of the build side that was asked for.
            let reverses =
                !self.rules.has_condition && cost(self.rules.probe_side()) < cost(self.rules.build_side);
            let rules = if reverses { self.rules.reversed() } else { self.rules };
            let mut table = HashTable::new(&self.resources.task, self.headroom)?;
            if table.try_make_room(overflow.size(rules.build_side, partition))? {
                overflow.read_all(rules.build_side, partition, |frames| table.push(frames))?;
                return Ok(Phase::Reading { probe: self.index(table, rules)?, partition, offset: 0 });
            }
            let sorted = match &mut self.sorted {
                Some(sorted) => sorted,
                absent => absent.insert(SortMerge::new(self.rules, &mut self.resources)?),
            };
            for side in [JoinSide::Left, JoinSide::Right] {
                overflow.read_all(side, partition, |frames| {
                    sorted.write(side, Frame::all(frames).map(|frame| (frame.key(), frame.value())))
                })?;
            }
        }
        self.metrics = self.metrics + overflow.metrics();
        self.overflow = None;
        let Some(sorted) = &mut self.sorted else { return Ok(Phase::Done) };
        sorted.end(&mut self.resources).map(|()| Phase::Merging)
    }

    fn index(&mut self, mut table: HashTable, rules: Rules) -> Result<Probe> {
        self.count(&table);
        table.index(self.keeps_order).map(|()| Probe::new(table, rules))
    }

    fn count(&mut self, table: &HashTable) {
        self.metrics.peak_memory_bytes = self.metrics.peak_memory_bytes.max(table.held() as u64);
    }
}
