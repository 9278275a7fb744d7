//! A writer's records in memory, as the spill driver sees them.

use super::chunks::ChunkBuffer;
use super::free_pages::{FreePages, KEPT_PAGES};
use super::plan::{Compaction, Plan};
use super::pointers::PointerBuffer;
use super::runs::WriterRuns;
use super::strategy::{Grouping, Record};
use crate::error::{Error, Result};
use crate::memory::{MemoryBlock, Reservation};
use crate::shuffle::Strategy;
use crate::spill::{Buffer, Shortage};

/// A buffer of each strategy, of which one holds the run.
pub(super) struct WriterBuffer {
    plan: Plan,
    pub(super) strategy: Strategy,
    pointers: PointerBuffer,
    chunks: Option<ChunkBuffer>,
    free: FreePages,
    /// The bytes of this run's records, with their framing.
    pub(super) bytes: u64,
    /// The bytes of the records that have been compacted since the last spill.
    compacted_bytes: u64,
    /// `None` once a run has been spilled. From then on the buffer takes all that the budget grants.
    compaction: Option<Compaction>,
    /// The records of all runs so far, and their bytes. Their mean size helps to choose the strategy.
    seen: (u64, u64),
    /// The memory that the last run got before it was refused, and so the best guess for the next.
    run_memory: usize,
}

impl WriterBuffer {
    pub(super) fn new(plan: Plan, compacts: bool, reserved: &mut Reservation) -> Result<Self> {
        let lists = plan.chunk_lists_size.map(|size| MemoryBlock::new(size, reserved)).transpose()?;
        let mut free = FreePages::new(plan.page_size);
        if free.require(KEPT_PAGES, reserved)?.is_some() {
            return Err(Error::PageTableFull);
        }
        Ok(Self {
            plan,
            strategy: Strategy::default(),
            pointers: PointerBuffer::new(plan.settings.format),
            chunks: lists.map(|lists| ChunkBuffer::new(plan.settings.format, plan.page_size, lists)),
            free,
            bytes: 0,
            compacted_bytes: 0,
            compaction: compacts.then(|| plan.compaction(0, reserved.task())),
            seen: (0, 0),
            run_memory: plan.share,
        })
    }

    pub(super) fn grouping(&mut self) -> &mut dyn Grouping {
        self.parts().0
    }

    fn parts(&mut self) -> (&mut dyn Grouping, &mut FreePages) {
        match (self.strategy, &mut self.chunks) {
            (Strategy::Chunks, Some(chunks)) => (chunks, &mut self.free),
            _ => (&mut self.pointers, &mut self.free),
        }
    }

