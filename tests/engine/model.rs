//! Any records under any settings come back as a stable sort by partition would give them.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tungsten::testing::{Case, Rng};
use tungsten::{Allocator, Checksum, Codec, Format, Framing, Strategy as Ordering, Tuning};

use crate::support::*;

fn formats() -> impl Strategy<Value = Format> {
    let (partitions, framings) = (&[1, 2, 7, 200, 2000, 70_000], &[Framing::Opaque, Framing::LengthPrefixed]);
    (select(partitions), select(Codec::ALL), select(Checksum::ALL), select(framings)).prop_map(
        |(partitions, codec, checksum, framing)| {
            Format::new(partitions).unwrap().with_codec(codec).with_checksum(checksum).with_framing(framing)
        },
    )
}

fn tunings() -> impl Strategy<Value = Tuning> {
    (12..18u32, 1..14u32, select(&[64, 1000, 32 << 10, 64 << 10, 200_000])).prop_map(
        |(page, digit, block)| {
            let tuning = Tuning::detect().with_page_size(1 << page).unwrap();
            tuning.with_radix_bits(digit).unwrap().with_block_size(block).unwrap()
        },
    )
}

fn cases() -> impl Strategy<Value = Case> {
    let lengths = prop_oneof![20 => 0..40usize, 10 => 0..600usize, 1 => 4000..4200usize];
    let rows = (prop::collection::vec((any::<u32>(), lengths), 0..1200), select(&[0, 0, 70_000, 300_000]));
    let memory = (select(&[0, 10_000, 100_000, 4 * MIB]), select(&[Allocator::OnHeap, Allocator::OffHeap]));
    let strategy = select(&[None, Some(Ordering::Pointers), Some(Ordering::Chunks)]);
    let spilling =
        (select(&[2, 3, 1000]), select(&[30, 400, u64::MAX, u64::MAX]), select(&[1, 7, 1000]), any::<bool>());
    (formats(), tunings(), rows, memory, strategy, spilling).prop_map(
        |(
            format,
            tuning,
            (mut shapes, largest),
            (headroom, allocator),
            strategy,
            (merge_width, spill_after, batch, background),
        )| {
            shapes.insert(shapes.len() / 2, (1, largest));
            let mut rng = Rng::new(0);
            let row = |(key, len): (u32, usize)| {
                (key % format.partitions(), if key % 3 == 0 { rng.bytes(len) } else { rng.sparse_bytes(len) })
            };
            let rows = shapes.into_iter().map(row).collect();
            Case {
                format,
                rows,
                headroom,
                tuning,
                allocator,
                strategy,
                merge_width,
                spill_after,
                background,
                batch,
            }
        },
    )
}

#[test]
fn every_setting_gives_the_models_rows() {
    let config =
        Config { cases: 250, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() };
    let seen = [const { Cell::new(0) }; 6];
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        let metrics = case.check();
        let chunks = metrics.strategy == Ordering::Chunks;
        let paths = [
            chunks,
            !chunks,
            metrics.spills == 0,
            metrics.spills > 1,
            metrics.extra_merges > 0,
            metrics.runs_in_memory > 0,
        ];
        seen.iter().zip(paths).for_each(|(count, taken)| count.update(|count| count + usize::from(taken)));
        Ok(())
    });
    outcome.unwrap();
    assert!(seen.iter().all(|count| count.get() >= 5), "a path was hardly taken: {seen:?}");
}

#[test]
fn the_strategy_follows_partitions_and_record_size() {
    let chosen = |partitions, max_len| {
        let site = Site::new(framed(partitions));
        let task = pool(64 * MIB, Tuning::detect()).task();
        site.write(&site.settings(), &task, &rows(site.format, 300, max_len)).unwrap().metrics.strategy
    };
    assert_eq!(chosen(200, 50), Ordering::Chunks);
    assert_eq!(chosen(200, 20_000), Ordering::Pointers);
    assert_eq!(chosen(1 << 20, 50), Ordering::Pointers);
}

#[test]
fn records_of_every_awkward_size_come_back_and_are_accounted_for() {
    let (page, block) = (4096, Tuning::detect().block_size());
    let around = |size: usize| size - 9..=size + 1;
    let lengths = [0].into_iter().chain(around(page)).chain(around(block)).chain([3 * page, 3 * MIB, 0, 1]);
    let mut rng = Rng::new(1);
    let rows: Vec<_> = lengths.map(|len| (len as u32 % 3, rng.bytes(len))).collect();
    for strategy in [Ordering::Pointers, Ordering::Chunks] {
        // With a spill after every record, each is also the first after a spill.
        for spill_after in [1, u64::MAX] {
            let (format, tuning, allocator, strategy) =
                (framed(3), small_pages(), Allocator::OffHeap, Some(strategy));
            let rows = rows.clone();
            let case = Case {
                format,
                rows,
                headroom: MIB,
                tuning,
                allocator,
                strategy,
                merge_width: 4,
                spill_after,
                background: false,
                batch: 5,
            };
            let metrics = case.check();
            assert!(metrics.spills > 0 && metrics.peak_memory_bytes < 3 * MIB as u64);
        }
    }
}
