//! Sorts numbers across partitions: each holds a range of keys, in order.

use tungsten::{
    KeyBuilder, KeyOrder, KeyReader, KeySample, MemoryManager, RangePartitioner, ShuffleManager, ShuffleSpec,
};

/// One map's part of the numbers from −50,000 to 49,999, scrambled, as keys.
fn keys(map: usize) -> impl Iterator<Item = Vec<u8>> {
    let numbers = (map as i64..100_000).step_by(2).map(|at| at * 7919 % 100_000 - 50_000);
    numbers.map(|number| KeyBuilder::new().i64(number).as_bytes().to_vec())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, task) = (tempfile::tempdir()?, MemoryManager::new(2 << 20).task());
    let samples = [0, 1].map(|map| {
        let mut sample = KeySample::new(1000);
        keys(map).for_each(|key| sample.add(&key));
        sample
    });
    let ranges = RangePartitioner::new(4, KeyOrder::bytes(), samples);
    let manager = ShuffleManager::new(folder.path());
    let shuffle = manager.register(ShuffleSpec::new(2, ranges).order(KeyOrder::bytes()))?;

    for map in 0..2 {
        let mut writer = shuffle.writer(&task, map)?;
        keys(map).try_for_each(|key| writer.write(key, ""))?;
        writer.commit()?;
    }

    let mut next = -50_000;
    for partition in 0..4 {
        let (mut reader, first) = (shuffle.reader(&task, partition..partition + 1)?, next);
        while let Some((key, _)) = reader.next_pair()? {
            assert_eq!(KeyReader::new(key).i64(), Some(next));
            next += 1;
        }
        println!("partition {partition}: {first}..{next}");
    }
    Ok(())
}
