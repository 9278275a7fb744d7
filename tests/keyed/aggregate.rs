//! Aggregation against a `BTreeMap`.

use std::cell::Cell;

use tungsten::{Aggregator, AggregatorBuilder, Count, Error, Max, Min, Pairs, SpillMetrics, Sum, Tuning};

use crate::support::*;

fn run(settings: &AggregatorBuilder, budget: usize, pairs: &[Pair]) -> (Vec<Pair>, SpillMetrics) {
    let mut aggregator = settings.build(&pool(budget, Tuning::detect()).task()).unwrap();
    aggregator.write_batch(borrowed(pairs)).unwrap();
    by_key(aggregator.finish().unwrap())
}

fn by_key(mut records: Pairs) -> (Vec<Pair>, SpillMetrics) {
    let mut states = drain(&mut records);
    states.sort();
    (states, records.metrics())
}

#[test]
fn growing_states_in_any_budget_get_every_value_in_order() {
    let (in_memory, spilled, merged_twice) = (Cell::new(0), Cell::new(0), Cell::new(0));
    for_seeds(200, |rng| {
        let (count, distinct) = (rng.below(6000), rng.pick(&[1000, 5000]));
        let (pairs, temp) = (awkward_pairs(rng, count, distinct), tempfile::tempdir().unwrap());
        let settings = Aggregator::builder(Concat)
            .temp_dir(&temp)
            .merge_width(rng.pick(&[2, 5, 1000]))
            .background_spills(rng.below(2) == 0);
        let tuning = rng.pick(&[small_pages(), Tuning::detect()]);
        let memory =
            pool(settings.minimum_budget(&tuning) + rng.pick(&[0, 1, 30_000, 200_000, 4 * MIB]), tuning);
        let mut aggregator = settings.build(&memory.task()).unwrap();
        pairs.chunks(rng.pick(&[1, 300])).for_each(|batch| aggregator.write_batch(borrowed(batch)).unwrap());
        let (states, metrics) = by_key(aggregator.finish().unwrap());
        assert!(states == concatenated(&pairs));
        assert_eq!((memory.used(), files(temp.path())), (0, 0));
        [&in_memory, &spilled, &merged_twice]
            [usize::from(metrics.spills > 0) + usize::from(metrics.extra_merges > 0)]
        .update(|n| n + 1);
    });
    assert!(in_memory.get() > 10 && spilled.get() > 10 && merged_twice.get() > 10);
}

#[test]
fn ready_made_combiners_hold_at_the_extremes() {
    let pairs = [i64::MAX, i64::MAX, -1, i64::MIN, i64::MAX]
        .map(|value| (b"k".to_vec(), value.to_le_bytes().to_vec()));
    for (spill_after, spills) in [(u64::MAX, 0), (2, 3)] {
        let state = |settings: AggregatorBuilder| {
            let (mut states, metrics) = run(&settings.spill_after_records(spill_after), MIB, &pairs);
            assert_eq!((states.len(), metrics.spills), (1, spills));
            states.remove(0).1
        };
        assert_eq!(Count::decode(&state(Aggregator::builder(Count))).unwrap(), 5);
        assert_eq!(Sum::decode(&state(Aggregator::builder(Sum))).unwrap(), 2 * i128::from(i64::MAX) - 2);
        assert_eq!(Min::decode(&state(Aggregator::builder(Min))).unwrap(), i64::MIN);
        assert_eq!(Max::decode(&state(Aggregator::builder(Max))).unwrap(), i64::MAX);
    }
    let mut sums = Aggregator::new(&pool(MIB, small_pages()).task(), Sum).unwrap();
    assert!(matches!(sums.write(b"k", b"12"), Err(Error::InvalidArgument(_))));
}

#[test]
fn a_hash_of_two_bits_still_gives_one_row_per_key() {
    let two_bits = |key: &[u8]| u64::from(key[7]) << 62;
    for (distinct, spill_after, spills) in [(1000, u64::MAX, false), (1000, 700, true)] {
        let pairs = numbered(3000, |at| at % distinct);
        let (states, metrics) = run(
            &Aggregator::builder(Concat).hash(two_bits).spill_after_records(spill_after),
            8 * MIB,
            &pairs,
        );
        assert!(states == concatenated(&pairs) && (metrics.spills > 0) == spills);
    }
}

/// Each run ends at the probe limit, so the work per key is bounded.
#[test]
fn keys_that_all_collide_end_their_runs() {
    for hash in [|_: &[u8]| 0, |_: &[u8]| u64::MAX] {
        let pairs = numbered(7000, |at| at);
        let (states, metrics) = run(&Aggregator::builder(Concat).hash(hash), 64 * MIB, &pairs);
        assert!(states == concatenated(&pairs) && metrics.spills == 4, "{metrics:?}");
    }
}

/// A table that shared its hash with the last one would find these keys in a few long clusters.
#[test]
fn the_result_of_one_aggregation_is_even_input_for_the_next() {
    let mut first = Aggregator::new(&pool(64 * MIB, Tuning::detect()).task(), Count).unwrap();
    first.write_batch(borrowed(&numbered(300_000, |at| at))).unwrap();
    let (states, metrics) = run(&Aggregator::builder(Count), 64 * MIB, &drain(&mut first.finish().unwrap()));
    assert_eq!((states.len(), metrics.spills), (300_000, 0));
}

#[test]
fn parts_merge_to_one_state_per_key_unless_their_hashes_differ() {
    let (task, pairs) = (pool(64 * MIB, Tuning::detect()).task(), numbered(9000, |at| at * 31 % 4000));
    let part = |settings: &AggregatorBuilder, pairs: &[Pair]| {
        let mut aggregator = settings.build(&task).unwrap();
        aggregator.write_batch(borrowed(pairs)).unwrap();
        aggregator.finish().unwrap()
    };
    let settings = Aggregator::builder(Concat);
    let merged = settings.merge(&task, pairs.chunks(3000).map(|pairs| part(&settings, pairs)).collect());
    assert!(by_key(merged.unwrap()).0 == concatenated(&pairs));
    let strangers = vec![part(&settings, &pairs), part(&Aggregator::builder(Concat), &pairs)];
    assert!(matches!(settings.merge(&task, strangers), Err(Error::InvalidArgument(_))));
}
