use super::decoder::decode_with;
use super::kernels::Kernel;
use super::recipe::Recipe;
use super::*;
use crate::codec::{Compressor, CorruptStream, DecodeStep};
use crate::testing::Rng;

type MakeRow<'a> = dyn Fn(&mut Rng) -> Vec<u8> + 'a;

/// `len` bytes of each kind that has a recipe of its own: noise, text, rows of one length, rows of many.
fn samples(rng: &mut Rng, len: usize) -> [Vec<u8>; 4] {
    let words = ["tungsten carbide ", "drill bits and ", "lamp filaments, "];
    let fixed = |rng: &mut Rng| [&[7; 21][..], &[0; 4], &rng.bytes(3)].concat();
    let varied = |rng: &mut Rng| {
        let numbers = (0..rng.below(9)).flat_map(|_| (rng.word() >> 48).to_le_bytes()).collect::<Vec<_>>();
        [&numbers, rng.pick(&words).as_bytes()].concat()
    };
    let kinds: [&MakeRow<'_>; 4] = [&|rng| rng.bytes(8), &|rng| rng.pick(&words).into(), &fixed, &varied];
    kinds.map(|row| std::iter::repeat_with(|| row(rng)).flatten().take(len).collect())
}

fn encode(encoder: &mut Encoder, plain: &[u8]) -> Vec<u8> {
    let mut out = vec![0; Compressor::bound(plain.len())];
    let len = encoder.compress(plain, &mut out);
    out[..len].to_vec()
}

fn decode_all(kernel: Kernel, mut stream: &[u8]) -> Result<Vec<u8>, CorruptStream> {
    let (mut plain, mut out) = (vec![], vec![]);
    while !stream.is_empty() {
        match decode_with(kernel, stream, &mut out, &mut false)? {
            DecodeStep::Advanced { consumed, produced } => {
                plain.extend(&out[..produced]);
                stream = &stream[consumed..];
            }
            DecodeStep::NeedsRoom(len) => out.resize(len, 0xDD),
            DecodeStep::NeedsInput(_) => return Err(CorruptStream("cut")),
        }
        assert!(out.len() <= MAX_BLOCK + SCRATCH_SIZE);
    }
    Ok(plain)
}

#[test]
fn every_kernel_writes_the_same_blocks_and_reads_any_others() {
    let (mut rng, kernels) = (Rng::new(1), Kernel::available().collect::<Vec<_>>());
    assert!(kernels.len() > 1 || !cfg!(target_arch = "aarch64"), "NEON is there");
    for len in (1..140).chain([511, 1000, 4097, MAX_BLOCK - 1, MAX_BLOCK, 2 * MAX_BLOCK + 1]) {
        for plain in samples(&mut rng, len).into_iter().chain([vec![0; len], rng.sparse_bytes(len)]) {
            let portable = encode(&mut Encoder::with_kernel(kernels[kernels.len() - 1]), &plain);
            for &kernel in &kernels {
                assert!(encode(&mut Encoder::with_kernel(kernel), &plain) == portable, "{kernel:?}, {len}");
                assert!(decode_all(kernel, &portable).unwrap() == plain, "{kernel:?}, {len}");
            }
        }
    }
}

#[test]
fn each_kind_of_data_gets_its_recipe_even_after_another() {
    let mut encoder = Encoder::new();
    let recipes = [
        Recipe::Stored,
        Recipe::Lz4,
        Recipe::Squeezed { stride: 168, lz4: false },
        Recipe::Squeezed { stride: 0, lz4: true },
    ];
    for (plain, recipe) in samples(&mut Rng::new(2), 16 << 10).into_iter().zip(recipes) {
        for _ in 0..260 {
            assert!(decode_all(Kernel::best(), &encode(&mut encoder, &plain)).unwrap() == plain);
        }
        assert_eq!(encoder.recipe, recipe);
    }
}

#[test]
fn any_flip_is_refused_and_a_forgery_with_a_true_checksum_does_no_harm() {
    for plain in samples(&mut Rng::new(3), 1500) {
        let (sound, mut refused) = (encode(&mut Encoder::new(), &plain), 0);
        for bit in 0..8 * sound.len() {
            let mut block = sound.clone();
            block[bit / 8] ^= 1 << (bit % 8);
            assert!(decode_all(Kernel::best(), &block).is_err());
            let forged = checksum(&block);
            block[6..10].copy_from_slice(&forged);
            refused += usize::from(decode_all(Kernel::best(), &block).is_err());
        }
        assert!(refused >= 8 * (END_MARK.len() + PART_HEADER));
    }
}

#[test]
fn a_stored_stream_of_version_1_decodes() {
    let stream = include_bytes!("../../../tests/stored/packed-v1/stream");
    let plain = include_bytes!("../../../tests/stored/packed-v1/plain");
    assert!(Kernel::available().all(|kernel| decode_all(kernel, stream).unwrap() == plain));
    let later = [b"WP\x02", &stream[3..]].concat();
    assert!(decode_all(Kernel::best(), &later).unwrap_err().0.contains("later version"));
}
