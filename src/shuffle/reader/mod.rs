//! The reduce side: a range of partitions, over many map outputs, as records or as bytes.

mod builder;
mod fetcher;
mod segments;
mod stream;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use builder::ReaderBuilder;
pub use stream::ReadMetrics;
use stream::Stream;

use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::spill::FailureLatch;
use crate::storage::file::{Disk, Faults};
use crate::storage::output::{Format, Framing, IndexedFiles, LENGTH_PREFIX, MapOutput};

/// Reads partitions in order. Within a partition it reads map outputs in the order given, and each
/// one's records in the order written.
///
/// No byte is returned before a checksum has covered it. A file that is missing, cut or altered gives
/// [`Error::Damaged`] with its name, and every later call fails too. The reader holds a bounded number
/// of files open, however many outputs there are.
///
/// With a codec that has no checksums of its own, a large block is read twice: to verify it, then to decode it.
/// Damage done between the two is an error only at that block's end.
pub struct ShuffleReader {
    format: Format,
    stream: Stream,
    failure: FailureLatch,
}

impl ShuffleReader {
    /// A builder for a reader that fetches ahead, from any [`BlockSource`](crate::transport::BlockSource).
    pub fn builder(format: Format) -> ReaderBuilder {
        ReaderBuilder::new(format)
    }

    /// Checks that all `outputs` are there, and returns a reader of `partitions`.
    /// It reads on the caller's thread.
    pub fn open(
        task: &TaskMemory,
        format: Format,
        outputs: impl IntoIterator<Item = MapOutput>,
        partitions: Range<u32>,
    ) -> Result<Self> {
        Self::open_with(task, format, outputs.into_iter().collect(), partitions, None)
    }

    pub(crate) fn open_with(
        task: &TaskMemory,
        format: Format,
        outputs: Vec<MapOutput>,
        partitions: Range<u32>,
        faults: Option<Arc<dyn Faults>>,
    ) -> Result<Self> {
        let (settings, maps) = (Self::builder(format).max_requests(0), 0..outputs.len());
        let list: usize = outputs.iter().map(MapOutput::footprint).sum();
        let minimum = |share| list + settings.minimum(task, share, maps.len(), partitions.len());
        let (share, reserved) = task.reserve_minimum("a shuffle reader", minimum)?;
        let disk =
            Disk { cancel: task.cancel_token().clone(), faults, encrypts_unnamed: task.encrypts_spills() };
        let files = IndexedFiles::new(disk, format, move |map: usize| outputs[map].clone());
        settings.open_from(task, share, reserved, Arc::new(files), maps, partitions)
    }

    /// The next record of a [`Framing::LengthPrefixed`] shuffle, with its partition and without its prefix.
    ///
    /// The budget must hold twice the record. [`next_bytes`](Self::next_bytes) has no such limit.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<(u32, &[u8])>> {
        let Some(size) = self.next_size()? else { return Ok(None) };
        self.stream.metrics.records += 1;
        Ok(Some((self.stream.partition(), &self.stream.plain.take(size)[LENGTH_PREFIX..])))
    }

    /// The size, with its prefix, of the record that is next.
    #[inline]
    pub(crate) fn next_size(&mut self) -> Result<Option<usize>> {
        match framed_size(self.stream.plain.filled()) {
            Some(size) if size <= self.stream.plain.filled().len() && self.is_sound_and_framed() => {
                Ok(Some(size))
            }
            _ => self.failure.run(|| load_record(&mut self.stream, self.format)),
        }
    }

    /// The next bytes of a partition, as they were written, framing included. They may end inside a record.
    pub fn next_bytes(&mut self) -> Result<Option<(u32, &[u8])>> {
        let len = self.failure.run(|| load_bytes(&mut self.stream))?;
        Ok((len > 0).then(|| (self.stream.partition(), self.stream.plain.take(len))))
    }

    /// As [`next_bytes`](Self::next_bytes), but the bytes stay until they are [skipped](Self::skip_bytes).
    #[cfg(feature = "arrow")]
    pub(crate) fn peek_bytes(&mut self) -> Result<Option<(u32, &[u8])>> {
        let len = self.failure.run(|| load_bytes(&mut self.stream))?;
        Ok((len > 0).then(|| (self.stream.partition(), self.stream.plain.filled())))
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn skip_bytes(&mut self, len: usize) {
        self.stream.plain.take(len);
    }

    /// What has been read so far.
    pub fn metrics(&self) -> ReadMetrics {
        self.stream.metrics
    }

    pub(crate) fn damaged(&self, problem: &str) -> Error {
        self.stream.damaged(problem)
    }

    #[inline]
    fn is_sound_and_framed(&self) -> bool {
        !self.failure.has_failed() && self.format.framing() == Framing::LengthPrefixed
    }
}

/// Decodes until a whole record is at hand, and returns its size with its prefix.
fn load_record(stream: &mut Stream, format: Format) -> Result<Option<usize>> {
    if format.framing() != Framing::LengthPrefixed {
        return Err(Error::InvalidArgument(
                "opaque records have no boundaries; read them with next_bytes, or write with Framing::LengthPrefixed".into(),
            ));
    }
    loop {
        let filled = stream.plain.filled().len();
        let size = framed_size(stream.plain.filled()).unwrap_or(LENGTH_PREFIX);
        if size <= filled {
            return Ok(Some(size));
        }
        // Room grows with the bytes that really came, so a false length costs no large allocation.
        if stream.decode((size - filled).min(filled))? {
            continue;
        }
        if filled > 0 {
            return Err(stream.damaged("it ends inside a record"));
        }
        if !stream.next_segment()? {
            return Ok(None);
        }
    }
}

fn load_bytes(stream: &mut Stream) -> Result<usize> {
    while stream.plain.filled().is_empty() && (stream.decode(0)? || stream.next_segment()?) {}
    Ok(stream.plain.filled().len())
}

/// The size, with its prefix, of the record that `bytes` start with.
#[inline]
pub(crate) fn framed_size(bytes: &[u8]) -> Option<usize> {
    Some(LENGTH_PREFIX + u32::from_be_bytes(*bytes.first_chunk()?) as usize)
}

impl fmt::Debug for ShuffleReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShuffleReader").field("format", &self.format).finish_non_exhaustive()
    }
}
