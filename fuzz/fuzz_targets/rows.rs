//! Every reader of rows, on a batch with any bytes changed or cut off: rows or an error.
#![no_main]
#![allow(dead_code, unused_imports)]

include!("sql/modules.rs");

use tungsten::sql::{RowKey, RowPartitioner};

fn check(bytes: &[u8]) -> libfuzzer_sys::arbitrary::Result<()> {
    let mut generator = generate::Generator::new(bytes)?;
    let (description, mut batch) = (generator.description()?, generator.batch()?);
    let (spill_after, len, damage): (u8, u16, Vec<(u16, u8)>) = generator.choices.arbitrary()?;
    batch.truncate(usize::from(!len).max(1));
    for (at, byte) in damage {
        let at = usize::from(at) % batch.len().max(1);
        batch.get_mut(at).into_iter().for_each(|old| *old = byte);
    }
    run::run(&description, &batch, u64::from(!spill_after) + 1);

    let key = &description["Sort"]["key"];
    if let Ok(columns) = serde_json::from_value::<Vec<_>>(key["columns"].clone())
        && let Ok(key) = RowKey::new(key["fields"].as_u64().unwrap() as usize, columns)
    {
        for mut partitioner in
            [RowPartitioner::hash(key.clone(), 7), RowPartitioner::range(key, &batch)].into_iter().flatten()
        {
            _ = partitioner.partition(&batch, &mut vec![]);
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = check(bytes);
});
