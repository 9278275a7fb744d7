//! Everything that grows with input is charged: the heap itself, counted, stays within the budget.
//!
//! It has a binary of its own and one test, because the allocator counts the whole process.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, RecordBatch, new_null_array};
use arrow_schema::DataType;
use peak_alloc::PeakAlloc;
use tungsten::arrow::{BatchShuffle, BatchSorter};
use tungsten::sql::{
    self, Bound, Frame, Function, Input, KeyColumn, Limit, Operator, RowAggregator, RowBatch, RowJoin,
    RowKey, RowTopN, RowWindow, Rows, Step, WindowFunction,
};
use tungsten::testing::{Field, push_row};
use tungsten::{
    Aggregator, Allocator, Codec, Count, Format, Framing, HashPartitioner, JoinKind, KeyOrder, MapOutput,
    MemoryManager, Result, ShuffleManager, ShuffleSpec, ShuffleWriter, Sorter, TaskMemory, Tuning,
};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BUDGET: usize = 8 << 20;
/// For what does not grow: handles, paths, and the pool's list of idle blocks.
const SLACK: usize = 32 << 10;

fn keys() -> impl Iterator<Item = [u8; 8]> {
    (0..600_000u64).map(|at| at.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes())
}

/// `work` returns how often it spilled.
#[track_caller]
fn assert_within_budget(work: impl FnOnce(&TaskMemory) -> Result<u64>) {
    let tuning = Tuning::detect().with_page_size(32 << 10).unwrap();
    let memory = MemoryManager::builder().budget(BUDGET).expected_tasks(1).tuning(tuning);
    let task = memory.allocator(Allocator::OnHeap).build().task();
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    assert!(work(&task).unwrap() > 0);
    let peak = HEAP.peak_usage() - before;
    assert!((BUDGET / 2..BUDGET + SLACK).contains(&peak), "{peak}");
}

#[test]
fn no_writer_or_reader_takes_more_heap_than_its_budget() {
    let folder = tempfile::tempdir().unwrap();
    for (map, partitions, codec) in [(0, 10, Codec::Lz4), (1, 100_000, Codec::Packed)] {
        assert_within_budget(|task| {
            let format = Format::new(partitions)?.with_codec(codec).with_framing(Framing::LengthPrefixed);
            let mut writer = ShuffleWriter::new(task, format)?;
            (0..)
                .zip(keys())
                .try_for_each(|(at, key)| writer.write(at % partitions, [key; 2].as_flattened()))?;
            Ok(writer.commit(&MapOutput::new(&folder, 0, map))?.metrics.spills)
        });
    }
    assert_within_budget(|task| {
        let mut sorter = Sorter::new(task)?;
        keys().try_for_each(|key| sorter.write(key, key))?;
        Ok(sorter.finish()?.metrics().spills)
    });
    assert_within_budget(|task| {
        let mut counts = Aggregator::new(task, Count)?;
        keys().try_for_each(|key| counts.write(key, ""))?;
        Ok(counts.finish()?.metrics().spills)
    });
    // With a key or two in each block, the reader merges a great many short stretches.
    let spec = ShuffleSpec::new(1, HashPartitioner::new(300_000)).order(KeyOrder::bytes());
    // A manager keeps indexes in a budget of its own, so this one is given none.
    let shuffle = ShuffleManager::with_memory(&folder, 0).register(spec).unwrap();
    assert_within_budget(|task| {
        let mut writer = shuffle.writer(task, 0)?;
        keys().try_for_each(|key| writer.write(key, ""))?;
        writer.commit()?;
        Ok(shuffle.reader(task, 0..shuffle.partitions())?.spill_metrics().spills)
    });
    batches_are_converted_within_the_budget(folder.path());
    sql_operators_keep_to_the_budget();
}

fn sql_operators_keep_to_the_budget() {
    let schema = [sql::DataType::Long, sql::DataType::Bytes];
    let (by, text) = ([KeyColumn::new(0, sql::DataType::Long)], Input::Values(1));
    let side = (schema.clone(), RowKey::new(2, by.clone()).unwrap());
    let frame = Frame::between(Bound::Rows(-9), Bound::Unbounded);
    let last = Function::Last { ignore_nulls: false };
    for (count, len) in [(100_000, 64), (2500, 4000)] {
        let mut input = vec![];
        for key in keys().take(count) {
            push_row(&mut input, &[Field::Word(u64::from_be_bytes(key)), Field::Bytes(vec![7; len])]);
        }
        // Each operator gives a row for each key.
        let run = |operator: &mut dyn Operator| {
            let (mut ports, mut out) = ([Rows::new(&input); 2], RowBatch::default());
            loop {
                match operator.poll(&mut out)? {
                    Step::Rows => out.clear(),
                    Step::NeedsInput(port) if ports[port].is_empty() => operator.end(port)?,
                    Step::NeedsInput(port) => operator.push(port, &mut ports[port])?,
                    Step::Done => break,
                }
            }
            assert_eq!(operator.metrics().rows_out, count as u64);
            Ok(operator.metrics().spill.spills)
        };
        assert_within_budget(|task| {
            run(&mut RowTopN::new(task, 2, &by, &by, Limit::Rank(1), &Sorter::builder())?)
        });
        let lasts = RowAggregator::builder(schema.clone(), [0]).function(last, text);
        assert_within_budget(|task| run(&mut lasts.build_sorted(task, 0)?));
        let window = RowWindow::builder(schema.clone(), [], []).function(WindowFunction::Aggregate {
            function: last,
            input: text,
            frame,
        });
        assert_within_budget(|task| run(&mut window.build(task)?));
        let join = RowJoin::builder(JoinKind::Full, side.clone(), side.clone());
        assert_within_budget(|task| run(&mut join.build(task)?));
    }
}

/// One long batch needs no copy of a column, and wide nulls come back one batch at a time.
fn batches_are_converted_within_the_budget(folder: &std::path::Path) {
    const ROWS: usize = 300_000;
    let floats: ArrayRef = Arc::new(Float64Array::from_iter_values((0..ROWS).map(|at| at as f64)));
    let distinct: ArrayRef =
        Arc::new(DictionaryArray::new(Int32Array::from_iter_values(0..ROWS as i32), floats.clone()));
    let long = RecordBatch::try_from_iter([("distinct", distinct), ("float", floats)]).unwrap();
    let nulls = new_null_array(&DataType::FixedSizeBinary(20_000), 10);
    let wide = RecordBatch::try_from_iter([("null", nulls)]).unwrap();
    assert_within_budget(|task| {
        let mut spills = 0;
        for (map, batch, times) in [(2, &long, 1), (3, &wide, 200)] {
            let keys = [(0, Default::default())];
            let shuffle = BatchShuffle::range(batch.schema(), keys, 1, &[batch.column(0).slice(0, 0)])?;
            let (mut writer, output) = (shuffle.writer(task)?, MapOutput::new(folder, 0, map));
            (0..times).try_for_each(|_| writer.write(batch))?;
            writer.commit(&output)?;
            let mut reader = shuffle.reader(task, [output], 0..1)?;
            let (mut sorter, mut rows) = (BatchSorter::builder(batch.schema(), keys).build(task)?, 0);
            while let Some((_, batch)) = reader.next_batch()? {
                sorter.write(&batch)?;
            }
            let mut sorted = sorter.finish()?;
            while let Some(batch) = sorted.next_batch()? {
                rows += batch.num_rows();
            }
            assert_eq!(rows, times * batch.num_rows());
            spills += sorted.metrics().spill.spills;
        }
        Ok(spills)
    });
}
