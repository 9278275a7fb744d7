//! What `--stats` writes. Users' scripts read these keys, so none is ever renamed or removed.

use std::collections::BTreeMap;
use std::time::Duration;

use tungsten::{SpillMetrics, WriteMetrics};

#[derive(Debug, Default, serde::Serialize)]
pub struct Stats {
    pub records: u64,
    pub spills: u64,
    pub spilled_bytes: u64,
    pub output_bytes: u64,
    pub peak_memory_bytes: u64,
    peak_resident_bytes: Option<u64>,
    threads: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<&'static str>,
    /// Each phase's time, summed over threads, and the `total` by the clock.
    seconds: BTreeMap<&'static str, f64>,
}

impl Stats {
    pub fn new(threads: usize) -> Self {
        Self { threads, ..Self::default() }
    }

    /// For one thread that only printed these bytes.
    pub fn of_output(output_bytes: u64) -> Self {
        Self { output_bytes, ..Self::new(1) }
    }

    pub fn add_time(&mut self, phase: &'static str, time: Duration) {
        *self.seconds.entry(phase).or_default() += time.as_secs_f64();
    }

    /// Counts a shuffle writer whose thread ran for `time`.
    pub fn add_writer(&mut self, metrics: &WriteMetrics, time: Duration) {
        self.records += metrics.records;
        self.spills += metrics.spills;
        self.spilled_bytes += metrics.spilled_bytes;
        self.output_bytes += metrics.written_bytes;
        self.strategy.get_or_insert(metrics.strategy.name());
        self.add_time(
            "read",
            time.saturating_sub(metrics.sort_time + metrics.spill_time + metrics.merge_time),
        );
        self.add_time("sort", metrics.sort_time);
        self.add_time("spill", metrics.spill_time);
        self.add_time("merge", metrics.merge_time);
    }

    /// Counts a thread that read these `rows`, and sorted or aggregated them, in `time`.
    pub fn add_reading(&mut self, rows: u64, metrics: &SpillMetrics, time: Duration) {
        self.records += rows;
        self.add_time("read", time.saturating_sub(metrics.sort_time + metrics.spill_time));
    }

    pub fn add_spills(&mut self, metrics: &SpillMetrics) {
        self.spills += metrics.spills;
        self.spilled_bytes += metrics.spilled_bytes;
        self.add_time("sort", metrics.sort_time);
        self.add_time("spill", metrics.spill_time);
    }

    /// Counts a result that was merged and written as `bytes`, in `time`.
    pub fn add_result(&mut self, metrics: &SpillMetrics, bytes: u64, time: Duration) {
        self.add_spills(metrics);
        self.output_bytes += bytes;
        self.add_time("merge", time);
    }

    pub fn close(&mut self, total: Duration, peak_memory: usize) {
        self.peak_memory_bytes = peak_memory as u64;
        self.add_time("total", total);
        self.peak_resident_bytes = peak_resident_bytes();
    }
}

fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
