//! Spills merge whole, or the merge says which one is damaged.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use tungsten::testing::{Operation, Rng, ScriptedDisk, grouped};
use tungsten::{Codec, Error, Tuning};

use crate::support::*;

/// Damages the spill file just before its first read.
fn damaging(site: &Site, damage: impl Fn(&File) + Send + 'static) -> tungsten::WriterBuilder {
    let mut done = false;
    site.settings().faults(ScriptedDisk::new(move |operation, file, len| {
        if let (Operation::Read, Some(file), false) = (operation, file, done) {
            damage(file);
            done = true;
        }
        Ok(len)
    }))
}

#[test]
fn a_spill_that_is_cut_names_its_folder_and_run() {
    // Each record is one block, and so every cut at a multiple of 64 plus the header is at a block's end.
    let (rows, tuning) = (vec![(0, vec![5; 60]); 6000], Tuning::detect().with_block_size(64).unwrap());
    for (cut, run) in [(0, 0), (20 + 64 * 100, 0), (20 + 64 * 100 + 30, 0), (20 + 64 * 2000 + 30, 1)] {
        let site = Site::new(framed(1).with_codec(Codec::None));
        let settings = damaging(&site, move |file| file.set_len(cut).unwrap()).spill_after_records(2000);
        let error = site.write(&settings, &pool(8 * MIB, tuning).task(), &rows).unwrap_err();
        let Error::SpillDamaged { folder, run: named, .. } = &error else { panic!("{error}") };
        assert!(folder == site.folder.path() && (run..=1).contains(named) && site.files() == 0, "{error}");
    }
}

#[test]
fn a_spill_damaged_in_place_fails_the_merge_or_the_read() {
    for (partitions, codec) in [(2, Codec::Lz4), (2, Codec::None), (500, Codec::Lz4), (2, Codec::Snappy)] {
        for at in [0, 9, 5000, 77_777] {
            let site = Site::new(framed(partitions).with_codec(codec));
            let flip = move |file: &File| {
                let mut byte = [0];
                file.read_exact_at(&mut byte, at).unwrap();
                file.write_all_at(&[byte[0] ^ 1], at).unwrap();
            };
            let settings = damaging(&site, flip).spill_after_records(1000);
            let written =
                site.write(&settings, &pool(8 * MIB, small_pages()).task(), &rows(site.format, 3000, 200));
            let error = written.and_then(|_| site.read([0], 0..partitions)).map(drop).unwrap_err();
            assert!(matches!(error, Error::SpillDamaged { .. } | Error::Damaged { .. }), "{error}");
        }
    }
}

#[test]
fn a_kernel_copy_that_falls_short_gives_identical_bytes() {
    let format = framed(2).with_codec(Codec::None);
    let rows = rows(format, 3000, 2000);
    let write = |copy: fn(usize) -> io::Result<usize>| {
        let site = Site::new(format);
        let disk = ScriptedDisk::new(
            move |operation, _, len| if operation == Operation::Copy { copy(len) } else { Ok(len) },
        );
        let settings = site.settings().spill_after_records(1000).faults(disk);
        let status = site.write(&settings, &pool(16 * MIB, small_pages()).task(), &rows).unwrap();
        site.assert_holds(0, &rows);
        (std::fs::read(status.output.data_path()).unwrap(), status.metrics.kernel_copied_bytes)
    };
    let (whole, copied) = write(Ok);
    assert!(copied > MIB as u64 || !cfg!(target_os = "linux"));
    assert!(write(|len| Ok(len.min(1001))) == (whole.clone(), copied));
    assert!(write(|_| Ok(0)) == (whole.clone(), 0));
    assert!(write(|_| Err(ErrorKind::Unsupported.into())) == (whole, 0));
}

#[test]
fn each_partition_decodes_alone_after_any_number_of_spills() {
    for (&codec, spills) in Codec::ALL.iter().flat_map(|codec| [0, 1, 2, 50].map(|spills| (codec, spills))) {
        let site = Site::new(framed(5).with_codec(codec));
        let mut rng = Rng::new(spills);
        let rows: Vec<_> =
            (0..(spills + 1) * 40).map(|_| (rng.pick(&[1, 3]), rng.sparse_bytes(500))).collect();
        let settings = site.settings().spill_after_records(40);
        let status = site.write(&settings, &pool(8 * MIB, small_pages()).task(), &rows).unwrap();
        let lengths = status.partition_lengths().unwrap();
        assert_eq!((status.metrics.spills, lengths.iter().sum()), (spills, status.data_bytes));
        assert_eq!([lengths[0], lengths[2], lengths[4]], [0; 3]);
        let alone = (0..5).flat_map(|partition| site.read([0], partition..partition + 1).unwrap());
        assert!(alone.eq(grouped(site.format, &rows)));
    }
}

#[test]
fn committing_straight_after_a_spill_keeps_a_huge_partition_and_999_tiny_ones() {
    let (site, task) = (Site::new(framed(1000)), pool(16 * MIB, small_pages()).task());
    let rows: Vec<_> =
        (0..20_000u32).map(|n| (if n < 1000 { n } else { 500 }, n.to_le_bytes().repeat(20))).collect();
    let mut writer = site.settings().build(&task).unwrap();
    write_all(&mut writer, &rows).unwrap();
    task.spill(1).unwrap();
    let metrics = writer.commit(&site.output(0)).unwrap().metrics;
    assert_eq!((metrics.records, metrics.spills), (20_000, 1));
    site.assert_holds(0, &rows);
}

#[test]
fn spills_go_to_each_folder_in_turn() {
    let (site, other) = (Site::new(framed(3)), Site::new(framed(3)));
    let settings = site.settings().temp_dir(other.folder.path()).spill_after_records(10);
    let (mut writer, rows) =
        (settings.build(&pool(MIB, small_pages()).task()).unwrap(), rows(site.format, 100, 50));
    write_all(&mut writer, &rows).unwrap();
    assert!(!cfg!(target_os = "linux") || (site.files(), other.files()) == (1, 1));
    writer.commit(&site.output(0)).unwrap();
    site.assert_holds(0, &rows);
}
