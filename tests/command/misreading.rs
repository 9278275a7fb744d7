//! Ordinary files that could be misread. Each gives the right rows, or a message with the flag that does.

use crate::support::*;

/// A file, a command that only warns or fails, the phrase that it must print, the flags to add, and the result.
type Case<'a> = (&'a str, &'a str, &'a str, &'a str, &'a str, &'a str);

fn check(cases: &[Case<'_>], succeeds: bool) {
    for (name, text, command, phrase, flags, expected) in cases {
        let (desk, command) = (Desk::with(name, text), format!("tungsten {command} --quiet < {name}"));
        let output = desk.shell(&command).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() == succeeds && message.contains(phrase), "{text:?}: {message}");
        assert_eq!(desk.run(&format!("{command} {flags} 2>&1")), *expected, "{text:?}");
    }
}

#[test]
fn a_doubtful_reading_stays_and_a_warning_names_the_flag() {
    let quoted = "k\tnote\nb\t\"one\nz\ttwo\"\na\tx\n";
    let unquoted = "k\tt\n\"a\t1\nb\t2\nc\"\t3\n";
    #[rustfmt::skip]
    check(&[
        ("in", "30\n10\n20\n", "sort -k 1:num", "--no-header", "--no-header", "10\n20\n30\n"),
        ("in", "30\n20\n10\n", "sort -k 1:num", "--header", "--header", "30\n10\n20\n"),
        ("in", "pear\nfig\n", "sort", "--no-header", "--no-header", "fig\npear\n"),
        ("in.csv", "pear,3\nfig,2\n", "aggregate in.csv -k 1 --sum 2 --sorted", "--no-header", "--no-header", "fig,2\npear,3\n"),
        ("in.tsv", quoted, "sort in.tsv -k k", "line 2: a cell is quoted", "--format csv", "k\tnote\na\tx\nb\t\"one\nz\ttwo\"\n"),
        ("in", "k\tt\n\"a\t1\nb\t2\nc\"\t3\n", "aggregate --count", "--format tsv", "--format tsv", "count\n3\n"),
        ("in", unquoted, "aggregate --count", "--format csv", "--format csv", "count\n1\n"),
        ("in", "k,v\n\"a \\\"b\\\"\",1\n", "aggregate -k k", "--escape", r"--escape '\'", "k\n\"a \"\"b\"\"\"\n"),
        ("in", "v,k\n1, \"a\"\n2,a\n", "aggregate -k k", "--trim", "--trim", "k\na\n"),
        ("in", "k,v\na ,1\na,2\n", "aggregate -k k", "line 2: the spaces around a key", "--trim", "k\na\n"),
        ("in", "k,v\n# a, b\nc,2\n", "aggregate -k k", "--comment", "--comment '#'", "k\nc\n"),
        ("in", "k,v\na,1\n,\n", "aggregate --count", "line 3: a row of empty", "--skip-empty-rows", "count\n1\n"),
        ("in.txt", "name,n\npear,2\nfig,1\n", "sort in.txt -k 1", "--format csv", "--format csv", "name,n\nfig,1\npear,2\n"),
        ("in.txt", "b\t1\na\t2\n", "sort in.txt", "--format lines", "--format lines", "a\t2\nb\t1\n"),
        ("in", "who,size\nk,v\na,1\nb,2\n", "sort -k 1", "--skip-rows", "--skip-rows 1", "k,v\na,1\nb,2\n"),
    ], true);
    let desk = Desk::with("in.csv", b"k,v\n\xE9,1\n");
    for (script, phrase) in [
        ("tungsten sort in.csv -k k", "--encoding"),
        ("cat in.csv in.csv | tungsten sort -k k", "line 3: the header is repeated"),
        (r"printf 'k,v\na,1\nTotal,1\n\n' | tungsten sort -k k", "line 3: the last row looks like a total"),
        (r"printf 'k,v\ne\xCC\x81,1\n' | tungsten split -k k -n 2 -o parts", "accent"),
        ("tungsten sort in.csv -k k -o out.tsv.gz", "--output-format tsv"),
        ("tungsten sort in.csv -k k -o out.parquet", "not .parquet"),
    ] {
        desk.fails(&format!("{script} --quiet"), 0, &["warning", phrase]);
    }
}

