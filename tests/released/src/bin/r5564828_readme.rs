use tungsten::{Format, Framing, MapOutput, MemoryManager, ShuffleReader, ShuffleWriter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, task) = (tempfile::tempdir()?, MemoryManager::new(64 << 20).task());
    let format = Format::new(200)?.with_framing(Framing::LengthPrefixed);

    let mut writer = ShuffleWriter::new(&task, format)?;
    writer.write(7, "wolfram")?;
    let status = writer.commit(&MapOutput::new(folder.path(), 0, 0))?;

    let mut reader = ShuffleReader::open(&task, format, [status.output], 7..8)?;
    assert_eq!(reader.next_record()?, Some((7, &b"wolfram"[..])));
    Ok(())
}
