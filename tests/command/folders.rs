//! `-o` destroys nothing that we did not write, and nothing at all until the job has succeeded.

use crate::support::*;

const SHUFFLE: &str = "tungsten shuffle in.csv -k a -n 2 -o out";
const ROWS: &str = "a,b\n1,2\n";

#[test]
fn a_folder_with_other_files_needs_overwrite_and_keeps_them() {
    let desk = Desk::with("in.csv", ROWS);
    desk.put("out/shuffle_0_7_0.data", "Spark's");
    desk.fails(SHUFFLE, 1, &["shuffle_0_7_0.data", "--overwrite"]);
    desk.run(&format!("{SHUFFLE} --overwrite; {SHUFFLE} --overwrite"));
    assert_eq!(
        (desk.get("out/shuffle_0_7_0.data"), desk.run("tungsten read out")),
        ("Spark's".into(), ROWS.into())
    );

    desk.run("rm out/manifest.json");
    desk.fails(&format!("{SHUFFLE} --overwrite"), 1, &["did not write"]);
    assert_eq!(desk.list("out").len(), 4);
}

#[test]
fn a_finished_shuffle_outlives_a_failed_replacement() {
    let desk = Desk::with("in.csv", ROWS);
    desk.run(SHUFFLE);
    desk.fails(SHUFFLE, 1, &["--overwrite"]);
    desk.put("in.csv", "a,b\n1,2\n3\n");
    desk.fails(&format!("{SHUFFLE} --overwrite"), 1, &["line 3"]);
    assert_eq!((desk.list("out").len(), desk.run("tungsten read out")), (4, ROWS.into()));
}

#[test]
fn a_run_that_died_while_publishing_is_replaced() {
    let desk = Desk::with("in.csv", ROWS);
    desk.run(&format!(
        "{SHUFFLE}; mkdir out/.tungsten-unfinished; mv out/*.json out/*.index out/.tungsten-unfinished"
    ));
    desk.fails("tungsten read out", 1, &["not a finished shuffle"]);
    assert_eq!(desk.run(&format!("{SHUFFLE}; tungsten read out")), ROWS);
}

#[test]
fn a_run_that_died_while_deleting_the_last_one_is_replaced() {
    let (desk, split) = (Desk::with("in.csv", ROWS), "tungsten split in.csv -k a -o out");
    let withdrawn = "out/.tungsten-unfinished/.withdrawn";
    desk.run(&format!(
        "{split} -n 9; mkdir -p {withdrawn}; mv out/.tungsten-split {withdrawn}; {split} --by-value"
    ));
    assert_eq!(desk.list("out"), [".tungsten-split", "1.csv"]);
}

#[test]
fn an_output_file_is_replaced_through_its_link_and_a_pipe_is_written_through() {
    let desk = Desk::with("in.csv", ROWS);
    desk.run(&format!(
        "{SHUFFLE}; echo old > real; chmod 600 real; ln -s real link; tungsten read out -o link"
    ));
    assert_eq!(
        (desk.get("real"), desk.run("find . -type l; find real -perm 600")),
        (ROWS.into(), "./link\nreal\n".into())
    );
    assert_eq!(desk.run("mkfifo pipe; tungsten read out -o pipe & cat pipe; wait"), ROWS);
    assert_eq!(desk.list(""), ["in.csv", "link", "out", "pipe", "real"]);
}

#[test]
fn overwriting_spares_an_input_and_a_strangers_manifest() {
    let desk = Desk::with("in.csv", ROWS);
    desk.run("tungsten split in.csv -k a --by-value -o out");
    desk.fails("tungsten split out/1.csv -k b --by-value -o out --overwrite", 1, &["delete the input"]);
    desk.put("site/manifest.json", "{}");
    desk.fails("tungsten split in.csv -k a -n 2 -o site --overwrite", 1, &["choose another folder"]);
    assert_eq!([desk.get("out/1.csv"), desk.get("site/manifest.json")], [ROWS, "{}"]);
}

#[test]
fn statistics_never_replace_an_input_or_an_output() {
    let desk = Desk::with("in.csv", "k\na\n");
    desk.run("tungsten shuffle in.csv -k k -n 1 -o out; tungsten split in.csv -k k --by-value -o parts");
    desk.run("ln -s in.csv link; ln -s out/manifest.json inner");
    for command in [
        "sort in.csv -k k --stats link",
        "aggregate in.csv -k k --count -o new.csv --stats ./new.csv",
        "read out --stats out/shuffle_0_0_0.data",
        "inspect out --stats inner",
        "shuffle in.csv -k k -n 1 -o out --overwrite --stats out/shuffle_0_0_0.index",
        "split in.csv -k k --by-value -o parts --overwrite --stats parts/a.csv",
    ] {
        desk.fails(&format!("tungsten {command}"), 2, &["--stats would change"]);
    }
    assert_eq!(desk.run("cat in.csv parts/a.csv; tungsten read out --stats out.json"), "k\na\n".repeat(3));
    assert_eq!(desk.list("."), ["in.csv", "inner", "link", "out", "out.json", "parts"]);
}

#[test]
fn reading_never_replaces_what_it_reads() {
    let desk = Desk::with("in.csv", "k\na\n");
    desk.run("tungsten shuffle in.csv -k k -n 1 -o out");
    for name in desk.list("out") {
        desk.fails(&format!("tungsten read out -o out/{name}"), 2, &["-o would replace", &name]);
    }
    assert_eq!(desk.run("tungsten read out -o out/all.csv; cat out/all.csv"), "k\na\n");
}

#[test]
fn commands_that_only_print_have_statistics_too() {
    let desk = Desk::new();
    for command in ["hardware", "completions bash"] {
        let printed = desk.bytes(&format!("tungsten {command} --stats stats.json"));
        assert_eq!(desk.stat("output_bytes"), printed.len() as u64);
    }
}
