//! Encrypting a data file, segment by segment.

use std::time::{Duration, Instant};

use super::{Format, Piece};
use crate::codec::{Digest, EncryptionKey, Iv};
use crate::error::{Error, Result};
use crate::storage::file::{CIPHER_BUFFER, DiskFile, Target};
use crate::storage::runs::Segment;

/// Writes a data file in Spark's encrypted format. A segment is a random IV and then its stored bytes, encrypted.
/// Its length and its checksum cover both.
pub(crate) struct EncryptedSegments<'a> {
    file: &'a DiskFile,
    key: &'a EncryptionKey,
    format: Format,
    open: Option<OpenSegment>,
    buffer: [u8; CIPHER_BUFFER],
    filled: usize,
    /// The bytes that have left the buffer for the file.
    flushed: u64,
    write_time: Duration,
}

struct OpenSegment {
    iv: Iv,
    /// The bytes after the IV.
    len: u64,
    digest: Digest,
}

impl<'a> EncryptedSegments<'a> {
    pub(crate) fn new(file: &'a DiskFile, key: &'a EncryptionKey, format: Format) -> Self {
        let write_time = Duration::ZERO;
        Self { file, key, format, open: None, buffer: [0; CIPHER_BUFFER], filled: 0, flushed: 0, write_time }
    }

    /// Takes the next piece of the output. At the end of a segment, returns it as it lies in the file.
    pub(crate) fn add(&mut self, piece: Piece<'_>) -> Result<Option<Segment>> {
        let mut open = self.open.take().map_or_else(|| self.begin(), Ok)?;
        match piece {
            Piece::Bytes(_, plain) => {
                self.encrypt(&mut open, plain)?;
                self.open = Some(open);
                Ok(None)
            }
            Piece::End(Segment { partition, .. }) => {
                let len = size_of::<Iv>() as u64 + open.len;
                Ok(Some(Segment { partition, len, checksum: open.digest.value() }))
            }
        }
    }

    /// Returns the file's length, and the time spent in the system's writes.
    pub(crate) fn finish(&mut self) -> Result<(u64, Duration)> {
        self.flush()?;
        Ok((self.flushed, self.write_time))
    }

    fn begin(&mut self) -> Result<OpenSegment> {
        let mut iv = Iv::default();
        getrandom::fill(&mut iv)
            .map_err(|cause| Error::io("draw an IV for", self.file.path(), cause.into()))?;
        if CIPHER_BUFFER - self.filled < iv.len() {
            self.flush()?;
        }
        self.buffer[self.filled..][..iv.len()].copy_from_slice(&iv);
        self.filled += iv.len();
        let mut digest = Digest::new(self.format.checksum());
        digest.update(&iv);
        Ok(OpenSegment { iv, len: 0, digest })
    }

    fn encrypt(&mut self, open: &mut OpenSegment, mut plain: &[u8]) -> Result<()> {
        while !plain.is_empty() {
            if self.filled == CIPHER_BUFFER {
                self.flush()?;
            }
            let (piece, rest) = plain.split_at(plain.len().min(CIPHER_BUFFER - self.filled));
            let hidden = &mut self.buffer[self.filled..][..piece.len()];
            self.key.encrypt_into(&open.iv, open.len, piece, hidden);
            open.digest.update(hidden);
            open.len += piece.len() as u64;
            self.filled += piece.len();
            plain = rest;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let began = Instant::now();
        self.file.write_at(&self.buffer[..self.filled], self.flushed)?;
        self.write_time += began.elapsed();
        self.flushed += std::mem::take(&mut self.filled) as u64;
        Ok(())
    }
}
