//! The packed decoder on forged blocks whose checksums are true: bytes or an error, in bounded room.
#![no_main]

use tungsten::Codec;
use tungsten::internal::{DecodeStep, Decompressor};

libfuzzer_sys::fuzz_target!(|input: (u16, u8, &[u8])| {
    let (last_byte, method, payload) = input;
    let len = u32::from(last_byte) + 1;
    let head = [b"WP\x02", &len.to_le_bytes()[..3]].concat();
    let part = [&((payload.len() as u32) << 8 | u32::from(method % 6)).to_le_bytes(), payload].concat();
    let checksum = crc32fast::hash(&[&head[..], &part].concat()).to_le_bytes();
    let forged = [&head[..], &checksum, &part].concat();

    for block in [&forged[..], payload] {
        let mut decompressor = Decompressor::new(Codec::Packed).unwrap();
        let Ok(DecodeStep::NeedsRoom(room)) = decompressor.step(block, &mut []) else { continue };
        assert!(room <= 140 << 10);
        // What was in the room before must not show in the output.
        let [zeros, ones] = [0, 0xFF].map(|stale| {
            let mut out = vec![stale; room];
            match decompressor.step(block, &mut out) {
                Ok(DecodeStep::Advanced { produced, .. }) => Some(out[..produced].to_vec()),
                Ok(other) => panic!("{other:?}"),
                Err(_) => None,
            }
        });
        assert_eq!(zeros, ones);
    }
});
