//! Encryption on the way to a file: of a spill file as a whole, and of a data file segment by segment.

use std::io;
use std::time::{Duration, Instant};

use super::{DiskFile, Format, Piece, Segment, Target};
use crate::codec::{Digest, EncryptionKey, Iv};
use crate::{Error, Result};

/// The bytes that are encrypted between two writes. They lie on the stack, so that a spill asks for no memory.
const BUFFER: usize = 64 << 10;

/// Makes a spill file one stream of the cipher, in which any part can be read or written by its position.
///
/// Each file has a random key of its own, which exists only here. So the IV can be fixed.
pub(super) struct SpillCipher(EncryptionKey);

impl SpillCipher {
    const IV: Iv = [0; _];

    pub(super) fn new() -> io::Result<Self> {
        EncryptionKey::random().map(Self)
    }

    pub(super) fn decrypt(&self, bytes: &mut [u8], position: u64) {
        self.0.apply(&Self::IV, position, bytes);
    }

    /// Passes `plain` to `write` encrypted, in pieces, each with its position.
    pub(super) fn encrypt(
        &self,
        plain: &[u8],
        position: u64,
        write: impl Fn(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = [0; BUFFER];
        for (piece, position) in plain.chunks(BUFFER).zip((position..).step_by(BUFFER)) {
            let hidden = &mut buffer[..piece.len()];
            self.0.encrypt_into(&Self::IV, position, piece, hidden);
            write(hidden, position)?;
        }
        Ok(())
    }
}

/// Writes a data file in Spark's encrypted format. A segment is a random IV and then its stored bytes, encrypted.
/// Its length and its checksum cover both.
pub(crate) struct EncryptedSegments<'a> {
    file: &'a DiskFile,
    key: &'a EncryptionKey,
    format: Format,
    open: Option<OpenSegment>,
    buffer: [u8; BUFFER],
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
        Self { file, key, format, open: None, buffer: [0; BUFFER], filled: 0, flushed: 0, write_time }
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
        if BUFFER - self.filled < iv.len() {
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
            if self.filled == BUFFER {
                self.flush()?;
            }
            let (piece, rest) = plain.split_at(plain.len().min(BUFFER - self.filled));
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
