//! Runs in lent memory and on disk, compressed or not: the same records, true figures, and nothing left.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tungsten::testing::{CountingLender, Operation, Rng, ScriptedDisk};
use tungsten::{Error, Sorter, SorterBuilder, SpillMetrics, TaskMemory, Tuning};

use crate::support::*;

type Pair = (Vec<u8>, Vec<u8>);

const PAGE: usize = 12 << 10;

fn task(budget: usize, lender: &Arc<CountingLender>, compresses: bool) -> TaskMemory {
    let task = pool(budget, Tuning::detect()).task_builder().borrow_from(lender.clone());
    task.compress_spills(compresses).build()
}

/// A key of a number, and as its value a row of Spark SQL with that number, a small one and a text.
fn rows_by_number(count: usize) -> Vec<Pair> {
    let mut rng = Rng::new(1);
    let pair = |_| {
        let (number, text) = (rng.word() >> 40, rng.pick(&["tin", "tungsten", "rutherfordium"]).as_bytes());
        let head = [0, number, number % 7, 32 << 32 | text.len() as u64].map(u64::to_le_bytes);
        let row = [head.as_flattened(), text, &[0; 8][..text.len().wrapping_neg() % 8]].concat();
        ([&[1][..], &number.to_be_bytes()].concat(), row)
    };
    (0..count).map(pair).collect()
}

/// Sorts, with a call of `meanwhile` now and then, and checks the result.
fn sort(
    settings: &SorterBuilder,
    task: &TaskMemory,
    pairs: &[Pair],
    mut meanwhile: impl FnMut(),
) -> SpillMetrics {
    let (mut sorter, step) = (settings.build(task).unwrap(), pairs.len() / 20);
    for some in pairs.chunks(step) {
        sorter.write_batch(some.iter().map(|(key, value)| (key, value))).unwrap();
        meanwhile();
    }
    let (mut sorted, mut expected) = (sorter.finish().unwrap(), pairs.to_vec());
    expected.sort_by(|a, b| a.0.cmp(&b.0));
    for some in expected.chunks(step) {
        some.iter().for_each(|(key, value)| assert!(sorted.next_pair().unwrap() == Some((key, value))));
        meanwhile();
    }
    assert!(sorted.next_pair().unwrap().is_none());
    sorted.metrics()
}

#[test]
fn runs_stay_off_the_disk_while_there_are_pages() {
    let (site, lender) = (Site::new(framed(50)), CountingLender::new(PAGE, 100 * MIB));
    let (task, rows) = (task(MIB, &lender, false), rows(site.format, 40_000, 300));
    let written = site.write(&site.settings(), &task, &rows).unwrap().metrics;
    site.assert_holds(0, &rows);
    assert!(written.spills > 2 && written.peak_memory_bytes > 3 * MIB as u64);
    assert_eq!((written.spilled_bytes, written.spilled_memory_bytes), (0, 0));

    let (settings, mut lent) = (Sorter::builder().temp_dir(&site.folder), vec![]);
    let sorted = sort(&settings, &task, &rows_by_number(100_000), || {
        lent.push(lender.lent() + site.open_files() * 100 * MIB)
    });
    assert!(sorted.spills > 2 && sorted.spilled_bytes == 0 && sorted.peak_memory_bytes > 5 * MIB as u64);
    assert!(lent[38] < lent[19] / 4 && lent[19] < 10 * MIB, "pages go back as they are read: {lent:?}");
    assert_eq!((task.spilled_bytes(), lender.lent()), (0, 0));
}

#[test]
fn short_segments_are_compressed_only_once_while_the_lender_has_room_to_spare() {
    let site = Site::new(framed(3000));
    let rows: Vec<_> =
        (0..3000).cycle().zip(rows_by_number(200_000)).map(|(partition, pair)| (partition, pair.1)).collect();
    let plain: usize = rows.iter().map(|(_, row)| row.len()).sum();
    let [compressed, uncompressed] = [0, 100 * MIB].map(|spare| {
        let lender = CountingLender::with_spare(PAGE, 100 * MIB, spare);
        let task = task(2 * MIB, &lender, false);
        let mut writer = site.settings().use_spare_room(true).build(&task).unwrap();
        write_all(&mut writer, &rows).unwrap();
        let lent = lender.lent();
        task.return_lent(lent / 2).unwrap();
        writer.commit(&site.output(spare as u64)).unwrap();
        site.assert_holds(spare as u64, &rows);
        lent
    });
    assert!(
        compressed < plain / 2 && uncompressed > plain - 2 * MIB,
        "{compressed} and {uncompressed} of {plain}"
    );
}

