use tungsten::{Join, JoinKind, JoinSide, Joined, MemoryManager};

fn main() -> tungsten::Result<()> {
    let task = MemoryManager::new(64 << 20).task();
    let mut customers = Join::builder(JoinKind::Anti).build_side(JoinSide::Left).build(&task)?;
    customers.write_batch([("1", "foundry"), ("2", "mint")])?;

    let mut without_orders = vec![];
    let mut keep = |row: Joined<'_>| -> tungsten::Result<()> {
        without_orders.extend(row.left.map(<[u8]>::to_vec));
        Ok(())
    };
    let mut orders = customers.probe()?;
    orders.write_batch([("2", "3 kg"), ("2", "1 kg")], &mut keep)?;
    orders.finish(&mut keep)?;
    assert_eq!(without_orders, [b"foundry"]);
    Ok(())
}
