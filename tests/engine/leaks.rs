//! Whatever fails, nothing is committed, no file is left, and the pool is at zero.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tungsten::testing::{Operation, ScriptedDisk, faulty_reader, grouped, read_rows};
use tungsten::{CancelToken, Codec, Error, ShuffleReader};

use crate::support::*;

#[test]
fn failing_the_nth_file_operation_leaves_nothing() {
    let (format, memory) = (framed(4), pool(MIB, small_pages()));
    let rows = rows(format, 600, 3000);
    for failing in 0.. {
        let (site, mut operations) = (Site::new(format), 0..);
        let disk = ScriptedDisk::new(move |_, _, len| match operations.next() == Some(failing) {
            true => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
            false => Ok(len),
        });
        let settings = site.settings().spill_after_records(150).merge_width(2).sync(true).faults(disk);
        let outcome = site.write(&settings, &memory.task(), &rows);
        assert_eq!(memory.used(), 0);
        match outcome {
            Err(error) => {
                assert!(matches!(error, Error::DiskFull { .. }) && site.files() == 0, "{failing}: {error}")
            }
            Ok(status) => {
                assert!(failing > 40 && status.metrics.extra_merges > 0, "only {failing} operations");
                return site.assert_holds(0, &rows);
            }
        }
    }
}

#[test]
fn an_error_from_closing_any_written_file_fails_the_write() {
    let (format, memory) = (framed(4), pool(MIB, small_pages()));
    // The spill file is closed first. A commit then closes three files, and a host's data file is one.
    for (whole, closes) in [(true, 4), (false, 2)] {
        for failing in 0..=closes {
            let (site, mut seen) = (Site::new(format), 0..);
            let disk = ScriptedDisk::new(move |operation, _, len| match operation {
                Operation::Close if seen.next() == Some(failing) => Err(ErrorKind::QuotaExceeded.into()),
                _ => Ok(len),
            });
            let mut writer =
                site.settings().spill_after_records(50).faults(disk).build(&memory.task()).unwrap();
            write_all(&mut writer, &rows(format, 100, 50)).unwrap();
            let outcome = match whole {
                true => writer.commit(&site.output(0)).map(drop),
                false => writer.write_data_file(&site.output(0).data_path(), drop).map(drop),
            };
            assert_eq!(outcome.is_ok(), failing == closes);
            assert!(outcome.is_ok() || matches!(outcome, Err(Error::DiskFull { .. })) && site.files() == 0);
        }
    }
}

#[test]
fn failing_the_nth_read_is_an_error_and_never_fewer_rows() {
    let (site, memory) = (Site::new(framed(4)), pool(MIB, small_pages()));
    let rows = rows(site.format, 600, 3000);
    site.write(&site.settings(), &memory.task(), &rows).unwrap();
    for failing in 0.. {
        let mut operations = 0..;
        let disk = ScriptedDisk::new(move |_, _, len: usize| match operations.next() == Some(failing) {
            true => Err(ErrorKind::TimedOut.into()),
            false => Ok(len.min(50_000)),
        });
        let reader = faulty_reader(&memory.task(), site.format, &[site.output(0)], 0..4, disk);
        match reader.and_then(|reader| read_rows(site.format, reader)) {
            Err(error) => assert!(matches!(error, Error::Io { .. }) && memory.used() == 0),
            Ok(read) => return assert!(failing > 15 && read == grouped(site.format, &rows)),
        }
    }
}

#[test]
fn a_source_that_panics_half_way_publishes_nothing() {
    let (site, memory) = (Site::new(framed(4).with_codec(Codec::None)), pool(MIB, small_pages()));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut writer = site.settings().build(&memory.task()).unwrap();
        writer.write_batch((0..).map(|index| {
            assert!(index < 50_000, "the source gives up, with {} spill file open", site.open_files());
            (index % 4, &[1; 100][..])
        }))
    }));
    assert!(outcome.unwrap_err().downcast::<String>().unwrap().contains("with 1 spill file"));
    assert_eq!((memory.used(), site.files()), (0, 0));
}

#[test]
fn a_writer_that_failed_holds_nothing_and_cannot_commit() {
    let (site, memory) = (Site::new(framed(4)), pool(MIB, small_pages()));
    let mut writer = site.settings().build(&memory.task()).unwrap();
    write_all(&mut writer, &rows(site.format, 30_000, 100)).unwrap();
    assert!(matches!(writer.write(4, b"beyond the last partition"), Err(Error::InvalidArgument(_))));
    assert_eq!((memory.used(), site.files()), (0, 0));
    assert!(matches!(writer.write(0, b""), Err(Error::AlreadyFailed { .. })));
    assert!(matches!(writer.commit(&site.output(0)), Err(Error::AlreadyFailed { .. })));
}

#[test]
fn a_cancelled_commit_leaves_nothing() {
    let (site, memory, token) = (Site::new(framed(4)), pool(MIB, small_pages()), CancelToken::new());
    let mut writer =
        site.settings().build(&memory.task_builder().cancel_token(token.clone()).build()).unwrap();
    write_all(&mut writer, &rows(site.format, 30_000, 100)).unwrap();
    token.cancel();
    assert!(matches!(writer.commit(&site.output(0)), Err(Error::Cancelled)));
    assert_eq!((memory.used(), site.files()), (0, 0));
}

#[test]
fn a_reader_dropped_after_one_record_releases_everything() {
    let (site, memory) = (Site::new(framed(4)), pool(MIB, small_pages()));
    site.write(&site.settings(), &memory.task(), &rows(site.format, 1000, 100)).unwrap();
    let mut reader = ShuffleReader::open(&memory.task(), site.format, [site.output(0)], 0..4).unwrap();
    assert!(reader.next_record().unwrap().is_some() && memory.used() > 0);
    drop(reader);
    assert_eq!((memory.used(), site.open_files()), (0, 0));
}
