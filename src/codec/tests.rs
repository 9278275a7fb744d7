//! Byte vectors taken from Spark's own streams, and the bounds that the budget relies on.

use super::*;
use crate::testing::{Rng, SegmentEncoder};

fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> =
        text.chars().filter_map(|digit| digit.to_digit(16)).map(|digit| digit as u8).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

fn encode(codec: Codec, block_size: usize, plain: &[u8]) -> Vec<u8> {
    let mut stream = vec![];
    SegmentEncoder::new(codec, block_size).encode(plain, &mut stream);
    stream
}

/// Decodes with no more input or room than the decompressor asks for.
fn decode(codec: Codec, mut stream: &[u8]) -> Result<Vec<u8>, CorruptStream> {
    let mut decompressor = Decompressor::new(codec).unwrap();
    let (mut plain, mut out, mut given) = (vec![], vec![], 0);
    while !(stream.is_empty() && decompressor.at_end()) {
        match decompressor.step(&stream[..given], &mut out)? {
            DecodeStep::NeedsInput(len) if len > stream.len() => return Err(CorruptStream("cut")),
            DecodeStep::NeedsInput(len) => given = len,
            DecodeStep::NeedsRoom(len) => out.resize(len, 0),
            DecodeStep::Advanced { consumed, produced } => {
                (stream, given) = (&stream[consumed..], given - consumed);
                plain.extend(&out[..produced]);
            }
        }
    }
    Ok(plain)
}

const LZ4_ABC: &str = "4c5a34426c6f636b 15 03000000 03000000 22b24c0d 616263";
const LZ4_END: &str = "4c5a34426c6f636b 15 00000000 00000000 00000000";
const SNAPPY_ABC: &str = "82534e4150505900 00000001 00000001 00000005 0308616263";

#[test]
fn writes_sparks_bytes() {
    assert_eq!(encode(Codec::Lz4, 32 << 10, b"abc"), [hex(LZ4_ABC), hex(LZ4_END)].concat());
    assert_eq!(encode(Codec::Snappy, 32 << 10, b"abc"), hex(SNAPPY_ABC));
    for (block_size, token) in [(64, 0x10), (1025, 0x11), (64 << 10, 0x16), (32 << 20, 0x1F)] {
        assert_eq!(encode(Codec::Lz4, block_size, b"abc")[8], token);
    }
}

#[test]
fn reads_sparks_bytes_alone_and_joined() {
    let lz4_run = "4c5a34426c6f636b 25 0b000000 40000000 23f0f60f 1f61010027506161616161";
    for (codec, stream, plain) in [
        (Codec::Lz4, [hex(LZ4_ABC), hex(LZ4_END)].concat(), &b"abc"[..]),
        (Codec::Lz4, [hex(lz4_run), hex(LZ4_END)].concat(), &[b'a'; 64]),
        (Codec::Snappy, hex(SNAPPY_ABC), b"abc"),
        (Codec::Zstd, hex("28b52ffd 00 48 180000 616263 010000"), b"abc"),
        (Codec::Zstd, hex("28b52ffd 20 00 010000"), b""),
    ] {
        assert_eq!(decode(codec, &stream).unwrap(), plain);
        assert_eq!(decode(codec, &stream.repeat(2)).unwrap(), plain.repeat(2));
    }
}

#[test]
fn an_lz4_stream_cut_at_a_block_is_refused() {
    assert_eq!(decode(Codec::Lz4, &hex(LZ4_ABC)), Err(CorruptStream("cut")));
}

#[test]
fn a_forged_length_asks_for_no_room() {
    let lz4 = hex("4c5a34426c6f636b 2f 01000000 00000002 00000000 00");
    let snappy = hex("00000006 ffffffff07 00");
    for (codec, stream) in [(Codec::Lz4, lz4), (Codec::Snappy, snappy)] {
        assert!(Decompressor::new(codec).unwrap().step(&stream, &mut []).is_err());
    }
}

#[test]
fn every_codec_round_trips() {
    let mut rng = Rng::new(1);
    for codec in [Codec::Lz4, Codec::Zstd, Codec::Snappy, Codec::Packed] {
        for len in (1..80).chain([1000, 70_000]) {
            for plain in [rng.bytes(len), rng.sparse_bytes(len), vec![0; len]] {
                assert_eq!(decode(codec, &encode(codec, 32 << 10, &plain)).unwrap(), plain);
            }
        }
    }
}

#[test]
fn zstd_stays_within_its_allowances() {
    for block_size in [64, 16 << 10, 64 << 10, 256 << 10, 3 << 20] {
        let plain = vec![0; block_size];
        let mut stored = vec![0; Compressor::bound(block_size)];
        for level in [-5, 1, 2, 3, 4, 5, 9, 12, 16, 19, 22] {
            let mut encoder = zstd::Encoder::new(level).unwrap();
            let len = encoder.compress(&plain, &mut stored).unwrap();
            let (size, allowance) = (encoder.0.sizeof(), zstd::encoder_size(level, block_size));
            assert!(size <= allowance, "level {level}, block {block_size}: {size} > {allowance}");

            let mut decoder = zstd::Decoder::new().unwrap();
            decoder.decode(&stored[..len], &mut [0; 10], &mut false).unwrap();
            assert!(decoder.0.sizeof() <= zstd::DECODER_SIZE);
        }
    }
}

#[test]
fn checksums_are_sparks() {
    let of = |bytes: &[u8]| Checksum::ALL.iter().map(|algorithm| algorithm.of(bytes)).collect::<Vec<_>>();
    assert_eq!(of(b"abc"), [0x024d_0127, 0x3524_41c2, 0x364b_3fb7]);
    assert_eq!(of(b""), [1, 0, 0]);
}

#[test]
fn joined_checksums_equal_the_checksum_of_the_joined_bytes() {
    let mut rng = Rng::new(2);
    for bytes in [rng.bytes(200_000), vec![0xFF; 200_000]] {
        for &algorithm in Checksum::ALL {
            for cut in [0, 1, 200_000 - 65_521, 199_999, 200_000, rng.below(200_000)] {
                let (first, second) = bytes.split_at(cut);
                let mut digest = Digest::new(algorithm);
                digest.update(first);
                digest.append(algorithm.of(second), second.len() as u64);
                assert_eq!(digest.value(), algorithm.of(&bytes));
            }
        }
    }
}
