//! Joins orders to their customers in 2 MiB, though one customer's orders alone take 16 MB.

use tungsten::{HashPartitioner, KeyOrder, MemoryManager, ShuffleManager, ShuffleSpec};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, task) = (tempfile::tempdir()?, MemoryManager::new(2 << 20).task());
    let manager = ShuffleManager::new(folder.path());
    // Equal keys come in the order of their maps, so a group starts with its customer.
    let shuffle = manager.register(ShuffleSpec::new(2, HashPartitioner::new(4)).order(KeyOrder::bytes()))?;

    let mut customers = shuffle.writer(&task, 0)?;
    for (id, name) in [(1u32, "foundry"), (2, "mint"), (3, "lampworks")] {
        customers.write(id.to_be_bytes(), name)?;
    }
    customers.commit()?;

    let mut orders = shuffle.writer(&task, 1)?;
    for order in 0..1_000_000u32 {
        let customer: u32 = if order % 1000 == 0 { 2 } else { 3 };
        orders.write(customer.to_be_bytes(), (order % 10).to_le_bytes())?;
    }
    orders.commit()?;

    let mut groups = shuffle.reader(&task, 0..4)?.groups()?;
    while groups.next_key()?.is_some() {
        let name = String::from_utf8(groups.next_value()?.ok_or("a group has a value")?.to_vec())?;
        let (mut orders, mut kilograms) = (0, 0);
        while let Some(weight) = groups.next_value()? {
            (orders, kilograms) = (orders + 1, kilograms + u32::from_le_bytes(weight.try_into()?));
        }
        println!("{name}: {orders} orders, {kilograms} kg");
    }
    Ok(())
}
