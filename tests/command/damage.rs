//! The records of a folder, damaged by chance or forged with a true checksum.

use std::process::Command;

use crate::support::*;

fn shuffled() -> Desk {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(50)));
    desk.run("tungsten shuffle in.csv -k key -n 3 -o sound; tungsten shuffle in.csv -k id -n 3 -o other");
    desk
}

#[test]
fn a_damaged_folder_is_refused_by_the_files_name() {
    let desk = shuffled();
    for (damage, file) in [
        ("rm out/*.data", "shuffle_0_0_0.data"),
        ("truncate -s -1 out/*.data", "shuffle_0_0_0.data"),
        ("cp other/shuffle* out", "shuffle_0_0_0.checksum.ADLER32"),
        ("sed s/note/nope/ sound/manifest.json > out/manifest.json", "manifest.json"),
        ("rm out/manifest.json", "manifest.json"),
    ] {
        desk.fails(
            &format!("rm -rf out; cp -r sound out; {damage}; tungsten read out -o rows.csv"),
            1,
            &[file],
        );
        assert!(!desk.path("rows.csv").exists());
    }
}

#[test]
fn every_flip_cut_swap_and_removal_in_a_manifest_is_refused() {
    let desk = shuffled();
    let sound = desk.get("sound/manifest.json").into_bytes();
    for damaged in tungsten::testing::damaged_copies(&sound) {
        desk.put("sound/manifest.json", damaged);
        let output = Command::new(env!("CARGO_BIN_EXE_tungsten"))
            .arg("read")
            .arg(desk.path("sound"))
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains("manifest.json"));
    }
}

#[test]
fn a_forged_manifest_costs_no_memory_and_leads_nowhere_else() {
    let desk = shuffled();
    let sound = desk.get("sound/manifest.json");
    let more_maps = r#"{"records": 0, "record_bytes": 0, "checksums_crc32": 0},"#.repeat(140_000);
    for (from, to, named) in [
        (r#""partitions": 3"#, r#""partitions": 16777216"#, "0.index"),
        (r#""partitions": 3"#, r#""partitions": 4294967295"#, "manifest.json"),
        (r#""ADLER32""#, r#""ADLER32/../../other/manifest.json""#, "manifest.json"),
        (r#""lz4""#, r#""none""#, "0.data"),
        (r#""records": 50"#, r#""records": 18446744073709551615"#, "manifest"),
        (r#""maps": ["#, &format!(r#""maps": [{more_maps}"#), "tungsten:"),
    ] {
        let open = sound.rsplit_once(",\n").unwrap().0.replacen(from, to, 1);
        desk.put("sound/manifest.json", sealed(&open));
        desk.fails("ulimit -v 100000; tungsten read sound --memory 16m -o rows.csv", 1, &[named]);
    }
}

#[test]
fn a_forged_list_of_a_split_deletes_nothing_outside_its_folder() {
    let desk = Desk::with("in.csv", "k\na\n");
    desk.put("precious", "kept");
    for name in ["../precious", desk.path("precious").to_str().unwrap(), ".."] {
        desk.put("out/.tungsten-split", format!("tungsten-split 1\n{name}\n"));
        desk.fails("tungsten split in.csv -k k -n 1 -o out --overwrite", 1, &[".tungsten-split"]);
        assert_eq!(desk.get("precious"), "kept");
    }
}
