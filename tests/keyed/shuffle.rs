//! Whole shuffles against the model, with every writer and in every layout.

use std::cell::RefCell;
use std::collections::BTreeSet;

use tungsten::{
    Count, Error, HashPartitioner, KeyOrder, KeySample, MemoryManager, Partitioner, RangePartitioner,
    ShuffleManager, ShuffleSpec, Tuning, WriterKind,
};

use crate::support::*;

#[test]
fn every_writer_and_layout_gives_the_models_pairs() {
    let seen = RefCell::new(BTreeSet::new());
    for_seeds(200, |rng| {
        let (case, folder) = (KeyedCase::generate(rng, 3000), tempfile::tempdir().unwrap());
        let manager = ShuffleManager::with_memory(folder.path(), rng.pick(&[150_000, 8 * MIB]));
        let shuffle = manager.register(case.spec(folder.path())).unwrap();
        let tuning = rng.pick(&[small_pages(), Tuning::detect()]);
        // Each step holds a pair that is beyond its buffers some times over.
        let largest = concatenated(case.maps.iter().flatten())
            .iter()
            .map(|pair| pair.0.len() + pair.1.len())
            .max()
            .unwrap_or(0);
        let headroom =
            rng.pick(&[0, 200_000, 8 * MIB]) + if largest > 1000 { 10 * largest.max(8192) } else { 0 };
        let above = |refusal| match refusal {
            Error::BudgetTooSmall { minimum, .. } => pool(minimum + headroom, tuning),
            other => panic!("{other}"),
        };
        let memory = above(shuffle.writer(&pool(0, tuning).task(), 0).unwrap_err());
        for (map, pairs) in case.maps.iter().enumerate() {
            let report = case.write(&shuffle, &memory.task(), map).unwrap();
            assert_eq!((report.pairs, memory.used()), (pairs.len() as u64, 0));
            let spills = report.combine.spills + report.sort.spills + report.write.spills;
            let kind = shuffle.writer_kind();
            seen.borrow_mut()
                .extend([format!("{kind:?} {:?}", case.layout), format!("{kind:?} {}", spills > 0)]);
        }
        let memory = above(shuffle.reader(&pool(0, tuning).task(), 0..case.partitions).unwrap_err());
        let read = case.read(&shuffle, &memory.task()).unwrap().read_metrics();
        let written = (0..case.maps.len()).map(|map| shuffle.report(map).unwrap().write);
        assert_eq!(
            (read.records, read.bytes),
            written.fold((0, 0), |sum, map| (sum.0 + map.records, sum.1 + map.written_bytes))
        );
        assert!(manager.unregister(shuffle.id()).unwrap());
        assert_eq!((memory.used(), manager.used(), files(folder.path())), (0, 0, 0));
    });
    assert_eq!(seen.borrow().len(), 4 * (4 + 2));
}

#[test]
fn the_manager_picks_the_writer_and_tracks_the_maps() {
    let (folder, task) = (tempfile::tempdir().unwrap(), MemoryManager::new(64 * MIB).task());
    let (manager, plain) = (ShuffleManager::new(folder.path()), ShuffleSpec::new(2, HashPartitioner::new(3)));
    let both = plain.clone().combiner(Count).order(KeyOrder::bytes());
    for (id, (spec, kind, word)) in (0..).zip([
        (plain.clone(), WriterKind::Partitioning, "opaque"),
        (plain.clone().combiner(Count), WriterKind::Combining, "combiner"),
        (plain.clone().order(KeyOrder::bytes()), WriterKind::Sorting, "order"),
        (both.clone(), WriterKind::CombiningAndSorting, "combines and then sorts"),
        (both.reduce_side_only(), WriterKind::Partitioning, "opaque"),
    ]) {
        let shuffle = manager.register(spec).unwrap();
        assert!(shuffle.id() == id && shuffle.writer_kind() == kind && kind.reason().contains(word));
    }
    let shuffle = manager.shuffle(0).unwrap();
    shuffle.writer(&task, 0).unwrap().commit().unwrap();
    assert!(
        shuffle.report(0).is_some()
            && shuffle.report(1).is_none()
            && shuffle.reader_of_maps(&task, 0..1, 0..3).is_ok()
    );
    assert!(matches!(shuffle.reader(&task, 0..3), Err(Error::MapMissing { map: 1, .. })));
    assert!(matches!(shuffle.writer(&task, 2), Err(Error::InvalidArgument(_))));
    assert!(
        manager.unregister(0).unwrap() && !manager.unregister(0).unwrap() && manager.shuffle(0).is_none()
    );
    assert!(matches!(shuffle.reader_of_maps(&task, 0..1, 0..3), Err(Error::InvalidArgument(_))));

    let second = ShuffleManager::new(folder.path());
    assert!(
        second.register(plain.clone()).is_ok() && second.register(plain).is_err(),
        "shuffle_1 is still there"
    );
}