#[test]
fn records_are_the_same_whichever_pages_are_lent_or_wanted_back() {
    let mut spilled_in_part = 0;
    for seed in 0..24 {
        let mut rng = Rng::new(seed);
        let lender =
            CountingLender::new(rng.pick(&[1000, PAGE, 200_000]), rng.pick(&[0, MIB / 4, MIB, 100 * MIB]));
        let task = pool(MIB, Tuning::detect()).task_builder().borrow_from(lender.clone());
        let task = task.compress_spills(seed % 3 > 0).encrypt_spills(seed % 2 == 0).build();
        let site = Site::new(framed(rng.pick(&[3, 3000])));
        let (width, most) = (rng.pick(&[2, 100]), rng.pick(&[40, 3000, 50_000]));
        let mut bytes = |most| {
            let len = rng.below(most);
            if seed % 5 == 0 { rng.bytes(len) } else { rng.sparse_bytes(len) }
        };
        let pairs: Vec<Pair> = (0..4 * MIB / (most + 60)).map(|_| (bytes(20), bytes(most))).collect();
        let mut want_back = || _ = task.return_lent(rng.below(100_000)).unwrap();

        let sorted =
            sort(&Sorter::builder().temp_dir(&site.folder).merge_width(width), &task, &pairs, &mut want_back);
        assert!(sorted.spills > 0 && sorted.spilled_bytes <= task.spilled_bytes(), "seed {seed}");
        spilled_in_part += usize::from(sorted.spilled_bytes > 0 && sorted.peak_memory_bytes > MIB as u64);

        let rows = rows(site.format, pairs.len(), most);
        let mut writer = site.settings().merge_width(width).build(&task).unwrap();
        for some in rows.chunks(rows.len() / 20) {
            write_all(&mut writer, some).unwrap();
            want_back();
        }
        writer.commit(&site.output(0)).unwrap();
        site.assert_holds(0, &rows);
        assert_eq!((lender.lent(), task.used(), site.open_files()), (0, 0, 0), "seed {seed}");
    }
    assert!(spilled_in_part > 3);
}

#[test]
fn another_thread_takes_pages_back_at_any_time() {
    let (site, lender, done) =
        (Site::new(framed(50)), CountingLender::new(PAGE, 100 * MIB), AtomicBool::new(false));
    let (task, rows) = (task(MIB, &lender, true), rows(site.format, 40_000, 300));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                task.return_lent(PAGE).unwrap();
                std::thread::yield_now();
            }
        });
        let work = scope.spawn(|| {
            while task.spilled_bytes() == 0 {
                sort(&Sorter::builder().temp_dir(&site.folder), &task, &rows_by_number(100_000), || {});
                site.write(&site.settings(), &task, &rows).unwrap();
                site.assert_holds(0, &rows);
            }
        });
        let outcome = work.join();
        done.store(true, SeqCst);
        outcome.unwrap();
    });
    assert_eq!(lender.lent(), 0);
}

#[test]
fn a_page_that_the_disk_refuses_stays_lent() {
    let full = ScriptedDisk::new(|operation, _, len| match operation {
        Operation::Write => Err(io::ErrorKind::StorageFull.into()),
        _ => Ok(len),
    });
    let lender = CountingLender::new(PAGE, 100 * MIB);
    let (task, mut refusals) = (task(MIB, &lender, true), 0);
    sort(&Sorter::builder().faults(full), &task, &rows_by_number(50_000), || {
        refusals += usize::from(matches!(task.return_lent(1), Err(Error::DiskFull { .. })));
    });
    assert!(refusals > 10 && task.spilled_bytes() == 0);
}

#[test]
fn a_limit_on_records_sends_runs_to_disk_and_the_task_counts_them_to_the_end() {
    let lender = CountingLender::new(PAGE, 100 * MIB);
    let task = task(8 * MIB, &lender, false);
    let mut sorter = Sorter::builder().spill_after_records(1000).build(&task).unwrap();
    sorter.write_batch(rows_by_number(3500).iter().map(|(key, value)| (key, value))).unwrap();
    assert_eq!(lender.lent(), 0);
    drop(sorter);
    assert!(task.spilled_bytes() > 3000 * 57);
}

#[test]
fn rows_are_compressed_by_column_and_noise_is_left_alone() {
    let mut rng = Rng::new(2);
    let noise = (0..10_000).map(|_| (rng.bytes(8), rng.bytes(1000))).collect();
    let large = (0..40).map(|_| (rng.bytes(8), b"wolfram ".repeat(40_000))).collect();
    for (pairs, least_ratio) in [(rows_by_number(200_000), 10), (large, 50), (noise, 1)] {
        let [plain, compressed] = [false, true].map(|compresses| {
            let task = task(8 * MIB, &CountingLender::new(PAGE, 0), compresses);
            sort(&Sorter::builder(), &task, &pairs, || {}).spilled_bytes
        });
        assert!(
            compressed > 0 && compressed * least_ratio <= plain + plain / 1000,
            "{compressed} of {plain}"
        );
    }
}

#[test]
fn runs_stay_plain_while_the_lender_has_room_to_spare() {
    let rows = rows_by_number(100_000);
    let [compressed, partly, plain] = [0, MIB, 100 * MIB].map(|spare| {
        let (lender, mut most) = (CountingLender::with_spare(PAGE, 100 * MIB, spare), 0);
        sort(&Sorter::builder(), &task(4 * MIB, &lender, true), &rows, || most = most.max(lender.lent()));
        most
    });
    assert!(compressed < MIB && (MIB..2 * MIB).contains(&partly) && plain > 4 * MIB, "{partly} and {plain}");
}

#[test]
fn plain_pages_are_compressed_on_their_way_to_disk() {
    let (mut rng, mut rows) = (Rng::new(3), rows_by_number(100_000));
    // Blocks of noise do not shrink, and so lie between compressed ones.
    rows.iter_mut().step_by(20_000).for_each(|(_, value)| *value = rng.bytes(70_000));
    for page in [1000, PAGE, 124 << 10] {
        let [plain, compressed] = [false, true].map(|compresses| {
            let lender = CountingLender::with_spare(page, 100 * MIB, 100 * MIB);
            let task = task(4 * MIB, &lender, compresses);
            let take_back = || assert!(task.return_lent(rng.pick(&[MIB, usize::MAX])).is_ok());
            sort(&Sorter::builder(), &task, &rows, take_back).spilled_bytes
        });
        assert!(compressed > 0 && 2 * compressed < plain, "{compressed} of {plain} in pages of {page}");
    }
}
