//! The shuffle writer, as callers see it.

use std::fmt;
use std::path::Path;

use super::buffer::WriterBuffer;
use super::runs::FinalMerge;
use super::strategy::Record;
use crate::codec::EncryptionKey;
use crate::error::Result;
use crate::memory::for_each_slice;
use crate::shuffle::{MapStatus, WriteMetrics};
use crate::spill::Driver;
use crate::storage::file::Disk;
use crate::storage::output::{EncryptedSegments, Format, MapOutput, Piece, Pieces, Staging};
use crate::storage::runs::{Partitioned, Segment};

/// Writes one map task's records, grouped by partition and otherwise in arrival order.
///
/// It keeps them compressed in what memory the task's budget grants, and spills the rest. An output that
/// fits half the task's expected share is not spilled. After any error the writer has given up
/// its memory and files, and cannot commit. Dropping it publishes nothing.
pub struct ShuffleWriter {
    pub(super) driver: Driver<WriterBuffer>,
    pub(super) disk: Disk,
    pub(super) format: Format,
    pub(super) sync: bool,
    pub(super) records: u64,
    /// The memory that the writer holds from start to end.
    pub(super) minimum: usize,
}

impl ShuffleWriter {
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
        let (format, sync) = (self.format, self.sync);
        let staging = Staging::create(self.disk.clone(), output, format)?;
        let metrics =
            self.finish(sorted, |merge, buffer| staging.write(buffer, |data, index| merge(data, index)))?;
        let earlier = staging.commit(sync)?;
        Ok(MapStatus {
            output: output.clone(),
            format,
            data_bytes: earlier.unwrap_or(metrics.written_bytes),
            superseded: earlier.is_some(),
            metrics,
        })
    }

    /// Writes the data file alone, for a host such as Spark that keeps the index and commits by itself.
    ///
    /// `on_segment` hears of each non-empty partition, in order. After an error there is no file at `path`.
    pub fn write_data_file(self, path: &Path, mut on_segment: impl FnMut(Segment)) -> Result<WriteMetrics> {
        self.disk.clone().create_whole(path, self.sync, |data| {
            let on_segment = &mut |segment| {
                on_segment(segment);
                Ok(())
            };
            self.finish(None, |merge, _| merge(data, on_segment))
        })
    }

    /// Like [`write_data_file`](Self::write_data_file), in the format of Spark's I/O encryption: each segment is
    /// a fresh random IV and then its bytes in AES-CTR. Lengths and checksums are those of the encrypted segments.
    ///
    /// Spills are encrypted only if the task [says so](crate::TaskBuilder::encrypt_spills).
    pub fn write_encrypted_data_file(
        self,
        path: &Path,
        key: &EncryptionKey,
        mut on_segment: impl FnMut(Segment),
    ) -> Result<WriteMetrics> {
        let (disk, format) = (self.disk.clone(), self.format);
        disk.create_whole(path, self.sync, |data| {
            let mut segments = EncryptedSegments::new(data, key, format);
            let metrics = self.drain(None, |piece| {
                if let Some(segment) = segments.add(piece)? {
                    on_segment(segment);
                }
                Ok(())
            })?;
            let (written_bytes, write_time) = segments.finish()?;
            Ok(WriteMetrics { written_bytes, write_time, ..metrics })
        })
    }

    /// Like [`commit_with`](Self::commit_with), but passes the output to `visit` and writes no file.
    pub(crate) fn drain(
        self,
        sorted: Option<&mut dyn Partitioned>,
        visit: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let pieces = Pieces::new(visit);
        self.finish(sorted, |merge, _| merge(&pieces, &mut |segment| pieces.end(segment)))
    }

    fn write_slice(&mut self, records: &[Record<'_>]) -> Result<()> {
        self.records += records.len() as u64;
        self.driver.write(records).map(drop)
    }

    /// Has `drive` write the output: the records taken, or if there are none, those of `sorted`.
    fn finish(
        self,
        sorted: Option<&mut dyn Partitioned>,
        drive: impl FnOnce(&mut FinalMerge<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<WriteMetrics> {
        let mut state = self.driver.into_state()?;
        let metrics = state.with_runs(|buffer, _, runs| {
            runs.sort(buffer.grouping());
            let Some(sorted) = sorted else {
                let taken = runs.metrics.record_bytes + buffer.bytes;
                let metrics = runs.merge(buffer.grouping(), drive)?;
                assert_eq!(metrics.record_bytes, taken, "every byte that came in goes out");
                return Ok(metrics);
            };
            runs.merge(sorted, drive)
        })?;
        let peak_memory_bytes = metrics.peak_memory_bytes + (self.minimum + state.peak_spillable()) as u64;
        Ok(WriteMetrics {
            records: self.records,
            strategy: state.buffer.strategy,
            peak_memory_bytes,
            ..metrics
        })
    }
}

impl fmt::Debug for ShuffleWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShuffleWriter").field("format", &self.format).finish_non_exhaustive()
    }
}
