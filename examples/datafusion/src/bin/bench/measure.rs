//! Timing two sides in turn, and checking that they give the same rows.

use std::time::Instant;

use arrow::array::{ArrayRef, RecordBatch};
use cpu_time::ProcessTime;
use datafusion_common::hash_utils::{RandomState, create_hashes};

use crate::Result;

/// Takes a side's batches, each with its partition.
pub type Output<'a> = &'a mut dyn FnMut(u32, RecordBatch);

/// Runs one side. It returns a count of its own, such as the bytes that it wrote.
pub type Side<'a> = &'a dyn Fn(Output<'_>) -> Result<u64>;

/// The seconds of a run, without those that checking its result took.
#[derive(Clone, Copy)]
pub struct Measured {
    wall: f64,
    cpu: f64,
    pub count: u64,
}

impl Measured {
    /// Four cells of a table: the peer's time, this one, and their ratio on the clock and in CPU time.
    pub fn beside(self, peer: Self) -> String {
        format!(
            "{:.2} | {:.2} | {:.2}x | {:.2}x",
            peer.wall,
            self.wall,
            peer.wall / self.wall,
            peer.cpu / self.cpu
        )
    }
}

/// The median run of each side. All must give the same rows in each partition, with `ordered` columns in the same order.
pub fn compare(sides: [Side<'_>; 2], ordered: &[usize], rounds: usize) -> Result<[Measured; 2]> {
    let (mut runs, mut expected) = ([vec![], vec![]], None);
    for _ in 0..rounds {
        for (side, runs) in sides.iter().zip(&mut runs) {
            let (measured, digest) = measure(side, ordered)?;
            assert_eq!(*expected.get_or_insert(digest), digest, "the sides give different rows");
            runs.push(measured);
        }
    }
    Ok(runs.map(|mut runs| {
        runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        runs[runs.len() / 2]
    }))
}

/// Returns a digest of the rows in any order, and one of the `ordered` columns in theirs.
fn measure(side: Side<'_>, ordered: &[usize]) -> Result<(Measured, [u64; 2])> {
    let (start, [mut rows, mut order], mut checking) = (Stopwatch::start(), [0u64; 2], (0.0, 0.0));
    let count = side(&mut |partition, batch| {
        let start = Stopwatch::start();
        let weight = 2 * u64::from(partition) + 1;
        rows = hashes(batch.columns()).fold(rows, |sum, row| sum.wrapping_add(row.wrapping_mul(weight)));
        let keys: Vec<_> = ordered.iter().map(|&column| batch.column(column).clone()).collect();
        order = hashes(&keys).fold(order, |digest, key| digest.wrapping_mul(31).wrapping_add(key));
        let (wall, cpu) = start.elapsed();
        checking = (checking.0 + wall, checking.1 + cpu);
    })?;
    let (wall, cpu) = start.elapsed();
    Ok((Measured { wall: wall - checking.0, cpu: cpu - checking.1, count }, [rows, order]))
}

fn hashes(columns: &[ArrayRef]) -> impl Iterator<Item = u64> {
    let mut hashes = vec![0; columns.first().map_or(0, |column| column.len())];
    create_hashes(columns, &RandomState::with_seed(0), &mut hashes).expect("the types can be hashed");
    hashes.into_iter()
}

struct Stopwatch(Instant, ProcessTime);

impl Stopwatch {
    fn start() -> Self {
        Self(Instant::now(), ProcessTime::now())
    }

    /// The seconds on the clock, and those of the CPU on all threads.
    fn elapsed(&self) -> (f64, f64) {
        (self.0.elapsed().as_secs_f64(), self.1.elapsed().as_secs_f64())
    }
}