#[test]
fn a_refusal_names_the_flag_that_gives_the_right_rows() {
    let wide = format!("{}\n{}1\n", "a_rather_long_name,".repeat(100_000), "1,".repeat(100_000));
    #[rustfmt::skip]
    check(&[
        ("in", "k,city,v\na, \"Rome, IT\", 1\n", "aggregate -k city", "--trim", "--trim", "city\n\"Rome, IT\"\n"),
        ("in", "# logger\nk,v\nb,1\n# \"pause\na,2\n", "sort -k k", "--comment", "--comment '#'", "k,v\na,2\nb,1\n"),
        ("in", "k,v\nb,1\n# pause\n", "sort -k k", "--comment", "--comment '#'", "k,v\nb,1\n"),
        ("in", "id,t\n2,\"a \\\"b\\\", c\"\n", "aggregate -k t", "--escape", r"--escape '\'", "t\n\"a \"\"b\"\", c\"\n"),
        ("in", "id,t\n2,\"5\\\"\"\n", "aggregate -k t", "--escape", r"--escape '\'", "t\n\"5\"\"\"\n"),
        ("in.txt", "  12 pear \n   3\tfig\n", "sort in.txt -k 2", "whitespace", "--delimiter whitespace --no-header", "   3\tfig\n  12 pear \n"),
        ("in", &wide, "aggregate --sum 100001", "--skip-rows 1 --no-header", "--skip-rows 1 --no-header", "1\n"),
        ("in", "k,v\na,x\n", "aggregate --first k --min v", "\"v:text\"", "--missing x", "first_k,min_v\na,\n"),
    ], false);
}

#[test]
fn clean_files_get_no_warning() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(1000)));
    desk.put("years.csv", "country,2020,2021\nPeru,1,2\nChad,3,4\n");
    desk.put("in.tsv", "k\tv\n5\" nail\t{\"a\": 1}\n#1\t2\n");
    desk.put("app.log.1", "b, \"x\n# a\n");
    desk.put("wide.csv", format!("{}z\n{}1\n", "c,".repeat(99_999), "1,".repeat(99_999)));
    let script = "exec 2>&1 > /dev/null; for key in 1 key note; do tungsten sort -q -k $key < in.csv; done
        tungsten sort -q years.csv -k country; tungsten sort -q in.tsv -k 1 -o out.tsv; tungsten sort -q wide.csv -k z
        tungsten sort -q app.log.1 -o out.jsonl";
    assert_eq!(desk.run(script), "");
}

#[test]
fn a_warning_from_a_late_thread_has_its_true_line() {
    let desk = Desk::with("in.csv", format!("k,v\n{},\n", "some key,1\n".repeat(400_000)));
    desk.fails(
        "tungsten aggregate in.csv --threads 3 --stats stats.json",
        0,
        &["line 400002: a row of empty"],
    );
    assert_eq!(desk.stat("threads"), 3);
}

#[test]
fn columns_are_matched_by_name_on_any_thread() {
    let desk = Desk::with("a.csv", "k,v,w\na,1,x\n");
    desk.put("b.csv", format!("V,k\n{}", "\"2\",\"b,\"\n".repeat(400_000)));
    desk.fails("tungsten sort a.csv b.csv -k k", 1, &["--by-name"]);
    let printed = desk
        .run("tungsten sort a.csv b.csv -k k --by-name --threads 3 --stats stats.json | uniq -c | tr -s ' '");
    assert_eq!((&*printed, desk.stat("threads")), (" 1 k,v,w\n 1 a,1,x\n 400000 \"b,\",\"2\",\n", 3));
    assert_eq!(
        desk.run("tungsten sort b.csv a.csv -k k --by-name --threads 3 | uniq -c | tr -s ' '"),
        printed
    );
}

#[test]
fn an_input_is_known_by_its_content_and_a_rotated_log_by_its_name() {
    let desk = Desk::with("in.csv", "PAR1,v\nb,1\na,2\n");
    desk.put("in.zst", zstd::encode_all(desk.get("in.csv").as_bytes(), 3).unwrap());
    for script in [
        "gzip < in.csv | tungsten sort",
        "gzip < in.csv > in.dat; tungsten sort in.dat",
        "tungsten sort < in.zst",
        "cp in.csv plain.csv.gz; tungsten sort plain.csv.gz",
    ] {
        assert_eq!(desk.run(script), "PAR1,v\na,2\nb,1\n", "{script}");
    }
    for name in ["app.log.1", "app.log.2.gz", "app.log-20240131"] {
        assert_eq!(
            desk.run(&format!("printf 'b,\"\\na\\n' | gzip > {name}; tungsten sort {name}")),
            "a\nb,\"\n"
        );
    }
    for (start, name) in [
        (&b"BZh91AY&SY\x9a\x01\x02"[..], "bzip2 -dc"),
        (b"\xFD7zXZ\0\0", "xz -dc"),
        (b"PK\x03\x04\x14\0", "unzip -p"),
        (b"PAR1\x15\x04\x15", "Parquet"),
    ] {
        desk.put("other.csv", start);
        desk.fails("tungsten sort other.csv -k 1", 1, &[name]);
        desk.fails("gzip < other.csv | tungsten sort -k 1", 1, &[name]);
    }
}
