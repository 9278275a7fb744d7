use super::encoder::BlockEncoding;
use super::parts::PartEncoding;
use super::*;
use crate::codec::lz4_block::Matcher;
use crate::codec::{Codec, Compressor, CorruptStream, DecodeStep};
use crate::hardware::Isa;
use crate::testing::Field::{self, Bytes, Null, WideDecimal, Word};
use crate::testing::{Rng, Sample, SegmentEncoder, push_row, spark_lz4_len};

type MakeRecord<'a> = dyn Fn(&mut Rng) -> Vec<u8> + 'a;
type MakeField<'a> = dyn Fn(&mut Rng, u64) -> Field + 'a;

/// `len` bytes of each kind that has a part encoding of its own: noise, words, records of one length,
/// records of many, and hexadecimal digits.
fn byte_samples(rng: &mut Rng, len: usize) -> [Vec<u8>; 5] {
    let words = ["tungsten carbide ", "drill bits and ", "lamp filaments, "];
    let fixed = |rng: &mut Rng| [&[7; 21][..], &[0; 4], &rng.bytes(3)].concat();
    let varied = |rng: &mut Rng| {
        let numbers = (0..rng.below(9)).flat_map(|_| (rng.word() >> 48).to_le_bytes()).collect::<Vec<_>>();
        [&numbers, rng.pick(&words).as_bytes()].concat()
    };
    let hex = |rng: &mut Rng| format!("{:x}", rng.word()).into();
    let kinds: [&MakeRecord<'_>; 5] =
        [&|rng| rng.bytes(8), &|rng| rng.pick(&words).into(), &fixed, &varied, &hex];
    kinds.map(|record| std::iter::repeat_with(|| record(rng)).flatten().take(len).collect())
}

/// Columns that between them take every encoding, each with the most bits that a value should come to.
fn columns() -> [(&'static MakeField<'static>, usize); 14] {
    [
        (&|_, _| Word(42), 0),
        (&|rng, _| Word(rng.word()), 64),
        (&|rng, _| Word((rng.below(1000) as u64).wrapping_sub(500)), 10),
        (&|rng, _| Word(u64::from((rng.below(1000) as i32 - 500) as u32)), 10),
        (&|rng, _| Word(rng.below(1000) as u64 * 86_400_000), 10),
        (&|rng, row| Word((1 << 50) + 1000 * row + rng.below(8) as u64), 4),
        (&|_, row| Word(Rng::new(row / 2).word()), 33),
        (&|rng, _| Word(Rng::new(rng.below(4) as u64).word()), 2),
        (&|rng, _| Word(((rng.below(1000) as f64 - 500.0) / 100.0).to_bits()), 10),
        (&|rng, _| if rng.below(2) == 0 { Null } else { Word((1 << 50) + rng.below(1024) as u64) }, 7),
        (&|rng, _| Bytes(rng.pick(&["", "A", "REG AIR", "SHIPPING"]).into()), 2),
        (
            &|rng, _| {
                if rng.below(4) == 0 { Null } else { Bytes(rng.pick(&["NONE", "DELIVER IN PERSON"]).into()) }
            },
            3,
        ),
        (&|rng, _| Bytes(format!("{:020}", rng.word()).into()), 80),
        (&|rng, _| WideDecimal((rng.below(2) == 0).then(|| rng.bytes(4))), 21),
    ]
}

fn table(rng: &mut Rng, columns: &[&MakeField<'_>], count: usize) -> Vec<u8> {
    let mut rows = vec![];
    for row in 0..count as u64 {
        push_row(&mut rows, &columns.iter().map(|column| column(rng, row)).collect::<Vec<_>>());
    }
    rows
}

/// The blocks of one segment.
fn encode(encoder: &mut Encoder, mut plain: &[u8]) -> Vec<Vec<u8>> {
    let mut blocks = vec![];
    while !plain.is_empty() {
        let mut out = vec![0; Compressor::bound(plain.len().min(MAX_BLOCK))];
        let done = encoder.compress(plain, false, &mut out);
        blocks.push(out[..done.produced].to_vec());
        plain = &plain[done.consumed..];
    }
    blocks
}

fn encoder() -> Encoder {
    Encoder::new(Isa::best(), MAX_BLOCK)
}

fn decode_all(isa: Isa, mut stream: &[u8]) -> Result<Vec<u8>, CorruptStream> {
    let (mut plain, mut out) = (vec![], vec![]);
    while !stream.is_empty() {
        match decode(isa, stream, &mut out, &mut false)? {
            DecodeStep::Advanced { consumed, produced } => {
                plain.extend(&out[..produced]);
                stream = &stream[consumed..];
            }
            DecodeStep::NeedsRoom(len) => out.resize(len, 0xDD),
            DecodeStep::NeedsInput(_) => return Err(CorruptStream("cut")),
        }
        assert!(out.len() <= MAX_BLOCK + scratch_size(MAX_BLOCK));
    }
    Ok(plain)
}

/// Checks that every CPU level writes the same blocks and reads them back, and returns them.
fn round_trip(plain: &[u8]) -> Vec<Vec<u8>> {
    let blocks = encode(&mut encoder(), plain);
    for isa in Isa::available() {
        assert!(encode(&mut Encoder::new(isa, MAX_BLOCK), plain) == blocks, "{isa:?}, {}", plain.len());
        assert!(decode_all(isa, &blocks.concat()).unwrap() == plain, "{isa:?}, {}", plain.len());
    }
    blocks
}

fn is_by_column(block: &[u8]) -> bool {
    block[BLOCK_HEADER] == ROWS
}

#[test]
fn bytes_of_every_length_come_back() {
    assert!(Isa::available().count() > 1 || !cfg!(target_arch = "aarch64"), "NEON is there");
    let mut rng = Rng::new(1);
    for len in (1..140).chain([511, 1000, 4097, MAX_BLOCK - 1, MAX_BLOCK, 2 * MAX_BLOCK + 1]) {
        for plain in byte_samples(&mut rng, len).into_iter().chain([vec![0; len], rng.sparse_bytes(len)]) {
            round_trip(&plain);
        }
    }
}

#[test]
fn each_kind_of_bytes_gets_its_encoding_even_after_another() {
    let mut encoder = encoder();
    let samples = byte_samples(&mut Rng::new(2), 32 << 10);
    let encodings = [
        PartEncoding::Stored,
        PartEncoding::Lz4(Matcher::Reference),
        PartEncoding::Squeezed { stride: 168, lz4: false },
        PartEncoding::Squeezed { stride: 0, lz4: true },
        PartEncoding::Nibbles(kernels::nibbles::alphabet(&samples[4])),
    ];
    for (plain, encoding) in samples.into_iter().zip(encodings) {
        for _ in 0..70 {
            assert!(decode_all(Isa::best(), &encode(&mut encoder, &plain).concat()).unwrap() == plain);
        }
        assert_eq!(encoder.encoding_of_bytes(), BlockEncoding::Bytes(encoding));
    }
}

#[test]
fn each_kind_of_column_takes_only_its_bits() {
    for (index, (column, bits)) in columns().into_iter().enumerate() {
        // The noise keeps LZ4 from beating the columns.
        let blocks = round_trip(&table(&mut Rng::new(3), &[column, &|rng, _| Word(rng.word() >> 48)], 1000));
        assert!(blocks.len() == 1 && is_by_column(&blocks[0]), "column {index}");
        assert!(blocks[0].len() <= 1000 * (16 + bits) / 8 + 100, "column {index}: {} bytes", blocks[0].len());
    }
}

#[test]
fn integers_of_every_width_come_back() {
    let mut rng = Rng::new(4);
    for width in 0..=64 {
        for count in [31, 64, 77] {
            let base = rng.word();
            let column =
                move |rng: &mut Rng, _| Word(base.wrapping_add(rng.word().unbounded_shr(64 - width)));
            assert!(is_by_column(&round_trip(&table(&mut rng, &[&column, &column], count))[0]), "{width}");
        }
    }
}

#[test]
fn random_tables_come_back_under_encodings_that_were_chosen_for_others() {
    let (mut rng, mut lasting, mut by_column) = (Rng::new(5), encoder(), 0);
    let any_bytes = |rng: &mut Rng, _| {
        let len = rng.pick(&[0, 1, 7, 8, 9, 16, 31, 32, 33, 64, 65, 200]);
        Bytes(rng.bytes(len))
    };
    let edges =
        |rng: &mut Rng, _| Word(rng.pick(&[0, 1, 1 << 31, 1 << 63, u64::MAX, f64::NAN.to_bits(), 16 << 32]));
    let kinds: Vec<_> =
        columns().map(|(column, _)| column).into_iter().chain([&any_bytes as _, &edges as _]).collect();
    for _ in 0..300 {
        let columns: Vec<_> = (0..1 + rng.below(12)).map(|_| rng.pick(&kinds)).collect();
        let count = rng.pick(&[1, 4, 5, 9, 50, 333, 1500]);
        let plain = table(&mut rng, &columns, count);
        by_column += usize::from(is_by_column(&round_trip(&plain)[0]));
        assert!(decode_all(Isa::best(), &encode(&mut lasting, &plain).concat()).unwrap() == plain);
    }
    assert!(by_column > 180, "{by_column}");
}

#[test]
fn values_that_begin_to_repeat_after_the_trial_are_compressed() {
    for len in [32, 100] {
        let (rng, mut encoder) = (&mut Rng::new(10), encoder());
        encode(&mut encoder, &table(rng, &[&|_, row| Word(row), &|rng, _| Bytes(rng.bytes(len))], 400));
        let plain = table(rng, &[&|_, row| Word(row), &|_, _| Bytes(vec![b'x'; len])], 400);
        let blocks = encode(&mut encoder, &plain).concat();
        assert!(decode_all(Isa::best(), &blocks).unwrap() == plain);
        assert!(blocks.len() < 400, "{}", blocks.len());
    }
}

#[test]
fn rows_with_any_byte_changed_come_back() {
    let plain = table(&mut Rng::new(6), &columns().map(|(column, _)| column), 24);
    let mut outcomes = [0; 2];
    for at in 0..plain.len() {
        // A new encoder has its trial on the sound rows, and so must verify the changed ones by itself.
        let (mut encoder, mut changed) = (encoder(), plain.clone());
        assert!(is_by_column(&encode(&mut encoder, &plain)[0]));
        changed[at] ^= 1 << (at % 7);
        let blocks = encode(&mut encoder, &changed);
        assert!(decode_all(Isa::best(), &blocks.concat()).unwrap() == changed, "{at}");
        outcomes[usize::from(is_by_column(&blocks[0]))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > plain.len() / 10), "{outcomes:?}");
}

#[test]
fn blocks_end_between_rows_even_after_a_row_that_no_block_holds() {
    let (rng, columns) = (&mut Rng::new(7), columns().map(|(column, _)| column));
    let mut plain = table(rng, &columns, 1000);
    push_row(&mut plain, &[Bytes(rng.bytes(2 * MAX_BLOCK + 100))]);
    plain.extend(table(rng, &columns, 1000));
    let by_column: Vec<_> = round_trip(&plain).iter().map(|block| is_by_column(block)).collect();
    assert_eq!(by_column, [[true; 3], [false; 3], [true; 3]].concat());
}

#[test]
fn no_sample_is_larger_than_with_lz4() {
    for sample in Sample::ALL {
        for len in [300, 8 << 10, 10_000, 200 << 10] {
            let rng = &mut Rng::new(8);
            let segments: Vec<_> = (0..(400 << 10) / len).map(|_| sample.records(rng, len)).collect();
            let (mut encoder, mut packed) = (SegmentEncoder::new(Codec::Packed, MAX_BLOCK), vec![]);
            segments.iter().for_each(|segment| encoder.encode(segment, &mut packed));
            assert!(decode_all(Isa::best(), &packed).unwrap() == segments.concat());
            let lz4_len: usize = segments.iter().map(|segment| spark_lz4_len(segment)).sum();
            assert!(100 * packed.len() <= 101 * lz4_len, "{sample:?}, {len}: {} for {lz4_len}", packed.len());
        }
    }
}

#[test]
fn any_flip_is_refused_and_a_forgery_with_a_true_checksum_does_no_harm() {
    let rows = table(&mut Rng::new(9), &columns().map(|(column, _)| column), 40);
    for plain in byte_samples(&mut Rng::new(3), 1500).into_iter().chain([rows]) {
        let (sound, mut refused) = (encode(&mut encoder(), &plain).concat(), 0);
        for bit in 0..8 * sound.len() {
            let mut block = sound.clone();
            block[bit / 8] ^= 1 << (bit % 8);
            assert!(decode_all(Isa::best(), &block).is_err());
            let forged = checksum(&block);
            block[6..10].copy_from_slice(&forged);
            refused += usize::from(decode_all(Isa::best(), &block).is_err());
        }
        assert!(refused >= 8 * (END_MARK.len() + PART_HEADER));
    }
}

#[test]
fn a_stored_stream_of_each_version_decodes() {
    macro_rules! stored {
        ($folder:literal) => {
            [
                &include_bytes!(concat!("../../../tests/stored/", $folder, "/stream"))[..],
                &include_bytes!(concat!("../../../tests/stored/", $folder, "/plain"))[..],
            ]
        };
    }
    for [stream, plain] in [stored!("packed-v1"), stored!("packed-v2")] {
        assert_eq!(Codec::of_stream(stream), Some(Codec::Packed));
        assert!(Isa::available().all(|isa| decode_all(isa, stream).unwrap() == plain));
        let later = [&MAGIC[..], &[VERSION + 1], &stream[3..]].concat();
        assert!(decode_all(Isa::best(), &later).unwrap_err().0.contains("later version"));
    }
}