#[test]
fn combining_stops_only_when_keys_are_nearly_all_distinct() {
    let (folder, task) = (tempfile::tempdir().unwrap(), MemoryManager::new(256 * MIB).task());
    let manager = ShuffleManager::new(folder.path());
    for (distinct, stops) in [(200_000, true), (100_000, false)] {
        let pairs = numbered(300_000, |at| at % distinct);
        let shuffle =
            manager.register(ShuffleSpec::new(1, HashPartitioner::new(4)).combiner(Concat)).unwrap();
        let mut writer = shuffle.writer(&task, 0).unwrap();
        writer.write_batch(borrowed(&pairs)).unwrap();
        let report = writer.commit().unwrap();
        assert_eq!(
            (report.stopped_combining, report.pairs, report.write.records),
            (stops, 300_000, if stops { 300_000 } else { distinct })
        );
        let mut reader = shuffle.reader(&task, 0..4).unwrap();
        let mut states: Vec<Pair> =
            std::iter::from_fn(|| reader.next_pair().unwrap().map(|(k, v)| (k.into(), v.into()))).collect();
        states.sort();
        assert!(states == concatenated(&pairs));
    }
}

#[test]
fn sixteen_tasks_take_turns_in_room_for_a_few() {
    let (folder, memory) = (tempfile::tempdir().unwrap(), pool(2 * MIB, small_pages()));
    let pairs = numbered(64_000, |at| at * 31 % 9000);
    let case = KeyedCase {
        maps: pairs.chunks(4000).map(<[_]>::to_vec).collect(),
        combines: true,
        comparator: Some(false),
        ..plain_case()
    };
    let shuffle = ShuffleManager::new(folder.path()).register(case.spec(folder.path())).unwrap();
    let side_by_side = |work: &(dyn Fn(usize) + Sync)| {
        std::thread::scope(|scope| (0..16).for_each(|at| drop(scope.spawn(move || work(at)))))
    };
    side_by_side(&|map| _ = case.write(&shuffle, &memory.task(), map).unwrap());
    side_by_side(&|_| _ = case.read(&shuffle, &memory.task()).unwrap());
    assert_eq!(memory.used(), 0);
}

#[test]
fn ranges_of_sorted_files_of_unequal_size_are_balanced() {
    let inputs = [0..5000u64, 5000..95_000, 95_000..100_000];
    let sample = |keys: std::ops::Range<u64>| {
        let mut sample = KeySample::new(2000);
        keys.for_each(|key| sample.add(&key.to_be_bytes()));
        sample
    };
    let ranges = RangePartitioner::new(10, KeyOrder::bytes(), inputs.map(sample));
    let partitions: Vec<_> = (0..100_000u64).map(|key| ranges.partition(&key.to_be_bytes())).collect();
    let sizes: Vec<_> = partitions.chunk_by(u32::eq).map(<[_]>::len).collect();
    assert!(
        partitions.is_sorted() && sizes.len() == 10 && sizes.iter().all(|size| (8000..12_000).contains(size)),
        "{sizes:?}"
    );
    assert_eq!(RangePartitioner::new(10, KeyOrder::bytes(), [KeySample::new(5)]).partition(b"any"), 0);
}

#[test]
fn a_partitioner_that_oversteps_is_refused_by_every_writer() {
    struct Wrong;
    impl Partitioner for Wrong {
        fn partitions(&self) -> u32 {
            2
        }
        fn partition(&self, _: &[u8]) -> u32 {
            2
        }
    }
    let (folder, task) = (tempfile::tempdir().unwrap(), MemoryManager::new(64 * MIB).task());
    let manager = ShuffleManager::new(folder.path());
    for spec in [ShuffleSpec::new(1, Wrong), ShuffleSpec::new(1, Wrong).order(KeyOrder::bytes())] {
        let mut writer = manager.register(spec).unwrap().writer(&task, 0).unwrap();
        assert!(matches!(
            writer.write(b"k", b"v").and_then(|()| writer.commit()),
            Err(Error::InvalidArgument(_))
        ));
    }
}
