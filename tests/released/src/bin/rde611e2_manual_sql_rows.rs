use tungsten::sql::{DataType, KeyColumn, RowKey, RowPartitioner};
use tungsten::{Format, MapOutput, MemoryManager, ShuffleWriter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let row = |id: i64| [&16u32.to_be_bytes()[..], &[0; 8], &id.to_le_bytes()].concat();
    let (batch, mut placed) = ([row(1), row(-1)].concat(), vec![]);
    let key = RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?;
    RowPartitioner::hash(key, 200)?.partition(&batch, &mut placed)?;
    assert_eq!([placed[0].0, placed[1].0], [69, 193]);

    let mut writer = ShuffleWriter::new(&MemoryManager::new(8 << 20).task(), Format::new(200)?)?;
    writer.write_batch(placed)?;
    writer.commit(&MapOutput::new(tempfile::tempdir()?.path(), 0, 0))?;
    Ok(())
}
