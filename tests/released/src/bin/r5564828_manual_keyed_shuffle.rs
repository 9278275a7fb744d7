use tungsten::{HashPartitioner, KeyOrder, MemoryManager, ShuffleManager, ShuffleSpec, Sum};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, task) = (tempfile::tempdir()?, MemoryManager::new(64 << 20).task());
    let spec = ShuffleSpec::new(2, HashPartitioner::new(16)).combiner(Sum).order(KeyOrder::bytes());
    let shuffle = ShuffleManager::new(&folder).register(spec)?;

    for map in 0..2 {
        let mut writer = shuffle.writer(&task, map)?;
        writer.write("tin", Sum::encode(21))?;
        writer.commit()?;
    }

    let mut reader = shuffle.reader(&task, 0..shuffle.partitions())?;
    let (key, state) = reader.next_pair()?.ok_or("there is a key")?;
    assert_eq!((key, Sum::decode(state)?), (&b"tin"[..], 42));
    Ok(())
}
