//! Tables of any shape through `packed`: they come back, even with stray edits, and edits to their blocks
//! under a true checksum give bytes or an error.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use tungsten::Codec;
use tungsten::internal::{DecodeStep, Decompressor};
use tungsten::testing::{Field, Rng, SegmentEncoder, push_row};

/// `kind` picks among columns that suit each encoding, and `size` is their width or length.
fn field(rng: &mut Rng, row: u64, [kind, size, nulls]: [u8; 3]) -> Field {
    let (number, len) = (rng.word() >> (size % 64), rng.below(usize::from(size) + 1));
    match kind % 10 {
        _ if rng.below(256) < usize::from(nulls) / 2 * usize::from(nulls % 2) => Field::Null,
        0 => Field::Word(number),
        1 => Field::Word(number.wrapping_neg() & 0xFFFF_FFFF),
        2 => Field::Word(number.wrapping_mul(kind.into())),
        3 => Field::Word(number.wrapping_add(row << 40)),
        4 => Field::Word(Rng::new(row / (1 + u64::from(size))).word()),
        5 => Field::Word((number as f64 / 100.0).to_bits()),
        6 => Field::Bytes(rng.bytes(len)),
        7 => Field::Bytes(Rng::new(len as u64).bytes(len % 33)),
        8 => Field::Bytes(number.to_string().into()),
        _ => Field::WideDecimal((len > 0).then(|| rng.bytes(len % 17))),
    }
}

fn edit(input: &mut Unstructured<'_>, bytes: &mut [u8]) -> Result<()> {
    for _ in 0..input.int_in_range(0..=3)? {
        bytes[input.choose_index(bytes.len())?] = input.arbitrary()?;
    }
    Ok(())
}

/// Decodes with exactly the room that each block asks for, filled with `stale`.
fn decode(mut stream: &[u8], stale: u8) -> Option<Vec<u8>> {
    let (mut decompressor, mut plain, mut out) = (Decompressor::new(Codec::Packed).unwrap(), vec![], vec![]);
    while !stream.is_empty() {
        match decompressor.step(stream, &mut out).ok()? {
            DecodeStep::NeedsRoom(room) => out = vec![stale; room],
            DecodeStep::Advanced { consumed, produced } => {
                plain.extend_from_slice(&std::mem::take(&mut out)[..produced]);
                stream = &stream[consumed..];
            }
            _ => return None,
        }
    }
    Some(plain)
}

fn check(mut input: Unstructured<'_>) -> Result<()> {
    let mut encoder = SegmentEncoder::new(Codec::Packed, *input.choose(&[64 << 10, 4 << 10, 300])?);
    // Later segments meet the layout and the encodings that were chosen for earlier ones.
    for segment in 0..input.int_in_range(1..=3)? {
        let columns =
            (0..input.int_in_range(1..=9)?).map(|_| input.arbitrary()).collect::<Result<Vec<_>>>()?;
        let (rng, mut plain, mut stream) = (&mut Rng::new(segment), vec![], vec![]);
        for row in 0..input.int_in_range(1..=300)? {
            push_row(&mut plain, &columns.iter().map(|&column| field(rng, row, column)).collect::<Vec<_>>());
        }
        edit(&mut input, &mut plain)?;
        encoder.encode(&plain, &mut stream);
        assert!(decode(&stream, 0xFF) == Some(plain));

        let block_len = 14 + (u32::from_le_bytes(stream[10..14].try_into().unwrap()) >> 8) as usize;
        let block = &mut stream[..block_len];
        edit(&mut input, block)?;
        let checksum = crc32fast::hash(&[&block[..6], &block[10..]].concat());
        block[6..10].copy_from_slice(&checksum.to_le_bytes());
        assert!(decode(block, 0) == decode(block, 0xFF), "what was in the room shows in the output");
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An input that runs out of bytes just ends the case.
    let _ = check(Unstructured::new(bytes));
});