    /// Checks the leading records, and returns how many of them can be stored together, and their bytes.
    /// It stops at the run's limit, and at an opaque record of no bytes, which needs no storing.
    fn check(&self, records: &[Record<'_>]) -> Result<(usize, u64)> {
        let (prefix, partitions) =
            (self.plan.settings.format.prefix_len(), self.plan.settings.format.partitions());
        let longest = if prefix > 0 { i32::MAX as usize } else { usize::MAX };
        let (room, mut bytes) = (self.plan.settings.max_run_bytes - self.size(), 0);
        for (index, &(partition, record)) in records.iter().enumerate() {
            if partition >= partitions || record.len() > longest {
                return Err(invalid_record(partition, partitions, record.len()));
            }
            if prefix + record.len() == 0 || bytes >= room {
                return Ok((index, bytes));
            }
            bytes += (prefix + record.len()) as u64;
        }
        Ok((records.len(), bytes))
    }

    /// Chooses for a run that begins with this many records and bytes.
    fn choose_strategy(&mut self, records: usize, bytes: u64) {
        let mean = (self.seen.1 + bytes) / (self.seen.0 + records as u64);
        let memory = self.compaction.map_or(self.run_memory, |limit| limit.page_bytes.min(self.run_memory));
        self.strategy = Strategy::Pointers;
        if let Some((size, chunks)) = self.plan.chunk_size(memory, mean as usize).zip(self.chunks.as_mut()) {
            chunks.set_chunk_size(size);
            self.strategy = Strategy::Chunks;
        }
    }

    /// Appends checked records from the front of `records`, until one does not fit.
    fn append(
        &mut self,
        records: &mut &[Record<'_>],
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        let (grouping, free) = self.parts();
        loop {
            *records = &records[grouping.append_in_place(records)..];
            let Some((&record, rest)) = records.split_first() else { return Ok(None) };
            if let Some(shortage) = grouping.append_with_growth(record, free, reserved)? {
                return Ok(Some(shortage));
            }
            *records = rest;
        }
    }
}

impl Buffer for WriterBuffer {
    type Record<'a> = Record<'a>;
    type Runs = WriterRuns;

    fn insert(
        &mut self,
        records: &mut &[Record<'_>],
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        while !records.is_empty() {
            if self.size() >= self.plan.settings.max_run_bytes {
                return Ok(Some(Shortage::Capacity));
            }
            if self.compaction.is_some_and(|limit| self.bytes >= limit.bytes) {
                return Ok(Some(Shortage::Compaction));
            }
            let (count, mut bytes) = self.check(records)?;
            if count == 0 {
                *records = &records[1..];
                continue;
            }
            if self.bytes == 0 {
                self.choose_strategy(count, bytes);
            }
            let mut left = &records[..count];
            let shortage = self.append(&mut left, reserved)?;
            bytes -= left
                .iter()
                .map(|(_, record)| (self.plan.settings.format.prefix_len() + record.len()) as u64)
                .sum::<u64>();
            self.bytes += bytes;
            self.seen = (self.seen.0 + (count - left.len()) as u64, self.seen.1 + bytes);
            *records = &records[count - left.len()..];
            if let (Some(Shortage::Memory(more)), Some(limit)) = (shortage, self.compaction)
                && self.bytes > 0
                && self.grouping().page_bytes().saturating_add(more) > limit.page_bytes
            {
                return Ok(Some(Shortage::Compaction));
            }
            if shortage.is_some() {
                return Ok(shortage);
            }
        }
        Ok(None)
    }

    fn size(&self) -> u64 {
        self.compacted_bytes + self.bytes
    }

    fn write_run(&mut self, runs: &mut WriterRuns) -> Result<()> {
        let bytes = self.bytes;
        if bytes == 0 {
            return Ok(());
        }
        self.compaction = None;
        runs.spill(self.grouping(), bytes)
    }

    fn compact(&mut self, runs: &mut WriterRuns, reserved: &mut Reservation) -> Result<usize> {
        let bytes = std::mem::take(&mut self.bytes);
        let run_memory = runs.compact(self.grouping(), bytes)?;
        self.compacted_bytes += bytes;
        self.compaction = run_memory.map(|memory| self.plan.compaction(memory, reserved.task()));
        let pages = self.grouping().take_pages();
        let most = self.compaction.map_or(usize::MAX, |limit| limit.page_bytes / self.plan.page_size);
        self.free.recycle(pages, most, reserved);
        Ok(run_memory.unwrap_or(0))
    }

    fn spill_compacted(&mut self, runs: &mut WriterRuns, reserved: &mut Reservation) -> Result<()> {
        self.compaction = None;
        runs.spill_compacted(reserved)
    }

    fn reset(&mut self, reserved: &mut Reservation) {
        self.compacted_bytes = 0;
        if std::mem::take(&mut self.bytes) > 0 {
            self.run_memory = self.grouping().page_bytes();
        }
        let pages = self.grouping().take_pages();
        self.free.recycle(pages, KEPT_PAGES, reserved);
    }

    fn write_oversize(record: Record<'_>, runs: &mut WriterRuns) -> Result<bool> {
        runs.spill_unbuffered(record).map(|()| true)
    }
}

#[cold]
fn invalid_record(partition: u32, partitions: u32, len: usize) -> Error {
    Error::InvalidArgument(if partition >= partitions {
        format!("a record is for partition {partition}, and the shuffle has only {partitions}")
    } else {
        format!(
            "a record has {len} bytes, and its length prefix holds at most {}; use opaque framing",
            i32::MAX
        )
    })
}
