use std::fs;
use std::sync::Arc;

use tempfile::TempDir;
use tungsten::testing::{Rng, Row, ScriptedBudget, grouped, read_rows};
use tungsten::{
    Format, Framing, MapOutput, MapStatus, MemoryManager, Result, ShuffleReader, ShuffleWriter, TaskMemory,
    Tuning, WriterBuilder,
};

pub const MIB: usize = 1 << 20;

pub fn framed(partitions: u32) -> Format {
    Format::new(partitions).unwrap().with_framing(Framing::LengthPrefixed)
}

/// `count` rows of up to `max_len` bytes, spread over the partitions.
pub fn rows(format: Format, count: usize, max_len: usize) -> Vec<Row> {
    let mut rng = Rng::new(count as u64);
    let mut row = |index: usize| {
        let len = rng.below(max_len + 1);
        let bytes = if index.is_multiple_of(2) { rng.bytes(len) } else { rng.sparse_bytes(len) };
        (rng.below(format.partitions() as usize) as u32, bytes)
    };
    (0..count).map(&mut row).collect()
}

pub fn small_pages() -> Tuning {
    Tuning::detect().with_page_size(4096).unwrap()
}

pub fn pool(budget: usize, tuning: Tuning) -> MemoryManager {
    MemoryManager::builder().budget(budget).expected_tasks(1).tuning(tuning).build()
}

pub fn scripted_task(limit: usize, tuning: Tuning) -> (Arc<ScriptedBudget>, TaskMemory) {
    let budget = ScriptedBudget::new(limit);
    (budget.clone(), pool(limit, tuning).task_builder().charge_to(budget).build())
}

pub fn write_all(writer: &mut ShuffleWriter, rows: &[Row]) -> Result<()> {
    writer.write_batch(rows.iter().map(|(partition, record)| (*partition, &record[..])))
}

/// One folder for a shuffle's outputs and spills.
pub struct Site {
    pub folder: TempDir,
    pub format: Format,
}

impl Site {
    pub fn new(format: Format) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), format }
    }

    pub fn settings(&self) -> WriterBuilder {
        ShuffleWriter::builder(self.format).temp_dir(self.folder.path())
    }

    pub fn output(&self, map: u64) -> MapOutput {
        MapOutput::new(self.folder.path(), 0, map)
    }

    /// Writes map 0.
    pub fn write(&self, settings: &WriterBuilder, task: &TaskMemory, rows: &[Row]) -> Result<MapStatus> {
        let mut writer = settings.build(task)?;
        write_all(&mut writer, rows)?;
        writer.commit(&self.output(0))
    }

    pub fn read(
        &self,
        maps: impl IntoIterator<Item = u64>,
        partitions: std::ops::Range<u32>,
    ) -> Result<Vec<Row>> {
        let (task, outputs) =
            (MemoryManager::new(256 * MIB).task(), maps.into_iter().map(|map| self.output(map)));
        read_rows(self.format, ShuffleReader::open(&task, self.format, outputs, partitions)?)
    }

    #[track_caller]
    pub fn assert_holds(&self, map: u64, rows: &[Row]) {
        assert!(
            self.read([map], 0..self.format.partitions()).unwrap() == grouped(self.format, rows),
            "the rows differ"
        );
    }

    /// The files in the folder, and the unnamed ones of it that are still open.
    pub fn files(&self) -> usize {
        fs::read_dir(&self.folder).unwrap().count() + self.open_files()
    }

    pub fn open_files(&self) -> usize {
        let targets = fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|fd| fs::read_link(fd.path()));
        targets.filter(|target| target.starts_with(self.folder.path())).count()
    }
}
