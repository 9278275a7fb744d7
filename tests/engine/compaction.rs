//! Runs stay compressed in memory while they fit, and are small on disk when they do not.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tungsten::testing::{Field, Operation, Rng, Row, ScriptedDisk, push_row};
use tungsten::{Codec, Error, Tuning, WriteMetrics};

use crate::support::*;

/// Spark SQL's rows, of 68 bytes with their framing, which compress three to eight times.
fn sql_rows(partitions: u32, count: usize) -> Vec<Row> {
    let mut rng = Rng::new(14);
    let row = |index: usize| {
        let mut fields =
            [1 << 40, 1 << 16, 50, 7, 2].map(|limit| Field::Word(rng.below(limit) as u64)).to_vec();
        fields.extend([Field::Word(index as u64), Field::Null]);
        let mut row = vec![];
        push_row(&mut row, &fields);
        (rng.below(partitions as usize) as u32, row[4..].to_vec())
    };
    (0..count).map(row).collect()
}

fn write(site: &Site, budget: usize, rows: &[Row]) -> WriteMetrics {
    let memory = pool(budget, Tuning::detect());
    let mut writer = site.settings().build(&memory.task()).unwrap();
    write_all(&mut writer, rows).unwrap();
    let metrics = writer.commit(&site.output(0)).unwrap().metrics;
    assert!(memory.used() == 0 && metrics.peak_memory_bytes as usize <= memory.peak());
    metrics
}

#[test]
fn an_output_that_fits_half_the_share_is_never_spilled() {
    for partitions in [3, 200, 10_000] {
        let rows = sql_rows(partitions, 250_000);
        for &codec in Codec::ALL {
            let [ample, tight] = [(); 2].map(|()| Site::new(framed(partitions).with_codec(codec)));
            let output = write(&ample, 1024 * MIB, &rows).written_bytes;
            // The writer's own minimum must leave room for the rest.
            let share = (2 * output as usize).max(8 * tight.settings().minimum_budget(&Tuning::detect()));
            let metrics = write(&tight, share, &rows);
            assert!(
                metrics.spills == 0 && metrics.runs_in_memory > 0,
                "{codec:?}, {partitions}: {metrics:?}"
            );
            assert!(metrics.spilled_bytes == 0 && metrics.written_bytes <= output + output / 16, "{codec:?}");
            if partitions == 10_000 {
                tight.assert_holds(0, &rows);
            }
        }
    }
}

#[test]
fn a_tiny_pool_spills_at_most_twice_the_output_and_does_not_bloat_it() {
    for (partitions, codec) in
        [(200, Codec::Lz4), (200, Codec::Packed), (2000, Codec::Lz4), (2000, Codec::Packed)]
    {
        let rows = sql_rows(partitions, 200_000);
        let [ample, tight] = [(); 2].map(|()| Site::new(framed(partitions).with_codec(codec)));
        let (output, metrics) =
            (write(&ample, 256 * MIB, &rows).written_bytes, write(&tight, 1536 << 10, &rows));
        assert!(metrics.spills > 8 && metrics.spilled_bytes <= 2 * output, "{codec:?}: {metrics:?}");
        assert!(metrics.written_bytes <= output + output / 16, "{codec:?}: {output}, {metrics:?}");
        tight.assert_holds(0, &rows);
    }
}

#[test]
fn few_partitions_reuse_a_small_buffer_however_large_the_budget() {
    let metrics = write(&Site::new(framed(20).with_codec(Codec::Packed)), 256 * MIB, &sql_rows(20, 600_000));
    assert!(
        metrics.runs_in_memory == 4 && metrics.peak_memory_bytes < metrics.record_bytes * 3 / 4,
        "{metrics:?}"
    );
}

#[test]
fn a_refusal_or_a_spill_at_any_request_loses_nothing() {
    for (partitions, refuses) in [(3, true), (500, true), (500, false)] {
        let rows = sql_rows(partitions, 14_000);
        for trigger in 1.. {
            let site = Site::new(framed(partitions));
            let (budget, task) = scripted_task(MIB, Tuning::detect());
            let (inside, requests) = (task.clone(), AtomicUsize::new(0));
            budget.on_request(move |bytes| match requests.fetch_add(1, SeqCst) == trigger {
                true if refuses => 0,
                true => inside.spill(usize::MAX).map(|_| bytes).unwrap(),
                false => bytes,
            });
            let metrics = site.write(&site.settings().merge_width(2), &task, &rows).unwrap().metrics;
            budget.on_request(|bytes| bytes);
            site.assert_holds(0, &rows);
            assert_eq!((budget.held(), site.files()), (0, 3));
            if budget.requests() <= trigger {
                assert!(
                    metrics.runs_in_memory + metrics.spills > 2 && metrics.extra_merges > 0,
                    "{metrics:?}"
                );
                break;
            }
        }
    }
}

#[test]
fn runs_in_memory_move_to_disk_for_another_consumer_or_fail_cleanly() {
    for failing in [None, Some(Operation::Create), Some(Operation::Write)] {
        let (site, task) = (Site::new(framed(500)), pool(2 * MIB, Tuning::detect()).task());
        let disk = ScriptedDisk::new(move |operation, _, len| match Some(operation) == failing {
            true => Err(ErrorKind::StorageFull.into()),
            false => Ok(len),
        });
        let (mut writer, rows) = (site.settings().faults(disk).build(&task).unwrap(), sql_rows(500, 25_000));
        let minimum = task.used();
        write_all(&mut writer, &rows).unwrap();
        assert_eq!(site.files(), 0);
        let spilled = task.spill(1);
        if failing.is_some() {
            assert!(matches!(spilled, Err(Error::DiskFull { .. })) && (task.used(), site.files()) == (0, 0));
            continue;
        }
        assert_eq!(task.used(), minimum);
        let metrics = writer.commit(&site.output(0)).unwrap().metrics;
        assert!(metrics.spills > 2 && metrics.runs_in_memory == 0, "{metrics:?}");
        site.assert_holds(0, &rows);
    }
}
