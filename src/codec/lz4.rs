//! lz4-java's block stream, which is not the LZ4 frame format. See `docs/formats.md`.

use lz4_flex::block::{CompressTable, compress_into_with_table, decompress_into};
use twox_hash::XxHash32;

use super::{CorruptStream, DecodeStep, lz4_words};

pub(super) const TABLE_SIZE: usize = 16 << 10;
pub(super) const MAGIC: &[u8; 8] = b"LZ4Block";
const HEADER: usize = 21;
const STORED: u8 = 0x10;
const COMPRESSED: u8 = 0x20;
/// Level 0 in a block's token allows 2^10 bytes.
const LEVEL_BASE: u32 = 10;
/// One byte of an LZ4 block yields at most this many.
const MAX_EXPANSION: usize = 255;
/// One block in this many goes through both compressors, to choose one for the rest.
const TRIAL_PERIOD: u32 = 128;

fn hash(plain: &[u8]) -> u32 {
    XxHash32::oneshot(0x9747_B28C, plain) & 0x0FFF_FFFF
}

fn header(token: u8, payload_len: usize, plain_len: usize, hash: u32) -> [u8; HEADER] {
    let mut header = [0; HEADER];
    header[..8].copy_from_slice(MAGIC);
    header[8] = token;
    header[9..]
        .copy_from_slice([payload_len as u32, plain_len as u32, hash].map(u32::to_le_bytes).as_flattened());
    header
}

pub(crate) struct Encoder {
    level: u8,
    end_mark: [u8; HEADER],
    table: CompressTable,
    word_table: lz4_words::Table,
    by_words: bool,
    blocks: u32,
}

impl Encoder {
    pub(super) fn new(block_size: usize) -> Self {
        let level = block_size.next_power_of_two().ilog2().saturating_sub(LEVEL_BASE) as u8;
        let end_mark = header(STORED | level, 0, 0, 0);
        Self {
            level,
            end_mark,
            table: CompressTable::large(),
            word_table: [0; _],
            by_words: false,
            blocks: 0,
        }
    }

    pub(super) fn end_mark(&self) -> &[u8] {
        &self.end_mark
    }

    pub(super) fn compress(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        let (head, payload) = out.split_at_mut(HEADER);
        let compressed = self.compress_raw(plain, payload);
        let (method, len) = if compressed < plain.len() {
            (COMPRESSED, compressed)
        } else {
            payload[..plain.len()].copy_from_slice(plain);
            (STORED, plain.len())
        };
        head.copy_from_slice(&header(method | self.level, len, plain.len(), hash(plain)));
        HEADER + len
    }

    /// Takes the quicker compressor while it costs less than a quarter more bytes.
    fn compress_raw(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        let trial = self.blocks == 0;
        self.blocks = (self.blocks + 1) % TRIAL_PERIOD;
        let quick = ((trial || self.by_words) && plain.len() <= lz4_words::MAX_BLOCK)
            .then(|| lz4_words::compress(plain, out, &mut self.word_table));
        if let Some(len) = quick.filter(|_| !trial) {
            return len;
        }
        let len = compress_into_with_table(plain, out, &mut self.table).expect("the room is the bound");
        if trial {
            self.by_words = quick.is_some_and(|quick| quick <= len + len / 4);
        }
        len
    }
}

/// Decodes one block. `at_end` becomes whether it was an end mark.
pub(super) fn decode(input: &[u8], out: &mut [u8], at_end: &mut bool) -> Result<DecodeStep, CorruptStream> {
    let Some(head) = input.first_chunk::<HEADER>() else { return Ok(DecodeStep::NeedsInput(HEADER)) };
    let field = |at: usize| u32::from_le_bytes([head[at], head[at + 1], head[at + 2], head[at + 3]]);
    let (method, level) = (head[8] & 0xF0, u32::from(head[8] & 0x0F));
    let (payload_len, plain_len) = (field(9) as usize, field(13) as usize);
    let plausible = match method {
        STORED => payload_len == plain_len,
        COMPRESSED => {
            plain_len > 0
                && plain_len.div_ceil(MAX_EXPANSION) <= payload_len
                && payload_len <= super::Compressor::bound(plain_len)
        }
        _ => false,
    };
    if !head.starts_with(MAGIC) || plain_len > 1 << (LEVEL_BASE + level) || !plausible {
        return Err(CorruptStream("an LZ4 block's header is not valid"));
    }
    let consumed = HEADER + payload_len;
    let Some(payload) = input.get(HEADER..consumed) else { return Ok(DecodeStep::NeedsInput(consumed)) };
    let Some(plain) = out.get_mut(..plain_len) else { return Ok(DecodeStep::NeedsRoom(plain_len)) };
    if method == STORED {
        plain.copy_from_slice(payload);
    } else if decompress_into(payload, plain).ok() != Some(plain_len) {
        return Err(CorruptStream("an LZ4 block does not decompress"));
    }
    *at_end = plain_len == 0;
    if field(17) != if *at_end { 0 } else { hash(plain) } {
        return Err(CorruptStream("an LZ4 block does not match its hash"));
    }
    Ok(DecodeStep::Advanced { consumed, produced: plain_len })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Rng;

    #[test]
    fn words_take_the_quick_compressor_and_text_does_not() {
        let (mut rng, mut encoder, out) = (Rng::new(6), Encoder::new(64 << 10), &mut vec![0; 80 << 10]);
        let mut row = || [[7; 8], [0; 8], (rng.below(1 << 24) as u64).to_le_bytes()].concat();
        let words: Vec<_> = (0..2000).flat_map(|_| row()).collect();
        let text: Vec<_> = (0..5000)
            .flat_map(|_| rng.pick(&["tin ", "cobalt ", "iron, ", "zinc "]).bytes().chain([rng.word() as u8]))
            .collect();
        for (plain, by_words) in [(&words, true), (&text, false), (&words, true)] {
            (0..TRIAL_PERIOD).for_each(|_| _ = encoder.compress(plain, out));
            assert_eq!(encoder.by_words, by_words);
        }
    }
}
