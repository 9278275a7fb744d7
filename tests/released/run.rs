//! What a release's docs showed still compiles, runs and prints the same.
//!
//! `src/bin` has the examples and the manual's programs of each release, named after its commit. One that a release
//! did not change is there once. A program is edited only by an upgrade step that `CHANGELOG.md` gives.

use std::fs;
use std::path::Path;
use std::process::Command;

/// What the examples print. The manual's programs assert their results, and print nothing.
fn is_right(program: &str, printed: &str) -> bool {
    match program.split_once('_').expect("a name starts with its release").1 {
        "join" => {
            let mut lines: Vec<_> = printed.lines().collect();
            lines.sort();
            lines
                == [
                    "foundry: 0 orders, 0 kg",
                    "lampworks: 999000 orders, 4500000 kg",
                    "mint: 1000 orders, 0 kg",
                ]
        }
        "shuffle_writer" => {
            printed.starts_with("1000000 records") && printed.contains("69 starts with \"record ")
        }
        "sort_by_key" => printed.starts_with("partition 0: -50000..-2") && printed.ends_with("..50000\n"),
        "top_ten" => printed == include_str!("top_ten.txt"),
        "word_count" => printed == "tin\t3\n",
        _ => printed.is_empty(),
    }
}

#[test]
fn every_released_program_gives_its_result() {
    let built = Path::new(env!("CARGO_BIN_EXE_r5564828_readme"));
    let words = tempfile::NamedTempFile::new().unwrap();
    fs::write(&words, "tin tin\ntin").unwrap();
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin")).unwrap();
    for source in sources.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let Some(program) = source.strip_suffix(".rs") else { continue };
        // Only the word count reads its argument.
        let output = Command::new(built.with_file_name(program)).arg(words.path()).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(is_right(program, &printed), "{program} printed:\n{printed}");
    }
}
