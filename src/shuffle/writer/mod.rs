//! The map side: taking records, asking for pages, and spilling when they are refused.

mod buffer;
mod builder;
mod chunks;
mod plan;
mod pointers;
mod spiller;
mod state;
mod strategies;
mod supply;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use builder::WriterBuilder;
use state::{Progress, State};
use supply::{Need, Supply};

use super::{MapStatus, WriteMetrics};
use crate::Result;
use crate::memory::{Consumer, Shared, TaskMemory, for_each_slice};
use crate::storage::{Disk, Format, MapOutput, Partitioned, Piece, Pieces, Segment, Staging};

/// A partition and a record's bytes.
type Record<'a> = (u32, &'a [u8]);

/// Writes one map task's records, grouped by partition and otherwise in arrival order.
///
/// It holds what memory the task's budget grants and spills the rest. After any error it has given up
/// its memory and files, and cannot commit. Dropping it publishes nothing.
pub struct ShuffleWriter {
    shared: Arc<Shared<State>>,
    task: TaskMemory,
    disk: Disk,
    format: Format,
    sync: bool,
}

impl ShuffleWriter {
    /// A writer with default settings. Like [`WriterBuilder::build`], it waits for its minimum memory.
    pub fn new(task: &TaskMemory, format: Format) -> Result<Self> {
        Self::builder(format).build(task)
    }

    /// Starts on a writer with other settings.
    pub fn builder(format: Format) -> WriterBuilder {
        WriterBuilder::new(format)
    }

    /// Copies one record in. [`write_batch`](Self::write_batch) is quicker for many.
    pub fn write(&mut self, partition: u32, record: impl AsRef<[u8]>) -> Result<()> {
        self.write_slice(&[(partition, record.as_ref())])
    }

    /// Copies records in, each with its partition. A record of any size is taken, even one beyond the budget.
    pub fn write_batch<'a, R>(&mut self, records: impl IntoIterator<Item = (u32, &'a R)>) -> Result<()>
    where
        R: AsRef<[u8]> + ?Sized + 'a,
    {
        let records = records.into_iter().map(|(partition, record)| (partition, record.as_ref()));
        for_each_slice(records, |record| record.1, |slice| self.write_slice(slice))
    }

    /// Writes the data, index and checksum files, and publishes them whole. The folder must exist.
    ///
    /// If an earlier attempt has committed to `output`, its files stay and the status describes them.
    pub fn commit(self, output: &MapOutput) -> Result<MapStatus> {
        self.commit_with(None, output)
    }

    /// Commits. A writer that has taken no records can be given them all in `sorted`.
    pub(crate) fn commit_with(
        self,
        sorted: Option<&mut dyn Partitioned>,
        output: &MapOutput,
    ) -> Result<MapStatus> {
        let mut state = self.shared.close()?;
        let staging = Staging::create(self.disk, output, self.format)?;
        let metrics = state
            .write_output(sorted, |merge, buffer| staging.write(buffer, |data, index| merge(data, index)))?;
        drop(state);
        let earlier = staging.commit(self.sync)?;
        Ok(MapStatus {
            output: output.clone(),
            format: self.format,
            data_bytes: earlier.unwrap_or(metrics.written_bytes),
            superseded: earlier.is_some(),
            metrics,
        })
    }

    /// Writes the data file alone, for a host such as Spark that keeps the index and commits by itself.
    ///
    /// `on_segment` hears of each non-empty partition, in order. After an error there is no file at `path`.
    pub fn write_data_file(self, path: &Path, mut on_segment: impl FnMut(Segment)) -> Result<WriteMetrics> {
        let mut state = self.shared.close()?;
        self.disk.create_whole(path, self.sync, |data| {
            let on_segment = &mut |segment| {
                on_segment(segment);
                Ok(())
            };
            state.write_output(None, |merge, _| merge(data, on_segment))
        })
    }

    /// Like [`commit_with`](Self::commit_with), but passes the output to `visit` and writes no file.
    pub(crate) fn drain(
        self,
        sorted: Option<&mut dyn Partitioned>,
        visit: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let pieces = Pieces::new(visit);
        self.shared
            .close()?
            .write_output(sorted, |merge, _| merge(&pieces, &mut |segment| pieces.end(segment)))
    }

    fn write_slice(&mut self, records: &[Record<'_>]) -> Result<()> {
        self.append(records).inspect_err(|error| self.shared.fail(error))
    }

    fn append(&self, mut records: &[Record<'_>]) -> Result<()> {
        self.task.cancel_token().check()?;
        if self.task.is_over_share() {
            self.shared.spill()?;
        }
        let mut granted = Supply::default();
        loop {
            match self.shared.with(|state| state.append(&mut records, &mut granted))? {
                Progress::Done => return Ok(()),
                Progress::RunComplete => drop(self.shared.with(State::end_run)?),
                Progress::Needs(need) => match self.allocate(need)? {
                    Some(supply) => granted = supply,
                    None => drop(self.shared.with(|state| state.make_way(&mut records))?),
                },
            }
        }
    }

    /// All that one record needs, or nothing. Held here meanwhile, it is safe from a re-entrant spill.
    fn allocate(&self, need: Need) -> Result<Option<Supply>> {
        let mut supply = Supply::default();
        if let Some(size) = need.oversize {
            let Some(page) = self.task.try_allocate_page(size)? else { return Ok(None) };
            supply.oversize = Some(page);
        }
        for _ in 0..need.pages {
            let Some(page) = self.task.try_allocate_page(need.page_size)? else { return Ok(None) };
            supply.pages.push(page);
        }
        Ok(Some(supply))
    }
}

impl fmt::Debug for ShuffleWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShuffleWriter").field("format", &self.format).finish_non_exhaustive()
    }
}
