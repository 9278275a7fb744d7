//! What a release stored opens in every later one. The samples under `tests/stored` never change.

use crate::support::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

#[test]
fn version_1_shuffle_folders_open() {
    for codec in ["lz4", "zstd", "snappy", "none", "packed"] {
        Desk::new().run(&format!("cd '{SAMPLES}/shuffle-v1'; tungsten read {codec} | cmp - rows.csv"));
    }
}

#[test]
fn a_later_version_is_refused_by_number() {
    let desk = Desk::with("out/manifest.json", sealed("{\n  \"version\": 99"));
    desk.fails("tungsten read out", 1, &["version 99", "upgrade"]);
}
