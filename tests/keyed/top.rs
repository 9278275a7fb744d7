//! `TopSorter` against a stable sort.

use tungsten::testing::Rng;
use tungsten::{KeyOrder, MemoryManager, Selection, Sorter, SorterBuilder, SpillMetrics, TopSorter};

type Input = Vec<([u8; 4], [u8; 8])>;

fn input(seed: u64, pairs: u64, keys: usize) -> Input {
    let mut rng = Rng::new(seed);
    (0..pairs).map(|number| ((rng.below(keys) as u32).to_be_bytes(), number.to_be_bytes())).collect()
}

fn top(settings: &SorterBuilder, selection: Selection, input: &Input) -> (Input, SpillMetrics) {
    let memory = MemoryManager::builder().budget(512 << 10).expected_tasks(1).build();
    let mut top = TopSorter::new(settings, selection, &memory.task()).unwrap();
    input
        .chunks(500)
        .for_each(|batch| top.write_batch(batch.iter().map(|(key, value)| (key, value))).unwrap());
    let (mut pairs, mut found) = (top.finish().unwrap(), vec![]);
    while let Some((key, value)) = pairs.next_pair().unwrap() {
        found.push((key.try_into().unwrap(), value.try_into().unwrap()));
    }
    (found, pairs.metrics())
}

#[test]
fn it_gives_the_start_of_a_stable_sort_in_any_order_of_keys() {
    let falling = Sorter::builder().order(KeyOrder::by(|a, b| b.cmp(a)));
    for (seed, keys) in [(1, 30), (2, 9000)] {
        let input = input(seed, 20_000, keys);
        for (settings, is_falling) in [(&Sorter::builder(), false), (&falling, true)] {
            for unique in [false, true] {
                let mut sorted = input.clone();
                sorted.sort_by(|a, b| if is_falling { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
                sorted.dedup_by(|a, b| unique && a.0 == b.0);
                for limit in [Some(0), Some(1), Some(700), None] {
                    let (found, _) = top(settings, Selection::all().limit(limit).unique(unique), &input);
                    let len = limit.map_or(sorted.len(), |limit| sorted.len().min(limit as usize));
                    assert!(found == sorted[..len], "{keys} {is_falling} {unique} {limit:?}");
                }
            }
        }
    }
}

#[test]
fn only_a_selection_that_outgrows_memory_spills() {
    let input = input(3, 100_000, 1 << 30);
    let mut sorted = input.clone();
    sorted.sort();
    for (limit, spills) in [(100, false), (30_000, true)] {
        let (found, metrics) = top(&Sorter::builder(), Selection::all().limit(limit), &input);
        assert!(found == sorted[..limit as usize]);
        assert_eq!(metrics.spills > 0, spills, "{limit}");
    }
}
