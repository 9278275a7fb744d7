//! The codecs alone, on many kinds of data: bytes, and the speed of each direction.
//!
//! Arguments pick inputs and codecs by name, such as `wide`, `Pickles` or `packed`.
//! Sizes are relative to the stream that Spark's LZ4 writes. Encoding includes gathering each block.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "support/input.rs"]
mod input;

use std::hint::black_box;
use std::time::Instant;

use input::{Input, Shape};
use tungsten::Codec;
use tungsten::internal::{DecodeStep, Decompressor};
use tungsten::testing::{Rng, Sample, SegmentEncoder, spark_lz4_len};

const BLOCK_SIZE: usize = 64 << 10;
const CODECS: [Codec; 3] = [Codec::Lz4, Codec::Zstd, Codec::Packed];
const SAMPLE_SIZE: usize = 32 << 20;

/// The least of three runs, in seconds.
fn time(mut work: impl FnMut()) -> f64 {
    let mut once = || {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64()
    };
    once().min(once()).min(once())
}

fn encode(codec: Codec, segments: &[Vec<u8>], stream: &mut Vec<u8>) {
    let mut encoder = SegmentEncoder::new(codec, BLOCK_SIZE);
    stream.clear();
    segments.iter().for_each(|segment| encoder.encode(segment, stream));
}

fn decode(codec: Codec, mut stream: &[u8], mut take: impl FnMut(&[u8])) {
    let (mut decompressor, mut out) = (Decompressor::new(codec).unwrap(), vec![0; 3 * BLOCK_SIZE]);
    while let DecodeStep::Advanced { consumed, produced } = decompressor.step(stream, &mut out).unwrap() {
        take(&out[..produced]);
        stream = &stream[consumed..];
    }
}

fn print_row(name: &str, segments: &[Vec<u8>], codecs: &[Codec]) {
    let (plain_len, mut stream) = (segments.iter().map(Vec::len).sum::<usize>(), vec![]);
    let lz4_len = segments.iter().map(|segment| spark_lz4_len(segment)).sum::<usize>() as f64;
    print!("| {name} | {} | {:.3} |", plain_len / segments.len(), lz4_len / plain_len as f64);
    for &codec in codecs {
        let encoding = time(|| encode(codec, segments, &mut stream));
        let decoding = time(|| decode(codec, &stream, |plain| _ = black_box(plain)));
        let (mut expected, mut rest) = (segments.iter(), &[][..]);
        decode(codec, &stream, |plain| {
            if rest.is_empty() && !plain.is_empty() {
                rest = expected.next().unwrap();
            }
            rest = rest.strip_prefix(plain).expect("the bytes come back");
        });
        assert!(rest.is_empty() && expected.next().is_none());
        let speed = |seconds: f64| plain_len as f64 / seconds / 1e6;
        print!(" {:.3} | {:.0} | {:.0} |", stream.len() as f64 / lz4_len, speed(encoding), speed(decoding));
    }
    println!();
}

/// The rows of each partition that has any.
fn partition(frames: &[u8], partitions: u32) -> Vec<Vec<u8>> {
    let mut segments = vec![vec![]; partitions as usize];
    for (partition, row) in Input::new(frames, partitions).records() {
        segments[partition as usize].extend_from_slice(&(row.len() as u32).to_be_bytes());
        segments[partition as usize].extend_from_slice(row);
    }
    segments.retain(|segment| !segment.is_empty());
    segments
}

fn main() {
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (codecs, inputs): (Vec<_>, Vec<_>) = words.partition(|word| word.parse::<Codec>().is_ok());
    let wanted = |chosen: &[String], name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    let codecs: Vec<_> = CODECS.into_iter().filter(|codec| wanted(&codecs, codec.name())).collect();

    print!("| Input | Bytes per segment | Spark's LZ4 ÷ plain |");
    codecs.iter().for_each(|codec| print!(" {} ÷ Spark's LZ4 | Encode, MB/s | Decode, MB/s |", codec.name()));
    println!("\n|---|{}", "---:|".repeat(2 + 3 * codecs.len()));
    for shape in Shape::ALL.into_iter().filter(|shape| wanted(&inputs, shape.name())) {
        let frames = shape.frames();
        for partitions in [200, 2000, 20_000] {
            print_row(shape.name(), &partition(&frames, partitions), &codecs);
        }
    }
    for sample in Sample::ALL.into_iter().filter(|sample| wanted(&inputs, &format!("{sample:?}"))) {
        for len in [1 << 20, 8 << 10] {
            let rng = &mut Rng::new(1);
            let segments: Vec<_> = (0..SAMPLE_SIZE / len).map(|_| sample.records(rng, len)).collect();
            print_row(&format!("{sample:?}"), &segments, &codecs);
        }
    }
}
