//! What `inspect` prints. Users' scripts read the JSON keys, so none is ever renamed or removed.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use indicatif::HumanBytes;
use serde::Serialize;

use crate::job::count;

const LARGEST_NAMED: usize = 5;
const BINS: u64 = 10;
const BAR_WIDTH: u64 = 40;

#[derive(Serialize)]
pub struct Report {
    pub shuffles: Vec<ShuffleReport>,
    pub verified: bool,
    pub problem_count: u64,
    /// The first of them.
    pub problems: Vec<Problem>,
}

#[derive(Default, Serialize)]
pub struct ShuffleReport {
    pub folder: String,
    pub shuffle: u32,
    pub maps: usize,
    pub maps_without_checksums: usize,
    pub records: Option<u64>,
    pub codec: Option<&'static str>,
    pub checksum: Option<&'static str>,
    pub partitions: usize,
    pub empty_partitions: usize,
    pub bytes: u64,
    /// The largest partition over the mean.
    pub skew: f64,
    pub largest: Vec<Partition>,
    pub histogram: Vec<Bin>,
}

#[derive(Serialize)]
pub struct Partition {
    partition: usize,
    bytes: u64,
}

/// The partitions with this many bytes, or more but fewer than the next bin's.
#[derive(Serialize)]
pub struct Bin {
    from_bytes: u64,
    partitions: u64,
}

#[derive(Serialize)]
pub struct Problem {
    file: String,
    partition: Option<u32>,
    problem: String,
}

impl Problem {
    pub fn new(file: &Path, partition: u32, problem: String) -> Self {
        Self { partition: Some(partition), ..Self::of_file(file, problem) }
    }

    pub fn of_file(file: &Path, problem: impl Into<String>) -> Self {
        Self { file: file.to_string_lossy().into(), partition: None, problem: problem.into() }
    }
}

impl ShuffleReport {
    /// The figures that follow from the size of each partition.
    pub fn of_sizes(sizes: &[u64]) -> Self {
        let (least, most) =
            (sizes.iter().copied().min().unwrap_or(0), sizes.iter().copied().max().unwrap_or(0));
        let (bytes, width) = (sizes.iter().sum(), (most - least) / BINS + 1);
        let mut histogram: Vec<_> = (least..=most)
            .step_by(width as usize)
            .map(|from_bytes| Bin { from_bytes, partitions: 0 })
            .collect();
        let mut largest: Vec<Partition> = vec![];
        for (partition, &bytes) in sizes.iter().enumerate() {
            histogram[((bytes - least) / width) as usize].partitions += 1;
            if bytes > largest.get(LARGEST_NAMED - 1).map_or(0, |last| last.bytes) {
                largest.push(Partition { partition, bytes });
                largest.sort_by_key(|named| Reverse(named.bytes));
                largest.truncate(LARGEST_NAMED);
            }
        }
        let skew = if bytes == 0 { 1.0 } else { most as f64 * sizes.len() as f64 / bytes as f64 };
        let empty_partitions = sizes.iter().filter(|&&size| size == 0).count();
        Self { partitions: sizes.len(), empty_partitions, bytes, skew, largest, histogram, ..Self::default() }
    }
}

impl Display for ShuffleReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (maps, partitions) = (count(self.maps as u64, "map"), count(self.partitions as u64, "partition"));
        let rows = self.records.map_or(String::new(), |records| format!("{}, ", count(records, "row")));
        writeln!(f, "shuffle {} in {:?}", self.shuffle, self.folder)?;
        writeln!(
            f,
            "  {maps}, {partitions} ({} empty), {rows}{}",
            self.empty_partitions,
            HumanBytes(self.bytes)
        )?;
        writeln!(
            f,
            "  codec {}, checksum {}",
            self.codec.unwrap_or("none or unknown"),
            self.checksum.unwrap_or("none")
        )?;
        writeln!(f, "  partitions by size:")?;
        let tallest = self.histogram.iter().map(|bin| bin.partitions).max().unwrap_or(0).max(1);
        for Bin { from_bytes, partitions } in &self.histogram {
            let bar = "#".repeat((partitions * BAR_WIDTH).div_ceil(tallest) as usize);
            writeln!(f, "    from {:>11} |{bar} {partitions}", HumanBytes(*from_bytes).to_string())?;
        }
        writeln!(f, "  the largest is {:.1}x the mean:", self.skew)?;
        self.largest.iter().try_for_each(|Partition { partition, bytes }| {
            writeln!(f, "    partition {partition}: {}", HumanBytes(*bytes))
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.shuffles.iter().try_for_each(|shuffle| writeln!(f, "{shuffle}"))?;
        for Problem { file, partition, problem } in &self.problems {
            let place = partition.map_or(String::new(), |partition| format!("partition {partition} of "));
            writeln!(f, "damaged: {place}{file:?}: {}", crate::failure::escape_controls(problem))?;
        }
        let unchecked: usize = self.shuffles.iter().map(|shuffle| shuffle.maps_without_checksums).sum();
        match (self.problem_count, self.verified, unchecked) {
            (0, false, _) => write!(f, "the indexes are sound; --verify checks the bytes too"),
            (0, true, 0) => write!(f, "the indexes and all bytes are sound"),
            (0, true, _) => write!(
                f,
                "no damage found, but the bytes of {} have no checksums",
                count(unchecked as u64, "map")
            ),
            (problems, ..) => write!(f, "{}", count(problems, "problem")),
        }
    }
}
