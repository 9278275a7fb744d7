//! Shuffles a million records in 4 MiB of memory, and reads one partition back.

use tungsten::{Format, Framing, MapOutput, MemoryManager, ShuffleReader, ShuffleWriter, SqlHash};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let task = MemoryManager::new(4 << 20).task();
    let format = Format::new(200)?.with_framing(Framing::LengthPrefixed);

    let mut writer = ShuffleWriter::new(&task, format)?;
    for key in 0..1_000_000 {
        let partition = SqlHash::new().long(key).partition(format.partitions());
        writer.write(partition, format!("record {key}"))?;
    }
    let status = writer.commit(&MapOutput::new(folder.path(), 0, 0))?;
    println!(
        "{} records, {} spills, {} bytes",
        status.metrics.records, status.metrics.spills, status.data_bytes
    );

    let mut reader = ShuffleReader::open(&task, format, [status.output], 69..70)?;
    if let Some((partition, record)) = reader.next_record()? {
        println!("partition {partition} starts with {:?}", str::from_utf8(record)?);
    }
    Ok(())
}
