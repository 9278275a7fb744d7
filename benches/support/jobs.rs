//! The jobs that are timed. Each returns its own time, which leaves out set-up and the removal of files.

use std::fs;
use std::hint::black_box;
use std::time::{Duration, Instant};

use tungsten::testing::{PackedPointer, Rng, address, pointer_array};
use tungsten::{Codec, Format, Framing, MapOutput, MemoryManager, ShuffleWriter, Strategy, WriteMetrics};

use super::input::Input;

/// Holds any of the inputs.
pub const AMPLE: usize = 1 << 30;

/// A pool for one task at a time. It lives across runs, as an executor's does, so pages are recycled.
pub fn pool(budget: usize) -> MemoryManager {
    MemoryManager::builder().budget(budget).expected_tasks(1).build()
}

/// One map task, from its first record to its committed files.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub input: &'a Input<'a>,
    pub memory: &'a MemoryManager,
    pub codec: Codec,
    pub strategy: Option<Strategy>,
    /// How many times the input is written.
    pub copies: usize,
}

impl<'a> Write<'a> {
    pub fn new(input: &'a Input<'a>, memory: &'a MemoryManager, codec: Codec) -> Self {
        Self { input, memory, codec, strategy: None, copies: 1 }
    }

    pub fn run(self) -> (Duration, WriteMetrics) {
        let folder = tempfile::tempdir().unwrap();
        let format = Format::new(self.input.partitions).unwrap();
        let mut settings =
            ShuffleWriter::builder(format.with_codec(self.codec).with_framing(Framing::LengthPrefixed));
        if let Some(strategy) = self.strategy {
            settings = settings.strategy(strategy);
        }
        let began = Instant::now();
        let mut writer = settings.build(&self.memory.task()).unwrap();
        for _ in 0..self.copies {
            writer.write_batch(self.input.records()).unwrap();
        }
        let metrics = writer.commit(&MapOutput::new(folder.path(), 0, 0)).unwrap().metrics;
        let time = began.elapsed();
        assert_eq!(metrics.record_bytes as usize, self.copies * self.input.frames.len());
        (time, metrics)
    }
}

/// The least that any shuffle does: one copy, into recycled huge pages, and one `write`.
pub fn floor(frames: &[u8], memory: &MemoryManager) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let began = Instant::now();
    let mut block = memory.task().allocate(frames.len(), "the floor").unwrap();
    block[..frames.len()].copy_from_slice(frames);
    fs::write(folder.path().join("floor"), &block[..frames.len()]).unwrap();
    began.elapsed()
}

/// Pointers to records in arrival order, with uniform partitions.
pub fn pointers(count: usize, partitions: usize) -> Vec<PackedPointer> {
    let mut rng = Rng::new(0);
    (0..count)
        .map(|n| PackedPointer::new(rng.below(partitions) as u32, address(n >> 16, (n & 0xFFFF) * 32)))
        .collect()
}

pub fn sort_ours(pointers: &[PackedPointer], memory: &MemoryManager) -> Duration {
    let mut array = pointer_array(&memory.task(), memory.tuning().page_size(memory.budget()), pointers);
    let mut counters = vec![0; 1 << memory.tuning().radix_bits()];
    let began = Instant::now();
    array.sort(&mut counters);
    let time = began.elapsed();
    assert!(array.pieces().flatten().is_sorted());
    time
}

pub fn sort_radsort(pointers: &[PackedPointer]) -> Duration {
    time_sort(pointers, |pointers| radsort::sort_by_key(pointers, |pointer| pointer.partition()))
}

/// Addresses rise with arrival, so sorting whole words gives the stable order.
pub fn sort_unstable(pointers: &[PackedPointer]) -> Duration {
    time_sort(pointers, <[_]>::sort_unstable)
}

fn time_sort(pointers: &[PackedPointer], sort: impl Fn(&mut [PackedPointer])) -> Duration {
    let mut pointers = pointers.to_vec();
    let began = Instant::now();
    sort(black_box(&mut pointers));
    began.elapsed()
}
