//! Converting text to UTF-8, strictly: a replacement character could make two keys equal.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

const BUFFER_SIZE: usize = 8 << 10;

pub struct Transcoder<R> {
    source: BufReader<R>,
    decoder: Decoder,
    /// Text that is converted and not yet read. It is kept here because a caller's buffer can be too short for one character.
    ready: io::Cursor<Vec<u8>>,
    ended: bool,
    malformed: bool,
}

impl<R: Read> Transcoder<R> {
    pub fn new(source: R, encoding: &'static Encoding) -> Self {
        Self {
            source: BufReader::with_capacity(BUFFER_SIZE, source),
            decoder: encoding.new_decoder_without_bom_handling(),
            ready: io::Cursor::default(),
            ended: false,
            malformed: false,
        }
    }

    fn convert(&mut self) -> io::Result<()> {
        let (bytes, text) = (self.source.fill_buf()?, self.ready.get_mut());
        text.resize(BUFFER_SIZE, 0);
        let last = bytes.is_empty();
        let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(bytes, text, last);
        text.truncate(written);
        self.ready.set_position(0);
        self.source.consume(read);
        (self.ended, self.malformed) = (last, matches!(result, DecoderResult::Malformed(..)));
        Ok(())
    }
}

impl<R: Read> Read for Transcoder<R> {
    /// Returns all text before a malformed sequence, so that the error comes at its line.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            if self.malformed {
                let name = self.decoder.encoding().name();
                return Err(io::Error::other(format!(
                    "it is not valid {name}; name its encoding with --encoding"
                )));
            }
            if self.ended {
                break;
            }
            self.convert()?;
        }
        self.ready.read(buffer)
    }
}
