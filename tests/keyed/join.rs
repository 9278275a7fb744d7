//! `Join` against nested loops over a map.

use std::collections::BTreeMap;

use tungsten::testing::Rng;
use tungsten::{Error, Join, JoinBuilder, JoinKind, JoinSide, Joined, MemoryManager, SpillMetrics, Tuning};

type Input = Vec<(Vec<u8>, Vec<u8>)>;
type Row = (Vec<u8>, Option<Vec<u8>>, Option<Vec<u8>>);

const KINDS: [JoinKind; 6] =
    [JoinKind::Inner, JoinKind::Left, JoinKind::Right, JoinKind::Full, JoinKind::Semi, JoinKind::Anti];

/// The rows in the order of a sorted join whose build side is the right one.
fn model(kind: JoinKind, left: &Input, right: &Input) -> Vec<Row> {
    let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, input) in [left, right].into_iter().enumerate() {
        input.iter().for_each(|(key, value)| groups.entry(key).or_default()[side].push(Some(value.clone())));
    }
    let mut rows = vec![];
    for (key, [mut left, mut right]) in groups {
        match kind {
            JoinKind::Semi if !right.is_empty() => right = vec![None],
            JoinKind::Anti if !right.is_empty() => right.clear(),
            JoinKind::Left | JoinKind::Full | JoinKind::Anti if right.is_empty() => right.push(None),
            JoinKind::Right | JoinKind::Full if left.is_empty() => left.push(None),
            _ => {}
        }
        rows.extend(
            left.iter()
                .flat_map(|ours| right.iter().map(|theirs| (key.clone(), ours.clone(), theirs.clone()))),
        );
    }
    rows
}

/// Returns the rows, whether the build side was hashed, and the metrics.
fn run(settings: JoinBuilder, budget: usize, build: &Input, probe: &Input) -> (Vec<Row>, bool, SpillMetrics) {
    let memory = MemoryManager::builder().budget(budget).expected_tasks(1).build();
    let (mut join, mut rows) = (settings.build(&memory.task()).unwrap(), vec![]);
    let mut keep = |row: Joined<'_>| -> tungsten::Result<()> {
        rows.push((row.key.to_vec(), row.left.map(<[u8]>::to_vec), row.right.map(<[u8]>::to_vec)));
        Ok(())
    };
    build
        .chunks(100)
        .for_each(|batch| join.write_batch(batch.iter().map(|(key, value)| (key, value))).unwrap());
    let mut join = join.probe().unwrap();
    for batch in probe.chunks(100) {
        join.write_batch(batch.iter().map(|(key, value)| (key, value)), &mut keep).unwrap();
    }
    let (is_hashed, metrics) = (join.is_hashed(), join.finish(&mut keep).unwrap());
    assert!(memory.used() == 0 && memory.peak() <= budget);
    (rows, is_hashed, metrics)
}

fn input(rng: &mut Rng, rows: usize, keys: usize) -> Input {
    let mut pair = |row: usize| {
        let key = rng.below(keys);
        (key.to_string().repeat(key % 5).into_bytes(), row.to_string().repeat(rng.below(12)).into_bytes())
    };
    (0..rows).map(&mut pair).filter(|(key, value)| !key.is_empty() || value.len() < 2 && rows < 100).collect()
}

#[test]
fn every_kind_gives_the_models_rows_hashed_partitioned_or_merged_and_from_either_side() {
    let mut rng = Rng::new(1);
    for (sizes, budget, fits) in [
        ([0, 50], 1 << 20, true),
        ([90, 70], 1 << 20, true),
        ([9000; 2], 16 << 20, true),
        ([24_000; 2], 512 << 10, false),
    ] {
        let [left, right] = sizes.map(|rows| input(&mut rng, rows, rows + 1));
        for kind in KINDS {
            let mut expected = model(kind, &left, &right);
            let (rows, _, metrics) = run(Join::builder(kind).sorted(true), budget, &right, &left);
            assert!(rows == expected && (metrics.spills == 0) == fits, "{kind:?} {sizes:?}: {metrics:?}");
            expected.sort();
            for (side, build, probe) in [(JoinSide::Right, &right, &left), (JoinSide::Left, &left, &right)] {
                let (mut rows, is_hashed, metrics) =
                    run(Join::builder(kind).build_side(side), budget, build, probe);
                rows.sort();
                assert!(rows == expected, "{kind:?} {side:?} {sizes:?}");
                assert_eq!((is_hashed, metrics.spills == 0), (fits, fits), "{kind:?} {side:?} {sizes:?}");
            }
        }
    }
}

#[test]
fn one_key_may_have_more_values_than_fit_on_both_sides() {
    let side = |rows: u8, len| (0..rows).map(|row| (b"hot".to_vec(), vec![row; len])).collect::<Input>();
    let (left, right) = (side(40, 16_000), side(50, 16_000));
    let (rows, is_hashed, metrics) = run(Join::builder(JoinKind::Inner), 512 << 10, &right, &left);
    assert!(rows == model(JoinKind::Inner, &left, &right) && !is_hashed);
    // Both sides are spilled by partition and to be sorted, and the build side once more to be read again. That is all.
    assert!(metrics.spills > 4 && metrics.spilled_bytes < (2 * 40 + 3 * 50) * 16_100, "{metrics:?}");
}

