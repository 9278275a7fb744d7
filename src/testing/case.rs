//! One shuffle under any settings, checked against a plain model: a stable sort by partition.

use std::fs;

use crate::error::Result;
use crate::hardware::Tuning;
use crate::memory::{Allocator, MemoryManager};
use crate::shuffle::{ShuffleReader, ShuffleWriter, Strategy, WriteMetrics};
use crate::storage::output::{Format, Framing, MapOutput};

/// A partition and a record.
pub type Row = (u32, Vec<u8>);

/// What a reader must return for `rows`. Opaque records have no boundaries, so a partition's are joined.
pub fn grouped(format: Format, rows: &[Row]) -> Vec<Row> {
    let mut sorted = rows.to_vec();
    sorted.sort_by_key(|row| row.0);
    if format.framing() == Framing::LengthPrefixed {
        return sorted;
    }
    let partitions = sorted.chunk_by(|a, b| a.0 == b.0);
    let joined =
        partitions.map(|rows| (rows[0].0, rows.iter().flat_map(|row| &row.1).copied().collect::<Vec<_>>()));
    joined.filter(|row| !row.1.is_empty()).collect()
}

/// All that `reader` returns, in the form of [`grouped`].
pub fn read_rows(format: Format, mut reader: ShuffleReader) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = vec![];
    if format.framing() == Framing::LengthPrefixed {
        while let Some((partition, record)) = reader.next_record()? {
            rows.push((partition, record.to_vec()));
        }
    }
    while let Some((partition, bytes)) = reader.next_bytes()? {
        match rows.last_mut() {
            Some(row) if row.0 == partition => row.1.extend_from_slice(bytes),
            _ => rows.push((partition, bytes.to_vec())),
        }
    }
    Ok(rows)
}

#[derive(Clone, Debug)]
pub struct Case {
    pub format: Format,
    pub rows: Vec<Row>,
    /// The budget, above the writer's minimum.
    pub headroom: usize,
    pub tuning: Tuning,
    pub allocator: Allocator,
    pub strategy: Option<Strategy>,
    pub merge_width: usize,
    pub spill_after: u64,
    pub background: bool,
    /// Records per call. With 1 they are written singly.
    pub batch: usize,
}

impl Case {
    /// Writes and reads back. Panics unless the rows are the model's, the pool is at zero and no file is left over.
    pub fn check(&self) -> WriteMetrics {
        let (folder, temp) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut settings = ShuffleWriter::builder(self.format)
            .temp_dir(temp.path())
            .background_spills(self.background)
            .merge_width(self.merge_width)
            .spill_after_records(self.spill_after);
        if let Some(strategy) = self.strategy {
            settings = settings.strategy(strategy);
        }
        let budget = settings.minimum_budget(&self.tuning) + self.headroom;
        let memory = MemoryManager::builder()
            .budget(budget)
            .expected_tasks(1)
            .tuning(self.tuning)
            .allocator(self.allocator)
            .build();

        let mut writer = settings.build(&memory.task()).unwrap();
        for batch in self.rows.chunks(self.batch) {
            match batch {
                [(partition, record)] => writer.write(*partition, record).unwrap(),
                _ => writer
                    .write_batch(batch.iter().map(|(partition, record)| (*partition, &record[..])))
                    .unwrap(),
            }
            assert!(memory.used() + memory.idle() <= budget);
        }
        let status = writer.commit(&MapOutput::new(folder.path(), 0, 0)).unwrap();
        assert_eq!((memory.used(), fs::read_dir(&temp).unwrap().count()), (0, 0));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
        assert_eq!(status.metrics.records, self.rows.len() as u64);
        assert!(status.metrics.peak_memory_bytes as usize <= memory.peak() && memory.peak() <= budget);
        assert_eq!(status.data_bytes, fs::metadata(status.output.data_path()).unwrap().len());

        let memory = MemoryManager::builder().budget(1 << 30).tuning(self.tuning).build();
        let reader =
            ShuffleReader::open(&memory.task(), self.format, [status.output], 0..self.format.partitions());
        assert!(
            read_rows(self.format, reader.unwrap()).unwrap() == grouped(self.format, &self.rows),
            "the rows differ"
        );
        assert_eq!(memory.used(), 0);
        status.metrics
    }
}
