//! The run that a writer is filling, and when it ends. Nothing here calls the budget.

use super::Record;
use super::buffer::Unbuffered;
use super::builder::WriterBuilder;
use super::plan::{KEPT_PAGES, Plan};
use super::spiller::{FinalMerge, Spiller, Tools};
use super::strategies::Buffers;
use super::supply::{Need, Supply};
use crate::codec::Compressor;
use crate::memory::{MemoryBlock, Page, Relay, Reservation, Spill};
use crate::shuffle::{Strategy, WriteMetrics};
use crate::sort::PointerArray;
use crate::storage::{Format, Pace, Partitioned, SpillFiles, Spills};
use crate::{Error, Result};

/// Why [`State::append`] returned.
pub(super) enum Progress {
    Done,
    /// The run has reached a limit that was set on it.
    RunComplete,
    Needs(Need),
}

pub(super) struct State {
    plan: Plan,
    format: Format,
    buffers: Buffers,
    supply: Supply,
    /// The cost of all pages held, in the buffers and in the supply.
    page_bytes: usize,
    /// The memory that the last run got before it was refused, and so the best guess for the next.
    run_memory: usize,
    run: RunSize,
    max_run: RunSize,
    pace: Pace,
    /// With background spills, it has the buffers of the run before this one.
    spiller: Relay<(Spiller, Option<Buffers>)>,
    taken: RunSize,
    strategy: Strategy,
    peak_spillable: usize,
    /// Pays for the codec's state and the lists of runs.
    _heap: Reservation,
}

#[derive(Clone, Copy, Default)]
struct RunSize {
    records: u64,
    bytes: u64,
}

impl RunSize {
    fn add(&mut self, records: usize, bytes: u64) {
        (self.records, self.bytes) = (self.records + records as u64, self.bytes + bytes);
    }
}

impl State {
    pub(super) fn new(
        settings: &WriterBuilder,
        plan: Plan,
        mut funds: Reservation,
        files: SpillFiles,
    ) -> Result<Self> {
        let format = settings.format;
        let pages =
            (0..KEPT_PAGES).map(|_| Page::new(plan.page_size, &mut funds)?.ok_or(Error::PageTableFull));
        let supply = Supply { pages: pages.collect::<Result<_>>()?, oversize: None };
        let tools = Tools {
            plan,
            checksum: format.checksum(),
            memory: MemoryBlock::new(plan.workspace_size(), &mut funds)?,
            compressor: Compressor::new(format.codec(), settings.level, plan.block_size)?,
        };
        let spills = Spills::new(files, plan.merge_width);
        let spiller = Spiller { tools, spills, emptied: vec![], metrics: WriteMetrics::default() };
        let second =
            settings.spill.background.then(|| Buffers::new(&plan, format, &mut funds)).transpose()?;
        Ok(Self {
            buffers: Buffers::new(&plan, format, &mut funds)?,
            page_bytes: supply.cost(),
            supply,
            run_memory: plan.share,
            run: RunSize::default(),
            max_run: RunSize {
                records: settings.spill.max_run_records.min(PointerArray::MAX_LEN as u64),
                bytes: settings.max_run_bytes,
            },
            pace: Pace::new(&settings.spill),
            spiller: Relay::new((spiller, second)),
            taken: RunSize::default(),
            strategy: Strategy::default(),
            peak_spillable: 0,
            _heap: funds,
            plan,
            format,
        })
    }

