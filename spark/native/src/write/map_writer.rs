//! One map task's writer, with the batch that Java fills and the totals that Spark wants for each partition.

use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use bytemuck::{cast_slice, cast_slice_mut};
use tungsten::transport::Segment;
use tungsten::{EncryptionKey, Format, MemoryBlock, ShuffleWriter, TaskMemory, WriterBuilder};

use super::batch::entries;
use super::row_checksum::RowChecksums;
use crate::exception::{Failure, Result};
use crate::lock::lock;

/// How many partitions' lengths and checksums cross to Java at a time.
const PARTITIONS_PER_REPORT: usize = 512;

/// What a writer keeps beside its records.
pub(super) struct Extras {
    /// A multiple of 8, so that the totals after the batch are aligned.
    pub(super) batch_size: usize,
    pub(super) row_checksums: bool,
    /// Whether to count each partition's bytes before compression, from which the planner's sizes are estimated.
    pub(super) plain_lengths: bool,
}

/// A figure that is reported for every partition.
pub(super) enum Column {
    Lengths,
    Checksums,
    PlainLengths,
}

/// It holds `None` once finished or closed. Spills go through the task's memory, and never wait for this lock.
pub(crate) struct MapWriter(Mutex<Option<Open>>);

struct Open {
    counting: CountingWriter,
    format: Format,
    /// The batch, and from `batch_size` on the totals of the counting writer.
    block: MemoryBlock,
    batch_size: usize,
}

/// The writer and what is counted on the way to it. The totals are the plain lengths, if counted, and then those of the row checksums.
struct CountingWriter {
    writer: ShuffleWriter,
    plain_lengths_size: usize,
    row_checksums: Option<RowChecksums>,
}

impl CountingWriter {
    fn write<'a>(
        &mut self,
        totals: &mut [u8],
        entries: impl Iterator<Item = (u32, &'a [u8])> + Clone,
    ) -> Result<()> {
        let (plain_lengths, checksum_totals) = totals.split_at_mut(self.plain_lengths_size);
        let plain_lengths: &mut [i64] = cast_slice_mut(plain_lengths);
        self.writer.write_batch(entries.clone().inspect(|&(partition, bytes)| {
            if let Some(length) = plain_lengths.get_mut(partition as usize) {
                *length += bytes.len() as i64;
            }
        }))?;
        if let Some(checksums) = &mut self.row_checksums {
            checksums.add(checksum_totals, entries);
        }
        Ok(())
    }
}

impl MapWriter {
    /// Takes all the memory that the writer cannot do without.
    pub(super) fn open(
        task: &TaskMemory,
        settings: &WriterBuilder,
        format: Format,
        extras: Extras,
    ) -> Result<Self> {
        let Extras { batch_size, row_checksums, plain_lengths } = extras;
        let row_checksums = row_checksums.then(|| RowChecksums::new(format.partitions()));
        let plain_lengths_size =
            if plain_lengths { format.partitions() as usize * size_of::<i64>() } else { 0 };
        let totals = plain_lengths_size + row_checksums.as_ref().map_or(0, RowChecksums::size);
        let (writer, mut block) = settings.build_with_block(task, batch_size + totals)?;
        block[batch_size..].fill(0);
        let counting = CountingWriter { writer, plain_lengths_size, row_checksums };
        Ok(Self(Mutex::new(Some(Open { counting, format, block, batch_size }))))
    }

    pub(super) fn batch_address(&self) -> Result<*mut u8> {
        Ok(self.lock().as_mut().ok_or(Failure::NotOpen)?.block.as_mut_ptr())
    }

    /// Writes entries of a partition and a row, where each row starts with its big-endian length.
    ///
    /// The row checksums and all byte counts follow from this call. It may walk `entries` twice.
    pub(crate) fn write<'a>(&self, entries: impl Iterator<Item = (u32, &'a [u8])> + Clone) -> Result<()> {
        let mut open = self.lock();
        let Open { counting, block, batch_size, .. } = open.as_mut().ok_or(Failure::NotOpen)?;
        counting.write(&mut block[*batch_size..], entries)
    }

    /// Writes the entries that Java has put in the first `len` bytes of the batch.
    pub(super) fn write_batch(&self, len: usize) -> Result<()> {
        let mut open = self.lock();
        let Open { counting, block, batch_size, .. } = open.as_mut().ok_or(Failure::NotOpen)?;
        let (batch, totals) = block.split_at_mut(*batch_size);
        counting.write(totals, entries(&batch[..len]))
    }

    /// Writes the data file, and returns its length and then the figures that `NativeWriter.Outcome` names.
    ///
    /// `report` gets each column for all partitions, some at a time, with the first one's number.
    pub(super) fn finish(
        &self,
        path: &Path,
        key: Option<&EncryptionKey>,
        mut report: impl FnMut(Column, usize, &[i64]) -> Result<()>,
    ) -> Result<[i64; 7]> {
        const STEP: usize = PARTITIONS_PER_REPORT;
        let Open { counting, format, block, batch_size } = self.lock().take().ok_or(Failure::NotOpen)?;
        let partitions = format.partitions() as usize;
        let empty = [[0; STEP], [format.checksum().of(&[]).into(); STEP]];
        let (mut first, mut pending, mut reported) = (0, empty, Ok(()));
        let mut put = |partition: usize, len: u64, checksum: u32| {
            while partition >= first + STEP && first < partitions {
                let count = STEP.min(partitions - first);
                if reported.is_ok() {
                    reported = report(Column::Lengths, first, &pending[0][..count])
                        .and_then(|()| report(Column::Checksums, first, &pending[1][..count]));
                }
                (first, pending) = (first + STEP, empty);
            }
            (pending[0][partition % STEP], pending[1][partition % STEP]) = (len as i64, checksum.into());
        };
        let on_segment = |segment: Segment| put(segment.partition as usize, segment.len, segment.checksum);
        let metrics = match key {
            Some(key) => counting.writer.write_encrypted_data_file(path, key, on_segment),
            None => counting.writer.write_data_file(path, on_segment),
        }?;
        // Putting a partition past the end reports all that are still pending.
        put(partitions + STEP, 0, 0);
        reported?;
        let (plain_lengths, checksum_totals) = block[batch_size..].split_at(counting.plain_lengths_size);
        if !plain_lengths.is_empty() {
            report(Column::PlainLengths, 0, cast_slice(plain_lengths))?;
        }
        let figures = [
            metrics.written_bytes,
            metrics.record_bytes,
            metrics.write_time.as_nanos() as u64,
            metrics.spilled_bytes,
            metrics.spilled_memory_bytes,
            metrics.peak_memory_bytes + block.len() as u64,
            counting.row_checksums.map_or(0, |checksums| checksums.value(checksum_totals)),
        ];
        Ok(figures.map(|figure| figure as i64))
    }

    /// Frees the memory and the spills now, even if another thread still holds the writer.
    pub(super) fn close(&self) {
        self.lock().take();
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        lock(&self.0)
    }
}
