//! A row store against a vector.

use super::{RowCursor, RowStore};
use crate::error::{Error, Result};
use crate::memory::{MemoryManager, TaskMemory};
use crate::storage::runs::SpillSettings;
use crate::testing::Rng;

fn store_in(budget: usize, settings: &SpillSettings) -> (RowStore, TaskMemory, MemoryManager) {
    let memory = MemoryManager::builder().budget(budget).expected_tasks(1).build();
    let task = memory.task();
    (RowStore::new(settings, &task).unwrap(), task, memory)
}

/// A row that no other number has, unless it is very short.
fn row(number: usize, len: usize) -> Vec<u8> {
    number.to_le_bytes().into_iter().cycle().take(len).collect()
}

fn next_row(cursor: &mut RowCursor, store: &RowStore) -> Result<Option<Vec<u8>>> {
    Ok(cursor.next_rows(store)?.map(|mut rows| rows.next().unwrap().to_vec()))
}

fn rest(cursor: &mut RowCursor, store: &RowStore) -> Result<Vec<Vec<u8>>> {
    std::iter::from_fn(|| next_row(cursor, store).transpose()).collect()
}

#[test]
fn cursors_follow_a_vector_through_appends_spills_and_clears() {
    for seed in 0..8 {
        let (mut rng, budget) = (Rng::new(seed), [384 << 10, 8 << 20][seed as usize % 2]);
        let (mut store, task, memory) = store_in(budget, &SpillSettings::default());
        let (mut model, mut cursors) = (vec![], [(); 3].map(|()| (store.cursor().unwrap(), 0)));
        for _ in 0..600 {
            let (cursor, at) = &mut cursors[rng.below(3)];
            match rng.below(100) {
                0 => {
                    store.clear().unwrap();
                    model.clear();
                    cursors.iter_mut().for_each(|(_, at)| *at = 0);
                }
                1..5 => drop(task.spill(usize::MAX).unwrap()),
                5..9 => {
                    cursor.rewind();
                    *at = 0;
                }
                9..45 => {
                    for _ in 0..rng.below(60) {
                        let longest = if rng.below(100) == 0 { 40_000 } else { 300 };
                        model.push(row(model.len(), rng.below(longest)));
                        store.push(&model[model.len() - 1]).unwrap();
                    }
                }
                _ => {
                    for _ in 0..rng.below(300) {
                        assert!(next_row(cursor, &store).unwrap().as_ref() == model.get(*at), "seed {seed}");
                        *at = model.len().min(*at + 1);
                    }
                    let next = cursor.next_rows(&store).unwrap().map(|rows| rows.peek().unwrap());
                    assert!(next == model.get(*at).map(Vec::as_slice), "seed {seed}");
                }
            }
        }
        assert!(store.metrics().unwrap().spills > 0, "seed {seed}");
        drop((store, cursors));
        assert!(memory.used() == 0 && memory.peak() <= budget, "seed {seed}");
    }
}

#[test]
fn rows_are_written_once_however_often_they_are_read_and_a_clear_frees_them() {
    let (mut store, task, _) = store_in(256 << 10, &SpillSettings::default());
    let (mut cursor, idle) = (store.cursor().unwrap(), task.used());
    let rows: Vec<_> = (0..10_000).map(|number| row(number, 100)).collect();
    rows.iter().for_each(|row| store.push(row).unwrap());
    let written = store.metrics().unwrap();
    for _ in 0..3 {
        cursor.rewind();
        assert!(rest(&mut cursor, &store).unwrap() == rows);
    }
    assert!(written.spills > 2 && store.metrics().unwrap().spilled_bytes == written.spilled_bytes);
    store.clear().unwrap();
    assert_eq!((task.used(), rest(&mut cursor, &store).unwrap().len()), (idle, 0));
}

#[test]
fn a_cursor_goes_on_after_its_run_is_joined_with_others() {
    let (mut store, task, _) = store_in(256 << 10, &SpillSettings::default());
    let mut cursor = store.cursor().unwrap();
    // The first runs are the smallest, so those are joined.
    let rows: Vec<_> = (0..2500).map(|number| row(number, if number < 500 { 3000 } else { 4000 })).collect();
    for (number, row) in rows.iter().enumerate() {
        store.push(row).unwrap();
        if number % 3 == 0 {
            task.spill(usize::MAX).unwrap();
        }
        if number == 20 {
            assert!(next_row(&mut cursor, &store).unwrap().unwrap() == rows[0]);
        }
    }
    assert!(store.metrics().unwrap().extra_merges > 1);
    assert!(rest(&mut cursor, &store).unwrap() == rows[1..]);
}

#[test]
fn after_a_failed_spill_no_row_is_taken_and_none_is_missed() {
    let folder = tempfile::NamedTempFile::new().unwrap();
    let settings = SpillSettings { folders: vec![folder.path().join("below a file")], ..<_>::default() };
    let (mut store, _, _) = store_in(256 << 10, &settings);
    let mut cursor = store.cursor().unwrap();
    let failure = (0..1000).find_map(|number| store.push(&row(number, 1000)).err());
    assert!(matches!(failure, Some(Error::Io { .. })), "{failure:?}");
    assert!(matches!(store.push(&[]), Err(Error::AlreadyFailed { .. })));
    assert!(matches!(rest(&mut cursor, &store), Err(Error::AlreadyFailed { .. })));
}
