//! The shuffles of one job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use super::{Shuffle, ShuffleSpec};
use crate::error::Result;
use crate::memory::{MemoryManager, TaskMemory};
use crate::shuffle::sinks::SinkContext;
use crate::sync::{Mutex, MutexGuard, lock};

/// Registers shuffles, keeps their map outputs, and deletes them.
///
/// ```
/// use tungsten::{Count, HashPartitioner, MemoryManager, ShuffleManager, ShuffleSpec};
///
/// # let folder = tempfile::tempdir()?;
/// let (manager, task) = (ShuffleManager::new(folder.path()), MemoryManager::new(64 << 20).task());
/// let shuffle = manager.register(ShuffleSpec::new(1, HashPartitioner::new(8)).combiner(Count))?;
///
/// let mut writer = shuffle.writer(&task, 0)?;
/// writer.write_batch([("tin", ""); 2])?;
/// writer.commit()?;
///
/// let mut reader = shuffle.reader(&task, 0..8)?;
/// assert_eq!(reader.next_pair()?, Some((&b"tin"[..], &2u64.to_le_bytes()[..])));
/// manager.unregister(shuffle.id())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ShuffleManager {
    folder: PathBuf,
    pool: MemoryManager,
    memory: TaskMemory,
    next_id: AtomicU32,
    shuffles: Mutex<BTreeMap<u32, Shuffle>>,
}

impl ShuffleManager {
    /// A manager with [up to 64 MiB](Self::with_memory) of its own. Each shuffle gets a new folder
    /// `shuffle_<id>` in `folder`, which must exist. Its files stay until it is unregistered.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::with_memory(folder, 64 << 20)
    }

    /// A manager with this much memory, for outputs kept in memory and for lists of blocks at 24 bytes each.
    /// Up to half of it keeps the indexes of [`Layout::Indexed`](crate::Layout::Indexed), which makes reads quicker.
    ///
    /// It is apart from the tasks' pool: a task must never wait for memory that only finished maps hold.
    pub fn with_memory(folder: impl AsRef<Path>, bytes: usize) -> Self {
        let pool = MemoryManager::builder().budget(bytes).expected_tasks(1).build();
        Self {
            folder: folder.as_ref().into(),
            memory: pool.task(),
            pool,
            next_id: AtomicU32::new(0),
            shuffles: Mutex::default(),
        }
    }

    /// Starts a shuffle. Ids count from 0.
    pub fn register(&self, spec: ShuffleSpec) -> Result<Shuffle> {
        spec.spill.check()?;
        let (format, id) = (spec.format()?, self.next_id.fetch_add(1, Ordering::Relaxed));
        let open = || {
            let (folder, disk) = (self.folder.join(format!("shuffle_{id}")), spec.spill.disk(&self.memory));
            spec.layout.open(SinkContext {
                folder,
                id,
                maps: spec.maps,
                format,
                disk,
                memory: self.memory.clone(),
            })
        };
        let sink = spec.sink.clone().map_or_else(open, Ok)?;
        let shuffle = Shuffle::new(id, spec, format, sink);
        self.shuffles().insert(id, shuffle.clone());
        Ok(shuffle)
    }

    /// The shuffle of this id, if it is registered.
    pub fn shuffle(&self, id: u32) -> Option<Shuffle> {
        self.shuffles().get(&id).cloned()
    }

    /// Ends a shuffle, and deletes its map outputs. Returns whether it was registered.
    pub fn unregister(&self, id: u32) -> Result<bool> {
        let shuffle = self.shuffles().remove(&id);
        shuffle.map_or(Ok(false), |shuffle| shuffle.delete().map(|()| true))
    }

    /// Moves outputs from memory to disk until `bytes` are free or none is left. Returns the bytes freed.
    pub fn spill(&self, bytes: usize) -> Result<usize> {
        let mut freed = 0;
        while freed < bytes
            && let step @ 1.. = self.memory.spill(bytes - freed)?
        {
            freed += step;
        }
        Ok(freed)
    }

    /// The bytes of the manager's memory that are in use.
    pub fn used(&self) -> usize {
        self.pool.used()
    }

    /// The most bytes of the manager's memory that have been in use at once.
    pub fn peak(&self) -> usize {
        self.pool.peak()
    }

    fn shuffles(&self) -> MutexGuard<'_, BTreeMap<u32, Shuffle>> {
        lock(&self.shuffles)
    }
}
