//! Publishing a map output: whole or not at all, and the first attempt wins.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempPath;

use super::index::IndexWriter;
use super::{Format, Index, MapOutput};
use crate::error::{Error, Result};
use crate::storage::file::{Appender, Disk, DiskFile, Operation, removal};
use crate::storage::runs::Segment;

/// A file under a temporary name, beside the place it is meant for. Dropping it removes it.
struct Staged {
    file: DiskFile,
    temporary: TempPath,
    target: PathBuf,
}

impl Staged {
    fn create(disk: &Disk, output: &MapOutput, target: PathBuf) -> Result<Self> {
        let mut prefix = target.file_name().expect("map outputs have file names").to_owned();
        prefix.push(".");
        let (file, temporary) = disk.perform(Operation::Create, &target, || {
            // As for any new file, the umask alone narrows the mode.
            let mode = Permissions::from_mode(0o666);
            let mut builder = tempfile::Builder::new();
            Ok(builder
                .prefix(&prefix)
                .suffix(".tmp")
                .permissions(mode)
                .tempfile_in(output.folder())?
                .into_parts())
        })?;
        Ok(Self { file: DiskFile::new(file, &target, disk), temporary, target })
    }

    /// Moves the file into place, from where it is still removed unless it is kept.
    fn publish(mut self, disk: &Disk) -> Result<TempPath> {
        self.file.close()?;
        let published = removal(&self.target)?;
        disk.perform(Operation::Rename, &self.target, || fs::rename(&self.temporary, &self.target))?;
        self.temporary.disable_cleanup(true);
        Ok(published)
    }
}

/// One attempt's three files, before they are committed.
pub(crate) struct Staging<'a> {
    disk: Disk,
    output: &'a MapOutput,
    format: Format,
    data: Staged,
    checksums: Staged,
    index: Staged,
}

impl<'a> Staging<'a> {
    /// The memory that [`write`](Self::write) needs.
    pub(crate) const BUFFER_SIZE: usize = 32 << 10;

    pub(crate) fn create(disk: Disk, output: &'a MapOutput, format: Format) -> Result<Self> {
        Ok(Self {
            data: Staged::create(&disk, output, output.data_path())?,
            checksums: Staged::create(&disk, output, output.checksum_path(format.checksum()))?,
            index: Staged::create(&disk, output, output.index_path())?,
            disk,
            output,
            format,
        })
    }

    /// Has `write_data` fill the data file, and writes the other two from the segments that it reports.
    pub(crate) fn write<T>(
        &self,
        buffer: &mut [u8],
        write_data: impl FnOnce(&DiskFile, &mut dyn FnMut(Segment) -> Result<()>) -> Result<T>,
    ) -> Result<T> {
        let (offsets, checksums) = buffer.split_at_mut(buffer.len() / 2);
        let offsets = Appender::new(&self.index.file, 0, offsets);
        let mut index =
            IndexWriter::new(self.format, offsets, Appender::new(&self.checksums.file, 0, checksums));
        let outcome = write_data(&self.data.file, &mut |segment| index.add(segment))?;
        index.finish(self.format.partitions())?;
        Ok(outcome)
    }

    /// Publishes the files, unless an earlier attempt's are there: then returns the length of its data.
    ///
    /// The index is the commit point. It is removed first and renamed last, so that a crash at any step
    /// leaves either no index, or one whose data and checksum files are of the same attempt.
    pub(crate) fn commit(self, sync: bool) -> Result<Option<u64>> {
        let Self { disk, output, format, data, checksums, index } = self;
        if sync {
            [&data, &checksums, &index].iter().try_for_each(|staged| staged.file.sync())?;
        }
        let folder = disk.open(output.folder())?;
        let barrier = || if sync { folder.sync() } else { Ok(()) };
        folder.lock()?;
        match Index::open(&disk, output, format) {
            Ok(earlier) => return barrier().map(|()| Some(earlier.data_len)),
            Err(Error::Damaged { .. }) => {}
            Err(error) => return Err(error),
        }
        disk.remove_if_present(&index.target)?;
        barrier()?;
        let others = [data.publish(&disk)?, checksums.publish(&disk)?];
        barrier()?;
        let index = index.publish(&disk)?;
        barrier()?;
        for mut published in others.into_iter().chain([index]) {
            published.disable_cleanup(true);
        }
        Ok(None)
    }
}
