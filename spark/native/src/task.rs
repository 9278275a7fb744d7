//! One map task: its memory, its writer and the batch that Java fills.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tungsten::{Format, MemoryBlock, ShuffleWriter, TaskMemory, WriterBuilder};

use crate::batch::entries;
use crate::exception::{Failure, Result};
use crate::row_checksum::RowChecksums;

/// How many partitions' lengths and checksums cross to Java at a time.
const WINDOW: usize = 512;

pub(crate) struct MapTask {
    /// Spilling and cancelling go through this, from any thread, and never wait for `writing`.
    pub(crate) memory: TaskMemory,
    writing: Mutex<Option<Writing>>,
}

struct Writing {
    writer: ShuffleWriter,
    format: Format,
    /// The batch, and from `batch_size` on the totals of the row checksums.
    block: MemoryBlock,
    batch_size: usize,
    row_checksums: Option<RowChecksums>,
}

impl MapTask {
    pub(crate) fn new(memory: TaskMemory) -> Self {
        Self { memory, writing: Mutex::new(None) }
    }

    /// Takes all the memory that the task cannot do without, and returns the batch's address.
    pub(crate) fn start(
        &self,
        settings: &WriterBuilder,
        format: Format,
        row_checksums: bool,
        batch_size: usize,
    ) -> Result<*mut u8> {
        let row_checksums = row_checksums.then(|| RowChecksums::new(format.partitions()));
        let totals = row_checksums.as_ref().map_or(0, RowChecksums::size);
        let (writer, mut block) = settings.build_with_block(&self.memory, batch_size + totals)?;
        block[batch_size..].fill(0);
        let address = block.as_mut_ptr();
        *self.lock() = Some(Writing { writer, format, block, batch_size, row_checksums });
        Ok(address)
    }

    pub(crate) fn write(&self, len: usize) -> Result<()> {
        let mut writing = self.lock();
        let Writing { writer, block, batch_size, row_checksums, .. } =
            writing.as_mut().ok_or(Failure::NotOpen)?;
        let (batch, totals) = block.split_at_mut(*batch_size);
        writer.write_batch(entries(&batch[..len]))?;
        if let Some(checksums) = row_checksums {
            checksums.add(totals, entries(&batch[..len]));
        }
        Ok(())
    }

    /// Writes the data file, and returns the figures that `NativeWriter.Outcome` names.
    ///
    /// `report` gets the lengths and checksums of all partitions, some at a time, with the first one's number.
    pub(crate) fn finish(
        &self,
        path: &Path,
        mut report: impl FnMut(usize, &[i64], &[i64]) -> Result<()>,
    ) -> Result<[i64; 6]> {
        let Writing { writer, format, block, batch_size, row_checksums } =
            self.lock().take().ok_or(Failure::NotOpen)?;
        let partitions = format.partitions() as usize;
        let empty = [[0; WINDOW], [format.checksum().of(&[]).into(); WINDOW]];
        let (mut first, mut window, mut reported) = (0, empty, Ok(()));
        let mut put = |partition: usize, len: u64, checksum: u32| {
            while partition >= first + WINDOW && first < partitions {
                let count = WINDOW.min(partitions - first);
                if reported.is_ok() {
                    reported = report(first, &window[0][..count], &window[1][..count]);
                }
                (first, window) = (first + WINDOW, empty);
            }
            (window[0][partition % WINDOW], window[1][partition % WINDOW]) = (len as i64, checksum.into());
        };
        let metrics = writer.write_data_file(path, |segment| {
            put(segment.partition as usize, segment.len, segment.checksum)
        })?;
        // A partition past the end pushes out what is left.
        put(partitions + WINDOW, 0, 0);
        reported?;
        let figures = [
            metrics.written_bytes,
            metrics.write_time.as_nanos() as u64,
            metrics.spilled_bytes,
            metrics.spilled_memory_bytes,
            metrics.peak_memory_bytes + block.len() as u64,
            row_checksums.map_or(0, |checksums| checksums.value(&block[batch_size..])),
        ];
        Ok(figures.map(|figure| figure as i64))
    }

    /// Frees the memory and the spills now, even if another thread still has the task in hand.
    pub(crate) fn close(&self) {
        self.memory.cancel_token().cancel();
        self.lock().take();
    }

    fn lock(&self) -> MutexGuard<'_, Option<Writing>> {
        // After a panic the task has failed, and all that follows is `close`.
        self.writing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
