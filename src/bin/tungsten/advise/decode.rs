//! The text of an event log, in whichever codec it is stored. A stream that breaks off gives `UnexpectedEof`.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use tungsten::Codec;
use tungsten::internal::{DecodeStep, Decompressor};

use super::lzf;

const BUFFER_SIZE: usize = 256 << 10;
const GZIP_MARK: &[u8] = b"\x1f\x8b";

/// The codec is known by the first bytes, since logs get renamed. No block or window may exceed `limit`.
pub fn text<'a>(mut stored: impl Read + 'a, limit: usize) -> anyhow::Result<Box<dyn BufRead + 'a>> {
    let mut start = vec![];
    stored.by_ref().take(8).read_to_end(&mut start)?;
    let (codec, is_lzf, is_gzip) =
        (Codec::of_stream(&start), start.starts_with(lzf::MARK), start.starts_with(GZIP_MARK));
    let stored = BufReader::with_capacity(BUFFER_SIZE, io::Cursor::new(start).chain(stored));
    Ok(match codec {
        Some(Codec::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(stored)?;
            decoder.window_log_max(limit.max(8 << 20).ilog2().min(31))?;
            Box::new(BufReader::with_capacity(BUFFER_SIZE, decoder))
        }
        Some(codec) => {
            let mut decompressor = Decompressor::new(codec)?;
            Blocks::of(stored, limit, move |input, out| decompressor.step(input, out).map_err(damaged))
        }
        None if is_lzf => Blocks::of(stored, limit, |input, out| {
            lzf::step(input, out).ok_or_else(|| damaged("an LZF chunk is not valid"))
        }),
        None if is_gzip => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(stored))),
        None => Box::new(stored),
    })
}

fn damaged(cause: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

/// Reads a stream of blocks, each of which `step` decodes.
struct Blocks<R, F> {
    stored: R,
    step: F,
    limit: usize,
    input: Vec<u8>,
    plain: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl<'a, R: Read + 'a, F: FnMut(&[u8], &mut [u8]) -> io::Result<DecodeStep> + 'a> Blocks<R, F> {
    fn of(stored: R, limit: usize, step: F) -> Box<dyn BufRead + 'a> {
        let blocks = Self { stored, step, limit, input: vec![], plain: vec![], unread: 0..0 };
        Box::new(BufReader::with_capacity(BUFFER_SIZE, blocks))
    }
}

impl<R: Read, F: FnMut(&[u8], &mut [u8]) -> io::Result<DecodeStep>> Read for Blocks<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match (self.step)(&self.input, &mut self.plain)? {
                DecodeStep::Advanced { consumed, produced } => {
                    self.input.drain(..consumed);
                    self.unread = 0..produced;
                }
                DecodeStep::NeedsRoom(len) if len <= self.limit => self.plain.resize(len, 0),
                DecodeStep::NeedsInput(len) if len <= self.limit => {
                    let missing = (len - self.input.len()) as u64;
                    self.stored.by_ref().take(missing).read_to_end(&mut self.input)?;
                    match self.input.len() {
                        0 => return Ok(0),
                        read if read < len => return Err(ErrorKind::UnexpectedEof.into()),
                        _ => {}
                    }
                }
                _ => return Err(damaged("a block is larger than --memory allows")),
            }
        }
        let len = (&self.plain[self.unread.clone()]).read(out)?;
        self.unread.start += len;
        Ok(len)
    }
}
