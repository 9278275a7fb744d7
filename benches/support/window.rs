//! A window over one partition that is larger than its memory.

use std::time::{Duration, Instant};

use tungsten::MemoryManager;
use tungsten::sql::{
    Bound, DataType, Frame, Function, Input, Operator, Overflow, RowBatch, RowWindow, Rows, Step, Total,
    WindowFunction,
};
use tungsten::testing::Rng;

const BATCH_ROWS: usize = 1000;

/// The time of a sliding maximum, a shrinking minimum and the partition's sum, and the bytes that were spilled.
pub fn one_partition(rows: usize, memory: &MemoryManager) -> (Duration, u64) {
    let over = |function, lower, upper| WindowFunction::Aggregate {
        function,
        input: Input::Values(0),
        frame: Frame::between(lower, upper),
    };
    let settings = RowWindow::builder([DataType::Long, DataType::Long], [], [])
        .function(over(Function::Max, Bound::Rows(-999), Bound::Rows(0)))
        .function(over(Function::Min, Bound::Rows(0), Bound::Unbounded))
        .function(over(Function::Sum(Total::Long(Overflow::Fail)), Bound::Unbounded, Bound::Unbounded));
    let (mut rng, mut batch, mut out) = (Rng::new(1), vec![], RowBatch::default());
    let (began, mut batches) = (Instant::now(), 0..rows / BATCH_ROWS);
    let mut window = settings.build(&memory.task()).unwrap();
    loop {
        out.clear();
        match window.poll(&mut out).unwrap() {
            Step::NeedsInput(port) if batches.next().is_some() => {
                batch.clear();
                for _ in 0..BATCH_ROWS {
                    batch.extend(24u32.to_be_bytes());
                    batch.extend([0, rng.word() >> 40, rng.word()].map(u64::to_le_bytes).as_flattened());
                }
                let mut rows = Rows::new(&batch);
                window.push(port, &mut rows).unwrap();
                assert!(rows.is_empty(), "a window takes all rows of a partition before it gives one");
            }
            Step::NeedsInput(port) => window.end(port).unwrap(),
            Step::Rows => {}
            Step::Done => break,
        }
    }
    assert_eq!(window.metrics().rows_out, rows as u64);
    (began.elapsed(), window.metrics().spill.spilled_bytes)
}
