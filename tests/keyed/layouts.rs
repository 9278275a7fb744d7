//! Each place for outputs: its files, its attempts, and how long it lasts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::testing::{Operation, ScriptedDisk};
use tungsten::{Codec, Error, Layout, MemoryManager, ShuffleManager};

use crate::support::*;

fn case(layout: Layout, maps: usize) -> KeyedCase {
    let maps = numbered(1000 * maps as u64, |at| at).chunks(1000).map(<[_]>::to_vec).collect();
    KeyedCase { layout, maps, codec: Codec::None, ..plain_case() }
}

#[test]
fn each_layout_has_its_count_of_files_and_only_the_first_outlasts_its_job() {
    let task = MemoryManager::new(64 * MIB).task();
    for (&layout, count) in Layout::ALL.iter().zip([3 * 6, 0, 6 * 5, 5]) {
        let (case, folder) = (case(layout, 6), tempfile::tempdir().unwrap());
        let shuffle = ShuffleManager::new(folder.path()).register(case.spec(folder.path())).unwrap();
        (0..6).for_each(|map| _ = case.write(&shuffle, &task, map).unwrap());
        case.read(&shuffle, &task).unwrap();
        assert_eq!(files(folder.path()), count, "{layout:?}");
        drop(shuffle);
        assert_eq!(files(folder.path()), if layout == Layout::Indexed { count } else { 0 });
    }
}

#[test]
fn consolidated_files_follow_the_maps_that_run_at_once() {
    let (case, folder, memory) =
        (case(Layout::Consolidated, 30), tempfile::tempdir().unwrap(), MemoryManager::new(64 * MIB));
    let shuffle = ShuffleManager::new(folder.path()).register(case.spec(folder.path())).unwrap();
    let slot = |first: usize| {
        (first..30).step_by(3).for_each(|map| _ = case.write(&shuffle, &memory.task(), map).unwrap())
    };
    std::thread::scope(|scope| (0..3).for_each(|first| drop(scope.spawn(move || slot(first)))));
    case.read(&shuffle, &memory.task()).unwrap();
    assert!([5, 10, 15].contains(&files(folder.path())));
}

#[test]
fn the_bytes_of_a_failed_or_a_late_attempt_are_never_read() {
    let task = MemoryManager::new(64 * MIB).task();
    for &layout in Layout::ALL {
        let (case, folder) = (case(layout, 2), tempfile::tempdir().unwrap());
        let writes_left = Arc::new(AtomicUsize::new(2));
        let left = writes_left.clone();
        let disk = ScriptedDisk::new(move |operation, _: Option<&_>, len| match operation {
            Operation::Write if left.fetch_sub(1, SeqCst) == 0 => Err(io::ErrorKind::StorageFull.into()),
            _ => Ok(len),
        });
        let manager = ShuffleManager::with_memory(folder.path(), 140_000);
        let shuffle = manager.register(case.spec(folder.path()).faults(disk)).unwrap();
        let other = KeyedCase { maps: vec![numbered(30_000, |at| !at)], ..case.clone() };
        assert!(matches!(other.write(&shuffle, &task, 0), Err(Error::DiskFull { .. })), "{layout:?}");
        assert!(shuffle.report(0).is_none() && manager.used() == 0);
        assert!(!case.write(&shuffle, &task, 0).unwrap().superseded);
        assert!(other.write(&shuffle, &task, 0).unwrap().superseded);
        case.write(&shuffle, &task, 1).unwrap();
        case.read(&shuffle, &task).unwrap();
        assert_eq!(shuffle.report(0).unwrap().pairs, 1000);
        assert!(layout != Layout::FilePerBlock || files(folder.path()) == 2 * 5);
    }
}

#[test]
fn an_attempt_whose_file_fails_to_close_is_not_stored() {
    let task = MemoryManager::new(64 * MIB).task();
    for (layout, last) in [(Layout::Indexed, 2), (Layout::FilePerBlock, 4), (Layout::Consolidated, 4)] {
        for failing in [0, last] {
            let (case, folder, mut closes) = (case(layout, 1), tempfile::tempdir().unwrap(), 0..);
            let disk = ScriptedDisk::new(move |operation, _: Option<&_>, len| match operation {
                Operation::Close if closes.next() == Some(failing) => {
                    Err(io::ErrorKind::QuotaExceeded.into())
                }
                _ => Ok(len),
            });
            let shuffle =
                ShuffleManager::new(&folder).register(case.spec(folder.path()).faults(disk)).unwrap();
            assert!(matches!(case.write(&shuffle, &task, 0), Err(Error::DiskFull { .. })), "{layout:?}");
            assert!(!case.write(&shuffle, &task, 0).unwrap().superseded);
            case.read(&shuffle, &task).unwrap();
        }
    }
}

#[test]
fn an_index_is_read_once_if_the_manager_has_room_for_it() {
    let task = MemoryManager::new(64 * MIB).task();
    for (memory, opens_per_map) in [(MIB, 5), (0, 5 * 4)] {
        let (case, folder) = (case(Layout::Indexed, 3), tempfile::tempdir().unwrap());
        let opens = Arc::new(AtomicUsize::new(0));
        let counter = opens.clone();
        let disk = ScriptedDisk::new(move |operation, _: Option<&_>, len| {
            counter.fetch_add(usize::from(operation == Operation::Open), SeqCst);
            Ok(len)
        });
        let manager = ShuffleManager::with_memory(&folder, memory);
        let shuffle = manager.register(case.spec(folder.path()).faults(disk)).unwrap();
        (0..3).for_each(|map| _ = case.write(&shuffle, &task, map).unwrap());
        case.read(&shuffle, &task).unwrap();
        opens.store(0, SeqCst);
        for partition in 0..5 {
            let mut reader = shuffle.reader(&task, partition..partition + 1).unwrap();
            while reader.next_pair().unwrap().is_some() {}
        }
        assert_eq!(opens.load(SeqCst), 3 * opens_per_map);
    }
}

#[test]
fn outputs_in_memory_move_to_one_file_under_pressure() {
    let (case, folder, task) =
        (case(Layout::InMemory, 40), tempfile::tempdir().unwrap(), MemoryManager::new(64 * MIB).task());
    let manager = ShuffleManager::with_memory(folder.path(), MIB);
    let shuffle = manager.register(case.spec(folder.path())).unwrap();
    for map in 0..40 {
        case.write(&shuffle, &task, map).unwrap();
        assert_eq!(files(folder.path()), usize::from(map >= 15));
    }
    case.read(&shuffle, &task).unwrap();
    assert!(manager.spill(usize::MAX).unwrap() > 0 && manager.used() < 64 << 10);
    case.read(&shuffle, &task).unwrap();
}
