//! A map output's index and checksum files, streamed in both directions.

use std::ops::Range;

use super::{Block, Format, MapOutput};
use crate::error::{Error, Result};
use crate::storage::file::{Appender, Disk, DiskFile};
use crate::storage::runs::Segment;

/// Both files are lists of big-endian 64-bit numbers.
const ENTRY: usize = size_of::<u64>();
const ENTRIES_PER_READ: usize = 512;

/// Fills in the empty partitions between the segments that it is given.
pub(super) struct IndexWriter<'a> {
    offsets: Appender<'a>,
    checksums: Appender<'a>,
    empty_checksum: u32,
    next_partition: u32,
    end: u64,
}

impl<'a> IndexWriter<'a> {
    pub(super) fn new(format: Format, offsets: Appender<'a>, checksums: Appender<'a>) -> Self {
        Self { offsets, checksums, empty_checksum: format.checksum().of(&[]), next_partition: 0, end: 0 }
    }

    pub(super) fn add(&mut self, segment: Segment) -> Result<()> {
        self.skip_to(segment.partition)?;
        self.put(segment.len, segment.checksum)
    }

    pub(super) fn finish(mut self, partitions: u32) -> Result<()> {
        self.skip_to(partitions)?;
        self.offsets.append(&self.end.to_be_bytes())?;
        self.offsets.flush()?;
        self.checksums.flush()
    }

    fn skip_to(&mut self, partition: u32) -> Result<()> {
        (self.next_partition..partition).try_for_each(|_| self.put(0, self.empty_checksum))
    }

    fn put(&mut self, len: u64, checksum: u32) -> Result<()> {
        self.offsets.append(&self.end.to_be_bytes())?;
        self.end += len;
        self.next_partition += 1;
        self.checksums.append(&u64::from(checksum).to_be_bytes())
    }
}

/// A committed map output whose three files are there, and agree about their lengths.
pub(crate) struct Index {
    offsets: DiskFile,
    checksums: DiskFile,
    empty_checksum: u64,
    pub(crate) data: DiskFile,
    pub(crate) data_len: u64,
}

impl Index {
    pub(crate) fn open(disk: &Disk, output: &MapOutput, format: Format) -> Result<Self> {
        let partitions = u64::from(format.partitions());
        let open_list = |path: &std::path::Path, entries: u64| {
            let file = disk.open(path)?;
            match (file.len()?, entries * ENTRY as u64) {
                (len, expected) if len == expected => Ok(file),
                (len, expected) => Err(Error::damaged(
                    path,
                    format!("it has {len} bytes, and {partitions} partitions need {expected}"),
                )),
            }
        };
        let offsets = open_list(&output.index_path(), partitions + 1)?;
        let checksums = open_list(&output.checksum_path(format.checksum()), partitions)?;
        let data = disk.open(&output.data_path())?;
        let data_len = data.len()?;
        if read_entry(&offsets, 0)? != 0 {
            return Err(Error::damaged(offsets.path(), "its first offset is not 0"));
        }
        let indexed = read_entry(&offsets, partitions)?;
        if indexed != data_len {
            let problem = format!("it has {data_len} bytes, and {:?} says {indexed}", offsets.path());
            return Err(Error::damaged(data.path(), problem));
        }
        Ok(Self { offsets, checksums, empty_checksum: format.checksum().of(&[]).into(), data, data_len })
    }

    /// Tells `visit` of each non-empty one of `partitions`, in order.
    pub(crate) fn for_each(&self, partitions: Range<u32>, mut visit: impl FnMut(Block)) -> Result<()> {
        let (mut offsets, mut checksums) =
            ([[0; ENTRY]; ENTRIES_PER_READ + 1], [[0; ENTRY]; ENTRIES_PER_READ]);
        for first in partitions.clone().step_by(ENTRIES_PER_READ) {
            let count = ENTRIES_PER_READ.min((partitions.end - first) as usize);
            let position = u64::from(first) * ENTRY as u64;
            self.offsets.read_at(offsets[..=count].as_flattened_mut(), position)?;
            self.checksums.read_at(checksums[..count].as_flattened_mut(), position)?;
            for (at, partition) in (0..count).zip(first..) {
                let [start, end, checksum] =
                    [offsets[at], offsets[at + 1], checksums[at]].map(u64::from_be_bytes);
                let checksum = self.check(partition, start..end, checksum)?;
                if start < end {
                    visit(Block::new(partition, start, end - start, checksum));
                }
            }
        }
        Ok(())
    }

    fn check(&self, partition: u32, extent: Range<u64>, checksum: u64) -> Result<u32> {
        let problem = if extent.start > extent.end || extent.end > self.data_len {
            format!(
                "it puts partition {partition} at bytes {}..{} of {}",
                extent.start, extent.end, self.data_len
            )
        } else if extent.start == extent.end && checksum != self.empty_checksum {
            format!("it says that partition {partition} is empty, and {:?} says not", self.checksums.path())
        } else {
            let too_wide = |_| {
                Error::damaged(
                    self.checksums.path(),
                    format!("partition {partition}'s checksum is not valid"),
                )
            };
            return u32::try_from(checksum).map_err(too_wide);
        };
        Err(Error::damaged(self.offsets.path(), problem))
    }
}

fn read_entry(file: &DiskFile, index: u64) -> Result<u64> {
    let mut entry = [0; ENTRY];
    file.read_at(&mut entry, index * ENTRY as u64)?;
    Ok(u64::from_be_bytes(entry))
}
