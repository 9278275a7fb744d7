//! lz4-java's block stream, which is not the LZ4 frame format. See `docs/formats.md`.

use twox_hash::XxHash32;

use super::lz4_block::{self, Matcher};
use super::{CorruptStream, DecodeStep, lz4_words};
use crate::hardware::Isa;

pub(super) const MAGIC: &[u8; 8] = b"LZ4Block";
const HEADER: usize = 21;
const STORED: u8 = 0x10;
const COMPRESSED: u8 = 0x20;
/// Level 0 in a block's token allows 2^10 bytes.
const LEVEL_BASE: u32 = 10;
/// One byte of an LZ4 block yields at most this many.
const MAX_EXPANSION: usize = 255;
/// The block size that Spark compresses in by default.
const SPARK_BLOCK: usize = 32 << 10;
/// The most bytes between two trials. The first ones come sooner, so that a small output has several.
const TRIAL_PERIOD: usize = 8 << 20;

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

/// Aims to write no more bytes than lz4-java would, as fast as that allows.
///
/// The word compressor is the fastest, but on some data it writes more than lz4-java, while a general one
/// often writes less. Trials measure both against lz4-java's compressor. Between trials, the bytes that the
/// general one saves are spent on blocks for the word compressor.
pub(crate) struct Encoder {
    level: u8,
    end_mark: [u8; HEADER],
    isa: Isa,
    general: lz4_block::Compressor,
    word_table: lz4_words::Table,
    trials: Trials,
    bytes_seen: usize,
    /// The value of `bytes_seen` from which a block is the next trial.
    next_trial: usize,
    /// An estimate of the bytes saved against lz4-java since the last trial.
    saved: f64,
}

/// Lengths summed over the trials, with the earlier ones counting for less.
#[derive(Default)]
struct Trials {
    plain: f64,
    spark: f64,
    words: f64,
    /// For each of [`Matcher::ALL`].
    general: [f64; 2],
}

impl Encoder {
    pub(super) const STATE_SIZE: usize = size_of::<Self>() + lz4_block::Compressor::HEAP_SIZE;

    pub(super) fn new(isa: Isa, block_size: usize) -> Self {
        let level = block_size.next_power_of_two().ilog2().saturating_sub(LEVEL_BASE) as u8;
        Self {
            level,
            end_mark: header(STORED | level, 0, 0, 0),
            isa,
            general: lz4_block::Compressor::new(),
            word_table: [0; _],
            trials: Trials::default(),
            bytes_seen: 0,
            next_trial: 0,
            saved: 0.0,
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

    fn compress_raw(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        if plain.len() > lz4_words::MAX_BLOCK {
            // The block is too long for the word compressor, and liblz4 too hashes five bytes at this length.
            return self.compress_generally(Matcher::Reference, plain, out);
        }
        if self.bytes_seen >= self.next_trial {
            self.run_trial(plain, out);
        }
        self.bytes_seen += plain.len();
        let trials = &self.trials;
        let saving = |len: f64| (trials.spark - len) / trials.plain * plain.len() as f64;
        // Half a percent more is allowed, or incompressible rows would never take the fast compressor.
        let by_words = saving(trials.words / 1.005);
        if self.saved + by_words >= 0.0 {
            self.saved += by_words;
            return lz4_words::compress(self.isa, plain, out, &mut self.word_table);
        }
        let best = usize::from(trials.general[1] < trials.general[0]);
        self.saved += saving(trials.general[best]).max(0.0);
        self.compress_generally(Matcher::ALL[best], plain, out)
    }

    fn run_trial(&mut self, plain: &[u8], out: &mut [u8]) {
        // A block that grows is stored.
        let framed = |len: usize, plain: &[u8]| HEADER + len.min(plain.len());
        let mut general = |matcher, plain: &[u8]| framed(self.compress_generally(matcher, plain, out), plain);
        let spark = plain.chunks(SPARK_BLOCK).map(|block| general(Matcher::Reference, block)).sum();
        let general = Matcher::ALL.map(|matcher| general(matcher, plain));
        let words = framed(lz4_words::compress(self.isa, plain, out, &mut self.word_table), plain);

        let add = |sum: &mut f64, len: usize| *sum = *sum / 2.0 + len as f64;
        add(&mut self.trials.plain, plain.len());
        add(&mut self.trials.spark, spark);
        add(&mut self.trials.words, words);
        self.trials.general.iter_mut().zip(general).for_each(|(sum, len)| add(sum, len));
        self.next_trial = self.bytes_seen + (8 * self.bytes_seen.max(plain.len())).min(TRIAL_PERIOD);
        self.saved = 0.0;
    }

    fn compress_generally(&mut self, matcher: Matcher, plain: &[u8], out: &mut [u8]) -> usize {
        self.general.compress(matcher, plain, out).expect("the room is the bound")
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
    } else if lz4_block::decompress(payload, plain).is_none() {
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
    use crate::codec::Codec;
    use crate::testing::{Rng, Sample, SegmentEncoder, spark_lz4_len};

    #[test]
    fn no_sample_is_larger_than_lz4_java_makes_it() {
        for sample in Sample::ALL {
            for len in [2 << 10, 20 << 10, 300 << 10] {
                let (rng, mut encoder) = (&mut Rng::new(6), SegmentEncoder::new(Codec::Lz4, 64 << 10));
                let (mut ours, mut sparks) = (vec![], 0);
                for segment in (0..(600 << 10) / len).map(|_| sample.records(rng, len)) {
                    encoder.encode(&segment, &mut ours);
                    sparks += spark_lz4_len(&segment);
                }
                assert!(100 * ours.len() <= 102 * sparks, "{sample:?}, {len}: {} for {sparks}", ours.len());
            }
        }
    }

    #[test]
    fn rows_that_suit_the_word_compressor_take_it_and_text_does_not() {
        for (sample, by_words) in [(Sample::AggregateBuffers, true), (Sample::KryoPairs, false)] {
            let plain = sample.records(&mut Rng::new(7), 60 << 10);
            let [ours, words] = &mut [(); 2].map(|()| vec![0; 80 << 10]);
            let len = Encoder::new(Isa::best(), 64 << 10).compress(&plain, ours);
            let words_len = lz4_words::compress(Isa::best(), &plain, words, &mut [0; _]);
            assert_eq!(ours[HEADER..len] == words[..words_len], by_words);
        }
    }
}
