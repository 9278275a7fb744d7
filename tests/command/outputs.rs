//! Compressed and converted outputs.

use crate::support::*;

#[test]
fn an_output_is_compressed_by_its_name_to_the_same_bytes_on_any_threads() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(20_000)));
    let expected = desk.bytes("tungsten sort in.csv -k key");
    for name in ["out.csv.gz", "out.csv.zst"] {
        let sort = format!("tungsten sort in.csv -k key -o {name} --stats stats.json");
        let stored = desk.bytes(&format!("{sort} --threads 1 --memory 1m; cat {name}"));
        assert!(stored == desk.bytes(&format!("{sort} --threads 3 --memory 1g; cat {name}")));
        let text = if name.ends_with("gz") {
            desk.bytes("gzip -dc out.csv.gz")
        } else {
            zstd::decode_all(&stored[..]).unwrap()
        };
        assert!(
            text == expected
                && stored.len() < text.len() / 2
                && desk.stat("output_bytes") == stored.len() as u64
        );
    }
    assert!(desk.bytes("tungsten sort out.csv.gz -k key -o out.csv.gz; gzip -dc out.csv.gz") == expected);
    assert_eq!(desk.run("tungsten sort /dev/null -o empty.gz; gzip -dc empty.gz"), "");
}

#[test]
fn every_command_converts_between_csv_and_tsv() {
    let desk = Desk::with("in.csv", "k;\"v\"\n\"a,\"\"\";1\n");
    for (script, expected) in [
        ("tungsten sort in.csv FORMAT", "k\tv\na,\"\t1\n"),
        ("tungsten aggregate in.csv -k k -k v FORMAT", "k\tv\na,\"\t1\n"),
        ("tungsten join in.csv in.csv -k k FORMAT", "k\tv\tv_right\na,\"\t1\t1\n"),
        ("tungsten split in.csv -k k -n 1 -o parts FORMAT; cat parts/part-00000.tsv", "k\tv\na,\"\t1\n"),
        ("tungsten shuffle in.csv -k k -n 1 -o out; tungsten read out FORMAT", "k\tv\na,\"\t1\n"),
        (
            "tungsten sort in.csv -o t.tsv FORMAT; tungsten sort t.tsv --output-format csv",
            "k,v\n\"a,\"\"\",1\n",
        ),
    ] {
        assert_eq!(desk.run(&script.replace("FORMAT", "--output-format tsv")), expected, "{script}");
    }
    desk.put("in.csv", "k,v\n\"two\nlines\",1\n");
    desk.fails("tungsten sort in.csv --output-format tsv", 1, &["line break", "--output-format csv"]);
}

/// The last `close` before the rename is the output's.
#[test]
#[ignore = "needs `strace`; `make soak` runs it"]
fn a_write_error_that_shows_only_on_closing_leaves_the_old_file() {
    let desk = Desk::with("in.csv", "k\nb\na\n");
    let sort = "tungsten sort in.csv -k k -o out.csv --threads 1";
    let closes = desk.run(&format!(
        "strace -o trace -e trace=close,/^rename {sort}; sed '/^rename/q' trace | grep -c ^close"
    ));
    desk.put("out.csv", "earlier");
    let failing = format!("strace -o trace -e inject=close:error=EDQUOT:when={} {sort}", closes.trim());
    desk.fails(&failing, 1, &["out.csv", "free some space"]);
    assert_eq!((desk.get("out.csv"), desk.list("").len()), ("earlier".into(), 3));
}
