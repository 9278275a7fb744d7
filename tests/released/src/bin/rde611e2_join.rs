//! Joins orders to their customers in 2 MiB, though one customer's orders alone take 16 MB.

use std::collections::BTreeMap;
use std::error::Error;

use tungsten::{Join, JoinKind, Joined, MemoryManager};

fn main() -> Result<(), Box<dyn Error>> {
    // The right side is written first. It does not fit, so the join sorts both sides and merges them.
    let mut orders = Join::new(&MemoryManager::new(2 << 20).task(), JoinKind::Left)?;
    for order in 0..1_000_000u32 {
        let customer: u32 = if order % 1000 == 0 { 2 } else { 3 };
        orders.write_batch([(&customer.to_be_bytes(), &(order % 10).to_le_bytes())])?;
    }

    let mut totals = BTreeMap::<Vec<u8>, (u32, u32)>::new();
    let mut add = |row: Joined<'_>| -> Result<(), Box<dyn Error>> {
        let (orders, kilograms) =
            totals.entry(row.left.ok_or("a left join keeps the left")?.to_vec()).or_default();
        if let Some(weight) = row.right {
            (*orders, *kilograms) = (*orders + 1, *kilograms + u32::from_le_bytes(weight.try_into()?));
        }
        Ok(())
    };
    let mut customers = orders.probe()?;
    for (id, name) in [(1u32, "foundry"), (2, "mint"), (3, "lampworks")] {
        customers.write_batch([(&id.to_be_bytes(), name)], &mut add)?;
    }
    customers.finish(&mut add)?;

    for (name, (orders, kilograms)) in totals {
        println!("{}: {orders} orders, {kilograms} kg", String::from_utf8(name)?);
    }
    Ok(())
}
