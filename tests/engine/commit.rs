//! The files are Spark's, and readers see one whole attempt.

use std::{fs, thread};

use tungsten::testing::{Operation, ScriptedDisk};
use tungsten::{Checksum, Codec, Error, Format};

use crate::support::*;

#[test]
fn the_three_files_have_sparks_layout() {
    for (checksum, empty, abc) in [
        (Checksum::Adler32, 1, 0x024D_0127),
        (Checksum::Crc32, 0, 0x3524_41C2),
        (Checksum::Crc32c, 0, 0x364B_3FB7),
    ] {
        let site = Site::new(Format::new(3).unwrap().with_codec(Codec::None).with_checksum(checksum));
        let rows = [(1, b"a".to_vec()), (1, b"bc".to_vec())];
        site.write(&site.settings().spill_after_records(1), &pool(MIB, small_pages()).task(), &rows).unwrap();
        let file = |extension: &str| {
            fs::read(site.folder.path().join(format!("shuffle_0_0_0.{extension}"))).unwrap()
        };
        assert_eq!(file("data"), b"abc");
        assert_eq!(file("index"), [0u64, 0, 3, 3].map(u64::to_be_bytes).concat());
        assert_eq!(
            file(&format!("checksum.{}", checksum.name())),
            [empty, abc, empty].map(u64::to_be_bytes).concat()
        );
    }
}

#[test]
fn of_two_attempts_at_once_the_first_wins_whole() {
    let memory = pool(8 * MIB, small_pages());
    for _ in 0..20 {
        let site = Site::new(framed(5));
        let attempts = [rows(site.format, 300, 50), rows(site.format, 200, 80)];
        let statuses = thread::scope(|scope| {
            let (site, memory) = (&site, &memory);
            let attempt = |rows| {
                scope
                    .spawn(move || site.write(&site.settings(), &memory.task(), Vec::as_slice(rows)).unwrap())
            };
            attempts.each_ref().map(attempt).map(|thread| thread.join().unwrap())
        });
        assert!(
            statuses[0].superseded != statuses[1].superseded
                && statuses[0].data_bytes == statuses[1].data_bytes
        );
        site.assert_holds(0, &attempts[usize::from(statuses[0].superseded)]);
        assert_eq!(site.files(), 3);
    }
}

#[test]
fn the_folder_is_locked_at_every_rename() {
    let (site, (report, locked)) = (Site::new(framed(5)), std::sync::mpsc::channel());
    let folder = fs::File::open(&site.folder).unwrap();
    let disk = ScriptedDisk::new(move |operation, _, len| {
        if operation == Operation::Rename {
            report.send(folder.try_lock().is_err()).unwrap();
        }
        Ok(len)
    });
    site.write(&site.settings().faults(disk), &pool(MIB, small_pages()).task(), &[]).unwrap();
    assert_eq!(Vec::from_iter(locked.try_iter()), [true; 3]);
}

#[test]
fn a_crash_between_the_renames_is_refused_and_then_replaced() {
    let (site, task) = (Site::new(framed(5)), pool(MIB, small_pages()).task());
    site.write(&site.settings(), &task, &rows(site.format, 100, 50)).unwrap();
    fs::remove_file(site.output(0).index_path()).unwrap();
    assert!(matches!(site.read([0], 0..5), Err(Error::Damaged { .. })));
    let second = rows(site.format, 70, 50);
    assert!(!site.write(&site.settings(), &task, &second).unwrap().superseded);
    site.assert_holds(0, &second);
}

#[test]
fn a_host_gets_the_same_data_file_and_its_segments() {
    let (site, task) = (Site::new(framed(50)), pool(MIB, small_pages()).task());
    let rows = rows(site.format, 60, 50);
    let lengths = site.write(&site.settings(), &task, &rows).unwrap().partition_lengths().unwrap();
    let (mut writer, path) = (site.settings().build(&task).unwrap(), site.folder.path().join("alone"));
    write_all(&mut writer, &rows).unwrap();
    let mut reported = vec![0; 50];
    writer.write_data_file(&path, |segment| reported[segment.partition as usize] = segment.len).unwrap();
    assert_eq!((reported, fs::read(path).unwrap()), (lengths, fs::read(site.output(0).data_path()).unwrap()));
}
