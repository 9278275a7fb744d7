//! Writing maps to files by the hash of a key, and reading each partition back as a reducer would.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::Int64Type;
use arrow::ipc::CompressionType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use tungsten::arrow::BatchShuffle;
use tungsten::{MapOutput, MemoryManager, SqlHash};
use tungsten_datafusion::Table;

use crate::Result;
use crate::measure::{Output, compare};

const BATCHES_OF_A_MAP: usize = 128;
/// The peer holds a map twice, which takes more than this.
const BUDGET: usize = 256 << 20;

pub fn print_table(table: &Table, rounds: usize) -> Result<()> {
    let key = table.column("l_partkey");
    println!("\n| Partitions | Arrow IPC, s | Ours, s | Speed-up | In CPU time | Its MB | Our bytes ÷ its |");
    println!("|---:|---:|---:|---:|---:|---:|---:|");
    for partitions in [200, 2000] {
        let [peer, ours] = compare(
            [&|output| with_ipc(table, key, partitions, output), &|output| {
                with_tungsten(table, key, partitions, output)
            }],
            &[key],
            rounds,
        )?;
        let bytes = ours.count as f64 / peer.count as f64;
        println!("| {partitions} | {} | {} | {bytes:.2} |", ours.beside(peer), peer.count / 1_000_000);
    }
    Ok(())
}

/// Returns the bytes of the data files.
fn with_tungsten(table: &Table, key: usize, partitions: u32, output: Output<'_>) -> Result<u64> {
    let (folder, task) =
        (tempfile::tempdir()?, MemoryManager::builder().budget(BUDGET).expected_tasks(1).build().task());
    let shuffle = BatchShuffle::hash(table.schema.clone(), [key], partitions)?;
    let (mut maps, mut bytes) = (vec![], 0);
    for (batches, map) in table.batches.chunks(BATCHES_OF_A_MAP).zip(0..) {
        let mut writer = shuffle.writer(&task)?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        let status = writer.commit(&MapOutput::new(folder.path(), 0, map))?;
        bytes += status.data_bytes;
        maps.push(status.output);
    }
    for partition in 0..partitions {
        let mut reader = shuffle.reader(&task, maps.iter().cloned(), partition..partition + 1)?;
        while let Some((partition, batch)) = reader.next_batch()? {
            output(partition, batch);
        }
    }
    Ok(bytes)
}

/// Returns the bytes of the files. Their indexes stay in memory.
fn with_ipc(table: &Table, key: usize, partitions: u32, output: Output<'_>) -> Result<u64> {
    let maps = table
        .batches
        .chunks(BATCHES_OF_A_MAP)
        .map(|batches| write_ipc(&concat_batches(&table.schema, batches)?, key, partitions));
    let (maps, mut block) = (maps.collect::<Result<Vec<_>>>()?, vec![]);
    for partition in 0..partitions as usize {
        for (file, offsets) in &maps {
            block.resize((offsets[partition + 1] - offsets[partition]) as usize, 0);
            file.read_exact_at(&mut block, offsets[partition])?;
            for batch in StreamReader::try_new(&block[..], None)? {
                output(partition as u32, batch?);
            }
        }
    }
    Ok(maps.iter().map(|(_, offsets)| offsets[partitions as usize]).sum())
}

/// Writes a stream for each partition. Returns the file, and where each starts and the last one ends.
///
/// A `take` from the whole map gives longer batches than one from each of its own, which compress better and faster.
fn write_ipc(map: &RecordBatch, key: usize, partitions: u32) -> Result<(File, Vec<u64>)> {
    let mut rows = vec![vec![]; partitions as usize];
    for (&key, row) in map.column(key).as_primitive::<Int64Type>().values().iter().zip(0..) {
        rows[SqlHash::new().long(key).partition(partitions) as usize].push(row);
    }
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::LZ4_FRAME))?;
    let (mut file, mut offsets) = (BufWriter::with_capacity(1 << 20, tempfile::tempfile()?), vec![0]);
    for rows in rows {
        let batch = take_record_batch(map, &UInt32Array::from(rows))?;
        let mut stream = StreamWriter::try_new_with_options(&mut file, map.schema_ref(), options.clone())?;
        stream
            .write(&RecordBatch::try_new(batch.schema(), batch.columns().iter().map(compacted).collect())?)?;
        stream.finish()?;
        offsets.push(file.stream_position()?);
    }
    Ok((file.into_inner()?, offsets))
}

/// Views that were taken still hold the strings of the whole map, and IPC would write them all.
fn compacted(array: &ArrayRef) -> ArrayRef {
    array.as_string_view_opt().map_or_else(|| array.clone(), |views| Arc::new(views.gc()))
}
