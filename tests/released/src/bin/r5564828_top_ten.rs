//! The ten greatest values of each key, from four maps, in 4 MiB.

use tungsten::{
    Addition, Combiner, HashPartitioner, KeyOrder, MemoryManager, Result, ShuffleManager, ShuffleSpec,
};

/// Keeps up to ten big-endian `u64`s, greatest first. A value is a state of one.
struct TopTen;

impl Combiner for TopTen {
    fn initial_size(&self, value: &[u8]) -> usize {
        value.len()
    }

    fn growth(&self, state: &[u8], addition: Addition<'_>) -> usize {
        let (Addition::Value(later) | Addition::State(later)) = addition;
        later.len().min(10 * 8 - state.len())
    }

    fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        state.copy_from_slice(value);
        Ok(())
    }

    fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
        self.merge(state, value)
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        // Growth adds zeros at the end. No `u64` is less, so they are the first to be pushed out.
        let top = state.as_chunks_mut::<8>().0;
        for value in later.as_chunks::<8>().0 {
            if let Some(at) = top.iter().position(|kept| kept < value) {
                top[at..].rotate_right(1);
                top[at] = *value;
            }
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let (manager, task) = (ShuffleManager::new(folder.path()), MemoryManager::new(4 << 20).task());
    let spec = ShuffleSpec::new(4, HashPartitioner::new(8)).combiner(TopTen).order(KeyOrder::bytes());
    let shuffle = manager.register(spec)?;
    for map in 0..shuffle.maps() {
        let mut writer = shuffle.writer(&task, map)?;
        for row in (map as u64..400_000).step_by(4) {
            let value = row * 2_654_435_761 % 1_000_003;
            writer.write(format!("sensor-{}", row % 5), value.to_be_bytes())?;
        }
        writer.commit()?;
    }
    let mut reader = shuffle.reader(&task, 0..shuffle.partitions())?;
    while let Some((key, state)) = reader.next_pair()? {
        let top: Vec<_> = state.as_chunks().0.iter().map(|value| u64::from_be_bytes(*value)).collect();
        println!("{}: {top:?}", String::from_utf8_lossy(key));
    }
    Ok(())
}
