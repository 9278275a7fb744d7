//! A map output in memory, read while two threads move it to disk.

use std::sync::Arc;

use tungsten::{HashPartitioner, Layout, MemoryManager, ShuffleManager, ShuffleSpec};

#[test]
fn a_chunk_is_always_in_memory_or_in_the_file() {
    crate::check(2, || {
        let (folder, task) = (tempfile::tempdir().unwrap(), MemoryManager::new(1 << 20).task());
        let manager = Arc::new(ShuffleManager::new(&folder));
        let spec = ShuffleSpec::new(1, HashPartitioner::new(1)).layout(Layout::InMemory).fetch_limits(0, 0);
        let shuffle = manager.register(spec).unwrap();
        let mut writer = shuffle.writer(&task, 0).unwrap();
        writer.write("W", "tungsten").unwrap();
        writer.commit().unwrap();
        let mut reader = shuffle.reader(&task, 0..1).unwrap();

        let spillers =
            [manager.clone(), manager.clone()].map(|it| crate::spawn(move || it.spill(1).unwrap()));
        assert_eq!(reader.next_pair().unwrap(), Some((&b"W"[..], &b"tungsten"[..])));
        assert!(spillers.map(|spiller| spiller.join().unwrap()).iter().sum::<usize>() > 0);
    });
}
