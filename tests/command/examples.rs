//! The programs in `examples/`, which `cargo test` builds beside the tests.

use std::path::Path;
use std::process::Command;

fn run(name: &str, arguments: &[&str]) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_tungsten")).with_file_name("examples").join(name);
    let output = Command::new(program).args(arguments).output().expect("`cargo build --examples` has run");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn shuffle_writer_reads_a_partition_back() {
    let printed = run("shuffle_writer", &[]);
    assert!(
        printed.starts_with("1000000 records") && printed.contains("69 starts with \"record "),
        "{printed}"
    );
}

#[test]
fn word_count_counts_more_words_than_its_budget_holds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let words: Vec<_> = (0..300_000).map(|at| format!("é{}", at % 100_000)).collect();
    std::fs::write(&file, format!("\t{}\r\n\nlast", words.join("  "))).unwrap();
    let printed = run("word_count", &[file.path().to_str().unwrap(), "1"]);
    let mut expected: Vec<_> =
        words[..100_000].iter().map(|word| format!("{word}\t3")).chain(["last\t1".into()]).collect();
    let mut lines: Vec<_> = printed.lines().collect();
    lines.sort();
    expected.sort();
    assert!(lines == expected);
}

#[test]
fn join_streams_its_largest_key() {
    let expected = "foundry: 0 orders, 0 kg\nlampworks: 999000 orders, 4500000 kg\nmint: 1000 orders, 0 kg\n";
    assert_eq!(run("join", &[]), expected);
}

#[test]
fn sort_by_key_covers_every_number() {
    let printed = run("sort_by_key", &[]);
    assert!(printed.starts_with("partition 0: -50000..-2") && printed.ends_with("..50000\n"), "{printed}");
}

#[test]
fn top_ten_equals_a_plain_sort() {
    let line = |key: u64| {
        let mut values: Vec<_> =
            (key..400_000).step_by(5).map(|row| row * 2_654_435_761 % 1_000_003).collect();
        values.sort_by(|a, b| b.cmp(a));
        format!("sensor-{key}: {:?}\n", &values[..10])
    };
    assert_eq!(run("top_ten", &[]), (0..5).map(line).collect::<String>());
}
