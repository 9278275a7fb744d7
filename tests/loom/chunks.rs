//! Map outputs in memory, read while two threads move them to disk.

use std::sync::Arc;

use loom::thread;

pub mod memory {
    pub type MemoryBlock = Vec<u8>;

    pub trait Consumer {
        fn spillable(&self) -> usize;
        fn spill(&self) -> crate::Result<usize>;
    }
}

/// A file that keeps the first byte of each write.
pub mod storage {
    use std::collections::BTreeMap;

    use crate::Result;
    use crate::sync::{Mutex, lock};

    pub struct Disk;
    pub struct DiskFile(Mutex<BTreeMap<u64, u8>>);

    pub trait Target {
        fn write_at(&self, bytes: &[u8], position: u64) -> Result<()>;
    }

    impl Disk {
        pub fn create_unnamed(&self, _: &std::path::Path) -> Result<DiskFile> {
            Ok(DiskFile(Mutex::default()))
        }
    }

    impl DiskFile {
        pub fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<()> {
            buffer.fill(lock(&self.0)[&position]);
            Ok(())
        }
    }

    impl Target for DiskFile {
        fn write_at(&self, bytes: &[u8], position: u64) -> Result<()> {
            lock(&self.0).insert(position, bytes[0]);
            Ok(())
        }
    }
}

#[path = "../../src/shuffle/sinks/chunk_store.rs"]
mod shipped;

use memory::Consumer;
use shipped::ChunkStore;

#[test]
fn a_chunk_is_always_in_memory_or_in_the_file() {
    crate::check(|| {
        let store = Arc::new(ChunkStore::new(storage::Disk, "".into()));
        let (kept, lost) = (store.add(vec![7]), store.add(vec![8]));
        let spillers =
            [store.clone(), store.clone()].map(|store| thread::spawn(move || store.spill().unwrap()));
        let mut byte = [0];
        store.read(kept, 0, &mut byte).unwrap();
        store.remove(lost);
        spillers.into_iter().for_each(|spiller| _ = spiller.join().unwrap());
        assert_eq!((byte, store.spillable()), ([7], 0));
    });
}