    /// Adopts the `granted` pages, and takes records from the front of `records` for as long as it can.
    pub(super) fn append(&mut self, records: &mut &[Record<'_>], granted: &mut Supply) -> Result<Progress> {
        self.adopt(granted);
        while !records.is_empty() {
            if self.run.records >= self.max_run.records || self.run.bytes >= self.max_run_bytes() {
                return Ok(Progress::RunComplete);
            }
            let (offered, bytes) = self.next_stretch(records)?;
            if offered == 0 {
                self.taken.records += 1;
                *records = &records[1..];
                continue;
            }
            if self.run.records == 0 {
                self.choose_strategy(offered, bytes);
            }
            let mut left = &records[..offered];
            let outcome = self.buffers.of(self.strategy).append(&mut left, &mut self.supply);
            let (count, bytes) = (offered - left.len(), bytes - self.framed_bytes(left));
            self.run.add(count, bytes);
            self.taken.add(count, bytes);
            *records = &records[count..];
            if let Err(need) = outcome {
                return Ok(Progress::Needs(need));
            }
        }
        Ok(Progress::Done)
    }

    /// Spills a run that has reached its limit, here or in the background. Returns the pages not needed.
    pub(super) fn end_run(&mut self) -> Result<Supply> {
        if !self.pace.is_background() || self.run.records == 0 {
            return self.spill();
        }
        let mut cargo = self.spiller.wait()?;
        std::mem::swap(&mut self.buffers, cargo.1.as_mut().expect("there are two sets of buffers"));
        let emptied = std::mem::take(&mut cargo.0.emptied);
        drop(cargo);
        self.supply.pages.extend(emptied);
        let (strategy, bytes) = (self.strategy, std::mem::take(&mut self.run).bytes);
        self.pace.handed_over(bytes);
        self.spiller.start(move |(spiller, full)| {
            spiller.spill(full.as_mut().expect("as above").of(strategy), bytes)
        })?;
        Ok(self.give_up_all_but(usize::MAX))
    }

    /// After a refusal: waits for a spill, makes one, or writes the first record as a run of its own.
    pub(super) fn make_way(&mut self, records: &mut &[Record<'_>]) -> Result<Supply> {
        if self.spiller.is_away() {
            self.pace.refused(self.run.bytes);
            self.reclaim()?;
            return Ok(self.give_up_all_but(usize::MAX));
        }
        if self.run.records > 0 {
            self.pace.refused(self.run.bytes);
            self.run_memory = self.page_bytes >> usize::from(self.pace.is_background());
            return self.spill();
        }
        let (first, rest) = records.split_at(1);
        let bytes = self.framed_bytes(first);
        let mut source = Unbuffered { record: Some(first[0]), prefix_len: self.format.prefix_len() };
        self.spiller.wait()?.0.write(&mut source, bytes)?;
        self.taken.add(1, bytes);
        *records = rest;
        Ok(Supply::default())
    }

    /// Has `drive` write the output: the records taken, or if there are none, those of `sorted`.
    pub(super) fn write_output(
        &mut self,
        sorted: Option<&mut dyn Partitioned>,
        drive: impl FnOnce(&mut FinalMerge<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let peak_memory_bytes = (self.plan.minimum() + self.peak_spillable) as u64;
        let (spiller, buffer) = (&mut self.spiller.wait()?.0, self.buffers.of(self.strategy));
        spiller.sort(buffer);
        let metrics = match sorted {
            Some(sorted) => spiller.merge(sorted, drive)?,
            None => spiller.merge(buffer, drive).inspect(|metrics| {
                assert_eq!(metrics.record_bytes, self.taken.bytes, "every byte that came in goes out");
            })?,
        };
        Ok(WriteMetrics {
            records: self.taken.records,
            strategy: self.strategy,
            peak_memory_bytes,
            ..metrics
        })
    }

    fn adopt(&mut self, granted: &mut Supply) {
        self.page_bytes += granted.cost();
        self.supply.pages.append(&mut granted.pages);
        // One left from before, when a re-entrant spill changed the strategy, has gone with that spill.
        self.supply.oversize = self.supply.oversize.take().or(granted.oversize.take());
        self.peak_spillable = self.peak_spillable.max(self.spillable());
    }

    /// Takes back the pages of the runs that were spilled.
    fn reclaim(&mut self) -> Result<()> {
        self.supply.pages.append(&mut self.spiller.wait()?.0.emptied);
        self.pace.came_back();
        Ok(())
    }

    /// Keeps up to `kept` empty pages of the ordinary size, and returns the others.
    fn give_up_all_but(&mut self, kept: usize) -> Supply {
        let mut pages = std::mem::take(&mut self.supply.pages);
        self.supply.pages.extend(pages.extract_if(.., |page| page.len() == self.plan.page_size).take(kept));
        let freed = Supply { pages, oversize: self.supply.oversize.take() };
        self.page_bytes -= freed.cost();
        freed
    }

    fn max_run_bytes(&self) -> u64 {
        self.max_run.bytes.min(self.pace.limit())
    }

    /// Checks records from the front, and returns how many a buffer may be offered, and their bytes.
    /// It stops at the run's limits, and at an opaque record of no bytes, which needs no storing.
    fn next_stretch(&self, records: &[Record<'_>]) -> Result<(usize, u64)> {
        let (prefix, partitions) = (self.format.prefix_len(), self.format.partitions());
        let longest = if prefix > 0 { i32::MAX as usize } else { usize::MAX };
        let most = (self.max_run.records - self.run.records).min(records.len() as u64) as usize;
        let (room, mut bytes) = (self.max_run_bytes() - self.run.bytes, 0);
        for (index, &(partition, record)) in records[..most].iter().enumerate() {
            if partition >= partitions || record.len() > longest {
                return Err(invalid_record(partition, partitions, record.len()));
            }
            if prefix + record.len() == 0 || bytes >= room {
                return Ok((index, bytes));
            }
            bytes += (prefix + record.len()) as u64;
        }
        Ok((most, bytes))
    }

    fn choose_strategy(&mut self, records: usize, bytes: u64) {
        let mean = (self.taken.bytes + bytes) / (self.taken.records + records as u64);
        self.strategy = self.buffers.prepare(self.plan.chunk_size(self.run_memory, mean as usize));
    }

    fn framed_bytes(&self, records: &[Record<'_>]) -> u64 {
        records.iter().map(|(_, record)| (self.format.prefix_len() + record.len()) as u64).sum()
    }
}

impl Spill for State {
    type Freed = Supply;

    fn spillable(&self) -> usize {
        self.page_bytes - KEPT_PAGES * Page::cost(self.plan.page_size)
    }

    fn spill(&mut self) -> Result<Supply> {
        if self.run.records > 0 {
            self.spiller
                .wait()?
                .0
                .spill(self.buffers.of(self.strategy), std::mem::take(&mut self.run).bytes)?;
        }
        self.reclaim()?;
        Ok(self.give_up_all_but(KEPT_PAGES))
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
