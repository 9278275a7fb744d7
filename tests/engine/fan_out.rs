//! Many spills, maps and partitions cost bounded descriptors, memory and system calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::testing::{ScriptedDisk, grouped};
use tungsten::{Codec, ShuffleReader, Tuning};

use crate::support::*;

#[test]
fn two_thousand_spills_hold_one_descriptor() {
    let (site, memory) = (Site::new(framed(7)), pool(MIB, small_pages()));
    let rows = rows(site.format, 2001 * 5, 50);
    let mut writer = site.settings().spill_after_records(5).build(&memory.task()).unwrap();
    write_all(&mut writer, &rows).unwrap();
    assert!(site.open_files() <= 1);
    assert_eq!(writer.commit(&site.output(0)).unwrap().metrics.spills, 2000);
    site.assert_holds(0, &rows);
}

#[test]
fn the_merge_width_follows_the_budget() {
    let extra_merges = |budget| {
        let site = Site::new(framed(3));
        let rows = rows(site.format, 701 * 4, 50);
        let status = site.write(
            &site.settings().spill_after_records(4),
            &pool(budget, Tuning::detect()).task(),
            &rows,
        );
        site.assert_holds(0, &rows);
        status.unwrap().metrics.extra_merges
    };
    assert!(
        extra_merges(MIB) > extra_merges(16 * MIB)
            && extra_merges(16 * MIB) > 0
            && extra_merges(128 * MIB) == 0
    );
}

#[test]
fn partitions_change_neither_the_spill_count_nor_the_system_calls_much() {
    let cost = |partitions: u32| {
        let (site, calls) =
            (Site::new(framed(partitions).with_codec(Codec::None)), Arc::new(AtomicUsize::new(0)));
        let counter = calls.clone();
        let disk = ScriptedDisk::new(move |_, _, len| {
            counter.fetch_add(1, SeqCst);
            Ok(len)
        });
        let mut writer =
            site.settings().faults(disk).build(&pool(32 * MIB, Tuning::detect()).task()).unwrap();
        writer
            .write_batch(
                (0..1_000_000u32).map(|n| (n.wrapping_mul(2_654_435_761) % partitions, &[9; 96][..])),
            )
            .unwrap();
        (writer.commit(&site.output(0)).unwrap().metrics.spills, calls.load(SeqCst))
    };
    let ((few, _), (many, calls)) = (cost(10), cost(100_000));
    assert!(few >= 3 && many <= 2 * few && calls < 10_000, "{few} and {many} spills, {calls} calls");
}

#[test]
fn ranges_of_maps_are_disjoint_pieces_of_the_whole() {
    let (site, memory) = (Site::new(framed(3)), pool(MIB, small_pages()));
    let rows = rows(site.format, 40 * 20, 30);
    for (map, rows) in (0..).zip(rows.chunks(20)) {
        let mut writer = site.settings().build(&memory.task()).unwrap();
        write_all(&mut writer, rows).unwrap();
        writer.commit(&site.output(map)).unwrap();
    }
    assert_eq!(site.read(0..40, 0..3).unwrap(), grouped(site.format, &rows));
    let pieces = [site.read(0..3, 1..2).unwrap(), site.read(3..8, 1..2).unwrap()];
    assert_eq!(pieces.concat(), site.read(0..8, 1..2).unwrap());

    let mut reader =
        ShuffleReader::open(&memory.task(), site.format, (0..40).map(|map| site.output(map)), 0..3).unwrap();
    while reader.next_record().unwrap().is_some() {
        assert!(site.open_files() <= 17);
    }
}