#[test]
fn a_table_that_runs_out_of_page_numbers_leaves_some_for_the_partitions() {
    let tuning = Tuning::detect().with_page_size(4 << 10).unwrap();
    let memory = MemoryManager::builder().budget(128 << 20).expected_tasks(1).tuning(tuning).build();
    let mut join = Join::new(&memory.task(), JoinKind::Inner).unwrap();
    (0..9000u32).for_each(|key| join.write_batch([(&key.to_be_bytes(), &[0; 3000])]).unwrap());
    let (mut join, mut rows) = (join.probe().unwrap(), 0);
    assert!(!join.is_hashed());
    let mut count = |_: Joined<'_>| -> tungsten::Result<()> {
        rows += 1;
        Ok(())
    };
    (0..9000u32).for_each(|key| join.write_batch([(&key.to_be_bytes(), "probe")], &mut count).unwrap());
    join.finish(&mut count).unwrap();
    assert_eq!(rows, 9000);
}

#[test]
fn a_table_that_is_being_probed_is_given_up_when_another_task_needs_its_memory() {
    for build_rows in [20_000u32, 60_000] {
        let memory = MemoryManager::builder().budget(4 << 20).expected_tasks(1).build();
        let mut join = Join::new(&memory.task(), JoinKind::Left).unwrap();
        (0..build_rows).for_each(|key| join.write_batch([(&key.to_be_bytes(), &[7; 80])]).unwrap());
        let (mut join, mut matched) = (join.probe().unwrap(), vec![]);
        let mut keep = |row: Joined<'_>| -> tungsten::Result<()> {
            matched.push((u32::from_be_bytes(row.key.try_into().unwrap()), row.right == Some(&[7; 80])));
            Ok(())
        };
        let mut probe = |keys: std::ops::Range<u32>| {
            keys.for_each(|key| join.write_batch([(&key.to_be_bytes(), "probe")], &mut keep).unwrap());
        };
        probe(0..5000);
        let (other, before) = (memory.task(), memory.used());
        let _share = other.reserve(100 << 10, "another task").unwrap();
        std::thread::scope(|threads| {
            let waiting = threads.spawn(|| other.reserve(1800 << 10, "another task").unwrap());
            let mut next = 5000;
            while !waiting.is_finished() {
                probe(next..next + 1);
                next += 1;
            }
            assert!(before > 2500 << 10 && waiting.join().is_ok());
            probe(next..next.max(70_000));
        });
        join.finish(&mut keep).unwrap();
        matched.sort();
        assert!(matched.iter().copied().eq((0..matched.len() as u32).map(|key| (key, key < build_rows))));
    }
}

#[test]
fn the_table_is_given_up_only_for_room_that_the_task_lacks() {
    const LITTLE: usize = 10_000;
    const MUCH: usize = 2 << 20;
    for rooms in [[LITTLE; 3], [MUCH, LITTLE, LITTLE], [LITTLE, MUCH, LITTLE], [LITTLE, LITTLE, MUCH]] {
        let [left_free, while_building, while_probing] = rooms;
        let task = MemoryManager::builder().budget(4 << 20).expected_tasks(1).build().task();
        let has_room = |bytes| task.reserve(bytes, "a long row").is_ok();
        let mut join = Join::builder(JoinKind::Inner).leave_free(left_free).build(&task).unwrap();
        let keys: Vec<_> = (0..20_000u32).map(u32::to_be_bytes).collect();
        join.write_batch(keys.iter().map(|key| (key, &[7; 80]))).unwrap();
        join.make_room(while_building).unwrap();
        assert!(has_room(while_building.max(left_free)), "{rooms:?}");

        let (mut join, mut matched) = (join.probe().unwrap(), vec![]);
        let mut keep = |row: Joined<'_>| -> tungsten::Result<()> {
            matched.push(row.key.to_vec());
            Ok(())
        };
        for keys in keys.chunks(7000) {
            join.write_batch(keys.iter().map(|key| (key, "probe")), &mut keep).unwrap();
            join.make_room(while_probing).unwrap();
            assert!(has_room(while_probing.max(left_free)), "{rooms:?}");
        }
        assert_eq!(join.is_hashed(), !rooms.contains(&MUCH), "{rooms:?}");
        join.finish(&mut keep).unwrap();
        matched.sort();
        assert!(matched == keys, "{rooms:?}");
    }
}

#[test]
fn after_the_callers_error_the_join_has_no_memory_and_goes_no_further() {
    let memory = MemoryManager::new(4 << 20);
    let mut join = Join::new(&memory.task(), JoinKind::Inner).unwrap();
    join.write_batch([("k", "v")]).unwrap();
    let mut join = join.probe().unwrap();
    assert!(matches!(join.write_batch([("k", "w")], |_| Err(Error::caller("no"))), Err(Error::Caller(_))));
    assert_eq!(memory.used(), 0);
    assert!(matches!(join.finish(|_| Ok(())), Err(Error::AlreadyFailed { .. })));
}
